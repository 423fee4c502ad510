"""Is each fabric cabled as planned, with every link at its rate and free of errors?"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    Result,
    Status,
    found,
    left_out,
    passed,
    was_lost,
)
from rackwright.fabric.audit import Audit, Finding, listing, merge
from rackwright.node.readers import ibnetdiscover, perfquery
from rackwright.node.readers.perfquery import LINK_ERRORS
from rackwright.plan import Plan
from rackwright.plan.wiring import Wiring
from rackwright.site.cables import End

LATER = "this is judged once the cabling is fixed"
DUMPS = "fabric"
"""The evidence of an audit from files. That of a live fabric is under fabric/NAME."""
NEEDS_LIFE = "a dump does not show it: audit the live fabric"

topology = lru_cache(maxsize=16)(ibnetdiscover.parse)


@lru_cache(maxsize=1)
def _audit(wiring: Wiring, dumps: tuple[str, ...]) -> Audit:
    return Audit(wiring, merge(topology(dump) for dump in dumps))


def is_live(evidence: Evidence) -> bool:
    return "dumps" not in evidence.get(DUMPS, {})


def audit_of(plan: Plan, evidence: Evidence) -> Audit:
    if not is_live(evidence):
        return _audit(plan.wiring, tuple(evidence[DUMPS]["dumps"]))
    entries = (evidence.get(f"fabric/{name}", {}) for name in plan.wiring.fabrics)
    return _audit(plan.wiring, tuple(entry["dump"] for entry in entries if "dump" in entry))


def on_each_fabric(
    name: str,
    judge: Callable[[Plan, Evidence, str], Result],
    *layers: str,
    probes: tuple[str, ...] = (),
    live: bool = False,
) -> Check:
    """``judge`` sees only a fabric that the evidence shows."""

    def guarded(plan: Plan, evidence: Evidence, fabric: str) -> Result:
        entry = found(evidence, f"fabric/{fabric}")
        if is_live(evidence) and (flaw := topology(entry["dump"]).flaw):
            raise CannotCheckError(f"cannot read ibnetdiscover: {flaw}")
        if live and not is_live(evidence):
            return left_out(NEEDS_LIFE)
        seen = audit_of(plan, evidence).seen
        if fabric in seen:
            return judge(plan, evidence, fabric)
        if seen and not is_live(evidence):
            return left_out("no dump shows this fabric")
        raise CannotCheckError("no switch in the dump can be told to be one of this fabric's", "fabric.unrecognised")

    return Check(name, ("infiniband", *layers), ("fabric", *probes), lambda plan: plan.wiring.fabrics, guarded)


def verdict(findings: Iterable[Finding], fabric: str, otherwise: str) -> Result:
    causes = tuple(
        Result(Status.FAIL, finding.message, finding.code, part=finding.part, ends=tuple(map(str, finding.ends)))
        for finding in findings
        if finding.fabric == fabric
    )
    if not causes:
        return passed(otherwise)
    message = listing(f"{cause.part}: {cause.message}" for cause in causes)
    return Result(Status.FAIL, message, causes[0].code, causes=causes)


def _blame_the_host(plan: Plan, evidence: Evidence, finding: Finding) -> Finding:
    """What a host's own check reports of a dark port is the same finding, so it gets the same part and code."""
    if finding.code not in ("fabric.missing", "fabric.host_dark"):
        return finding
    host, ports = finding.ends[0].device, [str(end.port) for end in finding.ends if isinstance(end.port, str)]
    facts = evidence.get(f"facts/{host}", {})
    if facts.get("code") == "host.unreachable" and len(ports) == len(plan.wiring.ports_on(host, finding.fabric)):
        return finding._replace(part=host, code="host.unreachable")
    for adapter in (facts["hcas"][port] for port in ports if port in facts.get("hcas", {})):
        if adapter is None or adapter["link_layer"] != "InfiniBand":
            return finding._replace(part=host, code="infiniband.ethernet_mode" if adapter else "host.hca")
    return finding


