"""Faults in real kernels, each named by its part."""

import pytest
from lab_tools import lab, validate

from rackwright.lab.faults import MACHINE_FAULTS

pytestmark = pytest.mark.full
PARTS = {
    "bond-dead": "compute01 bond-data",
    "bond-empty": "compute01 bond-data",
    "bond-member-down": "compute02 enp0s5",
    "rail-slow": "compute01 rail 1",
    "rail-mtu": "compute02 rail 1",
    "rail-switch-mtu": "mgmt01 rail 1",
}


@pytest.mark.parametrize(
    ("names", "options"),
    [
        ("bond-dead bond-member-down rail-slow gpu-xid", ()),
        ("bond-empty rail-mtu", ("--level=quick",)),
        ("rail-switch-mtu clock-stopped scratch-unmounted ca-untrusted bmc-password", ("--level=quick",)),
    ],
)
def test_each_fault_is_named_and_nothing_else(tmp_path, mended, names, options):
    for name in names.split():
        lab("break", name)
    status, report, findings = validate(tmp_path, *options)
    planted = {name: MACHINE_FAULTS[name] for name in names.split()}
    assert (status, findings) == (1, {(PARTS.get(name, fault.victim), fault.code) for name, fault in planted.items()})
    for finding in report["findings"]:
        assert finding["code"] != "gpu.xid" or "0000:1b:00.0 logged Xid 119" in finding["message"]


def test_once_mended_the_cluster_is_accepted(tmp_path):
    status, report, findings = validate(tmp_path, "--level=quick")
    assert (status, findings, report["left_out"], report["verdict"]) == (0, set(), [], "accepted")
