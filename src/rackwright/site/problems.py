"""What is wrong with a site, where, and what to do about it."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value in cluster.yml."""
MOST_LISTED = 3
"""A mistake that is made more often than this is reported once."""
_LINES_SHOWN = 10


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    message: str
    remedy: str
    kind: str = field(default="", compare=False)
    """What repeats of this mistake share. By default the message, without its words that hold a digit."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}. {self.remedy}"

    def as_json(self) -> dict[str, str | int]:
        return {"file": self.file, "line": self.line, "message": self.message, "remedy": self.remedy}


def _as_one(repeats: list[Problem]) -> Problem:
    first, *others = repeats
    lines = list(dict.fromkeys(str(problem.line) for problem in others))
    shown = f"line{'s' if len(lines) > 1 else ''} {', '.join(lines[:_LINES_SHOWN])}"
    if len(lines) > _LINES_SHOWN:
        shown += f" ... {lines[-1]}"
    return replace(first, message=f"{first.message} (and {len(others):,} more like it, on {shown})")


def _without_repeats(problems: Iterable[Problem]) -> list[Problem]:
    kinds: dict[tuple[str, str], list[Problem]] = {}
    for problem in sorted(set(problems), key=lambda problem: (problem.line, problem.message, problem.remedy)):
        kind = problem.kind or re.sub(r"(?<!\S)[^\s\d]*\d\S*", "", problem.message)
        kinds.setdefault((problem.file, kind), []).append(problem)
    return sorted(p for same in kinds.values() for p in ([_as_one(same)] if len(same) > MOST_LISTED else same))


class InvalidSiteError(Exception):
    """The site cannot be used. It carries every problem that was found."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = _without_repeats(problems)
        super().__init__("\n".join(map(str, self.problems)))


def refusal(file: str | Path, message: str, remedy: str, line: int = 1) -> InvalidSiteError:
    """The error for a file that cannot be read any further."""
    return InvalidSiteError([Problem(str(file), line, message, remedy)])


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that ``word`` is most likely a misspelling of."""
    matches = difflib.get_close_matches(word.lower()[:64], list(choices), n=1, cutoff=cutoff)
    return matches[0] if matches else None


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A remedy for an unknown word."""
    known = list(choices)
    if match := closest(word, known):
        return f"Did you mean '{match}'?"
    return otherwise or f"Use one of: {', '.join(known)}."


class Suggestions:
    """Remedies for many unknown words. The search is slow, so it is made only for those that will be listed."""

    def __init__(self, choices: Iterable[str], otherwise: str) -> None:
        self._choices, self._otherwise = list(choices), otherwise
        self._made: dict[str, str] = {}

    def remedy(self, word: str) -> str:
        if word not in self._made and len(self._made) < MOST_LISTED:
            self._made[word] = suggest(word, self._choices, self._otherwise)
        return self._made.get(word, self._otherwise)
