"""Reads ``nvidia-smi nvlink -s``."""

import re
from functools import lru_cache
from typing import Any

from rackwright.node.readers.reading import Reading

HEADING = re.compile(r"^[ \t]*GPU ([0-9]{1,4}): (.+) \(UUID: ([^()]+)\)", re.MULTILINE)
_LINK = re.compile(r"Link ([0-9]{1,4}): +(?:([0-9]{1,6}(?:\.[0-9]+)?) GB/s|<inactive>)")


@lru_cache(maxsize=256)
def _link(line: str) -> dict[str, Any] | None:
    """A large site has the same few lines a hundred thousand times, so they share their readings."""
    link = _LINK.fullmatch(line)
    return link and {"link": int(link[1]), "rate_gbytes_s": float(link[2] or 0)}


def read(text: str) -> Reading:
    """A GPU with no link up is no error, since a card without a bridge and one split by MIG look so."""
    gpus: list[dict[str, Any]] = []
    errors = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if gpus and (link := _link(line)):
            gpus[-1]["links"].append(link)
        elif heading := HEADING.match(line):
            gpus.append({"index": int(heading[1]), "name": heading[2], "uuid": heading[3], "links": []})
        elif re.match(r"Link\b|GPU [0-9]|Unable to determine|Failed|NVML: (?!.*inActive)", line):
            errors.append(f"line {number} is cut short, or shows an error or an unknown state: {line[:200]}")
    if not gpus:
        errors.append("there is no GPU in it: this is no output of `nvidia-smi nvlink -s`")
    elif (
        gpus[-1]["name"] == gpus[0]["name"]
        and len(gpus[-1]["links"]) < len(gpus[0]["links"])
        and "all links are inactive" not in text.lower()
    ):
        errors.append(f"the output is cut short in GPU {gpus[-1]['index']}")
    whole = not errors
    for gpu in gpus:
        alike = (link for other in gpus if other["name"] == gpu["name"] for link in other["links"])
        fastest = max((link["rate_gbytes_s"] for link in alike), default=0)
        if slow := [str(link["link"]) for link in gpu["links"] if 0 < link["rate_gbytes_s"] < fastest]:
            errors.append(f"GPU {gpu['index']} has NVLinks under the others' {fastest:g} GB/s: {', '.join(slow)}")
        gpu["inactive"] = [link["link"] for link in gpu["links"] if not link["rate_gbytes_s"]]
        gpu["links_active"] = len(gpu["links"]) - len(gpu["inactive"])
        if gpu["inactive"] and gpu["links_active"]:
            errors.append(f"GPU {gpu['index']} has inactive NVLinks: {', '.join(map(str, gpu['inactive']))}")
    active, inactive = sum(gpu["links_active"] for gpu in gpus), sum(len(gpu["inactive"]) for gpu in gpus)
    counts = {"gpu_count": len(gpus), "links_active": active, "links_inactive": inactive}
    return Reading({**counts, "whole": whole, "gpus": gpus}, errors)
