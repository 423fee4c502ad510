"""RDMA bandwidth and latency on the RoCE rails, and the part that is to blame."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

from rackwright.acceptance.checks import rails
from rackwright.acceptance.checks.cabling import verdict
from rackwright.acceptance.checks.check import CannotCheckError, Evidence, Result, found, too_few
from rackwright.acceptance.checks.roce import FABRIC, on_the_rails, rail_hosts, require_all, settings
from rackwright.fabric.audit import Finding, listing
from rackwright.fabric.culprits import Culprit
from rackwright.fabric.roce import RailSearch, blame
from rackwright.fabric.routes import Flow, Part
from rackwright.plan import Plan
from rackwright.site.cables import End


def _measured(plan: Plan, evidence: Evidence) -> tuple[dict[str, Any], RailSearch]:
    entry: dict[str, Any] = found(evidence, "roce-load")
    if not any(entry["rounds"]):
        raise too_few(evidence, "no two hosts with healthy rails could run ib_write_bw", "ib_write_bw")
    search = RailSearch(plan, entry["hosts"], rails.target_of(plan, entry).value)
    rails.replay(search, entry)
    return entry, search


def _others(plan: Plan, entry: dict[str, Any]) -> list[str]:
    return [host.name for host in rail_hosts(plan) if host.name not in entry["hosts"]]


def _require_every_port(search: RailSearch, flows: Iterable[Flow], tool: str) -> None:
    require_all(chain(*search.routes.rails.values()), set(chain(*flows)), tool)


def _name(part: Part) -> str:
    return str(End(part.device, part.port)) if part.kind == "cable" else part.device


def _finding(entry: dict[str, Any], culprit: Culprit) -> Finding:
    part, message = culprit.part, rails.say_slow(entry, culprit, _name)
    if part.kind == "cable":
        return Finding(FABRIC, _name(part), "fabric.slow_rail", message, (End(part.device, part.port),))
    return Finding(FABRIC, _name(part), f"fabric.slow_{part.kind}", message)


def bandwidth(plan: Plan, evidence: Evidence) -> Result:
    entry, search = _measured(plan, evidence)
    findings = [_finding(entry, culprit) for culprit in search.culprits()]
    findings += rails.slow_paths(entry, search, FABRIC, "roce.slow_path")
    if not findings:
        _require_every_port(search, rails.loaded_flows(search), "ib_write_bw")
    result = rails.judge_bandwidth(plan, entry, FABRIC, search, findings, settings(plan).path_mtu)
    return rails.naming_the_rest(result, _others(plan, entry))


def latency(plan: Plan, evidence: Evidence) -> Result:
    entry, search = _measured(plan, evidence)
    target, times = plan.targets["rail_latency"], rails.latencies(entry)
    slow = {culprit.part: _finding(entry, culprit) for culprit in search.culprits()}
    # A slow part delays its flows too, and that is one finding.
    late = {flow: us for flow, us in times.items() if not 0 < us <= target.value}
    findings = [finding for part, finding in slow.items() if any(part in search.routes.parts(flow) for flow in late)]
    others = [flow for flow in times if slow.keys().isdisjoint(search.routes.parts(flow))]
    bad = {
        (a, b): f"from {a} to {b}, 99% of writes take {us:g} us, of {target.value:g} allowed"
        for a, b in others
        if (us := late.get((a, b)))
    }
    findings += [Finding(FABRIC, part, "fabric.latency", *said) for part, said in blame(others, bad).items()]
    if not findings and late:
        raise CannotCheckError(f"ib_write_lat gave no result from {listing(f'{a} to {b}' for a, b in late)}")
    if not findings:
        _require_every_port(search, times, "ib_write_lat")
    worst = max(times.values())
    message = f"on {len(times)} rails' pairs, 99% of writes take {worst:g} us at most"
    result = rails.naming_the_rest(verdict(findings, FABRIC, message), _others(plan, entry))
    return replace(result, measured={"p99_us": worst}, target={"p99_us": target.value}, target_source=target.source)


CHECKS = [
    on_the_rails("roce-bandwidth", bandwidth, "benchmarks", probes=("roce-load",)),
    on_the_rails("roce-latency", latency, "benchmarks", probes=("roce-load",)),
]
