"""Reads ``nvidia-smi nvlink -e``."""

import re
from typing import Any

from rackwright.node.readers.nvlink import HEADING
from rackwright.node.readers.reading import Reading

_UP_TO_HOPPER = ("Replay Errors", "Recovery Errors", "CRC Errors", "CRC Flit Errors", "CRC Data Errors", "ECC Errors")
_FROM_BLACKWELL = (
    *("Malformed packet Errors", "Buffer overrun Errors", "Rx Errors", "Rx remote Errors", "Rx General Errors"),
    *("Local link integrity Errors", "Link recovery successful events", "Link recovery failed events"),
    *("Effective Errors", "Symbol Errors"),
)
_NEVER = ("Replay Errors", "Recovery Errors", "CRC Errors", "Link recovery failed events")
"""DCGM's health watch fails a GPU that has any of these since its last reset."""
# Those that DCGM's health watch judges. Traffic, and the errors that FEC corrects, grow on a healthy link.
_COUNTERS = {name.lower(): name for name in (*_UP_TO_HOPPER, *_FROM_BLACKWELL)}
_ROW = re.compile(r"Link ([0-9]{1,4}): +([^:]+): +(\S.*)")
_NO_LINK = re.compile(r"all links are inactive|not support|Link [0-9]+: +<inactive>", re.IGNORECASE)


def fault(counters: dict[str, int]) -> str | None:
    """What is wrong with a link by one reading. Of the other counters only growth tells, which takes two."""
    counts = [f"{name}: {counters[name]}" for name in _NEVER if counters.get(name)]
    return f"has counted errors since the GPU's last reset ({', '.join(counts)})" if counts else None


def _is_unread(line: str, row: re.Match[str] | None) -> bool:
    if _NO_LINK.search(line):
        return False
    if re.match(r"GPU [0-9]|Unable to|Failed|NVML:", line):
        return True
    return row[2].lower() in _COUNTERS and row[3] != "N/A" if row else line.startswith("Link")


def read(text: str) -> Reading:
    gpus: list[dict[str, Any]] = []
    errors, block = [], ""
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        # A link's number is on each of its lines, or once above them.
        row = _ROW.fullmatch(line) or _ROW.fullmatch(f"{block} {line}")
        if re.fullmatch("Link [0-9]{1,4}:", line):
            block = line
        elif heading := HEADING.match(line):
            block = ""
            gpus.append({"index": int(heading[1]), "uuid": heading[3], "links": {}})
        elif gpus and row and re.fullmatch("[0-9]{1,20}", row[3]):
            if name := _COUNTERS.get(row[2].lower()):
                gpus[-1]["links"].setdefault(row[1], {})[name] = int(row[3])
        elif _is_unread(line, row):
            errors.append(f"line {number} is cut short, or shows an error: {line[:200]}")
    links = [counters for gpu in gpus for counters in gpu["links"].values()]
    if not gpus:
        errors.append("there is no GPU in it: this is no output of `nvidia-smi nvlink -e`")
    elif links and links[-1].keys() < links[0].keys():
        errors.append(f"the output is cut short in GPU {gpus[-1]['index']}")
    whole = not errors
    errors += [
        f"GPU {gpu['index']} NVLink {link} {what}"
        for gpu in gpus
        for link, counters in gpu["links"].items()
        if (what := fault(counters))
    ]
    return Reading({"gpu_count": len(gpus), "link_count": len(links), "whole": whole, "gpus": gpus}, errors)
