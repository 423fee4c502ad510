"""Does a node's memory have ECC errors, by the kernel's EDAC counters?"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import BaseModel

from rackwright.acceptance.checks.check import Result, left_out, not_applicable
from rackwright.acceptance.checks.signs import BEFORE, Count, Fault, Signs, growth, on_each_node

_KINDS = ("corrected", "uncorrected")


class _Dimm(BaseModel):
    corrected: Count
    uncorrected: Count


def _faults(place: str, before: dict[str, Any], after: dict[str, Any]) -> Iterator[Fault]:
    name = f"the DIMM {before['label'] or place}" if "/" in place else f"a DIMM of the memory controller {place}"
    first, last = ({kind: seen[kind] for kind in _KINDS if kind in seen} for seen in (before, after))
    if grown := growth(first, last, name):
        counts = " and ".join(f"{count} {kind}" for kind, count in grown.items())
        yield "memory.errors", f"{name} had {counts} errors during the run"
    elif last["uncorrected"]:
        yield "memory.errors", f"{name} has had {last['uncorrected']} uncorrected errors since the boot"


def _without_edac(node: Signs) -> Result:
    if node.reading(BEFORE, "bmc", dict[str, Any])["interface"] == "open":
        return not_applicable("the kernel has no EDAC driver for its memory, so only bmc-events can show errors")
    if any(dimm["ecc"] for dimm in node.dimms()):
        return left_out("neither EDAC nor a BMC reports on its ECC memory. Load the CPU's EDAC driver")
    return not_applicable("it shows no ECC memory")


def memory(node: Signs) -> Result:
    before, after = node.pair("memory", dict[str, _Dimm])
    if not before:
        return _without_edac(node)
    judges = [partial(_faults, place, dimm, after.get(place, {})) for place, dimm in before.items()]
    return node.verdict(judges, f"its memory has had no uncorrected error since the boot{node.during('no error')}")


CHECKS = [on_each_node("memory-errors", memory)]
