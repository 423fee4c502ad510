"""Rules about networks and addresses."""

from collections.abc import Iterator
from ipaddress import IPv4Address
from itertools import combinations

from rackwright.site import addresses
from rackwright.site.addresses import Subnet, reserved, subnet_key
from rackwright.site.model import Group
from rackwright.site.problems import Place, Problem
from rackwright.site.ranges import expand
from rackwright.site.roster import pod_subnets
from rackwright.site.rules.subject import Subject


def networks(subject: Subject) -> Iterator[Problem]:
    declared = subject.cluster.networks
    if "management" not in declared and subject.written("networks") and not subject.written("networks", "management"):
        yield subject.problem(("networks",), "there is no management network", "Add it: the nodes are reached over it.")
    for name, network in declared.items():
        if network.tagged and not network.vlan and not subject.written("networks", name, "vlan"):
            yield subject.problem(("networks", name, "tagged"), f"the {name} network is tagged", "Give its 'vlan'.")
    vlans: dict[int, str] = {}
    for name, network in declared.items():
        given: dict[Place, int | None] = {("subnets", entry): part.vlan for entry, part in network.subnets.items()}
        for place, vlan in ({(): network.vlan} | given).items():
            if vlan and vlans.setdefault(vlan, name) != name:
                message, remedy = (
                    f"duplicate VLAN {vlan}: the {vlans[vlan]} network has it too",
                    "Give each network a VLAN of its own.",
                )
                yield subject.problem(("networks", name, *place, "vlan"), message, remedy)


def _overlapping(subnets: list[Subnet]) -> list[tuple[Subnet, Subnet]]:
    """Pair each subnet with the widest that holds it. Each pair is in the order of the description."""
    pairs, widest = [], None
    for index in sorted(range(len(subnets)), key=lambda index: subnets[index].cidr):
        if widest is not None and subnets[widest].cidr.overlaps(subnets[index].cidr):
            pairs.append(sorted((widest, index)))
        else:
            widest = index
    return [(subnets[first], subnets[second]) for first, second in sorted(pairs)]


def subnets(subject: Subject) -> Iterator[Problem]:
    """Check each subnet's range and gateway. A group's whole capacity must fit, so that growth moves no address."""
    every = addresses.subnets(subject.cluster).values()
    for earlier, later in _overlapping(list(every)):
        message = f"{later.name} {later.cidr} overlaps {earlier.name} {earlier.cidr}"
        yield subject.problem((*later.place, "cidr"), message, "Give each subnet a range of its own.")
    for subnet in every:
        cidr, gateway, offset = subnet.cidr, subnet.gateway, "subnet_offset" if subnet.is_routed else "offset"
        if gateway and not subnet.has_host(gateway):
            message = f"gateway {gateway} is outside {subnet.name} {cidr}"
            yield subject.problem((*subnet.place, "gateway"), message, "Use a host address of that subnet.")
        elif gateway and (holder := subnet.group_at(gateway)):
            message = f"duplicate address: gateway {gateway} is among those that group {holder} reserves"
            yield subject.problem((*subnet.place, "gateway"), message, f"Move the gateway or the group's {offset}.")
        for (first, a), (second, b) in combinations(subnet.groups.items(), 2) if subnet.is_routed else ():
            if a.start < b.stop and b.start < a.stop:
                yield subject.problem(
                    ("groups", second, "subnet_offset"),
                    f"duplicate addresses: in {subnet.name}, group {second} reserves {b[0]} to {b[-1]}, "
                    f"and group {first} {a[0]} to {a[-1]}",
                    f"Set the group's subnet_offset to {a.stop} or more.",
                )
        for name, slots in subnet.groups.items():
            if slots[-1] > cidr.num_addresses - 2:
                yield subject.problem(
                    (*subnet.place, "cidr"),
                    f"{subnet.name} {cidr} is full: it has {max(cidr.num_addresses - 2, 0)} addresses, "
                    f"and group {name} reserves numbers {slots[0]} to {slots[-1]}",
                    f"Widen it to /{32 - (slots[-1] + 1).bit_length()}, or lower the group's {offset} or capacity."
                    + " Either changes the addresses of racks that run already." * subnet.is_routed,
                )


