"""Names the slow sets of uplinks and spines, from the mean rates between leaves whose uplinks were loaded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median_high

from rackwright.fabric.adaptive.routes import AdaptiveRoutes
from rackwright.fabric.culprits import DEAD, Culprit, Explanation, Sample
from rackwright.fabric.routes import Flow, Part

UNDER_LOAD = 0.9
"""The least that full uplinks must give, as a share of what a flow gets on its own."""
_SCATTER = 0.025  # What is allowed as the noise of a mean between two leaves.


@dataclass(frozen=True)
class Traffic:
    """The contending flows from one leaf to another in one round, each with its share of the peers' rate."""

    round: int
    shares: dict[Flow, float]

    @property
    def share(self) -> float:
        return fmean(self.shares.values())

    @property
    def slowest(self) -> Flow:
        return min(self.shares, key=self.shares.__getitem__)


class _SlowSets(Explanation):
    def _level(self, part: Part) -> float:
        """A slow set is fast enough for a smaller load, so its fastest traffic does not clear it."""
        return median_high(self.samples[index].level for index in self.through[part])

    def is_too_slow(self, part: Part) -> bool:
        """Whether it is under the limit, or a quarter of the traffic is that no other set explains."""
        others = {index for other in self.chosen if other != part for index in self.through[other]}
        own = sorted(self.samples[index].level for index in self.through[part] if index not in others)
        return min([self.levels[part], *own[len(own) // 4 :]]) < math.log(UNDER_LOAD)


def slow_sets(routes: AdaptiveRoutes, traffic: Sequence[Traffic]) -> list[Culprit]:
    """A set is left out if all its traffic also crossed larger slow sets, whose loss varies with their load."""
    samples = [Sample(each.slowest, each.round, math.log(max(each.share, DEAD))) for each in traffic]
    found = _SlowSets(routes, samples, _SCATTER, routes.sets)
    named: list[Culprit] = []
    explained: set[int] = set()
    for culprit in sorted(found.culprits(), key=lambda each: -each.flows):
        through = found.through[culprit.part]
        if found.is_too_slow(culprit.part) and not explained.issuperset(through):
            named.append(replace(culprit, flows=sum(len(traffic[index].shares) for index in through)))
            explained.update(through)
    return named
