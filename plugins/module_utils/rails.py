"""A node's RoCE rails: each one's interface, RDMA device and GID, and the settings that follow.

Device names can shift, and flow control does not outlast a boot. So the roce role also installs this file as a
program that runs at each boot, and validation sends it along.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv6Address
from pathlib import Path
from typing import Any

from .waiting import wait_for

Port = dict[str, Any]
SYS = Path("/sys")
ARP = Path("/proc/sys/net/ipv4/conf/all")
NCCL = Path("/etc/nccl.conf")
UCX = Path("/etc/ucx/ucx.conf")
ARP_SETTINGS = {"arp_ignore": "1", "arp_announce": "2"}
_BOOT_WAIT_S = 60
_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}


def _text(path: Path) -> str:
    with suppress(OSError):  # The kernel refuses to read an empty GID's attributes, and a dark port's speed.
        return path.read_text(errors="replace").strip()
    return ""


def _gids(port: Path) -> Iterator[dict[str, Any]]:
    for index in sorted(int(file.name) for file in (port / "gids").iterdir()):
        if interface := _text(port / f"gid_attrs/ndevs/{index}"):
            ipv4 = IPv6Address(_text(port / f"gids/{index}") or "::").ipv4_mapped
            is_v2 = _text(port / f"gid_attrs/types/{index}") == "RoCE v2"
            yield {"index": index, "interface": interface, "address": str(ipv4) if ipv4 and is_v2 else None}


def _rdma(interface: str) -> Port:
    """Find the RDMA port whose GIDs are an interface's, and the GID that NCCL and UCX choose there.

    Both take the first of RoCE v2 that holds an IPv4 address.
    """
    for port in sorted(SYS.glob("class/infiniband/*/ports/*")):
        if _text(port / "link_layer") == "Ethernet" and next(_gids(port), {}).get("interface") == interface:
            return {
                "device": port.parents[1].name,
                "port": int(port.name),
                "state": _text(port / "state").partition(" ")[2],
                "gid": next((gid for gid in _gids(port) if gid["address"]), None),
            }
    return {"device": None}


def find(pci: str) -> Port:
    """What there is at a PCI address. A virtio interface lies one folder deeper than others."""
    slot = SYS / "bus/pci/devices" / pci
    nets = [*sorted(slot.glob("net/*")), *slot.glob("virtio*/net/*")]
    net = next((net for net in nets if _text(net / "type") == "1"), None)
    if net is None:
        layers = [_text(file) for file in slot.glob("infiniband/*/ports/*/link_layer")]
        return {"present": slot.exists(), "infiniband": "InfiniBand" in layers, "interface": None, "device": None}
    return {
        "present": True,
        "interface": net.name,
        "carrier": _text(net / "carrier") == "1",
        "mtu": int(_text(net / "mtu")),
        "speed_mbits_s": int(_text(net / "speed") or -1),
        **_rdma(net.name),
    }


def flow_control(interface: str) -> dict[str, Any] | None:
    """Read the priorities that have PFC, and the DSCPs that are mapped to one. None means a driver with no DCB."""
    shown: dict[str, Any] = {}
    for kind, key in (("pfc", "prio-pfc"), ("app", "dscp-prio")):
        command = ["dcb", "--json", "--Numeric", kind, "show", "dev", interface, key]
        done = subprocess.run(command, capture_output=True, text=True, timeout=15, check=False, env=_ENVIRONMENT)
        if "Operation not supported" in done.stderr:
            return None
        if done.returncode:
            raise OSError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
        shown |= json.loads(done.stdout)
    mapped = [entry[:2] for entry in shown.get("dscp_prio", [])]  # Newer releases add a blank to each.
    return {"pfc": [n for n, is_on in enumerate(shown["prio_pfc"]) if is_on], "dscp": mapped}


def flow_control_commands(interface: str, found: dict[str, Any] | None, traffic_class: int, pfc: bool) -> list[str]:
    """List what would set a port's flow control. mlx5 trusts DSCP from the moment that one is mapped."""
    dscp, priority = traffic_class >> 2, traffic_class >> 5
    commands = []
    if found and [dscp, priority] not in found["dscp"]:
        commands.append(f"dcb app replace dev {interface} dscp-prio {dscp}:{priority}")
    if found and found["pfc"] != ([priority] if pfc else []):
        commands.append(f"dcb pfc set dev {interface} prio-pfc all:off" + (f" {priority}:on" if pfc else ""))
    return commands


def stale(ports: list[Port], traffic_class: int, routed: bool) -> dict[Path, str]:
    """The settings files that differ, with what they should hold. Lines with other keys stay."""
    names = ",".join(f"{port['device']}:{port['port']}" for port in ports if port["device"])
    nccl = {"NCCL_IB_HCA": f"={names}", "NCCL_IB_TC": traffic_class, "NCCL_CROSS_NIC": None if routed else 0}
    ucx = {"UCX_NET_DEVICES": names, "UCX_IB_TRAFFIC_CLASS": traffic_class}
    ucx["UCX_IB_ROCE_LOCAL_SUBNET"] = None if routed else "y"
    texts = {}
    for path, settings in ((NCCL, nccl), (UCX, ucx)) if names else ():
        lines = _text(path).splitlines()
        own = [f"{key}={value}" for key, value in settings.items() if value is not None]
        others = [line for line in lines if line.partition("=")[0].strip() not in settings]
        if sorted(lines) != sorted(own + others):
            texts[path] = "\n".join(own + others) + "\n"
    return texts


def arp_differences(ports: list[Port]) -> dict[Path, str]:
    """Linux takes the higher of the common value and a port's own. From 3 up, arp_ignore answers for all or none."""
    own = [ARP.with_name(port["interface"]) / "arp_ignore" for port in ports if port["interface"]]
    common = {ARP / name: value for name, value in ARP_SETTINGS.items() if _text(ARP / name) != value}
    return common | {path: ARP_SETTINGS["arp_ignore"] for path in own if int(_text(path) or 0) >= 3}


def at_boot(rails: list[dict[str, str]], traffic_class: int, pfc: bool, routed: bool) -> None:
    wait_for(lambda: all(find(rail["pci"])["device"] for rail in rails), _BOOT_WAIT_S)
    ports = [find(rail["pci"]) for rail in rails]
    for path, text in stale(ports, traffic_class, routed).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    for interface in filter(None, (port["interface"] for port in ports)):
        for command in flow_control_commands(interface, flow_control(interface), traffic_class, pfc):
            subprocess.run(command.split(), timeout=60, check=True)


if __name__ == "__main__":
    at_boot(**json.loads(Path(sys.argv[1]).read_text()))
