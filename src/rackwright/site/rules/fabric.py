"""Rules about the InfiniBand fabric."""

from collections.abc import Iterator

from rackwright.site.fabric import LEVELS, site_trees
from rackwright.site.infiniband import DEFAULT_PARTITION
from rackwright.site.problems import Problem, Suggestions, suggest
from rackwright.site.ranges import expand
from rackwright.site.rules.subject import Subject

_IPOIB_MTU = 4092
_MOST_PORT_NUMBER = 254


def size(subject: Subject) -> Iterator[Problem]:
    fabric = subject.cluster.fabric
    if fabric is None or subject.cables is not None:
        return
    if fabric.split_ports and (fabric.speed in ("edr", "xdr") or 2 * fabric.switch_ports > _MOST_PORT_NUMBER):
        message = f"a {fabric.switch_ports}-port {fabric.speed.upper()} switch cannot split its ports"
        yield subject.problem(("fabric", "split_ports"), message, "Only HDR and NDR switches of up to 127 ports can.")
    for tree in site_trees(subject.cluster):
        if not tree.fits:
            yield subject.problem(
                ("fabric",),
                f"on the {tree.name} fabric the groups can need {tree.host_ports} ports, or {len(tree.leaves)} leaves "
                f"of {tree.down} ports down and {tree.up} up, and {tree.levels} levels of {tree.switch_ports}-port "
                f"switches join at most {tree.most_leaves} leaves",
                "Raise 'levels' or 'oversubscription', or lower a capacity.",
            )


def adapters(subject: Subject) -> Iterator[Problem]:
    for name, profile in subject.cluster.profiles.items():
        places = [(hca.pci, hca.port) for hca in profile.hcas if hca.pci]
        for listed in (places, [port.lower() for port in profile.port_names()]):
            if len(set(listed)) < len(listed):
                remedy = "Give each entry a 'pci', 'device' or 'port' of its own."
                yield subject.problem(("profiles", name, "hcas"), f"profile {name} lists a port twice", remedy)
    ipoib = subject.cluster.networks.get("ipoib")
    if ipoib and ipoib.mtu > _IPOIB_MTU:
        message = f"IPoIB datagrams hold at most {_IPOIB_MTU} bytes"
        yield subject.problem(("networks", "ipoib", "mtu"), message, "Use 2044 or 4092.")


def _switch_names(subject: Subject) -> set[str]:
    if subject.cables is not None:
        return {end.device for a, b, _ in subject.cables.cables for end in (a, b) if isinstance(end.port, int)}
    trees = [tree for tree in site_trees(subject.cluster) if tree.fits]
    return {name for tree in trees for level in range(len(LEVELS)) for name in tree.switch_names(level)}


def switches(subject: Subject) -> Iterator[Problem]:
    cluster, known = subject.cluster, _switch_names(subject)
    if taken := known & {*cluster.groups, *(node.name for node in subject.nodes)}:
        message = f"duplicate name {min(taken)}: a switch of the plan has it"
        yield subject.problem(("groups",), message, "Rename the node or the group.")
    guids: dict[object, str] = {}
    settings = cluster.infiniband.each_switch()
    meant = Suggestions(known, "`rackwright plan` lists the switches.")
    for entry in cluster.infiniband.switches:
        place, names = ("infiniband", "switches", entry), expand(entry)
        if (unknown := [name for name in names if name not in known]) and (known or not subject.written("fabric")):
            yield subject.problem(place, f"the fabric has no switch {unknown[0]}", meant.remedy(unknown[0]))
        for name in names:
            if (guid := settings[name].guid) is not None and guids.setdefault(guid, name) != name:
                message = f"duplicate GUID: {name} and {guids[guid]} have the same"
                yield subject.problem(place, message, "Give each one of its own.")


def members(subject: Subject) -> Iterator[Problem]:
    settings = subject.cluster.infiniband
    nodes = {node.name: node for node in subject.nodes}
    keys: dict[int, str] = {}
    for name, partition in settings.partitions.items():
        place = ("infiniband", "partitions", name)
        if name == DEFAULT_PARTITION:
            if partition.pkey:
                yield subject.problem(place, "the default partition's key is fixed", "Remove 'pkey'.")
        elif partition.pkey is None:
            if not subject.written(*place, "pkey"):
                yield subject.problem(place, f"partition {name} has no key", "Add 'pkey', from 0x1 to 0x7ffe.")
        elif keys.setdefault(partition.pkey, name) != name:
            message = f"duplicate key {partition.pkey:#x}: partition {keys[partition.pkey]} has it too"
            yield subject.problem(place, message, "Give each partition a key of its own.")
        named = [member for entry in (*partition.full, *partition.limited) for member in expand(entry)]
        known = {*nodes, *subject.cluster.groups}
        if subject.all_groups_valid() and (unknown := [member for member in named if member not in known]):
            remedy = suggest(unknown[0], known, "Name groups, nodes or ranges of nodes.")
            yield subject.problem(place, f"there is no group or node {unknown[0]}", remedy)
    for name in (name for entry in settings.subnet_managers for name in expand(entry)):
        node = nodes.get(name)
        fit = node and node.state != "retired" and node.hardware.fabric_ports() and not node.hardware.appliance
        if not fit and subject.all_groups_valid():
            message = f"{name} cannot run a subnet manager"
            yield subject.problem(("infiniband", "subnet_managers"), message, "Name servers with InfiniBand ports.")


RULES = (size, adapters, switches, members)
