"""Chooses idle nodes for a test, says when a job needs them, and compares a node's rates with its own past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from rackwright.operations.repair.world import DAY_S, Member, Outcome, Record, State, World

DUE_S = 5 * DAY_S
"""It leaves two days of a week in which to find the node idle."""
MOST_NODES, PARTNERS = 16, 2
PAUSE_S = 10 * 60
"""After a test that has given way, or has had no result."""
IDLE_S = 60
"""A node that a job has only just left may be about to get the next."""
DECLINE, _LATEST, _EARLIER = 0.05, 2, 3


def free(members: Mapping[str, Member], records: Mapping[str, Record], world: World) -> list[str]:
    def is_free(name: str) -> bool:
        seen, record = world.nodes.get(name), records.get(name)
        is_faulty = name in world.faults or (record and (record.state is not State.HEALTHY or record.failing))
        return bool(seen and seen.is_heard and not (seen.cordon or seen.jobs or is_faulty))

    return list(filter(is_free, members))


def partners(members: Mapping[str, Member], candidates: Sequence[str], nodes: Sequence[str]) -> list[str]:
    """Return the nearest of the same kind, to measure against."""
    place = {name: index for index, name in enumerate(members)}
    alike = [name for name in candidates if name not in nodes and members[name].fleet == members[nodes[0]].fleet]
    return sorted(alike, key=lambda name: abs(place[name] - place[nodes[0]]))[: max(0, 1 + PARTNERS - len(nodes))]


def due(members: Mapping[str, Member], records: Mapping[str, Record], idle: Sequence[str], now: float) -> list[str]:
    """Return idle nodes of one kind. Those that have gone untested the longest come first."""
    own = {name: records.get(name) or Record() for name in idle}
    late = [name for name, record in own.items() if max(record.tested + DUE_S, record.not_before) <= now]
    late.sort(key=lambda name: own[name].tested)
    return [name for name in late if members[name].fleet == members[late[0]].fleet][:MOST_NODES]


def _jobs(world: World) -> frozenset[str]:
    return frozenset(job.id for seen in world.nodes.values() for job in seen.jobs)


@dataclass(frozen=True)
class Test:
    nodes: Sequence[str]
    partners: Sequence[str]
    before: World

    def must_give_way(self, world: World) -> bool:
        """A job that waited while these nodes were idle cannot use them, until another job ends."""
        is_taken = any(
            not (seen := world.nodes.get(name)) or seen.jobs or seen.cordon for name in (*self.nodes, *self.partners)
        )
        has_chance = world.waiting - self.before.waiting or (world.waiting and _jobs(self.before) - _jobs(world))
        return is_taken or bool(has_chance)


def after_test(record: Record, outcome: Outcome | None, now: float) -> Record:
    """The codes in ``failing`` become an alert, for which monitoring cordons the node."""
    if not outcome or outcome.kind in ("unknown", "busy"):
        return replace(record, not_before=now + PAUSE_S)
    return replace(record, tested=now, failing=outcome.codes, serials=outcome.serials, declining=outcome.declining)


def decline(rates: Sequence[float]) -> float:
    """Return by what share the latest rates are all below the node's usual one, or 0. One slow test proves nothing."""
    earlier, latest = rates[:-_LATEST], rates[-_LATEST:]
    if len(earlier) < _EARLIER:
        return 0
    usual = median(earlier)
    scatter = median(abs(rate / usual - 1) for rate in earlier) / 0.6745  # As a standard deviation.
    share = 1 - max(latest) / usual
    return share if share > max(DECLINE, 3 * scatter) else 0
