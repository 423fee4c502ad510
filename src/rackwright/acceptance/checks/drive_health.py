"""Is each NVMe drive healthy, by its own SMART log?"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import BaseModel

from rackwright.acceptance.checks.check import Result, not_applicable
from rackwright.acceptance.checks.signs import (
    Fault,
    Output,
    Signs,
    growth,
    on_each_node,
    raised,
    said,
    whole,
    with_serial,
)
from rackwright.node.readers import nvme

_HEAT = {
    "over_warning_temperature_min": "its minutes above the warning temperature",
    "over_critical_temperature_min": "its minutes above the critical temperature",
}


class _Drive(BaseModel):
    smart_log: Output


def _faults(device: str, before: dict[str, Any], after: dict[str, Any] | None) -> Iterator[Fault]:
    name = with_serial(f"the drive {device}", before["serial"])
    if after is None or after["state"] == "dead":
        yield "drive.failing", f"{name} no longer answers"
        return
    logs = []
    for drive in (before, after):
        logs.append(whole(nvme.read(said(drive["smart_log"], name, "nvme-cli")), name))
        yield from (("drive.failing", f"{name} {what}") for what in nvme.faults(logs[-1]))
    for code, counters in (("drive.failing", {"media_errors": "its media errors"}), ("drive.temperature", _HEAT)):
        first, last = ({words: log[key] for key, words in counters.items()} for log in logs)
        if grown := growth(first, last, name):
            yield code, f"{name} {raised(grown)} during the run"


def drives(node: Signs) -> Result:
    before, after = node.pair("drives", dict[str, _Drive])
    if not before:
        return not_applicable("it has no NVMe drive")
    judges = [partial(_faults, device, drive, after.get(device)) for device, drive in before.items()]
    message = f"{len(before)} NVMe drives give no warning{node.during('had no media error or overheating')}"
    return node.verdict(judges, message)


CHECKS = [on_each_node("drive-health", drives)]
