"""Expands the groups into nodes. A node's place follows from its own number and from no other node."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network

from rackwright.site.hardware import Profile
from rackwright.site.model import Cluster, Group, Network, NodeState, Role
from rackwright.site.ranges import expand, parse_range
from rackwright.site.sheet import Row


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    number: int
    group: str
    role: Role
    profile: str
    hardware: Profile
    state: NodeState
    rack: str | None
    addresses: dict[str, IPv4Address]
    pod_subnet: IPv4Network | None
    mac: str | None
    bmc_mac: str | None
    serial: str | None
    rails: tuple[IPv4Interface, ...] = ()
    """Its address on each RoCE rail."""


def joined_networks(cluster: Cluster, hardware: Profile) -> dict[str, Network]:
    """The networks on which a node of this kind has an address."""
    has_ipoib = len(hardware.hcas) > len(hardware.roce_ports())
    joins = {"management": True, "bmc": True, "data": hardware.interfaces.get("data"), "ipoib": has_ipoib}
    return {name: network for name, network in cluster.networks.items() if joins.get(name)}


def pod_subnets(network: Network) -> int:
    """How many nodes' subnets the pod network holds."""
    return network.cidr.num_addresses >> (32 - network.node_prefix)


def build_roster(cluster: Cluster, sheet: Iterable[Row]) -> list[Node]:
    """Every node, retired ones included. What does not fit its network is left for the rules to report."""
    rows = {row.name: row for row in sheet}
    states: dict[str, NodeState] = {}
    given: dict[str, dict[str, IPv4Address]] = {}
    for names, settings in cluster.nodes.items():
        for name in expand(names):
            given.setdefault(name, {}).update(settings.addresses.items())
            if settings.state:
                states[name] = settings.state

    nodes = []
    for group_name, group in cluster.groups.items():
        hardware, members = cluster.hardware(group), parse_range(group.nodes)
        networks = joined_networks(cluster, hardware)
        rails = [rail.cidr for rail in cluster.roce.rails[: len(hardware.roce_ports())]] if cluster.roce else []
        racks = expand(group.racks) if group.racks else []
        for number in members.numbers:
            name, position = members.name(number), number - group.first_number
            slot = group.offset + position
            row = rows.get(name) or Row(name)
            addresses = {key: net.cidr[slot] for key, net in networks.items() if 0 < slot < net.cidr.num_addresses}
            if row.bmc_address:
                addresses["bmc"] = row.bmc_address
            nodes.append(
                Node(
                    name=name,
                    number=number,
                    group=group_name,
                    role=group.role,
                    profile=group.profile,
                    hardware=hardware,
                    state=states.get(name, group.state),
                    rack=row.rack or _rack(group, racks, position),
                    addresses={**addresses, **given.get(name, {})},
                    pod_subnet=None if hardware.appliance else _pod_subnet(cluster.networks.get("pods"), slot),
                    mac=row.mac,
                    bmc_mac=row.bmc_mac,
                    serial=row.serial,
                    rails=tuple(
                        IPv4Interface((net[slot], net.prefixlen)) for net in rails if 0 < slot < net.num_addresses
                    ),
                )
            )
    return nodes


def _rack(group: Group, racks: list[str], position: int) -> str | None:
    index = position // group.per_rack if group.per_rack else 0
    return racks[index] if 0 <= index < len(racks) else None


def _pod_subnet(pods: Network | None, slot: int) -> IPv4Network | None:
    if pods is None or not 0 <= slot < pod_subnets(pods):
        return None
    return IPv4Network((int(pods.cidr.network_address) + (slot << (32 - pods.node_prefix)), pods.node_prefix))
