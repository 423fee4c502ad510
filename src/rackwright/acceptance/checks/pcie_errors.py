"""Do a node's PCI devices report errors through Advanced Error Reporting (AER)?"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import BaseModel

from rackwright.acceptance.checks.check import Evidence, Result, not_applicable
from rackwright.acceptance.checks.signs import BEFORE, Count, Fault, Signs, growth, on_each_node, with_serial

RATES_GT_S = (2.5, 5.0, 8.0, 16.0, 32.0, 64.0)
"""Of one lane, by generation."""
_BIT_ERROR_RATE = 1e-12


class _Device(BaseModel):
    correctable: Count
    nonfatal: Count
    fatal: Count
    kinds: dict[str, Count]


def allowed_errors(rate_gt_s: float, width: int, seconds: float) -> int:
    """How many corrected errors a healthy link may have. DCGM's health watch allows as many replays each minute."""
    return math.ceil(math.ceil(_BIT_ERROR_RATE * rate_gt_s * 1e9 * 60 * width) * max(1, seconds / 60))


def _name(evidence: Evidence, host: str, pci: str) -> str:
    seen = evidence[f"{BEFORE}/{host}"]
    if pci in (slots := seen.get("gpus", {}).get("slots", [])):
        serial = next((gpu["serial"] for gpu in seen["gpus"].get("listed", []) if gpu["pci"] == pci), None)
        return with_serial(f"GPU {slots.index(pci)} at {pci}", serial)
    for kind in ("adapter", "drive"):
        for name, part in seen.get(f"{kind}s", {}).items():
            if part["pci"] == pci:
                return with_serial(f"{kind} {name} at {pci}", part["serial"])
    return f"the device at {pci}"


def _faults(node: Signs, pci: str, before: dict[str, Any], after: dict[str, Any] | None) -> Iterator[Fault]:
    name = partial(_name, node.evidence, node.host.name, pci)
    if after is None:
        yield "pcie.errors", f"{name()} left the bus during the run"
        return
    totals = ({key: seen[key] for key in ("correctable", "nonfatal", "fatal")} for seen in (before, after))
    grown = growth(next(totals), next(totals), pci)
    if "correctable" in grown:
        most = allowed_errors(before["rate_gt_s"] or RATES_GT_S[0], before["width"] or 1, node.seconds)
        grown = {key: count for key, count in grown.items() if key != "correctable" or count > most}
    if grown:
        kinds = ", ".join(kind for kind, count in after["kinds"].items() if count > before["kinds"].get(kind, 0))
        counts = " and ".join(f"{count} {severity}" for severity, count in grown.items())
        yield "pcie.errors", f"{name()} reported {counts} PCIe errors in {node.seconds:.0f} s ({kinds})"
    elif after["fatal"]:
        yield "pcie.errors", f"{name()} has reported {after['fatal']} fatal PCIe errors since the boot"


def aer(node: Signs) -> Result:
    before, after = node.pair("aer", dict[str, _Device])
    if not before:
        return not_applicable("no PCI device has Advanced Error Reporting")
    judges = [partial(_faults, node, pci, device, after.get(pci)) for pci, device in before.items()]
    message = f"{len(before)} PCI devices have had no fatal error since the boot"
    return node.verdict(judges, message + node.during("no more errors than a link may"))


CHECKS = [on_each_node("pcie-errors", aer)]
