"""The lab as somebody else's Slurm cluster, in routed racks."""

import pytest
from discovery import ALL_BENCHMARKS, discover, launched
from lab_tools import on, validate

pytestmark = pytest.mark.full
IN_SLURM = ("gpu01", "gpu03", "gpu04")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, answer = discover(tmp_path_factory.mktemp("slurm"), "--slurm", "login01")
    assert (answer["ok"], answer["nodes"]) == (True, 5)
    return folder


def left_behind():
    places = "/run/rackwright-validation /var/tmp/.rackwright*"
    found = [on(node, f"ls -d {places} 2>/dev/null; pgrep -af '/tmp/[r]sh'", check=False) for node in IN_SLURM]
    return "".join(found) + on("login01", "scontrol show reservation | grep rackwright", check=False)


def test_the_whole_site_passes_under_a_reservation(site, tmp_path):
    status, report, findings = validate(tmp_path, site=site)
    assert (status, findings, launched(report), left_behind()) == (0, set(), ALL_BENCHMARKS, ""), report["left_out"]


def test_the_benchmarks_run_over_ssh_while_slurm_is_down(site, tmp_path):
    for node in ("mgmt01", "login01"):
        on(node, "systemctl stop slurmctld")
    try:
        status, report, findings = validate(tmp_path, "--launcher=ssh", "-k", "test_jobs", site=site)
    finally:
        for node in ("mgmt01", "login01"):
            on(node, "systemctl start slurmctld")
    assert (status, findings, launched(report), left_behind()) == (0, set(), ALL_BENCHMARKS, ""), report["left_out"]


def test_it_waits_for_a_job_and_lets_no_other_in(tmp_path):
    submit = "runuser -u vision-dev -- sbatch --parsable --chdir=/tmp --output=/dev/null -w gpu03 --gpus=4 --wrap"
    running = on("login01", f"{submit} 'sleep 120'")
    waiting = on("login01", f"{submit} 'sleep 900'")
    try:
        status, report, _ = validate(tmp_path, "--wait=10", "-k", "multiplies or confined")
        states = [on("login01", f"sacct -nXP -o State,Start -j {job}") for job in (running, waiting)]
    finally:
        on("login01", f"scancel {running} {waiting}")
    assert (status, report["busy"], report["counts"]["not_applicable"]) == (0, {}, 0), report["left_out"]
    assert states[0].startswith("COMPLETED")
    assert not left_behind()
