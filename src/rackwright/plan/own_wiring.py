"""What a bare list of cables leaves unsaid: which fabric each is on, and each switch's level."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from rackwright.plan.wiring import TWIN_CAGES, Cable, Switch
from rackwright.site.cables import End
from rackwright.site.model import Fabric
from rackwright.site.rates import LinkRate

Vertex = str | End
"""A switch, or one port of a host: a host does not join the fabrics that it is on."""


def _vertex(end: End) -> Vertex:
    return end.device if isinstance(end.port, int) else end


def _distances(starts: Collection[Vertex], neighbours: dict[Vertex, list[Vertex]]) -> dict[Vertex, int]:
    distances, queue = dict.fromkeys(starts, 0), list(starts)
    for vertex in queue:
        for other in neighbours[vertex]:
            if other not in distances:
                distances[other] = distances[vertex] + 1
                queue.append(other)
    return distances


def _levels(members: Collection[Vertex], neighbours: dict[Vertex, list[Vertex]]) -> dict[str, int]:
    """The fullest switch is a leaf, and so is each with hosts an even number of hops from it."""
    hosts = {name: sum(isinstance(v, End) for v in neighbours[name]) for name in members if isinstance(name, str)}
    if not hosts:
        return {}
    hops = _distances([max(hosts, key=hosts.__getitem__)], neighbours)
    heights = _distances([name for name, count in hosts.items() if count and hops[name] % 2 == 0], neighbours)
    levels = {name: min(heights.get(name, 0), 2) for name in hosts}
    # Above one pod of spines, there is no core: such a switch is a leaf with no hosts yet, unless its name says so.
    leaves = [set(neighbours[name]) & hosts.keys() for name, level in levels.items() if level == 0]
    for name, level in levels.items():
        is_under_one_pod = level == 2 and all(above & set(neighbours[name]) for above in leaves)
        if level == 2 and "core" not in name and (is_under_one_pod or "leaf" in name):
            levels[name] = 0
    return levels


def own_wiring(
    listed: list[tuple[End, End, LinkRate]], is_storage: Callable[[End], bool]
) -> tuple[list[Switch], list[Cable]]:
    neighbours: dict[Vertex, list[Vertex]] = defaultdict(list)
    for a, b, _ in listed:
        neighbours[_vertex(a)].append(_vertex(b))
        neighbours[_vertex(b)].append(_vertex(a))
    split: dict[str, set[int]] = defaultdict(set)
    for end in (end for a, b, rate in listed if rate.width == 2 for end in (a, b)):
        if isinstance(end.port, int):
            split[end.device].add((end.port + 1) // 2)
    # Beside a split port, whole ports have odd numbers. Elsewhere, a link of two lanes has a whole port to itself.
    for end in (end for a, b, rate in listed if rate.width > 2 for end in (a, b)):
        if isinstance(end.port, int) and end.port % 2 == 0:
            split.pop(end.device, None)

    fabric_of: dict[Vertex, str] = {}
    switches: list[Switch] = []
    taken: Counter[str] = Counter()
    for start in sorted(neighbours, key=str):
        if start not in fabric_of:
            members = _distances([start], neighbours)
            name = "storage" if all(is_storage(v) for v in members if isinstance(v, End)) else "compute"
            taken[name] += 1
            if taken[name] > 1:
                name += f"-{taken[name]}"
            fabric_of.update(dict.fromkeys(members, name))
            levels = sorted(_levels(members, neighbours).items(), key=lambda item: (item[1], item[0]))
            switches += [Switch(switch, name, level, None, tuple(sorted(split[switch]))) for switch, level in levels]
    return switches, [Cable(a, b, rate, fabric_of[_vertex(a)]) for a, b, rate in listed]


def with_shape(
    switches: list[Switch], cables: list[Cable], shape: Fabric, rail_of: Callable[[End], int | None]
) -> list[Switch]:
    """Add what the site's `fabric` says of its switches, as far as the list bears it out."""
    numbers: dict[str, set[int]] = defaultdict(set)
    rails: dict[str, set[int | None]] = defaultdict(set)
    for cable in cables:
        for end, far in (cable[:2], cable[1::-1]):
            if isinstance(end.port, int):
                numbers[end.device].add(end.port)
                if isinstance(far.port, str) and shape.rail_optimised:
                    rails[end.device].add(rail_of(far))

    has_no_splits = "split_ports" in shape.model_fields_set and not shape.split_ports

    def described(switch: Switch) -> Switch:
        if has_no_splits:
            switch = replace(switch, split_ports=())
        used, own_rails = numbers[switch.name], rails[switch.name]
        # With many ports in use and all of them odd, it may be ready for splitting, where port N is 2N - 1.
        may_be_doubled = len(used) > 3 and all(number % 2 for number in used) and not has_no_splits
        is_numbered_plainly = max(used) <= shape.switch_ports and not may_be_doubled
        fits = max(used) <= 2 * shape.switch_ports if switch.split_ports else is_numbered_plainly
        return replace(
            switch,
            ports=shape.switch_ports if fits else None,
            twin_cages=fits and shape.speed in TWIN_CAGES,
            rail=next(iter(own_rails)) if len(own_rails) == 1 else None,
        )

    return list(map(described, switches))
