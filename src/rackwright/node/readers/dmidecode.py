"""Reads the memory modules and power supplies from ``dmidecode``."""

import re
from typing import Any

from rackwright.node.readers.reading import Reading

_BLANK = re.compile(
    r"|Not (Specified|Provided|Available|Present)|Unknown|None|N/?A|NO DIMM|Default string|0+"
    r"|To Be (Filled|Defined) By O\.E\.M\.?|OEM.Define ?[0-9]",
    re.IGNORECASE,
)


def stated(word: str | None) -> str | None:
    """Return nothing for the words that firmware has in a field which nobody filled in."""
    return None if word is None or _BLANK.fullmatch(word.strip()) else word.strip()


def _dimm(fields: dict[str, str | None]) -> dict[str, Any]:
    widths = [fields.get(name) for name in ("Total Width", "Data Width")]
    return {
        # Some boards use the same locators again in each bank.
        "place": " ".join(filter(None, dict.fromkeys((fields.get("Bank Locator"), fields.get("Locator"))))),
        "model": fields.get("Part Number"),
        "serial": fields.get("Serial Number"),
        "firmware": fields.get("Firmware Version"),
        "size": fields.get("Size"),
        "speed": fields.get("Configured Memory Speed") or fields.get("Configured Clock Speed"),
        "ecc": all(widths) and widths[0] != widths[1],
    }


def _supply(handle: str, fields: dict[str, str | None]) -> dict[str, Any]:
    return {
        "place": fields.get("Location") or fields.get("Name") or f"handle {handle}",
        "model": fields.get("Model Part Number"),
        "serial": fields.get("Serial Number"),
        "firmware": fields.get("Revision"),
    }


def read(text: str) -> Reading:
    records = re.findall(r"^Handle (0x\w+), DMI type ([0-9]+),.*\n.*\n((?:[ \t]+.*\n?)*)", text, re.MULTILINE)
    dimms, supplies = [], []
    for handle, kind, body in records:
        said = dict(re.findall(r"^[ \t]+([^:\n]+): (.*)", body, re.MULTILINE))
        fields = {name: stated(value) for name, value in said.items()}
        if kind == "17" and re.match("[1-9]", said.get("Size", "")):
            dimms.append(_dimm(fields))
        elif kind == "39" and not said.get("Status", "").startswith("Not Present"):
            supplies.append(_supply(handle, fields))
    errors = [] if records else ["there is no DMI record in it: this is no output of `dmidecode`"]
    return Reading({"dimms": dimms, "power_supplies": supplies}, errors)
