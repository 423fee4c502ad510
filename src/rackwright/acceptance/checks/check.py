"""What a check is, and what it ends as."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, TypeVar

from rackwright.acceptance.checks import shapes
from rackwright.acceptance.checks.codes import REMEDIES
from rackwright.plan import Plan
from rackwright.plan.target import UNITS, Target
from rackwright.site.roster import Node

T = TypeVar("T")
Evidence = Mapping[str, Any]
"""The evidence folder's JSON files, by their paths without the ending."""
SITE = "site"
"""The part of a check that has nothing to look at."""


def printable(line: str) -> str:
    """Nodes' words must not drive the terminal."""
    return "".join(char if char.isprintable() else " " for char in line)


class Status(str, Enum):
    PASS = "pass"
    FAIL = "fail"
    ERROR = "error"
    NOT_APPLICABLE = "not_applicable"


@dataclass(slots=True)
class Result:
    """Checks share results, so change one only with ``replace``. A frozen class would take a large site seconds."""

    status: Status
    message: str
    code: str | None = None
    measured: dict[str, float] = field(default_factory=dict)
    target: dict[str, float] = field(default_factory=dict)
    target_source: str | None = None
    check: str = ""
    part: str = ""
    evidence: str = "measured"
    causes: tuple["Result", ...] = ()
    """Where one check looks at many parts, as that of a fabric does: the failure of each."""
    ends: tuple[str, ...] = ()
    """The ports that a failure involves."""
    pairs: tuple[tuple[str, str, float], ...] = ()
    """The rates measured between nodes."""
    curve: tuple[tuple[int, float], ...] = ()
    """The rate at each size of message."""
    left_out: str = ""
    """What this result should cover and does not, and why. A run with such a result is at best partial."""
    collected: str | None = None
    """For a pass that a run takes over from an earlier one: when that was collected."""

    @property
    def remedy(self) -> str | None:
        return REMEDIES[self.code] if self.code else None

    def __str__(self) -> str:
        if self.causes:
            return "\n".join(map(str, self.causes))
        return printable(f"{self.part}: {self.message}") + (f" [{self.code}] {self.remedy}" if self.code else "")


class CannotCheckError(Exception):
    """The check could not run. That is never a pass."""

    def __init__(self, message: str, code: str = "evidence.missing") -> None:
        super().__init__(message)
        self.code = code


class NotCollectedError(CannotCheckError):
    """The evidence does not have a field at all. In an older release's, that only leaves the check out."""


class LeftAloneError(Exception):
    """No load was put on the part, on purpose. The check is left out."""


def too_few(evidence: Evidence, message: str, tool: str = "") -> Exception:
    """For a load that found too few nodes to run on. The check `tools` judges the lack of its ``tool``."""
    facts = (entry for key, entry in evidence.items() if key.startswith("facts/"))
    if lacking := sum(entry.get("tools", {}).get(tool) is False for entry in facts):
        return LeftAloneError(f"{message}: {lacking} lack {tool}")
    excluded = evidence.get("resting", {}).get("hosts")
    return LeftAloneError(f"{message}: {len(excluded)} are left alone") if excluded else CannotCheckError(message)


def passed(message: str) -> Result:
    return Result(Status.PASS, message)


def failed(code: str, message: str) -> Result:
    return Result(Status.FAIL, message, code)


def failed_by_code(part: str, faults: Iterable[tuple[str, str]]) -> Result | None:
    """Return one failure with a cause for each code. A fault is a code and a message."""
    by_code: dict[str, dict[str, None]] = {}
    for code, message in faults:
        by_code.setdefault(code, {})[message] = None
    causes = tuple(replace(failed(code, "; ".join(said)), part=part) for code, said in by_code.items())
    return replace(causes[0], message="; ".join(cause.message for cause in causes), causes=causes) if causes else None


def not_applicable(reason: str) -> Result:
    """For hardware or a layer that the site does not have."""
    return Result(Status.NOT_APPLICABLE, reason)


def left_out(reason: str) -> Result:
    """For what the site has, and this run did not judge."""
    return Result(Status.NOT_APPLICABLE, reason, left_out=reason)


def shaped(value: Any, shape: Any, what: str) -> Any:
    """Return a value from the evidence, if it has the shape that its probe gives."""
    if misfit := shapes.misfit(value, shape):
        raise CannotCheckError(f"the evidence has no reading of {what}: {misfit}")
    return value


def is_older(evidence: Evidence) -> bool:
    """Whether a release that did not yet record its level and its steps collected the evidence."""
    return "manifest" in evidence and "steps" not in evidence["manifest"]


def was_collected(evidence: Evidence, step: str) -> bool:
    if is_older(evidence):
        return any(key.partition("/")[0] == step for key in evidence)
    return "manifest" not in evidence or step in evidence["manifest"]["steps"]


def has_step(plan: Plan, step: str) -> bool:
    """Whether the site has what a step looks at."""
    has_kubernetes = plan.cluster.kubernetes and plan.mode("kubernetes") != "off"
    needs = {"kubernetes": has_kubernetes, "pod-traffic": plan.deploys, "roce": plan.cluster.roce}
    return bool((needs | {"blob-cache": plan.cluster.storage.s3 and plan.cluster.storage.s3.cache}).get(step, True))


def was_lost(evidence: Evidence, device: str) -> bool:
    """Whether it is a node that went down or rebooted during the run."""
    return "lost_by" in evidence.get(f"facts/{device}", {})


