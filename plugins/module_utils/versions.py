"""Orders versions on a node. Debian's packages have their own order: see apt.py."""

import re


def numbers(version: str) -> tuple[int, ...]:
    """Return all the numbers in a version: 6.8.0-45-generic gives (6, 8, 0, 45)."""
    return tuple(map(int, re.findall("[0-9]+", version)))
