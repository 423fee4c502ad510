"""Plans rounds for unknown paths: light ones, which test nodes and rails, and full ones, which test the uplinks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

from rackwright.fabric.adaptive.routes import AdaptiveRoutes
from rackwright.fabric.rounds import MOST_SWEEPS, Round, hosts_by_leaf
from rackwright.fabric.routes import Flow, Pair
from rackwright.site.cables import End

LIGHT_LOAD = 0.25
"""Up to this share of a set of uplinks, flows are taken not to disturb each other."""


class LightRound(Round):
    routes: AdaptiveRoutes

    def room(self, end: End) -> float:
        return super().room(end) * (LIGHT_LOAD if end in self.routes.sets_gbits_s else 1)


def contending(routes: AdaptiveRoutes, flows: Collection[Flow]) -> set[Flow]:
    """Return the flows of a round that shared a set of uplinks with another pair, at more than a light load."""
    load: Counter[End] = Counter()
    through: dict[End, list[Flow]] = defaultdict(list)
    for flow in flows:
        for uplinks in routes.uplinks(flow):
            load[uplinks] += round(routes.line_rate(flow))
            through[uplinks].append(flow)
    return {
        flow
        for uplinks, sharing in through.items()
        if load[uplinks] > LIGHT_LOAD * routes.gbits_s[uplinks] and len({source.device for source, _ in sharing}) > 1
        for flow in sharing
    }


def _match(round_: Round, ours: Iterable[str], theirs: list[str]) -> None:
    """Give each of our hosts the first of theirs that fits."""
    for host in ours:
        any(round_.add((host, other)) for other in theirs)


def _light_sweep(routes: AdaptiveRoutes, groups: list[list[str]], tried: set[End]) -> Round:
    """Pair each host that has an untried port, with a host under its own leaf if there is one."""
    round_ = LightRound(routes)
    untried = {host: {end for end in ends if end in routes.lids} - tried for host, ends in routes.rails.items()}

    def pair(host: str, others: Iterable[str]) -> None:
        pairs = ((host, other) for other in others if other != host and round_.busy.isdisjoint((host, other)))
        any(round_.add(pair) for pair in pairs if any(flow[0] in untried[host] for flow in routes.flows(pair)))

    for group in groups:
        for host in filter(untried.get, group):
            pair(host, group)
    for group in groups:
        for host in filter(untried.get, group):
            # The odd one out waits for a partner under its leaf, unless that has failed it already.
            if len(group) == 1 or tried:
                pair(host, sorted(routes.rails, key=lambda other: not untried[other]))
    return round_


def _full_sweeps(routes: AdaptiveRoutes, groups: list[list[str]]) -> list[list[Pair]]:
    """Fill each leaf's uplinks twice: towards the next leaf, and towards one that is half the fabric away."""
    near, far, half = Round(routes), Round(routes), (len(groups) + 1) // 2
    for ours, theirs in zip(groups[::2], groups[1::2], strict=False):
        _match(near, ours, theirs)
    for ours, theirs in zip(groups, groups[half:], strict=False):
        _match(far, ours, theirs[1:] + theirs[:1])
    return [near.pairs, far.pairs]


@lru_cache(maxsize=1)
def sweeps(routes: AdaptiveRoutes) -> list[list[Pair]]:
    """Plan light rounds until every port has been in one, and then the full ones."""
    groups, rounds = hosts_by_leaf(routes), []
    tried: set[End] = set()
    for _ in range(MOST_SWEEPS):
        if not (round_ := _light_sweep(routes, groups, tried)).pairs:
            break
        rounds.append(round_.pairs)
        tried |= round_.load.keys()
    return [pairs for pairs in rounds + _full_sweeps(routes, groups) if pairs]
