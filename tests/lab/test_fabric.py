"""The lab's own fabric, under the OpenSM that the role configured."""

import json

import pytest
from lab_tools import LAB, converge, lab, on, until
from sites import lab_copy

from rackwright.lab import home

UNIT = "rackwright-opensm@compute"
MANAGERS = "--limit=mgmt01,mgmt02"


def sweeps():
    return on("mgmt01", "cat /var/log/rackwright-opensm/compute.log").count("SUBNET UP")


def audit():
    done = lab("exec", "--", "sh", "-c", f"rackwright fabric audit {LAB} --json 2>/dev/null", check=False)
    report = json.loads(done.stdout)
    return {result["check"]: result["message"] for result in report["results"]}, report["findings"]


@pytest.mark.full
def test_the_standby_takes_over_and_routes_and_hands_back(mended):
    said, findings = audit()
    assert (findings, said["routing"]) == ([], "mgmt01 routes it with ftree")
    lab("power", "mgmt01", "off")
    until(lambda: "SMINFO_MASTER" in on("gpu01", "sminfo", check=False))
    said, findings = audit()
    assert [(finding["part"], finding["code"]) for finding in findings] == [("mgmt01", "host.unreachable")]
    assert said["routing"] == "mgmt02 routes it with ftree"
    lab("mend")
    said, findings = audit()
    assert (findings, said["routing"]) == ([], "mgmt01 routes it with ftree")


@pytest.mark.full
def test_preflight_refuses_a_foreign_subnet_manager_until_the_site_takes_over(tmp_path, mended):
    for node in ("mgmt02", "mgmt01"):
        on(node, f"systemctl stop {UNIT}")
    try:
        lab("break", "foreign-manager")
        until(lambda: "SMINFO_MASTER" in on("gpu01", "sminfo", check=False))
        refused = converge(MANAGERS, playbook="playbooks/subnet_manager.yml", check=False)
        assert (bool(refused.status), refused.changed) == (True, {})
        assert refused.says("Rackwright did not start this subnet manager: a master on gpu04")
        assert on("mgmt01", f"systemctl is-active {UNIT}", check=False) == "inactive"
    finally:
        site = lab_copy(tmp_path / "site", lambda site: site["takeover"].append("subnet_manager"))
        converge(MANAGERS, playbook="playbooks/subnet_manager.yml", site=site)
    until(lambda: "priority 15 state 3" in on("gpu01", "sminfo", check=False))


@pytest.mark.full
def test_a_change_of_partitions_or_ipoib_is_pending_and_touches_nothing_live(tmp_path):
    def change(site):
        site["infiniband"]["partitions"]["training"]["pkey"] = 0x20
        site["networks"]["ipoib"]["mtu"] = 1500

    live = f"systemctl show -p InvocationID {UNIT}; cat /sys/class/net/ib0/mtu; smpquery --Direct pkeys 0 | head -1"
    options = ("--limit=mgmt01", "--tags=infiniband,subnet_manager")
    before = on("mgmt01", live)
    try:
        changed = converge(*options, site=lab_copy(tmp_path / "site", change))
        assert changed.says(f"{UNIT}.service needs a restart")
        assert changed.says("The node needs a reboot")
        assert "0x0020" in on("mgmt01", "cat /etc/opensm/compute/partitions.conf")
        swept = sweeps()
        on("mgmt01", f"systemctl kill --signal=HUP {UNIT}")
        until(lambda: sweeps() > swept)
        assert on("mgmt01", live) == before
    finally:
        converge(*options)
        on("mgmt01", "rm -f /var/lib/rackwright/pending/opensm-compute.json /var/lib/rackwright/pending/ipoib.json")


@pytest.mark.full
def test_a_switch_is_backed_up_and_gets_only_what_differs(mended):
    lab("break", "switch-renamed")
    foreseen = converge("--limit=leaf01,leaf02", "--check", "--diff")
    assert foreseen.changed == {"leaf02": 1}
    assert [line for line in foreseen.diff if not line.startswith("---")] == ["-renamed", "+leaf02"]
    assert converge("--limit=leaf02").changed == {"leaf02": 1}
    assert any("renamed" in path.read_text() for path in (home.HOME / "state/switches/leaf02").iterdir())
    assert converge("--limit=leaf02").changed == {}
