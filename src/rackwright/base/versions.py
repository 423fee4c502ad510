"""Orders the versions that a site names. Kernels and drivers follow no standard that a library knows."""

import re


def numbers(version: str) -> tuple[int, ...]:
    """Return the dotted numbers at the start of a version: 6.8.0-45-generic gives (6, 8, 0)."""
    leading = re.match(r"[0-9]{1,9}(\.[0-9]{1,9})*", version)
    return tuple(map(int, leading[0].split("."))) if leading else ()
