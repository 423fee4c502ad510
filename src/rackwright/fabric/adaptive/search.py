"""Names slow parts where paths are unknown. docs/slow-parts.md explains the method.

Nodes, rails and leaves are judged only by flows that had their uplinks nearly to themselves, or crossed none. Flows
that contended for uplinks are judged by their mean between two leaves, and blame only whole sets of uplinks or spines.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from rackwright.fabric.adaptive import rounds
from rackwright.fabric.adaptive.routes import AdaptiveRoutes
from rackwright.fabric.adaptive.uplinks import UNDER_LOAD, Traffic, slow_sets
from rackwright.fabric.culprits import WORTH_A_RETEST, Culprit, Search
from rackwright.fabric.routes import Flow, Pair, Part

_STARVED = 0.75  # A flow under this share of the median between its leaves is run again, at a light load.


class AdaptiveSearch(Search):
    routes: AdaptiveRoutes
    most_retests, most_repeats = 3, 2

    def __init__(self, routes: AdaptiveRoutes, enough_gbits_s: float | None = None, floor_gbits_s: float = 0) -> None:
        super().__init__(routes, enough_gbits_s, floor_gbits_s)
        self._light: list[dict[Flow, float]] = []
        self._contending: list[dict[Flow, float]] = []
        self._by_leaves: list[Traffic] | None = None

    def record(self, gbits_s: Mapping[Flow, float]) -> None:
        super().record(gbits_s)
        contending = rounds.contending(self.routes, self.rounds[-1])
        self._light.append({flow: rate for flow, rate in self.rounds[-1].items() if flow not in contending})
        self._contending.append({flow: rate for flow, rate in self.rounds[-1].items() if flow in contending})
        self._by_leaves = None

    def undisturbed(self) -> Sequence[Mapping[Flow, float]]:
        return self._light

    def sweeps(self) -> list[list[Pair]]:
        return rounds.sweeps(self.routes)

    def _new_round(self) -> rounds.LightRound:
        return rounds.LightRound(self.routes)

    def _in_turn(self, suspects: list[Part]) -> list[Part]:
        """A small leaf has room for one pair in a light round, so the suspect that was tried least goes first."""
        found = self._explain()
        return sorted(suspects, key=lambda part: len({found.samples[index].round for index in found.through[part]}))

    def _traffic(self) -> list[Traffic]:
        """Group the contending flows by round and leaves. Those that cross a suspect say nothing of the uplinks."""
        if self._by_leaves is None:
            found, peers = self._explain(), median(self._healthy(self._capped(self._light)))
            suspects = {other for part in found.chosen for other in (part, *found.weigh(part)[1])}
            groups: dict[tuple[int, tuple[str, str]], dict[Flow, float]] = defaultdict(dict)
            for number, rates in enumerate(self._capped(self._contending)):
                for flow, rate in rates.items():
                    if not suspects or suspects.isdisjoint(self.routes.parts(flow)):
                        groups[number, self.routes.leaves(flow)][flow] = rate / self.routes.line_rate(flow) / peers
            self._by_leaves = [Traffic(number, shares) for (number, _), shares in groups.items()]
        return self._by_leaves

    def _slower_directions(self) -> list[Traffic]:
        """Return one entry for each two leaves in each round, in order. A healthy repeat drops the slow ones."""
        slower: dict[tuple[int, frozenset[str]], Traffic] = {}
        for traffic in self._traffic():
            key = traffic.round, frozenset(self.routes.leaves(traffic.slowest))
            slower[key] = min(slower.get(key, traffic), traffic, key=lambda each: each.share)
        cleared = {leaves: number for (number, leaves), each in slower.items() if each.share >= UNDER_LOAD}
        return [
            each
            for (number, leaves), each in slower.items()
            if each.share >= UNDER_LOAD or number > cleared.get(leaves, -1)
        ]

    def culprits(self) -> list[Culprit]:
        both = super().culprits() + slow_sets(self.routes, self._slower_directions())
        named = {culprit.part: culprit for culprit in both}
        sets = [culprit for part, culprit in named.items() if part in self.routes.tree.switches]
        return [culprit for culprit in named.values() if culprit in sets or not self._is_behind(culprit, sets)]

    def _is_behind(self, culprit: Culprit, sets: list[Culprit]) -> bool:
        """Whether slow sets could have caused all that was seen of a part, as of a node alone under its leaf."""
        found, able = self._explain(), {each.part for each in sets if culprit.share > _STARVED * each.share}
        lanes = (part for part in found.chosen if self.routes.whole(part) == culprit.part)
        flows = (found.samples[index].flow for part in lanes for index in found.through[part])
        return all(able.intersection(self.routes.sets(flow)) for flow in flows)

    def _slow_traffic(self) -> list[list[Traffic]]:
        """For each two leaves that were slow when last loaded, return their traffic since they were last healthy."""
        slow: dict[frozenset[str], list[Traffic]] = defaultdict(list)
        for traffic in self._slower_directions():
            if traffic.share < UNDER_LOAD:
                slow[frozenset(self.routes.leaves(traffic.slowest))].append(traffic)
        return list(slow.values())

    def _starved(self) -> dict[Flow, list[float]]:
        """Return the flows that got much less than the others between their leaves, and have not run since."""
        starved = {}
        for traffic in self._traffic():
            least = _STARVED * median(traffic.shares.values())
            for flow in (flow for flow, share in traffic.shares.items() if share < least):
                if not any(flow in later for later in self.rounds[traffic.round + 1 :]):
                    starved[flow] = [self.rounds[traffic.round][flow]]
        return starved

    def slow_flows(self, least_score: float) -> dict[Flow, list[float]]:
        """Two leaves that are slow together are represented by their slowest flow."""
        slow = self._starved()
        for history in self._slow_traffic():
            slow[history[-1].slowest] = [self.rounds[each.round][each.slowest] for each in history]
        under = {flow: rates for flow, rates in slow.items() if max(rates) < (self.floor_of(flow) or math.inf)}
        return under | super().slow_flows(least_score)

    def _repeats(self) -> list[Pair]:
        """Uplinks may be slow only when they are full, so a round in which they were is repeated as a whole."""
        unexplained = self.unexplained(WORTH_A_RETEST)
        for first, *later in self._slow_traffic():
            if not later and first.slowest in unexplained:
                pairs = ((source.device, target.device) for source, target in self.rounds[first.round])
                return list({frozenset(pair): pair for pair in pairs}.values())
        return super()._repeats()
