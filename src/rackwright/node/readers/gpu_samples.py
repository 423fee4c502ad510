"""Reads the samples that validation takes under load with ``nvidia-smi --query-gpu``."""

import re
from collections.abc import Mapping
from typing import Any

from rackwright.node.readers.nvidia_smi import SLOWDOWNS, pci_address
from rackwright.node.readers.reading import Reading

BUSY_PERCENT = 50
_SAMPLE = re.compile(r"([0-9A-Fa-f:.]+), ([0-9]{1,3}), ([0-9]{1,3}), (0x[0-9A-Fa-f]{1,16})")


def read(lines: Mapping[str, int]) -> Reading:
    """``lines`` says how often each line came. A line has a GPU's address, use, temperature and clock reasons."""
    gpus: dict[str, dict[str, Any]] = {}
    errors = []
    for line, count in lines.items():
        if not (sample := _SAMPLE.fullmatch(line)):
            errors.append(line[:200])
            continue
        gpu = gpus.setdefault(pci_address(sample[1]), {"busy_samples": 0, "temperature_c": 0, "slowdowns": {}})
        gpu["busy_samples"] += count if int(sample[2]) >= BUSY_PERCENT else 0
        gpu["temperature_c"] = max(gpu["temperature_c"], int(sample[3]))
        for name in (name for name, bit in SLOWDOWNS.items() if int(sample[4], 16) & bit):
            gpu["slowdowns"][name] = gpu["slowdowns"].get(name, 0) + count
    return Reading({"gpus": gpus}, errors)