def against(target: Target | None, what: str, value: float, unit: str, code: str) -> Result:
    """Hold a rate to its floor."""
    if not 0 <= value < math.inf:
        raise CannotCheckError(f"{what} {value}, which is no reading")
    shown = UNITS[unit]
    message, measured = f"{what} {value:.4g} {shown}", {f"rate_{unit}": value}
    if target is None:
        reason = "the description gives no target. Set one under targets, or give the hardware's rate"
        return Result(Status.NOT_APPLICABLE, f"{message}, but {reason}", measured=measured, left_out=reason)
    good = value >= target.value
    return Result(
        Status.PASS if good else Status.FAIL,
        f"{message}, {'against' if good else 'below'} the target of {target.value:.4g} {shown}",
        None if good else code,
        measured,
        {f"rate_{unit}": target.value},
        target.source,
    )


def within(target: Target, what: str, value: float, code: str) -> Result:
    """Hold a time to its ceiling."""
    if not 0 < value < math.inf:
        raise CannotCheckError(f"{what} {value}, which is no reading")
    shown, key = UNITS[target.unit], f"latency_{target.unit}"
    message = f"{what} {value:.4g} {shown}, of {target.value:.4g} {shown} allowed"
    result = passed(message) if value <= target.value else failed(code, message)
    return replace(result, measured={key: value}, target={key: target.value}, target_source=target.source)


def found(evidence: Evidence, key: str) -> Any:
    """What a probe found. A probe that failed left ``{"error": ...}``, for one part or for all."""
    entry = evidence.get(key) or evidence.get(key.partition("/")[0]) or {"error": f"the evidence has no {key}"}
    if entry.get("left_alone"):
        raise LeftAloneError(entry["error"])
    if "error" in entry:
        raise CannotCheckError(entry["error"], entry.get("code", "evidence.missing"))
    return entry


def once(work: Callable[[Plan, Any], T]) -> Callable[[Plan, Any], T]:
    """For what every node's result needs of all its peers' evidence. That evidence must not change afterwards."""
    kept: dict[tuple[int, int], tuple[T, object]] = {}

    def recall(plan: Plan, entry: Any) -> T:
        if (key := (id(plan), id(entry))) not in kept:
            kept[key] = (work(plan, entry), (plan, entry))  # While they are held, no other object gets their ids.
        return kept[key][0]

    return recall


def fact(evidence: Evidence, host: str, name: str) -> Any:
    facts = found(evidence, f"facts/{host}")
    if name in facts.get("failed", {}):
        raise CannotCheckError(f"cannot read {name}: {facts['failed'][name]}")
    if name not in facts:
        raise NotCollectedError(f"cannot read {name}: it was not collected")
    return shaped(facts[name], shapes.FACTS[name], name) if name in shapes.FACTS else facts[name]


@dataclass(frozen=True)
class Check:
    name: str
    layers: tuple[str, ...]
    """It does not apply if one of these is off."""
    probes: tuple[str, ...]
    """What must be collected for it, beside the facts."""
    find_parts: Callable[[Plan], list[str]]
    judge: Callable[[Plan, Evidence, str], Result]
    needs_all: bool = False
    """A load on the whole cluster, which says little of a few nodes."""
    also_measures: tuple[str, ...] = ()
    """Layers that it does not need. A stand-in for one of them still marks its result."""

    def _off(self, plan: Plan) -> list[str]:
        return [layer for layer in self.layers if plan.mode(layer) == "off"]

    def parts(self, plan: Plan) -> list[str]:
        return [SITE] if self._off(plan) else self.find_parts(plan) or [SITE]

    def _judged(self, plan: Plan, evidence: Evidence, part: str) -> Result:
        try:
            return self.judge(plan, evidence, part)
        except LeftAloneError as error:
            return left_out(str(error))
        except NotCollectedError as error:
            if is_older(evidence):
                return left_out("the evidence is from an older release, and lacks a reading that this check needs")
            result = Result(Status.ERROR, str(error), error.code)
        except CannotCheckError as error:
            result = Result(Status.ERROR, str(error), error.code)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            what = f"it lacks {error}" if isinstance(error, KeyError) else f"a value has the wrong form ({error})"
            result = Result(Status.ERROR, f"the evidence is damaged: {what}", "evidence.missing")
        absent = [step for step in self.probes if has_step(plan, step) and not was_collected(evidence, step)]
        if absent and result.code == "evidence.missing":
            return left_out(f"the evidence was collected without {absent[-1]}")
        return result

    def run(self, plan: Plan, evidence: Evidence, part: str) -> Result:
        if part == SITE:
            off = self._off(plan)
            result = not_applicable(f"the {off[0]} layer is off" if off else "the description has nothing of this kind")
        else:
            result = self._judged(plan, evidence, part)
        # A node lists the layers and checks that something only stands in for.
        sources = [f"facts/{part}"] if part in plan.hosts else [key for key in evidence if key.startswith("facts/")]
        names = {*self.layers, *self.also_measures, self.name}
        stand_in = any(names.intersection(evidence.get(key, {}).get("stand_ins") or ()) for key in sources)
        return replace(result, check=self.name, part=part, evidence="stand-in" if stand_in else "measured")


def on_each_host(
    name: str, judge: Callable[[Plan, Evidence, Node], Result], *layers: str, probes: tuple[str, ...] = ()
) -> Check:
    """A check of every host in service that the layers cover."""

    def hosts(plan: Plan) -> list[str]:
        return [host.name for host in plan.in_service() if all(plan.covers(layer, host) for layer in layers)]

    return Check(name, layers, probes, hosts, lambda plan, evidence, part: judge(plan, evidence, plan.hosts[part]))
