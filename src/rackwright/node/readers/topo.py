"""Reads the matrices of ``nvidia-smi topo -m`` and ``topo -p2p``."""

import re
from typing import Any

from rackwright.node.readers.reading import Reading

_STYLE = r"\x1b\[[0-9;]*m"  # The heading is underlined, even in a pipe.
HEADING = re.compile(rf"^[ \t]*(?:{_STYLE})?GPU0(?![ \t]+X\b)\b.*", re.MULTILINE)
_PATH = re.compile(r"X|NV[0-9]{1,3}|PIX|PXB|PHB|NODE|SYS|SOC|OK|[CGT]?NS|U")


def read(text: str) -> Reading:
    """A slow or missing path is a figure and no error, since only a profile says which there should be."""
    heading = HEADING.search(text)
    if not heading:
        return Reading({}, ["there is no matrix in it: this is no output of `nvidia-smi topo`"])
    columns = re.split(r"\b(?:CPU|NUMA) Affinity", re.sub(_STYLE, "", heading[0]))[0].split()
    names = dict(re.findall(r"^[ \t]*(NIC[0-9]+): (\S+)", text, re.MULTILINE))
    rows = {}
    for words in map(str.split, text[heading.end() :].splitlines()):
        cells = words[1 : 1 + len(columns)]
        if len(cells) == len(columns) and words[0] in columns and all(map(_PATH.fullmatch, cells)):
            rows[words[0]] = dict(zip(columns, cells, strict=True))
    gpu_names = [name for name in columns if re.fullmatch("GPU[0-9]{1,4}", name)]
    gpus: list[dict[str, Any]] = [
        {
            "index": int(name[3:]),
            "paths": {names.get(other, other): path for other, path in rows[name].items() if other != name},
            "nvlinks": {o: int(rows[name][o][2:]) if rows[name][o][:2] == "NV" else 0 for o in gpu_names if o != name},
        }
        for name in gpu_names
        if name in rows
    ]
    errors = [f"the matrix is cut short at {name}" for name in columns if name not in rows][:1]
    return Reading({"gpu_count": len(gpu_names), "nic_count": len(columns) - len(gpu_names), "gpus": gpus}, errors)
