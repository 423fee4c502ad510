"""The rate that a part must reach, to keep up with others of its kind."""

from collections.abc import Iterable
from statistics import median

from rackwright.plan.target import Target

_MOST_SCATTER = 0.03


def among_peers(rates: Iterable[float], tolerance: float, target: Target | None, unit: str) -> Target | None:
    """Return the higher of a target and what the peers set.

    Only the faster half sets the level and the scatter, so that slow parts cannot excuse each other. One slow node of
    four spoils half the pairs, so rates far below the upper quartile are left out first.
    """
    ordered = sorted(rate for rate in rates if rate)
    if len(ordered) < 2:
        return target
    peers = [rate for rate in ordered if rate > 0.9 * ordered[3 * len(ordered) // 4]]
    faster = peers[len(peers) // 2 :]
    level = median(faster)
    # In the upper half of a normal distribution, the median deviation is 0.4 of the whole's standard deviation.
    scatter = min(median(abs(rate / level - 1) for rate in faster) / 0.4, _MOST_SCATTER)
    floor = max(level * (1 - tolerance - 3 * scatter), 0)
    source = f"its faster peers' {level:.4g}, less {tolerance:.0%} and three times their scatter of {scatter:.1%}"
    return target if target and target.value >= floor else Target(floor, unit, source)
