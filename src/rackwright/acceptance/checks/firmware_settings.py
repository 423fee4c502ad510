"""Has a node the same BIOS, adapter and drive firmware, and the same settings, as the others of its group?"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from rackwright.acceptance.checks.cable_health import Adapter
from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Evidence,
    LeftAloneError,
    Result,
    left_out,
    not_applicable,
    once,
    shaped,
)
from rackwright.acceptance.checks.shapes import Text
from rackwright.acceptance.checks.signs import BEFORE, Fault, Output, Signs, on_each_node, said
from rackwright.node.readers import mlxconfig
from rackwright.plan import Plan

Setting = tuple[str, str, str]
"""What is compared, its value, and the part that has it if the first does not say."""
Tally = dict[str, Counter[str]]
Kind = tuple[str, str]
"""A group and a profile."""
_SHOWN = 8
_read_mlxconfig = lru_cache(maxsize=64)(mlxconfig.read)


def _of_the_server(node: Signs) -> Iterator[Setting]:
    yield from ((name, value, "") for name, value in node.reading(BEFORE, "settings", dict[str, Text]).items())
    if speeds := {dimm["speed"] for dimm in node.dimms()} - {None}:
        yield "the memory's speed", " and ".join(sorted(speeds)), ""


def _of_the_drives(node: Signs) -> Iterator[Setting]:
    for name, drive in node.reading(BEFORE, "drives", dict[str, Any]).items():
        version = shaped(drive["firmware"], Text, f"the firmware of {name}")
        yield f"the firmware of the drive {drive['model']}", version, f" ({name}, serial {drive['serial']})"


def _of_the_adapters(node: Signs) -> Iterator[Setting]:
    adapters = node.reading(BEFORE, "adapters", dict[str, Adapter])
    for name, adapter in adapters.items():
        version = shaped(adapter["firmware"], Text, f"the firmware of {name}")
        yield f"the firmware of the adapter {adapter['psid']}", version, f" ({name})"
    if adapters and not any("mlxconfig" in adapter for adapter in adapters.values()):  # It is run once for each card.
        raise CannotCheckError("the adapters' settings were not read")
    for name, adapter in adapters.items():
        if "mlxconfig" in adapter:
            what = f"the settings of {name}"
            reading = _read_mlxconfig(said(shaped(adapter["mlxconfig"], Output, what), what, "mstflint"))
            if reading.errors:
                raise CannotCheckError(f"cannot read {what}: {reading.errors[0]}")
            for key, value in reading.figures["current"].items():
                yield f"{key} of the adapter at {adapter['pci']}", value, f" ({name})"


_SOURCES = (_of_the_server, _of_the_drives, _of_the_adapters)


@once
def _groups(plan: Plan, _: None) -> Counter[Kind]:
    return Counter((host.group, host.profile) for host in plan.in_service())


@once
def _tallies(plan: Plan, evidence: Evidence) -> dict[Kind, Tally]:
    """How many nodes have each value of each setting. A node that cannot be read says so in its own result."""
    tallies: dict[Kind, Tally] = defaultdict(lambda: defaultdict(Counter))
    for host in plan.in_service():
        values: set[tuple[str, str]] = set()
        for source in _SOURCES:
            with suppress(CannotCheckError, LeftAloneError, LookupError, TypeError):
                values.update(setting[:2] for setting in source(Signs(plan, evidence, host)))
        for name, value in values:
            tallies[host.group, host.profile][name][value] += 1
    return tallies


def _faults(settings: Iterator[Setting], tally: Tally) -> Iterator[Fault]:
    differences = 0
    for name, value, part in settings:
        # The commonest, and of two that are as common the later.
        count, usual = max(((count, each) for each, count in tally[name].items()), default=(0, value))
        if value != usual and (differences := differences + 1) <= _SHOWN:
            yield "firmware.differs", f"{name}{part} is {value}, and {usual} on {count} of its group"
    if differences > _SHOWN:
        yield "firmware.differs", f"{differences - _SHOWN} more settings differ"


def settings(node: Signs) -> Result:
    node.reading(BEFORE, "settings", dict[str, Text])
    kind = (node.host.group, node.host.profile)
    if _groups(node.plan, None)[kind] == 1:
        return not_applicable("it is the only node of its group")
    tally = _tallies(node.plan, node.evidence)[kind]
    if (compared := max((counts.total() for counts in tally.values()), default=0)) < 2:
        return left_out("no other node of its group gave its settings")
    judges = [partial(_faults, source(node), tally) for source in _SOURCES]
    return node.verdict(judges, f"has the firmware and settings of its group, of which {compared} nodes were read")


CHECKS = [on_each_node("firmware-settings", settings)]
