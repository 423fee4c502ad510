"""Rules about networks and addresses."""

from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network
from itertools import combinations

from rackwright.site.model import Group
from rackwright.site.problems import Place, Problem
from rackwright.site.ranges import expand
from rackwright.site.roster import joined_networks, pod_subnets
from rackwright.site.rules.subject import Subject


def _usable(address: IPv4Address, cidr: IPv4Network) -> bool:
    return cidr.network_address < address < cidr.broadcast_address


def _slots(group: Group) -> range:
    return range(group.offset, group.offset + group.capacity)


def networks(subject: Subject) -> Iterator[Problem]:
    declared = subject.cluster.networks
    if "management" not in declared and subject.written("networks") and not subject.written("networks", "management"):
        yield subject.problem(("networks",), "there is no management network", "Add it: the nodes are reached over it.")
    for name, network in declared.items():
        if network.gateway and not _usable(network.gateway, network.cidr):
            message = f"gateway {network.gateway} is outside the {name} network {network.cidr}"
            yield subject.problem(("networks", name, "gateway"), message, "Use a host address of that network.")
        if network.tagged and not network.vlan and not subject.written("networks", name, "vlan"):
            yield subject.problem(("networks", name, "tagged"), f"the {name} network is tagged", "Give its 'vlan'.")
    for (first, a), (second, b) in combinations(declared.items(), 2):
        if a.cidr.overlaps(b.cidr):
            message = f"the {second} network {b.cidr} overlaps the {first} network {a.cidr}"
            yield subject.problem(("networks", second, "cidr"), message, "Give each network a range of its own.")
        if a.vlan and a.vlan == b.vlan:
            message = f"duplicate VLAN {a.vlan}: the {first} network has it too"
            yield subject.problem(("networks", second, "vlan"), message, "Give each network a VLAN of its own.")


def reservations(subject: Subject) -> Iterator[Problem]:
    """The whole capacity must fit, so that growing into it never moves an address."""
    cluster = subject.cluster
    for name, group in cluster.groups.items():
        hardware, slots = cluster.hardware(group), _slots(group)
        for key, network in joined_networks(cluster, hardware).items():
            cidr = network.cidr
            if slots[-1] > cidr.num_addresses - 2:
                yield subject.problem(
                    ("networks", key, "cidr"),
                    f"the {key} subnet {cidr} is full: it has {max(cidr.num_addresses - 2, 0)} addresses, "
                    f"and group {name} reserves numbers {slots[0]} to {slots[-1]}",
                    f"Widen it to /{32 - (slots[-1] + 1).bit_length()}, or lower the group's offset or capacity.",
                )
            if network.gateway and int(network.gateway) - int(cidr.network_address) in slots:
                message = f"duplicate address: gateway {network.gateway} is among those that group {name} reserves"
                yield subject.problem(("networks", key, "gateway"), message, "Move the gateway or the group's offset.")
        pods = cluster.networks.get("pods")
        if pods and not hardware.appliance and slots[-1] >= pod_subnets(pods):
            yield subject.problem(
                ("networks", "pods", "cidr"),
                f"the pods subnet {pods.cidr} is full: it holds {pod_subnets(pods)} /{pods.node_prefix} subnets, "
                f"and group {name} reserves numbers {slots[0]} to {slots[-1]}",
                f"Widen it to /{pods.node_prefix - slots[-1].bit_length()}, or raise node_prefix.",
            )
    reach: tuple[str, Group] | None = None
    for name, group in sorted(cluster.groups.items(), key=lambda item: item[1].offset):
        if reach and group.offset < _slots(reach[1]).stop:
            taken = _slots(reach[1])
            yield subject.problem(
                ("groups", name, "offset"),
                f"duplicate addresses: group {name} starts at {group.offset}, "
                f"and group {reach[0]} reserves {taken[0]} to {taken[-1]}",
                f"Set the offset to {taken.stop} or more.",
            )
        if not reach or _slots(group).stop > _slots(reach[1]).stop:
            reach = name, group


def given_addresses(subject: Subject) -> Iterator[Problem]:
    """Addresses that were typed, not derived, must lie in their network and be free."""
    cluster = subject.cluster
    typed: dict[tuple[str, str], tuple[IPv4Address, str, int]] = {}
    known = {node.name for node in subject.nodes}
    for row in subject.rows:
        if row.bmc_address and row.name in known:
            source = row.sources["bmc_address"]
            typed[row.name, "bmc"] = row.bmc_address, source.file, source.line
    for names, settings in cluster.nodes.items():
        for key, address in settings.addresses.items():
            place: Place = ("nodes", names, "addresses", key)
            for name in expand(names):
                typed[name, key] = address, subject.document.file, subject.document.line(place)

    holders = {network.gateway: "the gateway" for network in cluster.networks.values()}
    for node in subject.nodes:
        holders.update({a: node.name for key, a in node.addresses.items() if (node.name, key) not in typed})
    networks_by_name = {str(key): network for key, network in cluster.networks.items()}
    undeclared = set()
    for (name, joined), (address, file, line) in typed.items():
        network = networks_by_name.get(joined)
        if network is None:
            if joined not in undeclared and not subject.written("networks", joined):
                yield Problem(file, line, f"there is no {joined} network for {address}", "Add it under 'networks'.")
            undeclared.add(joined)
        elif not _usable(address, network.cidr):
            message = f"{name}'s address {address} is outside the {joined} network {network.cidr}"
            yield Problem(file, line, message, "Correct the address or the network.")
        elif holders.setdefault(address, name) != name:
            message = f"duplicate address {address}: {name} and {holders[address]} both have it"
            yield Problem(file, line, message, "Give one of them a free address.")


RULES = (networks, reservations, given_addresses)
