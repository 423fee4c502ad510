"""Rules about the subnets of racks and groups."""

from collections.abc import Iterator

from rackwright.site import addresses
from rackwright.site.networks import ROUTABLE
from rackwright.site.problems import Problem, suggest
from rackwright.site.ranges import expand
from rackwright.site.rules.subject import Subject


def owners(subject: Subject) -> Iterator[Problem]:
    """Check that each subnet is that of one rack or one group."""
    cluster = subject.cluster
    racks = {rack for entry in cluster.racks for rack in expand(entry)}
    for key, network in cluster.networks.items():
        place, seen = ("networks", key, "subnets"), set()
        if network.subnets and key not in ROUTABLE:
            yield subject.problem(
                place, f"the {key} network is one subnet", f"Only {', '.join(ROUTABLE)} can be routed."
            )
        elif network.subnets and not (network.gateway or subject.written("networks", key, "gateway")):
            message = f"the nodes in {network.cidr} have no way to the other subnets"
            yield subject.problem(place, message, f"Give the {key} network its 'gateway'.")
        for entry in network.subnets:
            names = expand(entry)
            if unknown := [n for n in names if n not in racks and not subject.written("groups", n)]:
                remedy = suggest(unknown[0], [*cluster.groups, *sorted(racks)], "Add it to 'racks'.")
                yield subject.problem((*place, entry), f"'{unknown[0]}' is neither a rack nor a group", remedy)
            elif both := [name for name in names if name in racks and name in cluster.groups]:
                yield subject.problem((*place, entry), f"'{both[0]}' is both a rack and a group", "Rename one of them.")
            elif twice := [name for name in names if name in seen]:
                yield subject.problem((*place, entry), f"{twice[0]} has two subnets", "Leave it out of one entry.")
            seen.update(names)


def peers(subject: Subject) -> Iterator[Problem]:
    every = addresses.subnets(subject.cluster)
    for key, network in subject.cluster.networks.items():
        for _, owner, part in (("", "", network), *network.each_subnet()):
            own = every[addresses.subnet_key(key, owner)]
            for peer in part.bgp_peers:
                if not own.has_host(peer):
                    message = f"the BGP peer {peer} is outside {part.cidr}"
                    yield subject.problem((*own.place, "bgp_peers"), message, "Give its address in that subnet.")
                elif group := own.group_at(peer):
                    message = f"duplicate address: the BGP peer {peer} is among those that group {group} reserves"
                    yield subject.problem((*own.place, "bgp_peers"), message, "Give the router's own.")


def rackless(subject: Subject) -> Iterator[Problem]:
    """Such a node would get an address in the network's own subnet, and stand in a rack that has another."""
    routed = {(node.group, key) for node in subject.nodes for key, at in node.subnets.items() if at == node.rack}
    for node in subject.nodes:
        if node.rack is None and node.state != "retired" and any((node.group, key) in routed for key in node.networks):
            message = f"{node.name} has no rack, and the others of its group are in their racks' subnets"
            yield subject.problem(
                ("groups", node.group), message, "Give its rack in nodes.csv, or the group's 'racks'."
            )


def control_planes(subject: Subject) -> Iterator[Problem]:
    """Kubernetes' address moves between the control planes, so they share its subnet."""
    for node in subject.nodes if subject.cluster.kubernetes else ():
        if node.role == "management" and (subnet := node.subnets.get("management")):
            message = f"{node.name} is a control plane, and would be in the subnet of {subnet}"
            remedy = "Keep the management nodes in the network's own 'cidr': give subnets to other racks, or by group."
            yield subject.problem(("networks", "management", "subnets"), message, remedy)
            return


RULES = (owners, peers, rackless, control_planes)
