"""Which pairs of nodes to measure, and which node the measurements blame.

A slow pair accuses two nodes. A node is cleared by one fast pair, and is blamed only after two
slow ones, of which one had a partner that is cleared.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    pair: tuple[str, str]
    rate: float
    """The slower direction, or 0 if the test failed."""
    error: str | None = None
    code: str | None = None

    def partner(self, host: str) -> str:
        return self.pair[self.pair[0] == host]


def cleared(measurements: Iterable[Measurement], floor: float) -> set[str]:
    return {
        host
        for measurement in measurements
        if not measurement.error and measurement.rate >= floor
        for host in measurement.pair
    }


def next_pairs(hosts: list[str], measurements: list[Measurement], floor: float) -> list[tuple[str, str]]:
    """The disjoint pairs to measure next. None are left when every node is cleared or blamed."""
    healthy = cleared(measurements, floor)
    if not healthy:
        # Neighbours first, since they share a switch. If all of those are slow, other pairings.
        for order in (hosts, hosts[1:] + hosts[:1], hosts[::2] + hosts[1::2]):
            pairs = list(zip(order[::2], order[1::2], strict=False))
            if not {frozenset(pair) for pair in pairs} <= {frozenset(measurement.pair) for measurement in measurements}:
                return pairs
        return []
    partners = defaultdict(list)
    for measurement in measurements:
        for host in measurement.pair:
            partners[host].append(measurement.partner(host))
    suspects = [h for h in hosts if h not in healthy and (len(partners[h]) < 2 or healthy.isdisjoint(partners[h]))]
    pairs, free = [], [host for host in hosts if host in healthy]
    place = {host: index for index, host in enumerate(hosts)}
    for suspect in suspects[: len(free)]:
        partner = min(free, key=lambda host: (host in partners[suspect], abs(place[host] - place[suspect])))
        free.remove(partner)
        pairs.append((suspect, partner))
    return pairs
