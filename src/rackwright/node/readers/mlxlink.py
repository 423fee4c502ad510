"""Reads ``mlxlink -m -c``, and ``mstlink``, which is the same program in mstflint."""

import re
from collections.abc import Iterator
from typing import Any

from rackwright.node.readers.reading import Reading

MAX_BER = 1e-12
"""The InfiniBand specification's, as NVIDIA's guide to cabling a DGX SuperPOD quotes it."""
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # It colours its values in a pipe too.
_FIELD = re.compile(r"^[ \t]*(\w[^:\n]*?) *: (.*)$", re.MULTILINE)
_TEMPERATURE = re.compile(r"(-?[0-9]{1,3})(?: \[(-?[0-9]{1,3})\.\.(-?[0-9]{1,3})\])?")
_BER = re.compile(r"[0-9]{1,3}(\.[0-9]{1,9})?E-[0-9]{1,3}|0", re.IGNORECASE)
_WORDS = {
    "state": "State",
    "speed": "Speed",
    "recommendation": "Recommendation",
    "vendor": "Vendor Name",
    "part_number": "Vendor Part Number",
    "serial": "Vendor Serial Number",
    "firmware": "FW Version",
}


def faults(port: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """What is wrong with a cable by one reading, each with the end of its fault code."""
    if port["ber"] is not None and port["ber"] > MAX_BER:
        yield "errors", f"has a bit error rate of {port['ber']:.1e} after correction, above {MAX_BER:g}"
    elif "bad signal integrity" in (port["recommendation"] or "").lower():
        yield "errors", "has bad signal integrity, by the adapter's firmware"
    now, low, high = (port[key] for key in ("temperature_c", "min_temperature_c", "max_temperature_c"))
    if high is not None and low < high and not low <= now <= high:  # Passive copper has no sensor, and no range.
        yield "temperature", f"is at {now} C, outside its module's range of {low} to {high} C"


def _ber(word: str) -> float | None:
    return float(word) if _BER.fullmatch(word) else None


def read(text: str) -> Reading:
    """``ber`` and ``bit_errors`` are what traffic sees: the symbol figures where there are any, else the effective."""
    text = _COLOUR.sub("", text)
    fields = {name: value.strip() for name, value in _FIELD.findall(text)}
    known = {name: value for name, value in fields.items() if value not in ("", "N/A")}
    ber, count = ("Symbol BER", "Symbol Errors")
    if ber not in known:
        ber, count = ("Effective Physical BER", "Effective Physical Errors")
    heat = _TEMPERATURE.fullmatch(known.get("Temperature [C]", ""))
    degrees = [None if each is None else int(each) for each in (heat.groups() if heat else [None] * 3)]
    port: dict[str, Any] = {
        **{key: known.get(name) for key, name in _WORDS.items()},
        "ber": _ber(known.get(ber, "")),
        "raw_ber": _ber(known.get("Raw Physical BER", "")),
        "bit_errors": int(known[count]) if re.fullmatch("[0-9]{1,20}", known.get(count, "")) else None,
        **dict(zip(("temperature_c", "min_temperature_c", "max_temperature_c"), degrees, strict=True)),
    }
    errors = re.findall(r"^-E- *(.+)", text, re.MULTILINE)
    if not port["state"]:
        errors = errors or ["it gives no state: this is no output of `mlxlink -m -c`"]
    elif "Temperature [C]" not in fields or ("Temperature [C]" in known and not heat):
        errors.append("it gives no temperature: it is cut short, or mlxlink was run without -m")
    elif port["state"] == "Active" and (None in (port["ber"], port["bit_errors"]) or "Raw Physical BER" not in fields):
        errors.append("it gives no bit error rate: it is cut short, or mlxlink was run without -c")
    return Reading({**port, "whole": not errors}, errors + [f"the cable {what}" for _, what in faults(port)])
