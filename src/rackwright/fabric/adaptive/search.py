"""Names slow parts where paths are unknown. docs/slow-parts.md explains the method.

Nodes, rails and leaves are judged only by flows that had their uplinks nearly to themselves, or crossed none. Flows
that contended for uplinks are judged by their mean between two leaves, and blame only whole sets of uplinks or spines.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from rackwright.fabric.adaptive import rounds
from rackwright.fabric.adaptive.routes import AdaptiveRoutes
from rackwright.fabric.culprits import DEAD, WORTH_A_RETEST, Culprit, Explanation, Sample, Search
from rackwright.fabric.routes import Flow, Pair

_UNDER_LOAD = 0.9  # The least that full uplinks must give, as a share of what a flow gets on its own.
_SCATTER = 0.025  # What is allowed as the noise of a mean between two leaves.
_STARVED = 0.75  # A flow under this share of the median between its leaves is run again, at a light load.


@dataclass(frozen=True)
class _Traffic:
    """The contending flows from one leaf to another in one round, each with its share of the peers' rate."""

    round: int
    shares: dict[Flow, float]

    @property
    def share(self) -> float:
        return fmean(self.shares.values())

    @property
    def slowest(self) -> Flow:
        return min(self.shares, key=self.shares.__getitem__)


class AdaptiveSearch(Search):
    routes: AdaptiveRoutes
    most_retests, most_repeats = 3, 2

    def __init__(self, routes: AdaptiveRoutes, enough_gbits_s: float | None = None, floor_gbits_s: float = 0) -> None:
        super().__init__(routes, enough_gbits_s, floor_gbits_s)
        self._light: list[dict[Flow, float]] = []
        self._contending: list[dict[Flow, float]] = []
        self._by_leaves: list[_Traffic] | None = None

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

    def _traffic(self) -> list[_Traffic]:
        """Group the contending flows by round and leaves. Those that cross a suspect say nothing of the uplinks."""
        if self._by_leaves is None:
            found, peers = self._explain(), median(self._healthy(self._capped(self._light)))
            suspects = {other for part in found.chosen for other in (part, *found.weigh(part)[1])}
            groups: dict[tuple[int, tuple[str, str]], dict[Flow, float]] = defaultdict(dict)
            for number, rates in enumerate(self._capped(self._contending)):
                for flow, rate in rates.items():
                    if not suspects or suspects.isdisjoint(self.routes.parts(flow)):
                        groups[number, self.routes.leaves(flow)][flow] = rate / self.routes.line_rate(flow) / peers
            self._by_leaves = [_Traffic(number, shares) for (number, _), shares in groups.items()]
        return self._by_leaves

    def _slower_directions(self) -> list[_Traffic]:
        """Return one entry for each two leaves in each round, in the order of the rounds."""
        slower: dict[tuple[int, frozenset[str]], _Traffic] = {}
        for traffic in self._traffic():
            key = traffic.round, frozenset(self.routes.leaves(traffic.slowest))
            slower[key] = min(slower.get(key, traffic), traffic, key=lambda each: each.share)
        return list(slower.values())

    def _slow_sets(self) -> list[Culprit]:
        traffic = self._slower_directions()
        samples = [Sample(each.slowest, each.round, math.log(max(each.share, DEAD))) for each in traffic]
        found = Explanation(self.routes, samples, _SCATTER, self.routes.sets)
        return [
            replace(culprit, flows=sum(len(traffic[index].shares) for index in found.through[culprit.part]))
            for culprit in found.culprits()
            if culprit.share < _UNDER_LOAD
        ]

    def culprits(self) -> list[Culprit]:
        return list({culprit.part: culprit for culprit in super().culprits() + self._slow_sets()}.values())

    def _slow_traffic(self) -> list[list[_Traffic]]:
        """For each two leaves that were slow when last loaded, return their traffic since they were last healthy."""
        slow: dict[frozenset[str], list[_Traffic]] = {}
        for traffic in self._slower_directions():
            leaves = frozenset(self.routes.leaves(traffic.slowest))
            slow[leaves] = [*slow.get(leaves, []), traffic] if traffic.share < _UNDER_LOAD else []
        return [each for each in slow.values() if each]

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
