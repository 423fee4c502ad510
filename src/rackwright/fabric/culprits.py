"""Names the slow parts of a fabric, from the measured rates of flows and their routes.

docs/slow-parts.md explains the method, with an example. Rates are compared as logarithms of their share of the peers'
rate, here called levels: a healthy flow is at 0, and one at half speed at -0.69.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from rackwright.fabric import rounds
from rackwright.fabric.routes import Flow, Pair, Part, Routes
from rackwright.site.cables import End

UNDER_PEERS = 0.05
_LEAST_NOISE = 0.005
DEAD = 0.01  # What a flow that moved nothing counts as.
# A score is a drop in the squared error, in variances of the noise. These are 4 and 6 standard deviations.
WORTH_A_RETEST, _PROOF = 16, 36


@dataclass(frozen=True)
class Culprit:
    part: Part
    share: float
    """Its bandwidth, as a share of its peers'."""
    flows: int
    other_causes: tuple[Part, ...] = ()
    """The parts that explain the same measurements equally well."""


@dataclass(frozen=True)
class Sample:
    flow: Flow
    round: int
    level: float
    """The logarithm of its share of its peers' bandwidth."""


class Explanation:
    """The slow parts that best explain the samples, chosen one at a time by their scores.

    ``parts`` lists the suspects for a flow.
    """

    def __init__(
        self, routes: Routes, samples: list[Sample], noise: float, parts: Callable[[Flow], Sequence[Part]]
    ) -> None:
        self.routes, self.samples, self.noise = routes, samples, noise
        self.step = max(-math.log(1 - UNDER_PEERS), 3 * noise)
        doubted = {part for sample in samples if sample.level < -self.step for part in parts(sample.flow)}
        self.through: dict[Part, list[int]] = defaultdict(list)
        for index, sample in enumerate(samples):
            for part in doubted.intersection(parts(sample.flow)):
                self.through[part].append(index)
        levels = {part: self._level(part) for part in sorted(doubted, key=str)}
        self.levels = {part: level for part, level in levels.items() if level < math.log(1 - UNDER_PEERS)}
        self.chosen: list[Part] = []
        while scores := self.scores():
            self.chosen.append(max(scores, key=lambda part: (round(scores[part]), part.kind != "lane")))
        for part in list(self.chosen):  # A later one may have explained all that an earlier one did.
            if part not in self.scores(without=part):
                self.chosen.remove(part)

    def _level(self, part: Part) -> float:
        """Estimate a part's level from its fastest flows. The others may have met something slower still."""
        levels = [self.samples[index].level for index in self.through[part]]
        best = max(levels)
        return median(level for level in levels if level > best - 5 * self.noise)

    def scores(self, without: Part | None = None) -> dict[Part, float]:
        """Score each suspect by what it explains beyond the chosen parts. Low scores are left out."""
        expected: dict[int, float] = defaultdict(float)
        for part in (part for part in self.chosen if part != without):
            for index in self.through[part]:
                expected[index] = min(expected[index], self.levels[part])
        scores = {}
        for part, level in self.levels.items():
            lowered = [(self.samples[i].level, expected[i]) for i in self.through[part] if level < expected[i]]
            if any(level < before + math.log(1 - UNDER_PEERS) for _, before in lowered):
                scores[part] = (
                    sum((seen - before) ** 2 - (seen - level) ** 2 for seen, before in lowered) / self.noise**2
                )
        return {part: score for part, score in scores.items() if score > WORTH_A_RETEST}

    def weigh(self, part: Part) -> tuple[bool, list[Part]]:
        """Return whether the part is proven slow, which takes two rounds, and the parts that score as well."""
        scores = self.scores(without=part)
        own, whole = scores.get(part, 0), self.routes.whole
        other_causes = [other for other in scores if scores[other] > own - _PROOF and whole(other) != whole(part)]
        return own > _PROOF and len({self.samples[index].round for index in self.through[part]}) > 1, other_causes

    def culprits(self) -> list[Culprit]:
        named = {}
        for part in self.chosen:
            is_proven, other_causes = self.weigh(part)
            if is_proven and (whole := self.routes.whole(part)) not in named:
                others = tuple(dict.fromkeys(map(self.routes.whole, other_causes)))
                named[whole] = Culprit(whole, math.exp(self.levels[part]), len(self.through[part]), others)
        return list(named.values())

    def hidden(self) -> list[Part]:
        """List the cables that may be slow unseen, because each flow through them also crossed a chosen part."""
        slowed = {index for part in self.chosen for index in self.through[part]}
        devices = {part.device for part in self.chosen if part.kind in ("node", "switch")}
        cables = [part for part in self.levels if part.kind == "cable" and slowed.issuperset(self.through[part])]
        return [
            cable
            for cable in cables
            if cable not in self.chosen
            and devices.isdisjoint((cable.device, self.routes.peer[End(cable.device, cable.port)].device))
        ]


