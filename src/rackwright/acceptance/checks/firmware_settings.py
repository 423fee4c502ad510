"""Has a node the same BIOS, adapter and drive firmware, and the same settings, as the others of its group?"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from rackwright.acceptance.checks.cable_health import Adapter
from rackwright.acceptance.checks.check import (
    CannotCheckError,
    LeftAloneError,
    Result,
    left_out,
    not_applicable,
    shaped,
)
from rackwright.acceptance.checks.shapes import Text
from rackwright.acceptance.checks.signs import BEFORE, Fault, Output, Signs, on_each_node, said
from rackwright.node.readers import mlxconfig

Setting = tuple[str, str, str]
"""What is compared, its value, and the part that has it if the first does not say."""
Tally = dict[str, Counter[str]]
_SHOWN = 8
_last_tally: dict[tuple[str, str], tuple[list[Any], Tally]] = {}
"""By group and profile, with the evidence that it is of. Each node of a group needs the same one."""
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


def _tally(node: Signs, group: list[Signs]) -> Tally:
    """How many nodes have each value of each setting. A node that cannot be read says so in its own result."""
    key = (node.host.group, node.host.profile)
    entries = [node.evidence.get(f"{BEFORE}/{each.host.name}") for each in group]
    kept, tally = _last_tally.get(key, ([], {}))
    if list(map(id, kept)) != list(map(id, entries)):
        tally = defaultdict(Counter)
        for each in group:
            values: set[tuple[str, str]] = set()
            for source in _SOURCES:
                with suppress(CannotCheckError, LeftAloneError, LookupError, TypeError):
                    values.update(setting[:2] for setting in source(each))
            for name, value in values:
                tally[name][value] += 1
        _last_tally[key] = (entries, tally)
    return tally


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
    group = [replace(node, host=host) for host in node.plan.in_service() if (host.group, host.profile) == kind]
    if len(group) == 1:
        return not_applicable("it is the only node of its group")
    tally = _tally(node, group)
    if (compared := max((counts.total() for counts in tally.values()), default=0)) < 2:
        return left_out("no other node of its group gave its settings")
    judges = [partial(_faults, source(node), tally) for source in _SOURCES]
    return node.verdict(judges, f"has the firmware and settings of its group, of which {compared} nodes were read")


CHECKS = [on_each_node("firmware-settings", settings)]
