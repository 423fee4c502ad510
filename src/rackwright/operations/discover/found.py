"""What a discovery has found, and how the majority decides."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rackwright.node.readers.ibnetdiscover import Topology

T = TypeVar("T")
Facts = dict[str, Any]
"""The answer of the probe ``discover``. A fact that could not be read is absent."""


@dataclass
class Found:
    nodes: dict[str, Facts]
    """By their own names."""
    unreachable: dict[str, str] = field(default_factory=dict)
    """Each with the cause."""
    logins: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Ansible's connection variables for each of both."""
    fabrics: list[Topology] = field(default_factory=list)
    schedulers: dict[str, list[str]] = field(default_factory=dict)
    """The nodes that each knows."""
    slurm_host: str | None = None
    """The node on which Slurm answered."""
    notes: list[str] = field(default_factory=list)
    """What the operator should know."""


def usual(values: Iterable[T | None]) -> T | None:
    """Return the most frequent value. Of those that tie it is the greatest, since faults take things away."""
    counts: Counter[Any] = Counter(value for value in values if value is not None)
    return max(counts, key=lambda value: (counts[value], value), default=None)


def in_half(sets: Iterable[Iterable[T]]) -> list[T]:
    """Return what at least half of them have."""
    each = [dict.fromkeys(some) for some in sets]
    counts = Counter(item for some in each for item in some)
    return [item for item, count in counts.items() if 2 * count >= len(each)]
