"""Finds faults that several nodes got at once. No remedy on a node helps against what they share."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping

from rackwright.operations.repair.world import Member, Record, State, World

AT_ONCE_S = 15 * 60
_SHARE, _FEWEST = 0.01, 3


def _at_once(onsets: dict[str, float], fewest: int) -> frozenset[str]:
    times = sorted(onsets.values())
    starts = [start for index, start in enumerate(times) if bisect_right(times, start + AT_ONCE_S) - index >= fewest]
    return frozenset(node for node, time in onsets.items() if any(0 <= time - start <= AT_ONCE_S for start in starts))


def find(members: Mapping[str, Member], records: Mapping[str, Record], world: World) -> dict[str, frozenset[str]]:
    """Return each cause in words, with its nodes. A node that had a remedy, or that a person has, is in none."""
    places: dict[str, dict[str, float]] = defaultdict(dict)
    codes: dict[str, dict[str, float]] = defaultdict(dict)
    for name in members.keys() & world.faults.keys() & world.nodes.keys():
        record = records.get(name, Record())
        if record.tried or record.state is State.WAITING or world.nodes[name].cordon == "other":
            continue
        for fault in world.faults[name]:
            codes[f"{fault.code} on many nodes"][name] = fault.since
            if fault.switch:
                places[f"{fault.code} at the switch {fault.switch}"][name] = fault.since
            if fault.code == "host.unreachable" and members[name].rack:
                places[f"{fault.code} in the rack {members[name].rack}"][name] = fault.since
    many = max(2, min(len(members), max(_FEWEST, math.ceil(_SHARE * len(members)))))
    local = {cause: nodes for cause, onsets in places.items() if (nodes := _at_once(onsets, 2))}
    found: dict[str, frozenset[str]] = {}
    for cause, onsets in codes.items():
        own = {place: nodes for place, nodes in local.items() if place.split()[0] == cause.split()[0]}
        nodes = _at_once(onsets, many)
        # One place that has them all is the cause. Where several have some, it lies above them.
        found |= {cause: nodes.union(*own.values())} if nodes and not any(map(nodes.issubset, own.values())) else own
    return found
