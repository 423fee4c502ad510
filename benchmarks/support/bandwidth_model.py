"""A model of a fat tree's bandwidth, in which the search for slow parts is tried."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from rackwright.fabric.culprits import Search
from rackwright.fabric.routes import Flow, Pair, Part, Routes
from rackwright.plan.wiring import Wiring
from rackwright.site.cables import End

NOISE = 0.02
EFFICIENCY = 0.95
LOSSES = (0.15, 0.6)
MOST_FAULTS = 5


def _tables(wiring: Wiring, lids: Mapping[End, int]) -> dict[str, bytes]:
    """As ftree routes: each adapter gets one way down from the top, and all others climb towards it."""
    up: dict[str, list[End]] = defaultdict(list)
    for cable in wiring.cables:
        up[cable.a.device].append(cable.a)
    tables = {name: bytearray(max(lids.values()) + 1) for name in wiring.switches}
    taken: Counter[str] = Counter()
    by_level = [[s.name for s in wiring.switches_of("compute") if s.level == level] for level in range(2)]
    for adapter, lid in lids.items():
        below = wiring.peer[adapter]
        tables[below.device][lid] = int(below.port)
        for level in (0, 1):
            if not (uplinks := up[below.device]):
                break
            choice = taken[below.device] % len(uplinks)
            taken[below.device] += 1
            below = wiring.peer[uplinks[choice]]
            for name in by_level[level]:
                tables[name][lid] = tables[name][lid] or int(up[name][choice % len(up[name])].port)
            tables[below.device][lid] = int(below.port)
    return {name: bytes(table) for name, table in tables.items()}


def modelled_routes(wiring: Wiring, given: Mapping[End, int] | None = None) -> Routes:
    """With LIDs ``given``, the adapters that have none are down."""
    compute = {host: [End(host, n) for n in own if own[n].use == "compute"] for host, own in wiring.hosts.items()}
    rails = {host: ends for host, ends in compute.items() if ends}
    lids = {end: lid for lid, end in enumerate((end for ends in rails.values() for end in ends), 1)}
    lids = lids if given is None else {end: given[end] for end in lids if end in given}
    rates = {end: cable.rate.gbits_s for end, cable in wiring.cable_at.items()}
    return Routes(rails, wiring.peer, rates, lids, _tables(wiring, lids))


def used_parts(routes: Routes) -> dict[str, list[Part]]:
    """By kind. A way depends on the leaf that it starts from, so one host of each leaf stands for the rest."""
    sources = {tuple(routes.peer[end].device for end in ends): host for host, ends in routes.rails.items()}
    flows = (
        flow
        for a in sources.values()
        for b in routes.rails
        if a != b
        for flow in zip(routes.rails[a], routes.rails[b], strict=False)
    )
    between = {end for flow in flows for end in routes.path(flow)[1:-1]}
    adapters = [end for ends in routes.rails.values() for end in ends]
    return {
        "node": [Part("node", host) for host in routes.rails],
        "rail": [routes.cable(end) for end in adapters],
        "leaf": [Part("switch", name) for name in sorted({routes.peer[end].device for end in adapters})],
        "uplink": sorted({routes.cable(end) for end in between}),
    }


def measure(
    routes: Routes, pairs: list[Pair], faults: Mapping[Part, float], chance: random.Random
) -> dict[Flow, float]:
    """Flows share a cable that is too small for them, and each is as slow as its slowest part."""
    assert len({host for pair in pairs for host in pair}) == 2 * len(pairs)
    flows = [flow for pair in pairs for flow in routes.flows(pair)]
    load: dict[End, float] = defaultdict(float)
    for flow in flows:
        for end in routes.path(flow):
            load[end] += routes.line_rate(flow)
    rates = {}
    for flow in flows:
        shares = [routes.gbits_s[end] / load[end] for end in routes.path(flow)]
        shares += [faults[part] for part in faults.keys() & routes.parts(flow)]
        rates[flow] = routes.line_rate(flow) * EFFICIENCY * min(shares) * chance.gauss(1, NOISE)
    return rates


@dataclass(frozen=True)
class Trial:
    planted: dict[Part, float]
    named: set[Part]
    """Those that were named with no rival."""
    findings: int
    rounds: int


def run_search(routes: Routes, faults: dict[Part, float], chance: random.Random) -> Trial:
    search = Search(routes)
    while pairs := search.next_pairs():
        search.record(measure(routes, pairs, faults, chance))
    culprits = search.culprits()
    named = {each.part for each in culprits if not each.other_causes}
    return Trial(faults, named, len(culprits) + len(search.unexplained()), len(search.rounds))


def trial(routes: Routes, parts: dict[str, list[Part]], seed: int) -> Trial:
    chance = random.Random(seed)
    kinds = chance.choices([kind for kind in parts if parts[kind]], k=chance.randint(0, MOST_FAULTS))
    return run_search(routes, {chance.choice(parts[kind]): 1 - chance.uniform(*LOSSES) for kind in kinds}, chance)