class Search:
    """The search for slow parts. A flow that carries ``enough_gbits_s`` is healthy, however fast its peers are.

    ``floor_gbits_s`` is the target for the slowest kind of rail.
    """

    most_retests, most_repeats = 4, 3

    def __init__(self, routes: Routes, enough_gbits_s: float | None = None, floor_gbits_s: float = 0) -> None:
        self.routes, self.floor_gbits_s = routes, floor_gbits_s
        self.ceiling_gbits_s = enough_gbits_s / (1 - UNDER_PEERS) if enough_gbits_s else math.inf
        self.rounds: list[Mapping[Flow, float]] = []
        self._explanation: Explanation | None = None

    def record(self, gbits_s: Mapping[Flow, float]) -> None:
        """Add one round's measurements."""
        self.rounds.append({flow: rate for flow, rate in gbits_s.items() if self.routes.path(flow)})
        self._explanation = None

    def undisturbed(self) -> Sequence[Mapping[Flow, float]]:
        """Return each round's flows that no other flow can have slowed."""
        return self.rounds

    def healthy_gbits_s(self) -> float:
        """Return what a healthy flow carries on the slowest kind of rail."""
        return median(self._healthy(self.undisturbed())) * self.slowest_gbits_s

    @cached_property
    def slowest_gbits_s(self) -> float:
        return min(self.routes.gbits_s[end] for ends in self.routes.rails.values() for end in ends)

    def floor_of(self, flow: Flow) -> float:
        return self.floor_gbits_s * self.routes.line_rate(flow) / self.slowest_gbits_s

    def _healthy(self, rates: Sequence[Mapping[Flow, float]]) -> list[float]:
        """List the shares of their line rate that the healthy flows reach.

        In a small fabric one slow part is on half the flows, so these are the ones near the upper quartile.
        """
        shares = sorted(rate / self.routes.line_rate(flow) for each in rates for flow, rate in each.items())
        upper = shares[3 * len(shares) // 4] or shares[-1] or 1
        return [share for share in shares if share > 0.9 * upper] or [upper]

    def _capped(self, rates: Sequence[Mapping[Flow, float]]) -> list[dict[Flow, float]]:
        return [{flow: min(rate, self.ceiling_gbits_s) for flow, rate in each.items()} for each in rates]

    def _explain(self) -> Explanation:
        if self._explanation:
            return self._explanation
        rates = self._capped(self.undisturbed())
        healthy = self._healthy(rates)
        peers = median(healthy)
        # 1.4826 turns a median absolute deviation into a standard deviation.
        noise = max(1.4826 * median(abs(share / peers - 1) for share in healthy), _LEAST_NOISE)
        samples = [
            Sample(flow, number, math.log(max(rate / self.routes.line_rate(flow) / peers, DEAD)))
            for number, measured in enumerate(rates)
            for flow, rate in measured.items()
        ]
        self._explanation = Explanation(self.routes, samples, noise, self.routes.parts)
        return self._explanation

    def _new_round(self) -> rounds.Round:
        return rounds.Round(self.routes)

    def sweeps(self) -> list[list[Pair]]:
        """Return the rounds that cover the fabric, before any suspect is tested again."""
        return rounds.sweeps(self.routes)

    def next_pairs(self) -> list[Pair]:
        """Return the pairs of the next round. There are none when the search is over."""
        sweeps, done = self.sweeps(), len(self.rounds)
        if done < len(sweeps):
            return sweeps[done]
        if done >= len(sweeps) + self.most_retests + self.most_repeats or not any(self.rounds):
            return []
        return (self._retests() if done < len(sweeps) + self.most_retests else []) or self._repeats()

    def _in_turn(self, suspects: list[Part]) -> list[Part]:
        """Order the suspects. A round may have no room for the last ones."""
        return suspects

    def _retests(self) -> list[Pair]:
        found = self._explain()
        suspects = []
        for part in found.chosen:
            is_proven, other_causes = found.weigh(part)
            suspects += [part, *other_causes] if other_causes or not is_proven else []
        retried = self._in_turn([*suspects, *found.hidden()])
        flows = {part: [found.samples[index].flow for index in found.through[part]] for part in retried}
        return rounds.retest(self._new_round(), flows, {*suspects, *found.chosen}, seed=len(self.rounds))

    def _repeats(self) -> list[Pair]:
        again = self._new_round()
        for (source, target), rates in self.unexplained(WORTH_A_RETEST).items():
            if len(rates) == 1:
                again.add((source.device, target.device))
        return again.pairs

    def slow_flows(self, least_score: float) -> dict[Flow, list[float]]:
        """Return the flows that are under their peers and the floor, with their rates since they were last healthy."""
        found = self._explain()
        slow: dict[Flow, list[Sample]] = {}
        for sample in found.samples:
            rate = self.rounds[sample.round][sample.flow]
            if sample.level < -found.step and rate < (self.floor_of(sample.flow) or math.inf):
                slow.setdefault(sample.flow, []).append(sample)
            else:
                slow.pop(sample.flow, None)
        return {
            flow: [self.rounds[sample.round][flow] for sample in samples]
            for flow, samples in slow.items()
            if sum(sample.level**2 for sample in samples) / found.noise**2 > least_score
        }

    def unexplained(self, least_score: float = _PROOF) -> dict[Flow, list[float]]:
        """Return the slow flows that cross no culprit. Where the whole fabric is slow, there are none."""
        if self.healthy_gbits_s() < self.floor_gbits_s or not (slow := self.slow_flows(least_score)):
            return {}
        named = {culprit.part for culprit in self.culprits()}
        return {flow: rates for flow, rates in slow.items() if named.isdisjoint(self.routes.parts(flow))}

    def culprits(self) -> list[Culprit]:
        return self._explain().culprits()
