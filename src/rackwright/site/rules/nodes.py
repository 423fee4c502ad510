"""Rules about groups, racks and the delivery sheet."""

from collections.abc import Iterator

from rackwright.site.problems import Problem
from rackwright.site.ranges import EXPECTED, expand, parse_range
from rackwright.site.rules.subject import Subject
from rackwright.site.unsupported import remedy_for

_RESERVED_GROUPS = ("all", "ungrouped", "localhost")
_RESERVED_PREFIXES = ("role_", "rack_", "profile_", "state_", "layer_")


def _racks(subject: Subject) -> set[str]:
    return {rack for racks in subject.cluster.racks for rack in expand(racks)}


def groups(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    for name, group in cluster.groups.items():
        place = ("groups", name)
        if name in _RESERVED_GROUPS or name.startswith(_RESERVED_PREFIXES):
            yield subject.problem(place, f"the inventory itself uses group names like '{name}'", "Rename the group.")
        if group.profile not in cluster.profile_names():
            if not subject.written("profiles", group.profile):
                remedy = remedy_for("profile", group.profile, cluster.profile_names())
                yield subject.problem((*place, "profile"), f"unknown profile '{group.profile}'", remedy)
        elif cluster.hardware(group).appliance != (group.role == "storage"):
            message = f"role '{group.role}' does not suit profile '{group.profile}'"
            yield subject.problem((*place, "role"), message, "The storage role is for appliances, and for all of them.")
        numbers = parse_range(group.nodes).numbers
        last = group.first_number + group.capacity - 1
        if not parse_range(group.nodes).width and (group.first_number, group.capacity) != (1, 1):
            remedy = "Give the range, or for one node with that name 'capacity: 1' and no 'first_number'."
            yield subject.problem((*place, "nodes"), f"'{group.nodes}': {EXPECTED}", remedy)
        elif numbers[0] < group.first_number or numbers[-1] > last:
            yield subject.problem(
                (*place, "nodes"),
                f"{group.nodes} does not fit: the group reserves node numbers {group.first_number} to {last}",
                "Raise 'capacity', or add a group. Changing 'first_number' moves every address in the group.",
            )


def racks(subject: Subject) -> Iterator[Problem]:
    declared = _racks(subject)
    for name, group in subject.cluster.groups.items():
        place, used = ("groups", name, "racks"), expand(group.racks) if group.racks else []
        if unknown := [rack for rack in used if rack not in declared]:
            yield subject.problem(place, f"unknown rack '{unknown[0]}'", "Add it to the site's 'racks'.")
        needed = parse_range(group.nodes).numbers[-1] - group.first_number + 1
        if len(used) > 1 and not group.per_rack and not subject.written("groups", name, "per_rack"):
            yield subject.problem(place, f"group {name} spans {len(used)} racks", "Add 'per_rack'.")
        elif used and group.per_rack and len(used) * group.per_rack < needed:
            message = f"{len(used)} racks of {group.per_rack} hold {len(used) * group.per_rack} nodes, not {needed}"
            yield subject.problem(place, message, "Add racks.")


def names(subject: Subject) -> Iterator[Problem]:
    owners: dict[str, str] = {}
    clashes: dict[str, str] = {}
    for node in subject.nodes:
        if owners.setdefault(node.name, node.group) != node.group or node.name in subject.cluster.groups:
            clashes.setdefault(node.group, node.name)
    for group, name in clashes.items():
        message = f"duplicate name {name}: another node or a group has it"
        yield subject.problem(("groups", group, "nodes"), message, "Give each node a name of its own.")
    if subject.all_groups_valid():
        for entry in subject.cluster.nodes:
            if unknown := [name for name in expand(entry) if name not in owners]:
                remedy = "Compare it with the ranges under 'groups', leading zeros included."
                yield subject.problem(("nodes", entry), f"no group has the node {unknown[0]}", remedy)


def control_planes(subject: Subject) -> Iterator[Problem]:
    members = [node for node in subject.nodes if node.role == "management" and node.state in ("active", "maintenance")]
    cluster = subject.cluster
    idle = {"backups", "login", "blob_cache"}  # These only serve what other layers build.
    sections = {"roce": cluster.roce, "slurm": cluster.slurm, "mounts": cluster.storage.mounts}
    idle.update(layer for layer, section in sections.items() if not section)
    builds = "managed" in subject.cluster.layers.model_dump(exclude=idle).values()
    if members and builds and len(members) % 2 == 0:
        yield subject.problem(
            ("groups", members[-1].group, "nodes"),
            f"{len(members)} control planes is an even number: etcd bears no more failures than with one fewer",
            f"Use {len(members) - 1} or {len(members) + 1} management nodes.",
        )
    elif not members and builds and (subject.all_groups_valid() or subject.document.data.get("groups") == {}):
        yield subject.problem(("groups",), "there is no control plane", "Add a group with 'role: management'.")


def sheet(subject: Subject) -> Iterator[Problem]:
    known = {node.name for node in subject.nodes} if subject.all_groups_valid() else None
    declared = _racks(subject)
    seen: dict[tuple[str, str], tuple[str, int]] = {}
    for row in subject.rows:
        if known is not None and row.name not in known:
            remedy = "Compare it with the ranges in cluster.yml, leading zeros included, or remove the row."
            yield row.problem("name", f"no group has the node {row.name[:80]!r}", remedy, "unknown node")
        if row.rack and row.rack not in declared:
            message = f"unknown rack {row.rack[:80]!r}"
            yield row.problem("rack", message, "Add it to 'racks' in cluster.yml.", "unknown rack")
        for column, kind in (("mac", "MAC"), ("bmc_mac", "MAC"), ("serial", "serial")):
            if not (value := getattr(row, column)):
                continue
            if first := seen.get((kind, value.lower())):
                message = f"duplicate {kind} {value[:80]}: {first[0][:80]} has it on line {first[1]}"
                yield row.problem(column, message, "Compare both with the servers' labels.", f"duplicate {kind}")
            else:
                seen[kind, value.lower()] = row.name, row.sources[column].line


RULES = (groups, racks, names, control_planes, sheet)
