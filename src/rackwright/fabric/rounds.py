"""Plans rounds of pairs in which no flow takes bandwidth from another. See docs/slow-parts.md."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from rackwright.fabric.routes import Flow, Pair, Part, Routes
from rackwright.site.cables import End

MOST_SWEEPS = 8


class Round:
    """Pairs that can run at the same time, with the load that they put on each port."""

    def __init__(self, routes: Routes) -> None:
        self.routes = routes
        self.pairs: list[Pair] = []
        self.busy: set[str] = set()
        self.load: Counter[End] = Counter()

    def room(self, end: End) -> float:
        return self.routes.gbits_s[end]

    def add(self, pair: Pair) -> bool:
        """Take the pair if its hosts are free and every cable on its way has room."""
        if pair[0] == pair[1] or self.busy.intersection(pair):
            return False
        more: Counter[End] = Counter()
        for flow in self.routes.flows(pair):
            for end in self.routes.claims(flow):
                more[end] += round(self.routes.line_rate(flow))
        # A cable that is slower than an adapter carries one flow all the same.
        if not more or any(self.load[end] and self.load[end] + more[end] > self.room(end) for end in more):
            return False
        self.pairs.append(pair)
        self.busy.update(pair)
        self.load.update(more)
        return True


def hosts_by_leaf(routes: Routes) -> list[list[str]]:
    """Group the hosts by their leaf on the first rail."""
    groups: dict[str, list[str]] = defaultdict(list)
    for host, ports in routes.rails.items():
        groups[routes.peer[ports[0]].device].append(host)
    return list(groups.values())


def _pairings(ours: list[str], theirs: list[str], turn: int) -> list[Pair]:
    turned = theirs[turn % len(theirs) :] + theirs[: turn % len(theirs)]
    return list(zip(turned[::2], turned[1::2], strict=False) if ours is theirs else zip(ours, turned, strict=False))


def _cables(routes: Routes, pairs: Iterable[Pair]) -> set[End]:
    return {end for pair in pairs for flow in routes.flows(pair) for end in routes.path(flow)}


def _sweep(routes: Routes, groups: list[list[str]], crossed: set[End], turn: int) -> Round:
    """Plan one round. Each leaf's hosts are paired with those of the leaf that adds the most untested cables."""
    round_, free, crossed = Round(routes), sorted(groups[turn:] + groups[:turn], key=len, reverse=True), set(crossed)

    def gain(ours: list[str], theirs: list[str]) -> int:
        return len(_cables(routes, _pairings(ours, theirs, turn)) - crossed)

    while free:
        ours = max(free, key=lambda group: sum(port not in crossed for h in group for port in routes.rails[h]))
        theirs = max(reversed(free), key=lambda group: gain(ours, group)) if turn else ours
        free = [group for group in free if group is not ours and group is not theirs]
        # Where the uplinks have no room for all, the pairs that find the most that is new go first.
        pairs = sorted(_pairings(ours, theirs, turn), key=lambda pair: -len(_cables(routes, [pair]) - crossed))
        crossed |= _cables(routes, [pair for pair in pairs if round_.add(pair)])
    left = sorted(
        (host for host in routes.rails if host not in round_.busy), key=lambda h: routes.rails[h][0] in crossed
    )
    for index, host in enumerate(left):
        any(round_.add((host, other)) for other in left[index + 1 :])
    return round_


def _for_the_untried(routes: Routes, crossed: set[End]) -> Round:
    """Pair the ports that have sent nothing yet, as where a partner's cable is missing or misplaced."""
    round_ = Round(routes)
    for host, ports in routes.rails.items():
        if untried := {port for port in ports if port in routes.lids and port not in crossed}:
            pairs = ((host, other) for other in routes.rails if other != host and other not in round_.busy)
            any(round_.add(pair) for pair in pairs if any(flow[0] in untried for flow in routes.flows(pair)))
    return round_


@lru_cache(maxsize=1)
def sweeps(routes: Routes) -> list[list[Pair]]:
    """Plan the rounds that cover the fabric. The first stays under the leaves. Each later one adds cables."""
    groups, rounds = hosts_by_leaf(routes), []
    crossed: set[End] = set()
    for turn in range(MOST_SWEEPS):
        round_ = _sweep(routes, groups, crossed, turn)
        if turn > 1 and round_.load.keys() <= crossed:
            break
        rounds.append(round_.pairs)
        crossed |= round_.load.keys()
    for _ in range(MOST_SWEEPS):
        if not (round_ := _for_the_untried(routes, crossed)).pairs:
            break
        rounds.append(round_.pairs)
        crossed |= round_.load.keys()
    return [pairs for pairs in rounds if pairs]


def _variations(routes: Routes, flows: list[Flow], chance: random.Random) -> Iterator[Flow]:
    """Yield flows that keep one end of one of these, and have another host at the other."""
    for host in routes.by_preference(chance.sample(list(routes.rails), len(routes.rails)), flows[0]):
        for source, target in chance.sample(flows, min(len(flows), 2)):
            for other in routes.rails[host][routes.rails[source.device].index(source) :][:1]:
                yield from ((other, target), (source, other))


def retest(round_: Round, suspects: dict[Part, list[Flow]], doubted: Collection[Part], seed: int) -> list[Pair]:
    """Fill a round with a pair for each suspect, whose path crosses it and as few other suspects as possible."""
    routes, chance = round_.routes, random.Random(seed)
    for suspect, flows in suspects.items():
        options: list[tuple[int, Pair]] = []
        for flow in _variations(routes, flows, chance):
            pair = flow[0].device, flow[1].device
            if pair[0] != pair[1] and round_.busy.isdisjoint(pair) and suspect in (parts := routes.parts(flow)):
                others = {routes.whole(part) for part in parts if part in doubted} - {routes.whole(suspect)}
                if not others and round_.add(pair):
                    break
                options.append((len(others), pair))
        else:
            any(round_.add(pair) for _, pair in sorted(options))
    return round_.pairs
