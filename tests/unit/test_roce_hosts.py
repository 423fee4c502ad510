"""What the roce role finds and decides on a node. The lab of machines tests what it does to a real kernel."""

import json
import os
from ipaddress import IPv6Address

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils import pending, rails
from ansible_collections.rackwright.cluster.plugins.module_utils.node import Work
from ansible_collections.rackwright.cluster.plugins.modules import roce as module

from rackwright.node.probes.rdma_settings import no_rdma

PCI = "0000:18:00.0"
LINK_LOCAL = [("fe80::1", "IB/RoCE v1"), ("fe80::1", "RoCE v2")]
IPV4 = [("::ffff:10.77.10.5", "IB/RoCE v1"), ("::ffff:10.77.10.5", "RoCE v2")]
PARAMS = {"rails": [{"pci": PCI}], "traffic_class": 106, "pfc": True, "routed": False}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


@pytest.fixture
def node(tmp_path, monkeypatch):
    for name in ("SYS", "ARP", "NCCL", "UCX"):
        monkeypatch.setattr(rails, name, tmp_path / name)
    monkeypatch.setattr(module, "BOOT_SETTINGS", tmp_path / "roce.json")
    monkeypatch.setattr(pending, "FOLDER", tmp_path / "pending")
    monkeypatch.setattr(rails, "_ENVIRONMENT", {"PATH": str(tmp_path)})
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    write(rails.ARP, dict.fromkeys(rails.ARP_SETTINGS, 0))
    return tmp_path


def adapter(pci, interface, device, gids, below=""):
    """An empty entry of the GID table, None here, has no attributes."""
    write(rails.SYS / f"bus/pci/devices/{pci}/{below}net/{interface}", {"type": 1, "carrier": 1, "mtu": 4200})
    files = {"link_layer": "Ethernet", "state": "4: ACTIVE"}
    for index, gid in enumerate(gids):
        files[f"gids/{index}"] = IPv6Address(gid[0] if gid else "::").exploded
        files |= {f"gid_attrs/types/{index}": gid[1], f"gid_attrs/ndevs/{index}": interface} if gid else {}
    write(rails.SYS / f"class/infiniband/{device}/ports/1", files)


def dcb(folder, priorities=(), mapped=None):
    """It prints what iproute2's dcb_pfc.c and dcb_app.c print, and logs each change."""
    pfc = json.dumps({"prio_pfc": [n in priorities for n in range(8)]})
    app = json.dumps({"dscp_prio": mapped} if mapped else {})
    cases = f"""*pfc\\ show*) echo '{pfc}';; *app\\ show*) echo '{app}';; *) echo "$*" >>{folder}/changes;;"""
    write(folder, {"dcb": f'#!/bin/sh\ncase "$*" in {cases} esac'})
    (folder / "dcb").chmod(0o755)


def converge(check_mode=False):
    module.converge(PARAMS, work := Work(check_mode))
    return work


@pytest.mark.parametrize(
    ("gids", "below", "index"),
    [
        ([*LINK_LOCAL, *IPV4], "", 3),
        ([*LINK_LOCAL, *[None] * 8, *IPV4], "", 11),
        ([LINK_LOCAL[1], IPV4[1]], "virtio3/", 1),
    ],
)
def test_the_gid_is_found_at_any_index_and_on_the_ports_own_device(node, gids, below, index):
    adapter("0000:03:00.0", "other", "mlx5_0", [*LINK_LOCAL, *IPV4])
    adapter(PCI, "eth1", "mlx5_1", gids, below)
    port = rails.find(PCI)
    assert (port["interface"], port["device"], port["state"]) == ("eth1", "mlx5_1", "ACTIVE")
    assert (port["gid"]["index"], port["gid"]["address"]) == (index, "10.77.10.5")


def test_a_port_with_no_ipv4_gid_of_roce_v2_has_none(node):
    adapter(PCI, "eth1", "mlx5_1", [*LINK_LOCAL, IPV4[0]])
    assert rails.find(PCI)["gid"] is None


