"""The registry of a site's addresses: its subnets, the numbers that groups reserve, and who owns each address."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network

from rackwright.site.model import Cluster, Group
from rackwright.site.problems import Place
from rackwright.site.ranges import expand
from rackwright.site.roster import Node, joined_networks, reserved_in


def reserved(group: Group) -> range:
    """Return the address numbers that the group keeps for itself, and so its pod subnets."""
    return range(group.offset, group.offset + group.capacity)


@dataclass(frozen=True)
class Subnet:
    name: str
    """As a message calls it: "the bmc network", or "rail 1's subnet"."""
    cidr: IPv4Network
    gateway: IPv4Address | None
    place: Place
    groups: dict[str, range]
    """Those whose nodes have an address in it, each with the numbers that it reserves."""
    is_routed: bool = False
    """It is a rack's or a group's."""

    def has_host(self, address: IPv4Address) -> bool:
        return self.cidr.network_address < address < self.cidr.broadcast_address

    def group_at(self, address: IPv4Address) -> str | None:
        """Return the group that reserves the address, whether or not a node has it yet."""
        number = int(address) - int(self.cidr.network_address)
        return next((name for name, numbers in self.groups.items() if number in numbers), None)


@dataclass(frozen=True)
class Claim:
    """An address that the description gives to something other than a node or a gateway."""

    address: IPv4Address
    owner: str
    place: Place
    network: str | None = None
    """The network that it must be on, outside the groups' numbers. With none, it need only be no one else's."""


def subnet_key(network: str, owner: str | None) -> str:
    """Return the key in ``subnets`` of a network's own subnet, or of the one that it has for a rack or group."""
    return f"{network} {owner}" if owner else network


def subnets(cluster: Cluster) -> dict[str, Subnet]:
    """Return the networks, each followed by its routed subnets, and then the RoCE rails."""
    hardware = {name: cluster.hardware(group) for name, group in cluster.groups.items()}
    racks = {name: {*expand(group.racks)} if group.racks else {None} for name, group in cluster.groups.items()}
    found = {}
    for key, network in cluster.networks.items():
        on = {name: g for name, g in cluster.groups.items() if key in joined_networks(cluster, hardware[name])}
        routed = network.parts().keys()
        by_rack = {name: group for name, group in on.items() if name not in routed}
        groups = {name: reserved(group) for name, group in by_rack.items() if not racks[name] <= routed}
        found[str(key)] = Subnet(f"the {key} network", network.cidr, network.gateway, ("networks", key), groups)
        for entry, owner, part in network.each_subnet():
            groups = {name: reserved_in(group, False) for name, group in by_rack.items() if owner in racks[name]}
            groups |= {owner: reserved_in(on[owner], True)} if owner in on else {}
            place: Place = ("networks", key, "subnets", entry)
            title = f"the {key} subnet of {owner}"
            found[subnet_key(key, owner)] = Subnet(title, part.cidr, part.gateway, place, groups, is_routed=True)
    for number, rail in enumerate(cluster.roce.rails if cluster.roce else ()):
        groups = {name: reserved(g) for name, g in cluster.groups.items() if number < len(hardware[name].roce_ports())}
        place = ("roce", "rails", number)
        found[f"rail{number}"] = Subnet(f"rail {number}'s subnet", rail.cidr, rail.gateway, place, groups)
    return found


def claims(cluster: Cluster) -> Iterator[Claim]:
    """List the addresses of switches and services. A section that gains an address adds it here."""
    switches = cluster.infiniband.each_switch()
    for entry in cluster.infiniband.switches:
        for name in expand(entry):
            if address := switches[name].address:
                yield Claim(address, name, ("infiniband", "switches", entry))
    if cluster.foreman and (server := cluster.foreman.server):
        yield Claim(server.address, "Foreman", ("foreman", "server", "address"), "management")
    if cluster.kubernetes and cluster.kubernetes.address:
        yield Claim(cluster.kubernetes.address, "Kubernetes", ("kubernetes", "address"), "management")
    owner = cluster.storage.scale and cluster.storage.scale.owner
    for address in owner.protocols.addresses if owner and owner.protocols else ():
        yield Claim(address, "Storage Scale's protocol nodes", ("storage", "scale", "owner", "protocols", "addresses"))


def owners(cluster: Cluster, nodes: Sequence[Node]) -> dict[IPv4Address, str]:
    """Return the owner of each address that a gateway or a node has."""
    found = {subnet.gateway: "the gateway" for subnet in subnets(cluster).values() if subnet.gateway}
    parts = (part for network in cluster.networks.values() for part in network.parts().values())
    found |= {peer: "a BGP peer" for part in parts for peer in part.bgp_peers if peer not in found}
    for node in nodes:
        found |= dict.fromkeys([*node.addresses.values(), *(rail.ip for rail in node.rails)], node.name)
    return found
