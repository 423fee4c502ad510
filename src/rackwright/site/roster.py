"""Expands the groups into nodes. A node's place follows from its own number and from no other node."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Interface, IPv4Network

from rackwright.site.hardware import Profile
from rackwright.site.model import Cluster, Group, NodeState, Role, Scheduler
from rackwright.site.networks import Network
from rackwright.site.ranges import expand, parse_range
from rackwright.site.sheet import Row

WORKERS = ("gpu", "cpu")
"""The roles of the nodes that run jobs."""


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
    scheduler: Scheduler | None = None
    networks: dict[str, Network] = field(default_factory=dict)
    """Those that it is on, each with the range, gateway and VLAN of its own subnet."""
    subnets: dict[str, str] = field(default_factory=dict)
    """For each network on which it is in a routed subnet, the rack or group whose subnet that is."""

    @property
    def is_in_kubernetes(self) -> bool:
        """Whether it would be, in a site that has Kubernetes."""
        return self.role == "management" or self.scheduler == "kubernetes"


def joined_networks(cluster: Cluster, hardware: Profile) -> dict[str, Network]:
    """The networks on which a node of this kind has an address."""
    has_ipoib = len(hardware.hcas) > len(hardware.roce_ports())
    joins = {"management": True, "bmc": True, "data": hardware.interfaces.get("data"), "ipoib": has_ipoib}
    return {name: network for name, network in cluster.networks.items() if joins.get(name)}


def pod_subnets(network: Network) -> int:
    """How many nodes' subnets the pod network holds."""
    return network.cidr.num_addresses >> (32 - network.node_prefix)


def reserved_in(group: Group, is_own: bool) -> range:
    """Return the address numbers that a group keeps in a subnet of its own, or else in that of one of its racks."""
    count = group.capacity if is_own else min(group.per_rack or group.capacity, group.capacity)
    return range(group.subnet_offset, group.subnet_offset + count)


def build_roster(cluster: Cluster, sheet: Iterable[Row]) -> list[Node]:
    """Every node, retired ones included. What does not fit its network is left for the rules to report."""
    rows = {row.name: row for row in sheet}
    states: dict[str, NodeState] = {}
    schedulers: dict[str, Scheduler] = {}
    given: dict[str, dict[str, IPv4Address]] = {}
    for names, settings in cluster.nodes.items():
        for name in expand(names):
            given.setdefault(name, {}).update(settings.addresses.items())
            if settings.state:
                states[name] = settings.state
            if settings.scheduler:
                schedulers[name] = settings.scheduler

    nodes = []
    routed = {str(key): network.parts() for key, network in cluster.networks.items() if network.subnets}
    for group_name, group in cluster.groups.items():
        hardware, members = cluster.hardware(group), parse_range(group.nodes)
        networks = joined_networks(cluster, hardware)
        rails = [rail.cidr for rail in cluster.roce.rails[: len(hardware.roce_ports())]] if cluster.roce else []
        racks = expand(group.racks) if group.racks else []
        scheduler = None if group.scheduler == "none" else group.scheduler or cluster.default_scheduler()
        for number in members.numbers:
            name, position = members.name(number), number - group.first_number
            slot = group.offset + position
            row = rows.get(name) or Row(name)
            rack = row.rack or _rack(group, racks, position)
            subnets = {
                key: owner
                for key in routed
                if key in networks and (owner := group_name if group_name in routed[key] else rack)
                if owner in routed[key]
            }
            own = networks | {key: routed[key][owner] for key, owner in subnets.items()}
            slots = dict.fromkeys(own, slot) | {
                key: group.subnet_offset + position % len(reserved_in(group, owner == group_name))
                for key, owner in subnets.items()
            }
            addresses = {key: own[key].cidr[n] for key, n in slots.items() if 0 < n < own[key].cidr.num_addresses}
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
                    rack=rack,
                    addresses={**addresses, **given.get(name, {})},
                    pod_subnet=None if hardware.appliance else _pod_subnet(cluster.networks.get("pods"), slot),
                    mac=row.mac,
                    bmc_mac=row.bmc_mac,
                    serial=row.serial,
                    rails=tuple(
                        IPv4Interface((net[slot], net.prefixlen)) for net in rails if 0 < slot < net.num_addresses
                    ),
                    scheduler=schedulers.get(name, scheduler) if group.role in WORKERS else None,
                    networks=own,
                    subnets=subnets,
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
