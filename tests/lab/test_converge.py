import subprocess

import pytest
from lab_tools import LAB, converge, lab, leaked, on, run, until, validate
from sites import ROOT, lab_copy

from rackwright.lab import home
from rackwright.state import lock
from rackwright.state.store import open_store

SSHD = "/etc/ssh/sshd_config.d/10-rackwright.conf"


def files():
    return {path: path.stat().st_mtime_ns for path in ROOT.rglob("*") if path.is_file() and ".git" not in path.parts}


def test_a_second_run_changes_nothing_and_shows_no_secret():
    before = files()
    second = converge("-vvv", "--diff")
    assert second.changed == {}
    assert leaked(second.output) == []
    assert files() == before


def test_no_secret_is_in_the_checkout_or_the_reports():
    paths = [*files(), *(path for path in home.REPORTS.rglob("*") if path.is_file())]
    assert leaked("".join(path.read_text(errors="replace") for path in paths)) == []


@pytest.mark.full
def test_a_hand_edit_is_shown_exactly_and_then_mended():
    on("gpu03", f"sed -i 's/^X11Forwarding no/X11Forwarding yes/' {SSHD}")
    foreseen = converge("--check", "--diff")
    assert foreseen.changed == {"gpu03": 1}
    assert foreseen.diff == [f"--- before: {SSHD}", "-X11Forwarding yes", "+X11Forwarding no"]
    assert "X11Forwarding yes" in on("gpu03", f"cat {SSHD}")
    assert converge("--diff", "--limit=gpu03").diff[:3] == foreseen.diff
    assert "x11forwarding no" in on("gpu03", "sshd -T")
    assert "rackwright" not in on("gpu03", "systemctl list-timers")


@pytest.mark.full
def test_check_mode_works_on_a_node_never_converged_and_writes_nothing(spare):
    snapshot = "find /etc /usr/local /var/lib/dpkg /var/lib/rackwright -type f -exec md5sum {} + 2>&1 | sort; blkid"
    before = on("spare01", snapshot, check=False)
    foreseen = converge("--check", "--diff", "--limit=spare01", site=spare)
    assert {"+chrony", "+XFS, labelled rw-scratch", "+uid 2001"} <= set(foreseen.diff)
    assert on("spare01", snapshot, check=False) == before


@pytest.mark.full
def test_preflight_refuses_foreign_work_before_anything_changes(spare):
    description = spare / "cluster.yml"
    description.write_text(description.read_text().replace("takeover:\n- ethernet\n", ""))
    refused = converge("--limit=spare01", site=spare, check=False)
    assert refused.status
    assert refused.changed == {}
    assert refused.says("Rackwright did not write /etc/netplan/50-cloud-init.yaml")


@pytest.mark.full
def test_an_external_layer_is_validated_and_not_touched(tmp_path, mended):
    site = lab_copy(tmp_path / "site", lambda site: site["layers"].update(base="external"))
    lab("break", "clock-stopped", "gpu01")
    assert converge("--limit=gpu01", site=site).changed == {}
    assert on("gpu01", "systemctl is-active chrony", check=False) == "inactive"
    status, _, findings = validate(tmp_path / "report", "-k", "clock", site=site)
    assert (status, findings) == (1, {("gpu01", "base.clock")})


def test_a_missing_secret_stops_the_run_and_is_not_made_again(tmp_path):
    site = lab_copy(tmp_path / "site", lambda site: site.pop("secrets_file"), LAB)
    refused = converge(site=site, check=False)
    assert refused.status
    assert refused.says("secrets missing from")
    assert "PLAY [Base]" not in refused.output
    assert "never made again" in lab("exec", "--", "rackwright", "secrets", "init", site, check=False).stdout
    assert not (site / "secrets.yml").exists()


@pytest.mark.full
def test_the_lock_refuses_a_second_run_and_ends_with_the_first(tmp_path):
    store = open_store(home.plan().cluster.state_url)
    (tmp_path / "slow.yml").write_text(
        f"- import_playbook: {ROOT}/playbooks/preflight.yml\n"
        "- {hosts: gpu01, gather_facts: false, tasks: [wait_for: {timeout: 40}]}"
    )
    command = ["ansible-playbook", "-i", LAB, "--limit=gpu01", tmp_path / "slow.yml"]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as first:
        try:
            until(lambda: lock.holder(store))
            second = converge("--limit=gpu02", check=False)
        finally:
            first.kill()
    assert second.status
    assert second.says("the site is locked by root@")
    assert "PLAY [Base]" not in second.output
    assert converge("--limit=gpu02", playbook="playbooks/ca.yml").changed == {}


def test_host_keys_are_verified_and_a_new_one_is_taken_only_by_name(tmp_path):
    site = lab_copy(tmp_path / "site", lambda site: site.update(state_url=str(tmp_path / "state")), LAB)
    scanned = dict(map(str.split, run("rackwright", "hostkeys", "scan", site).stdout.splitlines()))
    assert (scanned["gpu01"], scanned["scale-owner"]) == ("new", "new")
    known = tmp_path / "state/known_hosts"
    keys = dict(line.split(" ", 1) for line in known.read_text().splitlines())
    known.write_text(known.read_text().replace(keys["10.77.0.21"], keys["10.77.0.22"]))
    # Without the lab's own SSH settings, which know the right key.
    ping = ("ansible", "-i", site, "gpu01", "-m", "ping", "--ssh-common-args=-oGlobalKnownHostsFile=none")
    fresh = ("-e", "ansible_control_path=none")
    assert "Host key verification failed" in " ".join(run(*ping, *fresh, check=False).stdout.split())
    assert run("rackwright", "hostkeys", "scan", site, check=False).returncode == 1
    run("rackwright", "hostkeys", "scan", site, "--replace=gpu01")
    assert "pong" in run(*ping, *fresh).stdout


def test_nodes_have_no_way_out():
    assert run("ip", "route", "show", "default").stdout == ""
    assert run("cat", "/proc/sys/net/ipv4/ip_forward").stdout == "0\n"
    assert lab("exec", "--", "sh", "-c", "exit 7", check=False).returncode == 7


@pytest.mark.full
def test_a_node_comes_back_whole_from_a_power_cut(tmp_path):
    for node in ("mgmt03", "gpu04"):
        lab("power", node, "off")
    lab("mend")
    assert converge("--limit=mgmt03,gpu04").changed == {}
    assert validate(tmp_path)[2] == set()
