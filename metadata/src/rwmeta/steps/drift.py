"""Compares the label counts of two versions of a dataset."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from rwmeta.errors import Invalid
from rwmeta.steps.table import AS_THEY_ARE, Note, rows, tables


@dataclass(frozen=True)
class Drift:
    shift: float  # The share of rows that would need another label to restore the earlier proportions.
    counts: dict[str, tuple[int, int]]  # Before and now.
    problems: list[str]


def _count(place: Path, column: str, note: Note) -> Counter[str]:
    labels = (row.wanted[0] for file in tables(place, [column], note) for row in rows(file, [column]))
    printable = (label.encode(errors=AS_THEY_ARE).decode(errors="backslashreplace") for label in labels)
    counts = Counter(unicodedata.normalize("NFKC", label).casefold() for label in printable)
    if not counts:
        raise Invalid(f"{place} has no rows")
    return counts


def drift(
    previous: Path, current: Path, column: str, max_shift: Fraction, max_drop: Fraction, note: Note = lambda _: None
) -> Drift:
    """A rare label can vanish with hardly any shift, so each label's own loss is judged too."""
    before, now = _count(previous, column, lambda _: None), _count(current, column, note)
    counts = {label: (before[label], now[label]) for label in sorted(before | now)}
    totals = before.total(), now.total()
    moves = {label: abs(Fraction(new, totals[1]) - Fraction(old, totals[0])) for label, (old, new) in counts.items()}
    shift = sum(moves.values(), Fraction()) / 2
    problems = [
        f"{label!r} fell from {old} to {new} rows, by more than {float(max_drop):.0%}"
        for label, (old, new) in counts.items()
        if new < old * (1 - max_drop)
    ]
    if shift > max_shift:
        most = max(moves, key=moves.__getitem__)
        problems.append(
            f"the labels' shares moved by {float(shift):.1%}, more than {float(max_shift):.1%}. "
            f"{most!r} moved most, from {counts[most][0]} to {counts[most][1]} rows"
        )
    return Drift(float(shift), counts, problems)
