"""What is inside a virtual machine. It follows from the node's profile, whose names give the PCI slots."""

import re
from dataclasses import dataclass
from pathlib import Path

from rackwright.base.errors import UsageError
from rackwright.lab import home
from rackwright.site.roster import Node

_RAIL_MBITS_S = 100_000


@dataclass(frozen=True)
class Port:
    network: str
    """The bridge that it is cabled to: management, data or railN."""
    slot: int
    mac: str
    speed_mbits_s: int
    switch_port: str
    """The hub's end of its cable."""

    @property
    def name(self) -> str:
        """What udev calls it."""
        return f"enp0s{self.slot}"


@dataclass(frozen=True)
class Drive:
    slot: int
    file: Path


def _slot(name: str) -> int:
    if port := re.fullmatch(r"enp0s(\d+)", name):
        return int(port[1])
    if address := re.search(r"0000:00:(\w\w)\.0", name):
        return int(address[1], 16)
    raise UsageError(f"a virtual machine cannot have {name}: name a port enp0sN, and a drive by its path on PCI bus 0")


def ports(host: Node) -> list[Port]:
    """A machine's ports. The first has the MAC of the delivery sheet, and boots from the network."""
    networks = home.plan().cluster.networks
    wanted: list[tuple[str, str, int]] = [
        (network, name, round((networks[network].speed_gbits_s or 1) * 1000))
        for network, names in host.hardware.interfaces.items()
        for name in names
    ]
    wanted += [(f"rail{n}", str(hca.pci), _RAIL_MBITS_S) for n, hca in enumerate(host.hardware.ports("compute"))]
    found = []
    for index, (network, name, speed) in enumerate(wanted):
        mac = f"02:77:01:{index:02x}:{str(host.mac)[-5:]}" if index else str(host.mac)
        found.append(Port(network, _slot(name), mac, speed, f"{host.name}-{_slot(name)}"))
    return found


def ports_on(host: Node, network: str) -> list[Port]:
    return [port for port in ports(host) if port.network == network]


def drives(host: Node) -> list[Drive]:
    """A machine's NVMe drives, the system's first."""
    slots = map(_slot, (*host.hardware.system_disks, *host.hardware.data_disks))
    return [Drive(slot, home.node_folder(host.name) / f"nvme-{slot}.img") for slot in slots]