def test_a_port_that_runs_infiniband_is_told_from_one_that_is_gone(node):
    assert not rails.find(PCI)["present"]
    write(rails.SYS / "bus/pci/devices" / PCI, {"net/ib0/type": 32, "infiniband/m/ports/1/link_layer": "InfiniBand"})
    assert rails.find(PCI) == {"present": True, "infiniband": True, "interface": None, "device": None}


def test_the_real_dcb_tells_of_a_driver_without_it():
    assert rails.flow_control("lo") is None


def test_a_first_converge_sets_everything_and_a_second_nothing(node):
    adapter(PCI, "eth1", "mlx5_1", LINK_LOCAL)
    dcb(node)
    rails.NCCL.write_text("NCCL_DEBUG=WARN\nNCCL_IB_TC = 0\n")
    assert len(converge(check_mode=True).diffs) == 5
    assert not (node / "changes").exists()
    assert len(converge().diffs) == 5
    assert rails.NCCL.read_text() == "NCCL_IB_HCA==mlx5_1:1\nNCCL_IB_TC=106\nNCCL_CROSS_NIC=0\nNCCL_DEBUG=WARN\n"
    assert (node / "changes").read_text().splitlines() == [
        "app replace dev eth1 dscp-prio 26:3",
        "pfc set dev eth1 prio-pfc all:off 3:on",
    ]
    dcb(node, [3], [[26, 3, " "]])
    assert converge().diffs == []


def test_routed_rails_may_be_crossed(node):
    ports = [{"device": "mlx5_1", "port": 1}]
    for path, text in rails.stale(ports, 106, routed=False).items():
        path.write_text(text)
    assert list(rails.stale(ports, 106, routed=True).values()) == [
        "NCCL_IB_HCA==mlx5_1:1\nNCCL_IB_TC=106\n",
        "UCX_NET_DEVICES=mlx5_1:1\nUCX_IB_TRAFFIC_CLASS=106\n",
    ]


def test_a_later_change_of_flow_control_waits_for_the_boot(node):
    adapter(PCI, "eth1", "mlx5_1", LINK_LOCAL)
    dcb(node, [4], [[26, 3]])
    module.BOOT_SETTINGS.touch()
    converge()
    assert ([entry["action"] for entry in pending.outstanding()], (node / "changes").exists()) == (["reboot"], False)
    rails.at_boot(**PARAMS)
    assert (node / "changes").read_text() == "pfc set dev eth1 prio-pfc all:off 3:on\n"


@pytest.mark.parametrize(("own", "after"), [(0, "0"), (2, "2"), (3, "1"), (8, "1")])
def test_a_ports_own_arp_setting_stays_unless_it_undoes_ours(node, own, after):
    adapter(PCI, "eth1", "mlx5_1", LINK_LOCAL)
    dcb(node)
    write(node / "eth1", {"arp_ignore": own})
    converge()
    assert (node / "eth1/arp_ignore").read_text().strip() == after


HARMFUL = ["NCCL_IB_DISABLE=1", "NCCL_NET=Socket", "NCCL_IB_GID_INDEX=0", "UCX_IB_GID_INDEX=1"]
HARMFUL += ["UCX_TLS=tcp", "UCX_TLS=tcp,sm,cuda", "UCX_TLS=^cuda,ib"]
HARMLESS = ["NCCL_IB_DISABLE=0", "#NCCL_IB_DISABLE=1", "NCCL_NET=IB", "NCCL_IB_GID_INDEX=3", "NCCL_IB_GID_INDEX=-1"]
HARMLESS += ["UCX_IB_GID_INDEX=auto", "UCX_TLS=all", "UCX_TLS=sm,rc_x", "UCX_TLS=^tcp", "NCCL_DEBUG=WARN", ""]


def test_the_lines_that_keep_programs_off_the_rails_are_found_and_no_others(tmp_path):
    (file := tmp_path / "settings").write_text("\n".join(HARMLESS + HARMFUL))
    assert list(no_rdma([file, tmp_path / "absent"], {3})) == [f"{line} in {file}" for line in HARMFUL]
