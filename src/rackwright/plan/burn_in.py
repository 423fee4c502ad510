"""How a burn-in's hours are cut into rounds."""

from math import ceil

from rackwright.plan.core import Plan

_SHORTEST_S, _LONGEST_S, _ROUNDS = 60, 600, 100


def total_s(plan: Plan) -> int:
    """Return how long all loads run together. At the other levels that is 0."""
    return round(3600 * (plan.cluster.validation.burn_in_hours or 0))


def round_s(plan: Plan) -> int:
    """A round is the most that a lost controller costs, and gives one point of each plot."""
    return min(max(total_s(plan) // _ROUNDS, _SHORTEST_S), _LONGEST_S, total_s(plan))


def rounds(plan: Plan) -> int:
    return ceil(total_s(plan) / round_s(plan))


def duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min".removeprefix("0 h ").removesuffix(" 0 min")
