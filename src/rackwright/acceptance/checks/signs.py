"""One node's two readings of its error counters, and what the checks of them share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictInt, StrictStr

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    LeftAloneError,
    Result,
    failed_by_code,
    found,
    passed,
    shaped,
    was_collected,
)
from rackwright.acceptance.checks.shapes import Number, Text
from rackwright.node.readers.reading import Reading
from rackwright.plan import Plan
from rackwright.site.roster import Node

BEFORE, AFTER = "signs", "signs-after"
"""The steps that read a node before the loads and after them."""
Count = Annotated[StrictInt, Field(ge=0)]
Fault = tuple[str, str]
"""Its code, and what is wrong."""


class Output(BaseModel):
    """A tool that is not installed has no status."""

    status: StrictInt | None
    text: StrictStr


class _Dmi(BaseModel):
    failure: Output | None
    dimms: list[dict[str, Any]]


def said(output: Mapping[str, Any], what: str, package: str) -> str:
    """Return what a tool printed. Without the tool, the check is left out."""
    if output["status"] is None and output["text"].endswith(" is not installed"):
        raise LeftAloneError(f"{output['text']}. Install the package {package}")
    if output["status"] != 0:
        raise CannotCheckError(f"cannot read {what}: {' '.join(output['text'].split())[-300:]}")
    return str(output["text"])


def whole(reading: Reading, what: str) -> dict[str, Any]:
    if not reading.figures.get("whole"):
        raise CannotCheckError(f"cannot read {what}: {reading.errors[0]}")
    return reading.figures


def growth(before: Mapping[str, int], after: Mapping[str, int], what: str) -> dict[str, int]:
    """Return by how much each counter has grown, of those that have."""
    if gone := [name for name in before if name not in after]:
        raise CannotCheckError(f"after the loads there is no count of {gone[0]} for {what}")
    grown = {name: after[name] - count for name, count in before.items() if after[name] != count}
    if grown and max(grown.values()) < 0:
        raise CannotCheckError(f"the counters of {what} were cleared during the run, and what they had counted is gone")
    return {name: count for name, count in grown.items() if count > 0}


def raised(grown: Mapping[str, int]) -> str:
    return "raised " + ", ".join(f"{name} by {count}" for name, count in grown.items())


def with_serial(name: str, serial: str | None) -> str:
    return f"{name} (serial {serial})" if serial else name


@dataclass(frozen=True)
class Signs:
    plan: Plan
    evidence: Evidence
    host: Node

    @property
    def steps(self) -> tuple[str, ...]:
        """There is a second reading only if a load ran."""
        is_due = "manifest" in self.evidence and was_collected(self.evidence, AFTER)
        return (BEFORE, AFTER) if is_due or f"{AFTER}/{self.host.name}" in self.evidence else (BEFORE,)

    def reading(self, step: str, name: str, shape: Any) -> Any:
        entry = found(self.evidence, f"{step}/{self.host.name}")
        if name not in entry:
            raise CannotCheckError(f"cannot read {name}: {entry['failed'].get(name, 'it was not collected')}")
        return shaped(entry[name], shape, name)

    def pair(self, name: str, shape: Any) -> tuple[Any, Any]:
        """Return the first reading and the last. With no load they are the same one."""
        readings = [self.reading(step, name, shape) for step in self.steps]
        if len({self.reading(step, "boot_id", Text) for step in self.steps}) > 1:
            raise CannotCheckError("it rebooted during the run, which cleared its counters", "host.unreachable")
        if len({self.reading(step, "monotonic_s", Number) for step in self.steps}) < len(self.steps):
            raise CannotCheckError("its readings before and after the loads are of the same moment")
        return readings[0], readings[-1]

    def dimms(self) -> list[dict[str, Any]]:
        tables = self.reading(BEFORE, "dmi", _Dmi)
        if tables["failure"]:
            said(tables["failure"], "the DMI tables", "dmidecode")
        return list(tables["dimms"])

    def require_load(self) -> None:
        """For a check that judges nothing but growth."""
        found(self.evidence, f"{BEFORE}/{self.host.name}")
        if reason := self.evidence.get("resting", {}).get("hosts", {}).get(self.host.name):
            raise LeftAloneError(f"it is left alone: {reason}")
        if AFTER not in self.steps:
            raise LeftAloneError("no load ran, so the counters were read only once")

    @property
    def seconds(self) -> float:
        before, after = self.pair("monotonic_s", Number)
        return float(after - before)

    def during(self, message: str) -> str:
        """The end of a pass's message, which says nothing of growth after one reading."""
        return f", and {message} in {self.seconds:.0f} s" if AFTER in self.steps else ""

    def verdict(self, judges: Iterable[Callable[[], Iterable[Fault]]], otherwise: str) -> Result:
        """Give one finding for each code. Each part has a judge, so one that cannot be read hides no other's fault."""
        faults: list[Fault] = []
        unread: list[Exception] = []
        for judge in judges:
            try:
                faults.extend(judge())  # What it gave before an error stays.
            except (CannotCheckError, LeftAloneError) as error:
                unread.append(error)
        if failure := failed_by_code(self.host.name, faults):
            return failure
        if unread:
            raise min(unread, key=lambda error: isinstance(error, LeftAloneError))
        return passed(otherwise)


def on_each_node(name: str, judge: Callable[[Signs], Result], *layers: str) -> Check:
    """A check of every node in service. One that needs the layer ``gpu`` is for those that may have GPUs."""

    def hosts(plan: Plan) -> list[str]:
        return [h.name for h in plan.in_service() if "gpu" not in layers or h.role == "gpu" or h.hardware.gpus]

    return Check(name, layers, (BEFORE,), hosts, lambda plan, seen, host: judge(Signs(plan, seen, plan.hosts[host])))
