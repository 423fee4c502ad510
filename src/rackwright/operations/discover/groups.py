"""Puts like nodes into groups, and gives each group the numbers that suit the addresses which it has."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from itertools import count
from typing import Any

from rackwright.fabric.adopt import NUMBERED
from rackwright.operations.discover.found import usual
from rackwright.operations.discover.kinds import stem
from rackwright.site.ranges import spans


@dataclass
class Run:
    """Nodes whose names differ only in their numbers."""

    nodes: str
    numbers: dict[str, int]

    @property
    def first(self) -> int:
        return min(self.numbers.values())

    @property
    def capacity(self) -> int:
        return max(self.numbers.values()) - self.first + 1


def runs(names: list[str], widest_gap: int) -> Iterator[Run]:
    """gpu9 and gpu10 are one run, and so are gpu09 and gpu10."""
    parts = {name: match for name in names if (match := NUMBERED.fullmatch(name))}
    padded = {(match[1], match[3], len(match[2])) for match in parts.values() if match[2].startswith("0")}
    families: dict[tuple[str, str, int], dict[str, int]] = defaultdict(dict)
    for name, match in sorted(parts.items(), key=lambda entry: int(entry[1][2])):
        width = len(match[2]) if (match[1], match[3], len(match[2])) in padded else 0
        families[match[1], match[3] or "", width][name] = int(match[2])
    for (prefix, suffix, width), numbers in families.items():
        pieces: list[dict[str, int]] = []
        for name, number in numbers.items():
            if not pieces or number - next(reversed(pieces[-1].values())) > widest_gap:
                pieces.append({})
            pieces[-1][name] = number
        yield from (Run(f"{prefix}[{spans(piece.values(), width)}]{suffix}", piece) for piece in pieces)
    yield from (Run(name, {name: 1}) for name in names if name not in parts)


def present_offset(run: Run, addresses: dict[str, IPv4Address], subnet: IPv4Network) -> int | None:
    """Return the offset that gives most of the nodes the addresses that they have."""
    numbers = ((int(addresses[n]) - int(subnet.network_address), run.numbers[n]) for n in run.numbers if n in addresses)
    return usual(address - number + run.first for address, number in numbers)


def offsets(wanted: dict[Any, tuple[int, int | None]], size: int, taken: set[int]) -> dict[Any, int]:
    """``wanted`` has each group's capacity, and the offset that it would like. That must end below ``size``."""
    found: dict[Hashable, int] = {}

    def take(group: Hashable, offset: int) -> bool:
        numbers = range(offset, offset + wanted[group][0])
        if is_free := taken.isdisjoint(numbers):
            taken.update(numbers)
            found[group] = offset
        return is_free

    for group, (capacity, liked) in wanted.items():
        if liked and 0 < liked < size - capacity:
            take(group, liked)
    for group in (group for group in wanted if group not in found):
        next(offset for offset in count(1) if take(group, offset))
    return found


def group_name(run: Run, taken: set[str]) -> str:
    """Ansible keeps one list of the names of hosts and groups."""
    wanted = stem(next(iter(run.numbers))).replace("-", "_")[:50]
    is_reserved = wanted in ("all", "ungrouped") or f"{wanted}_".startswith(
        ("role_", "rack_", "profile_", "state_", "layer_")
    )
    wanted = f"nodes_{wanted}" if is_reserved else wanted
    name = next(name for n in count(1) if (name := wanted if n == 1 else f"{wanted}_{n}") not in taken)
    taken.add(name)
    return name
