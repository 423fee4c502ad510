"""What a bare list of cables leaves unsaid: which fabric each is on, and each switch's level."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection

from rackwright.plan.wiring import Cable, Switch
from rackwright.site.cables import End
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
    # Above one pod of spines, there is no core: such a switch is a leaf that has no hosts yet.
    leaves = [set(neighbours[name]) & hosts.keys() for name, level in levels.items() if level == 0]
    for name, level in levels.items():
        if level == 2 and all(above & set(neighbours[name]) for above in leaves):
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
