"""Seeded fault scenarios on the model with adaptive routing, scored for the search and for plain bisection."""

import random
from collections.abc import Mapping
from dataclasses import dataclass

from rackwright.fabric.adaptive.routes import AdaptiveRoutes
from rackwright.fabric.adaptive.search import AdaptiveSearch
from rackwright.fabric.routes import Flow, Part
from rackwright.plan.wiring import Wiring
from rackwright.site.cables import End
from support.adaptive_model import EFFICIENCY, AdaptiveFabric, Faulty
from support.bandwidth_model import LOSSES, modelled_routes
from support.bisection import Group, bisect

MOST_FAULTS, MOST_DISTRACTORS = 8, 4
SOUGHT, DISTRACTORS = ("node", "rail"), ("leaf", "uplink", "spine")


@dataclass(frozen=True)
class Score:
    sought: int
    """The slow nodes and rails that were planted."""
    named: int
    named_in_time: int
    false: int
    rounds: int
    under_slow_leaves: int = 0
    """How many of the false findings name a node whose leaf is slow."""
    sets: int = 0
    """The findings that name a set of uplinks or spines which does hold a slow one."""


class Scenarios:
    """The search gets the cables, and no forwarding table."""

    def __init__(self, wiring: Wiring) -> None:
        self.fabric, given = AdaptiveFabric(wiring), modelled_routes(wiring)
        self.routes = AdaptiveRoutes(
            given.rails, given.peer, given.gbits_s, given.lids, dict.fromkeys(given.tables, b"")
        )
        adapters = [end for ends in given.rails.values() for end in ends]
        leaves = {wiring.peer[end].device for end in adapters}
        self.parts = {
            "node": [Part("node", host) for host in given.rails],
            "rail": [Part("cable", *end) for end in adapters],
            "leaf": [Part("switch", name) for name in sorted(leaves)],
            "uplink": sorted({given.cable(port) for ports in self.fabric.ports.values() for port in ports}),
            "spine": [Part("switch", switch.name) for switch in wiring.switches_of("compute") if switch.level],
        }
        self._sought = {part for kind in SOUGHT for part in self.parts[kind]}

    def faults(self, chance: random.Random) -> dict[Part, float]:
        kinds = chance.choices(SOUGHT, k=chance.randint(1, MOST_FAULTS))
        kinds += chance.choices(DISTRACTORS, k=chance.randint(0, MOST_DISTRACTORS))
        return {chance.choice(self.parts[kind]): 1 - chance.uniform(*LOSSES) for kind in kinds}

    def search(self, faulty: Faulty) -> AdaptiveSearch:
        search = AdaptiveSearch(self.routes)
        while pairs := search.next_pairs():
            rates = faulty.rates(flow for pair in pairs for flow in self.routes.flows(pair))
            search.record({flow: faulty.measured(rate) for flow, rate in rates.items()})
        return search

    def _holds(self, named: Part, fault: Part) -> bool:
        """Whether a set that was named has the slow part in it, or at the end of one of its cables."""
        if named not in self.routes.tree.switches:
            return False
        ports = (
            self.routes.tree.ports[named]
            if named.kind == "uplinks"
            else [port for switch in self.routes.tree.switches[named] for port in self.fabric.ports[switch]]
        )
        ends = {*ports, *map(self.fabric.peer.__getitem__, ports)}
        if fault.kind == "cable":
            return End(fault.device, fault.port) in ends
        return fault in self.parts["spine"] and any(end.device == fault.device for end in ends)

    def score_search(self, faults: Mapping[Part, float], faulty: Faulty, most_rounds: int) -> Score:
        """A node or rail counts only if it is named with no other cause. Every slow path counts as false."""
        search, sought = self.search(faulty), self._sought & faults.keys()
        culprits = search.culprits()
        named = len(sought & {each.part for each in culprits if not each.other_causes})
        others = [(each.part, *each.other_causes) for each in culprits if each.part not in faults]
        sets = sum(any(self._holds(part, fault) for part in parts for fault in faults) for parts in others)
        false, rounds = len(others) - sets + len(search.unexplained()), len(search.rounds)
        return Score(len(sought), named, named if rounds <= most_rounds else 0, false, rounds, sets=sets)

    def _ring(self, group: Group) -> list[Flow]:
        rails = self.routes.rails
        pairs = zip(group, group[1:] + group[:1], strict=True)
        return [flow for a, b in pairs for flow in zip(rails[a], rails[b], strict=True)]

    def score_bisection(self, faults: Mapping[Part, float], faulty: Faulty, most_rounds: int) -> Score:
        """A rail counts as named if its node is. A group is slow if it has lost half of the least fault."""
        least = EFFICIENCY * self.routes.gbits_s[End(*self.parts["rail"][0][1:])] * (1 - LOSSES[0] / 2)

        def are_slow(groups: list[Group]) -> list[bool]:
            rings = [self._ring(group) for group in groups]
            rates = faulty.rates((flow for ring in rings for flow in ring), unfairness=0)
            return [faulty.measured(min(map(rates.__getitem__, ring))) < least for ring in rings]

        named, rounds = bisect(list(self.routes.rails), are_slow)
        hosts = [part.device for part in self._sought & faults.keys()]
        when, false = [named[host] for host in hosts if host in named], named.keys() - hosts
        leaves = sum(any(Part("switch", self.routes.leaf(e)) in faults for e in self.routes.rails[h]) for h in false)
        return Score(len(hosts), len(when), sum(at <= most_rounds for at in when), len(false), rounds, leaves)

    def run(self, seed: int, balance: bool, most_rounds: int) -> tuple[Score, Score]:
        """Return the scores of the search and of bisection, on the same faults."""
        faults = self.faults(chance := random.Random(seed))
        faulty = self.fabric.with_faults(faults, balance, chance)
        return self.score_search(faults, faulty, most_rounds), self.score_bisection(faults, faulty, most_rounds)
