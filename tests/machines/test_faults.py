"""Faults in real kernels, each named by its part."""

from contextlib import ExitStack

import pytest
from lab_tools import lab, on, validate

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


def _bind(folder):
    return f"mount --bind /var/tmp {folder}", f"umount {folder}"


def _line(text, file):
    return f"echo {text} >>{file}", f"sed -i /{text}/d {file}"


def _value(file, wrong, right):
    return f"echo {wrong} >{file}", f"echo {right} >{file}"


ROUTE = "10.77.11.0/24 dev enp0s17 proto kernel scope link src 10.77.11.11"
# By finding: what makes the fault, and what undoes it. Traffic still flows with each.
MISTAKES = {
    ("compute01", "storage.other_mount"): _bind("/shared"),
    ("compute02", "scratch.other_mount"): _bind("/raid"),
    ("compute01", "fabric.not_used"): _line("NCCL_IB_DISABLE=1", "/etc/nccl.conf"),
    ("compute02", "roce.settings"): _value("/proc/sys/net/ipv4/conf/enp0s16/arp_ignore", 3, 0),
    ("mgmt01 rail 1", "roce.routing"): (f"ip route del {ROUTE}", f"ip route add {ROUTE}"),
    ("compute02 bond-data", "ethernet.bond_monitor"): _value("/sys/class/net/bond-data/bonding/miimon", 0, 100),
}


def test_mistakes_made_by_hand_are_named_and_nothing_else(tmp_path):
    with ExitStack() as undoing:
        for (part, _), (make, undo) in MISTAKES.items():
            on(node := part.split()[0], make)
            undoing.callback(on, node, undo)
        status, report, findings = validate(tmp_path)
    assert (status, findings) == (1, set(MISTAKES))
    reads = {result["part"]: result["status"] for result in report["results"] if result["check"] == "client-read"}
    assert reads == {"mgmt01": "pass", "compute01": "error", "compute02": "pass"}


def test_once_mended_the_cluster_is_accepted(tmp_path):
    status, report, findings = validate(tmp_path, "--level=quick")
    assert (status, findings, report["left_out"], report["verdict"]) == (0, set(), [], "accepted")
