"""Reads ``nvme smart-log --output-format=json``."""

import re
from collections.abc import Iterator
from typing import Any

from rackwright.node.readers.reading import Reading, split_json

# The bits of Critical Warning, from the lowest.
_WARNINGS = (
    *("too few spare blocks", "a temperature out of range", "degraded reliability", "read-only media"),
    *("a failed backup of its volatile memory", "a read-only persistent memory region"),
)
_NUMBERS = {
    "critical_warning": "critical_warning",
    "temperature_k": "temperature",
    "spare_percent": "avail_spare",
    "used_percent": "percent_used",
    "media_errors": "media_errors",
    "over_warning_temperature_min": "warning_temp_time",
    "over_critical_temperature_min": "critical_comp_time",
}


def _number(value: Any) -> int | None:
    """Some releases quote a 128-bit count, or print it as a float. With --verbose the warning is an object."""
    digits = re.fullmatch(r"([0-9]{1,39})(\.0*)?", str(value.get("value") if isinstance(value, dict) else value))
    return int(digits[1]) if digits else None


def faults(drive: dict[str, Any]) -> Iterator[str]:
    """What the drive says of itself."""
    if bits := drive["critical_warning"]:
        said = [words for bit, words in enumerate(_WARNINGS) if bits >> bit & 1]
        yield f"has the critical warning {bits:#04x}" + (f": {', '.join(said)}" if said else "")
    if drive["used_percent"] >= 100:
        yield f"has used {drive['used_percent']}% of its rated endurance"


def read(text: str) -> Reading:
    documents, around, errors = split_json(text, "nvme")
    if errors or len(documents) > 1:
        return Reading({}, [*around.strip().splitlines()[:1], *(errors or ["it has the logs of several drives"])])
    drive = {key: _number(documents[0].get(name)) for key, name in _NUMBERS.items()}
    if unread := [name for key, name in _NUMBERS.items() if drive[key] is None]:
        return Reading({}, [str(documents[0].get("error") or f"it gives no {', '.join(unread)}")])
    return Reading({**drive, "whole": True}, [f"the drive {what}" for what in faults(drive)])