def reservations(subject: Subject) -> Iterator[Problem]:
    """Check that the groups' numbers do not overlap, and that each has a pod subnet."""
    cluster = subject.cluster
    for name, group in cluster.groups.items():
        hardware, slots = cluster.hardware(group), reserved(group)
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
        if reach and group.offset < reserved(reach[1]).stop:
            taken = reserved(reach[1])
            yield subject.problem(
                ("groups", name, "offset"),
                f"duplicate addresses: group {name} starts at {group.offset}, "
                f"and group {reach[0]} reserves {taken[0]} to {taken[-1]}",
                f"Set the offset to {taken.stop} or more.",
            )
        if not reach or reserved(group).stop > reserved(reach[1]).stop:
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

    holders = addresses.owners(cluster, [])
    for node in subject.nodes:
        holders.update({a: node.name for key, a in node.addresses.items() if (node.name, key) not in typed})
    routed = {node.name: node.subnets for node in subject.nodes}
    networks_by_name = addresses.subnets(cluster)
    undeclared = set()
    for (name, joined), (address, file, line) in typed.items():
        network = networks_by_name.get(subnet_key(joined, routed.get(name, {}).get(joined)))
        if network is None:
            if joined not in undeclared and not subject.written("networks", joined):
                yield Problem(file, line, f"there is no {joined} network for {address}", "Add it under 'networks'.")
            undeclared.add(joined)
        elif not network.has_host(address):
            message = f"{name}'s address {address} is outside {network.name} {network.cidr}"
            yield Problem(file, line, message, "Correct the address or the network.")
        elif holders.setdefault(address, name) != name:
            message = f"duplicate address {address}: {name} and {holders[address]} both have it"
            yield Problem(file, line, message, "Give one of them a free address.")


def moved_nodes(subject: Subject) -> Iterator[Problem]:
    """A node that the delivery sheet puts in another rack takes its number along, and that may be taken there."""
    every, rows = addresses.subnets(subject.cluster), {row.name: row for row in subject.rows if row.rack}
    routed = {str(key) for key, network in subject.cluster.networks.items() if network.subnets}
    holders: dict[IPv4Address, list[str]] = {}
    for node in subject.nodes:
        for address in node.addresses.values():
            holders.setdefault(address, []).append(node.name)
    for node in (node for node in subject.nodes if node.name in rows):
        for key, network in node.networks.items():
            if key not in routed:
                continue
            subnet, own = every[subnet_key(key, node.subnets.get(key))], node.addresses.get(key)
            others = [name for name in holders.get(own, ()) if name != node.name] if own else []
            if own is None or others or own in (network.gateway, network.cidr.broadcast_address):
                message = f"{node.name} has no free address in {subnet.name}" + "".join(
                    f": {n} has {own}" for n in others[:1]
                )
                remedy = (
                    "Addresses in a rack follow the group's racks and per_rack. "
                    f"Make those match the sheet, or give it one in nodes.{node.name}.addresses.{key}."
                )
                yield rows[node.name].problem("rack", message, remedy, "no free address")


def claims(subject: Subject) -> Iterator[Problem]:
    """Check that each switch and service has an address that is no one else's."""
    every, owners = addresses.subnets(subject.cluster), addresses.owners(subject.cluster, subject.nodes)
    for claim in addresses.claims(subject.cluster):
        address, subnet = claim.address, every.get(claim.network or "")
        if subnet and not subnet.has_host(address):
            message = f"{address} is outside {subnet.name} {subnet.cidr}"
            yield subject.problem(claim.place, message, "Use a free address of that network.")
            continue
        if subnet and (group := subnet.group_at(address)):
            owners.setdefault(address, f"group {group}")
        if owners.setdefault(address, claim.owner) != claim.owner:
            message = f"duplicate address {address}: it belongs to {owners[address]}"
            yield subject.problem(claim.place, message, f"Give {claim.owner} a free one.")


RULES = (networks, subnets, reservations, given_addresses, moved_nodes, claims)
