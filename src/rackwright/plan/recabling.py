"""Compares the planned cables with those of the last accepted run."""

from collections.abc import Iterable, Sequence
from typing import Any

from rackwright.plan.wiring import Wiring
from rackwright.site.cables import End


def as_stored(wiring: Wiring) -> list[list[str | int]]:
    return [[*cable.a, *cable.b] for cable in wiring.cables]


def moves(stored: Iterable[Sequence[Any]], wiring: Wiring) -> list[str]:
    """Describe each stored cable of which one end is now planned for another. One that is only gone is no move."""
    found = []
    for cable in stored:
        a, b = End(*cable[:2]), End(*cable[2:])
        has_left = isinstance(a.port, str) and a.device not in wiring.hosts
        for end, before in () if has_left else ((a, b), (b, a)):
            if wiring.peer.get(end, before) != before:
                found.append(f"{end} goes to {wiring.peer[end]} in place of {before}")
                break
    return found