def cabling(plan: Plan, evidence: Evidence, fabric: str) -> Result:
    audit, wiring = audit_of(plan, evidence), plan.wiring
    linked = sum(cable.fabric == fabric and audit.actual.get(cable.a) == cable.b for cable in wiring.cables)
    message = f"{linked} cables and {len(wiring.switches_of(fabric))} switches are as planned"
    if unnamed := sum(wiring.cable_at[end].fabric == fabric for end in audit.identities.by_place):
        message += f". {unnamed} adapters are known only by their place, so a swap between two of them would not show"
    if audit.found.complaints:
        message += f". ibnetdiscover complained: {listing(audit.found.complaints)}"
    result = verdict((_blame_the_host(plan, evidence, finding) for finding in audit.cabling), fabric, message)
    return replace(result, measured={"cables_as_planned": linked})


def is_miswired(audit: Audit, fabric: str) -> bool:
    """A missing cable or a slow one does not make a tree any less of one."""
    return any(f.fabric == fabric and f.code not in ("fabric.missing", "fabric.host_dark") for f in audit.cabling)


def unanswered(audit: Audit, fabric: str, message: str) -> Result:
    """On what is no tree, ftree may leave ports with no route. The wrong cable is then the one finding."""
    if is_miswired(audit, fabric):
        return left_out(f"{message}; {LATER}")
    raise CannotCheckError(message)


def rates(plan: Plan, evidence: Evidence, fabric: str) -> Result:
    return verdict(audit_of(plan, evidence).rates, fabric, "every cable that is in its place runs at its planned rate")


def errors(plan: Plan, evidence: Evidence, fabric: str) -> Result:
    audit, dump = audit_of(plan, evidence), topology(found(evidence, f"fabric/{fabric}")["dump"])
    samples = [found(evidence, f"counters-{moment}/{fabric}") for moment in ("before", "after")]
    before, after = ({(p["lid"], p["port"]): p for p in perfquery.read(s["output"]).figures["ports"]} for s in samples)
    seconds = round(samples[1]["time"] - samples[0]["time"])
    findings: dict[str, Finding] = {}
    silent: list[End] = []
    # A node's links go down with it, which is no fault of theirs.
    lost = {end for end in audit.actual if any(was_lost(evidence, one.device) for one in (end, audit.actual[end]))}
    for port in dump.links:
        end, key = audit.ends[port], (dump.lid(port), port[1])
        ends = end, audit.actual[end]
        if end in lost or not audit.in_service(ends):
            continue
        if not all(key in sample and set(LINK_ERRORS) <= sample[key]["counters"].keys() for sample in (before, after)):
            silent.append(end)
            continue
        growth = {name: after[key]["counters"][name] - before[key]["counters"][name] for name in LINK_ERRORS}
        part = audit.cable_name(end)
        if grown := [f"{name} by {count}" for name, count in growth.items() if count > 0]:
            message = f"in {seconds} s, {audit.say(end)} raised {', '.join(grown)}"
            findings[part] = Finding(fabric, part, "fabric.errors", message, ends)
        elif min(growth.values()) < 0:  # Someone cleared them, and what they had counted is gone.
            silent.append(end)
        elif stuck := [name for name in after[key]["saturated"] if name in LINK_ERRORS]:
            message = f"{', '.join(stuck)} is at its ceiling on {audit.say(end)}, whose LID is {key[0]}"
            findings.setdefault(part, Finding(fabric, part, "fabric.saturated", message, ends))
    if seconds < 1 and not findings:  # The collector waits at least a second, at every level.
        raise CannotCheckError(f"the two readings of the counters are {seconds} s apart, so no error could show")
    if silent and not findings:
        return unanswered(audit, fabric, f"there are no counters from {listing(silent)}")
    watched = sum(audit.ends[port] not in lost for port in dump.links) // 2
    return verdict(findings.values(), fabric, f"no link error in {seconds} s on {watched} links")


CHECKS = [
    on_each_fabric("cabling", cabling),
    on_each_fabric("link-rates", rates),
    on_each_fabric("link-errors", errors, probes=("counters-before", "counters-after"), live=True),
]
