"""Reads durations and sizes as people type them."""

import re

_AMOUNT = r"([0-9]+(?:\.[0-9]+)?) *"
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def seconds(value: object) -> object:
    """Text needs a unit, since Slurm means minutes by a bare number and Kubernetes seconds."""
    if not isinstance(value, str):
        return value
    part = rf"{_AMOUNT}(s|min|m|h|d) *"
    if len(value) > 100 or not re.fullmatch(f"(?:{part})+", value):
        raise ValueError(f"{value[:100]!r} is not a time such as 90s, 15m, 1h30m or 2d")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(part, value))


def size_bytes(value: object) -> object:
    """G and Gi are both 1,024 M, as in Slurm: a task gets no less than it would by either reading."""
    if not isinstance(value, str):
        return value
    if len(value) > 100 or not (match := re.fullmatch(rf"{_AMOUNT}([MGT])i?B?", value, re.IGNORECASE)):
        raise ValueError(f"{value[:100]!r} is not a size such as 500Mi or 16Gi")
    return round(float(match[1]) * 1024 ** (2 + "MGT".index(match[2].upper())))
