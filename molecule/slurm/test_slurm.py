def test_a_job_runs_once_the_file_system_is_mounted(host):
    assert host.mount_point("/pool").filesystem == "tmpfs"
    assert host.check_output("srun --immediate=90 hostname") == "spare01"


def test_users_are_limited(host):
    assert host.check_output("systemctl show --value --property=CPUQuotaPerSecUSec user-2001.slice") == "4s"
