"""The registry of a site's addresses: its subnets, the numbers that groups reserve, and who owns each address."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network

from rackwright.site.model import Cluster, Group
from rackwright.site.problems import Place
from rackwright.site.ranges import expand
from rackwright.site.roster import Node, joined_networks


def reserved(group: Group) -> range:
    """Return the address numbers that the group keeps for itself, in each subnet that it is on."""
    return range(group.offset, group.offset + group.capacity)


@dataclass(frozen=True)
class Subnet:
    name: str
    """As a message calls it: "the bmc network", or "rail 1's subnet"."""
    cidr: IPv4Network
    gateway: IPv4Address | None
    place: Place
    groups: dict[str, Group]
    """Those whose nodes have an address in it."""

    def has_host(self, address: IPv4Address) -> bool:
        return self.cidr.network_address < address < self.cidr.broadcast_address

    def group_at(self, address: IPv4Address) -> str | None:
        """Return the group that reserves the address, whether or not a node has it yet."""
        number = int(address) - int(self.cidr.network_address)
        return next((name for name, group in self.groups.items() if number in reserved(group)), None)


@dataclass(frozen=True)
class Claim:
    """An address that the description gives to something other than a node or a gateway."""

    address: IPv4Address
    owner: str
    place: Place
    network: str | None = None
    """The network that it must be on, outside the groups' numbers. With none, it need only be no one else's."""


def subnets(cluster: Cluster) -> dict[str, Subnet]:
    """Return the networks by their names, and then the RoCE rails."""
    hardware = {name: cluster.hardware(group) for name, group in cluster.groups.items()}
    found = {}
    for key, network in cluster.networks.items():
        groups = {name: g for name, g in cluster.groups.items() if key in joined_networks(cluster, hardware[name])}
        found[str(key)] = Subnet(f"the {key} network", network.cidr, network.gateway, ("networks", key), groups)
    for number, rail in enumerate(cluster.roce.rails if cluster.roce else ()):
        groups = {name: g for name, g in cluster.groups.items() if number < len(hardware[name].roce_ports())}
        place: Place = ("roce", "rails", number)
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
    if cluster.kubernetes:
        yield Claim(cluster.kubernetes.address, "Kubernetes", ("kubernetes", "address"), "management")
    owner = cluster.storage.scale and cluster.storage.scale.owner
    for address in owner.protocols.addresses if owner and owner.protocols else ():
        yield Claim(address, "Storage Scale's protocol nodes", ("storage", "scale", "owner", "protocols", "addresses"))


def owners(cluster: Cluster, nodes: Sequence[Node]) -> dict[IPv4Address, str]:
    """Return the owner of each address that a gateway or a node has."""
    found = {subnet.gateway: "the gateway" for subnet in subnets(cluster).values() if subnet.gateway}
    for node in nodes:
        found |= dict.fromkeys([*node.addresses.values(), *(rail.ip for rail in node.rails)], node.name)
    return found
