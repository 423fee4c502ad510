"""Ranges of names, such as ``gpu[001-128]`` and ``gpu[01-04,09]``."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

MAX_NAMES = 16_384
_RANGE = re.compile(r"([a-z][a-z0-9.-]{0,40}?)(?:\[([0-9, :-]+)\]([a-z0-9.-]{0,14}[a-z0-9])?|([0-9]{1,6}))")
UNNUMBERED = r"[a-z]([a-z0-9-]{0,61}[a-z])?"
EXPECTED = "expected a numbered name or a range, such as gpu01 or gpu[001-128]"
_SPAN = re.compile(r"([0-9]{1,6})(?:[-:]([0-9]{1,6}))?")


@dataclass(frozen=True)
class Range:
    prefix: str
    suffix: str
    width: int
    """0 for a name with no number."""
    numbers: tuple[int, ...]

    def name(self, number: int) -> str:
        return f"{self.prefix}{number:0{self.width}}{self.suffix}" if self.width else self.prefix

    def names(self) -> list[str]:
        return [self.name(number) for number in self.numbers]


def parse_range(text: str) -> Range:
    """Raise ValueError with the cause if ``text`` is no range. One name is a range too."""
    if re.fullmatch(UNNUMBERED, text):
        return Range(text, "", 0, (1,))
    match = _RANGE.fullmatch(text)
    if not match:
        raise ValueError(EXPECTED)
    numbers: list[int] = []
    width = 0
    for part in (match[2] or match[4]).replace(" ", "").split(","):
        span = _SPAN.fullmatch(part)
        if not span:
            raise ValueError(f"expected a number or FIRST-LAST in place of '{part}'")
        first, last = int(span[1]), int(span[2] or span[1])
        if last < first:
            raise ValueError(f"expected the lower number first in '{part}'")
        if len(numbers) + last - first >= MAX_NAMES:
            raise ValueError(f"expected at most {MAX_NAMES} names, which is the limit")
        width = width or len(span[1])
        numbers.extend(range(first, last + 1))
    if len(set(numbers)) < len(numbers):
        raise ValueError("expected each number only once")
    return Range(match[1], match[3] or "", width, tuple(sorted(numbers)))


def expand(text: str) -> list[str]:
    """The names in a range, or the one name that has no brackets."""
    return parse_range(text).names() if "[" in text else [text]


def spans(numbers: Iterable[int], width: int) -> str:
    """Return what stands between a range's brackets."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]:0{width}}" + (f"-{run[-1]:0{width}}" if len(run) > 1 else "") for run in runs)
