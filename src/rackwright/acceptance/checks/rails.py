"""RDMA bandwidth and latency on every rail, and the part that is to blame."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any

from rackwright.acceptance.checks.cabling import LATER, audit_of, is_miswired, on_each_fabric, verdict
from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    NotCollectedError,
    Result,
    against,
    found,
    left_out,
    not_applicable,
    shaped,
    too_few,
)
from rackwright.acceptance.checks.shapes import Text
from rackwright.acceptance.checks.uplinks import set_finding, set_name
from rackwright.fabric.adaptive.routes import AdaptiveRoutes
from rackwright.fabric.adaptive.search import AdaptiveSearch
from rackwright.fabric.audit import Audit, Finding, listing
from rackwright.fabric.culprits import Culprit, Search
from rackwright.fabric.roce import blame
from rackwright.fabric.routes import Flow, Part, Routes
from rackwright.node.readers import perftest
from rackwright.plan import Plan
from rackwright.plan.target import Target
from rackwright.site.cables import End

INFINIBAND_MTU = 4096
_read = lru_cache(maxsize=2**17)(perftest.read)


def rails_on(plan: Plan, fabric: str) -> dict[str, list[End]]:
    """The compute ports of each host in service that has any on this fabric."""
    wiring = plan.wiring
    ports = {
        host.name: [End(host.name, name) for name in wiring.ports_on(host.name, fabric)] for host in plan.in_service()
    }
    rails = {
        host: [end for end in ends if wiring.hosts[host][str(end.port)].use == "compute"]
        for host, ends in ports.items()
    }
    return {host: ends for host, ends in rails.items() if ends}


def routes_of(plan: Plan, audit: Audit, fabric: str, hosts: list[str], tables: dict[str, str]) -> Routes:
    """The routes over the cables as they are plugged in. ``tables`` has each switch's in hexadecimal, by its LID."""
    lids = {end: lid for port, end in audit.ends.items() if (lid := audit.found.lid(port))}
    switches = {switch.name for switch in plan.wiring.switches_of(fabric)}
    by_name = {end.device: tables.get(str(lid), "") for end, lid in lids.items() if end.device in switches}
    planned = {end: cable.rate.gbits_s for end, cable in plan.wiring.cable_at.items()}
    slowest = min(planned.values())
    return Routes(
        {host: ends for host, ends in rails_on(plan, fabric).items() if host in hosts},
        {**plan.wiring.peer, **audit.actual},
        {end: planned.get(far, slowest) for end, far in audit.actual.items()} | planned,
        lids,
        {name: bytes.fromhex(table) for name, table in by_name.items()},
    )


def figures(entries: list[dict[str, Any]], tool: str, key: str) -> dict[Flow, float]:
    """One round's. A flow that failed counts as 0."""
    readings = {_ends(e): _read(e[tool]) for e in entries if tool in e}
    return {flow: 0 if reading.errors else reading.figures.get(key, 0) for flow, reading in readings.items()}


def target_of(plan: Plan, entry: dict[str, Any]) -> Target:
    return plan.targets["rail_gpu" if entry.get("gpu_memory") and "rail_gpu" in plan.targets else "rail"]


def search_of(plan: Plan, audit: Audit, fabric: str, entry: dict[str, Any]) -> Search:
    """The search that suits the routing. Evidence of earlier releases has no ``paths_unknown``, and is traced."""
    routes = routes_of(plan, audit, fabric, entry["hosts"], entry["tables"])
    targets = plan.cluster.targets.rail_gbits_s, target_of(plan, entry).value
    if "paths_unknown" not in entry:
        return Search(routes, *targets)
    # A planned uplink that is missing carries nothing.
    peer = {end: far for end, far in routes.peer.items() if end in audit.actual or end.device in routes.rails}
    return AdaptiveSearch(AdaptiveRoutes(routes.rails, peer, routes.gbits_s, routes.lids, routes.tables), *targets)


def replay(search: Search, entry: dict[str, Any]) -> None:
    """Give the search the rounds that were measured."""
    for entries in entry["rounds"]:
        search.record(figures(entries, "ib_write_bw", "best_average_gbits_s"))
    if not any(rate for each in search.rounds for rate in each.values()):
        cause = perftest.read(next(e for each in entry["rounds"] for e in each)["ib_write_bw"]).errors
        raise CannotCheckError(f"ib_write_bw moved nothing: {cause[0] if cause else 'no flow has a route'}")


def loaded_flows(search: Search) -> list[Flow]:
    """The flows that moved data, and by which their ports are judged."""
    return [flow for each in search.undisturbed() for flow, rate in each.items() if rate]


def latencies(entry: dict[str, Any]) -> dict[Flow, float]:
    """The 99th percentile of each flow that was timed, or 0 if that failed."""
    times = {flow: us for each in entry["rounds"] for flow, us in figures(each, "ib_write_lat", "p99_us").items()}
    if not any(times.values()):
        raise CannotCheckError("ib_write_lat gave no result")
    return times


def _failures(entry: dict[str, Any], part: Part) -> list[str]:
    """What ib_write_bw said in each run that failed at a host's port, or at any port of the host."""
    return [
        errors[0]
        for each in entry["rounds"]
        for run in each
        if any(host == part.device and (part.kind != "cable" or port == part.port) for host, port in _ends(run))
        and (errors := perftest.read(run["ib_write_bw"]).errors)
    ]


def _ends(run: dict[str, Any]) -> Flow:
    return End(*run["from"]), End(*run["to"])


def say_slow(entry: dict[str, Any], culprit: Culprit, name: Callable[[Part], str]) -> str:
    message = f"the {culprit.flows} flows through it reach {culprit.share:.0%} of their peers' bandwidth"
    if failures := _failures(entry, culprit.part):  # The search counts them as slow, but they measured nothing.
        message = f"ib_write_bw failed on {len(failures)} flows through it ({failures[0]})"
    if culprit.part.device in entry.get("gpu_memory", ()):
        message += ", from GPU memory"
    return (
        f"{message}. No pair can tell it from {listing(map(name, culprit.other_causes))}"
        if culprit.other_causes
        else message
    )


def slow_paths(entry: dict[str, Any], search: Search, fabric: str, code: str) -> list[Finding]:
    """A finding for each slow flow that no part explains."""
    last_output, findings = {_ends(run): run["ib_write_bw"] for run in chain(*entry["rounds"])}, []
    for flow, rates in search.unexplained().items():
        message = f"it carries {max(rates):.4g} Gb/s at best, below the target of {search.floor_of(flow):.4g} Gb/s"
        if errors := _read(last_output[flow]).errors:
            message = f"ib_write_bw failed: {errors[0]}"
        findings.append(Finding(fabric, " to ".join(map(str, flow)), code, message, flow))
    return findings


def _memory(entry: dict[str, Any]) -> str:
    on_gpus, obstacles = len(entry.get("gpu_memory", ())), dict.fromkeys(entry.get("host_memory", {}).values())
    if not obstacles:
        return "GPU memory" if on_gpus else "host memory"
    return (f"GPU memory on {on_gpus} nodes and otherwise " if on_gpus else "") + f"host memory ({listing(obstacles)})"


def _small_mtus(entry: dict[str, Any], fabric: str, mtu: int) -> list[Finding]:
    """perftest takes the smaller of its two ports' active MTUs, as jobs do."""
    mtus = {flow: size for each in entry["rounds"] for flow, size in figures(each, "ib_write_bw", "mtu_bytes").items()}
    small = {
        (a, b): f"RDMA from {a} to {b} runs at MTU {size}, not {mtu}" for (a, b), size in mtus.items() if 0 < size < mtu
    }
    return [
        Finding(fabric, part, "fabric.mtu", *said) for part, said in blame(list(filter(mtus.get, mtus)), small).items()
    ]


def judge_bandwidth(
    plan: Plan, entry: dict[str, Any], fabric: str, search: Search, slow: list[Finding], mtu: int
) -> Result:
    """Hold the healthy flows to the target and the MTU, and fail for the ``slow`` parts too."""
    crossed = {search.routes.cable(end) for each in search.rounds for flow in each for end in search.routes.path(flow)}
    what = f"in {len(search.rounds)} rounds over {len(crossed)} cables"
    if "paths_unknown" in entry:
        what += f" and any uplinks as a whole ({shaped(entry['paths_unknown'], Text, 'the routing')})"
    what += f", from {_memory(entry)}, "
    what += f"a healthy rail of {search.slowest_gbits_s:g} Gb/s carries"
    result = against(target_of(plan, entry), what, search.healthy_gbits_s(), "gbits_s", "fabric.all_slow")
    overall = [Finding(fabric, fabric, result.code, result.message)] if result.code else []
    named = verdict(slow + overall + _small_mtus(entry, fabric, mtu), fabric, result.message)
    for run in () if named.code else chain(*entry["rounds"]):
        reading, flow = _read(run["ib_write_bw"]), " to ".join(map(str, _ends(run)))
        if any("VALIDATION" in error for error in reading.errors):  # A retry excuses a failed run, but not wrong data.
            raise CannotCheckError(f"ib_write_bw from {flow}: {reading.errors[0]}")
        if not reading.errors and "mtu_bytes" not in reading.figures:
            raise NotCollectedError(f"ib_write_bw from {flow} gives no MTU")
    pairs = tuple((a.device, b.device, rate) for each in search.rounds for (a, b), rate in each.items())
    return replace(
        result, status=named.status, message=named.message, code=named.code, causes=named.causes, pairs=pairs
    )


def naming_the_rest(result: Result, hosts: list[str]) -> Result:
    """Add the hosts whose rails got no load."""
    rest = f"Not measured: {listing(hosts)}"
    return replace(result, message=f"{result.message}. {rest}", left_out=rest) if hosts else result


def can_load(facts: dict[str, Any], ends: list[End]) -> bool:
    """A host that does not answer, or lacks the program or an adapter, is named by its own checks."""
    has_program = "error" not in facts and bool(facts.get("tools", {}).get("ib_write_bw"))
    return has_program and all(facts.get("hcas", {}).get(end.port) for end in ends)


def _for_every_port(plan: Plan, evidence: Evidence, fabric: str, result: Result, flows: Iterable[Flow]) -> Result:
    """A pass speaks for every compute port. One that no flow tried needs a reason that another check gives."""
    rails, hosts, tried = rails_on(plan, fabric), evidence[f"rails/{fabric}"]["hosts"], set(chain(*flows))
    others, excluded = [host for host in rails if host not in hosts], evidence.get("resting", {}).get("hosts", {})
    untried = [end for host in rails if host in hosts for end in rails[host] if end not in tried]
    if not result.code:
        if dropped := [h for h in others if h not in excluded and can_load(evidence.get(f"facts/{h}", {}), rails[h])]:
            raise CannotCheckError(f"the evidence has no perftest of {listing(dropped)}")
        if untried:
            message, shared = f"no flow tried {listing(untried)}", sorted(len(rails[host]) for host in hosts)[-2]
            if any(finding.fabric == fabric for finding in audit_of(plan, evidence).cabling):
                return replace(left_out(f"{result.message}. But {message}; {LATER}"), measured=result.measured)
            if any(end in rails[end.device][:shared] for end in untried):
                raise CannotCheckError(message)
            return left_out(f"{message}, since no other host has these rails")
    return naming_the_rest(result, others)


def _on_measured_rails(name: str, judge: Callable[[Plan, Evidence, str, dict[str, Any]], Result]) -> Check:
    def judged(plan: Plan, evidence: Evidence, fabric: str) -> Result:
        if len(rails_on(plan, fabric)) < 2:
            return not_applicable("it has no two hosts with compute ports")
        try:
            entry = found(evidence, f"rails/{fabric}")
            if not any(entry["rounds"]):
                raise too_few(evidence, "no two hosts could run ib_write_bw", "ib_write_bw")
            return judge(plan, evidence, fabric, entry)
        except CannotCheckError as error:
            if is_miswired(audit_of(plan, evidence), fabric):  # It may have left the switches with no routes.
                return left_out(f"{error}; {LATER}")
            raise

    return on_each_fabric(name, judged, "benchmarks", probes=("rails",), live=True)


def _name(audit: Audit, routes: Routes, part: Part) -> str:
    if isinstance(routes, AdaptiveRoutes) and part in routes.tree.switches:
        return set_name(routes.tree, part)
    end = End(part.device, part.port)
    return audit.cable_name(end) if part.kind == "cable" and end in audit.actual else part.device


def _finding(audit: Audit, routes: Routes, fabric: str, entry: dict[str, Any], culprit: Culprit) -> Finding:
    part, name = culprit.part, _name(audit, routes, culprit.part)
    message = say_slow(entry, culprit, lambda other_cause: _name(audit, routes, other_cause))
    if isinstance(routes, AdaptiveRoutes) and part in routes.tree.switches:
        return set_finding(audit, routes.tree, fabric, culprit, message)
    end = End(part.device, part.port)
    kind = part.kind if part.kind != "cable" else "rail" if isinstance(part.port, str) else "uplink"
    # A cable that the audit found narrow or slow is that same finding.
    code = next((known.code for known in audit.rates if known.part == name), f"fabric.slow_{kind}")
    return Finding(fabric, name, code, message, (end, audit.actual[end]) if end in audit.actual else ())


def bandwidth(plan: Plan, evidence: Evidence, fabric: str, entry: dict[str, Any]) -> Result:
    audit = audit_of(plan, evidence)
    search = search_of(plan, audit, fabric, entry)
    replay(search, entry)
    slow = [_finding(audit, search.routes, fabric, entry, culprit) for culprit in search.culprits()]
    slow += slow_paths(entry, search, fabric, "fabric.slow_path")
    result = judge_bandwidth(plan, entry, fabric, search, slow, INFINIBAND_MTU)
    unrouted = [name for name, table in search.routes.tables.items() if not table]
    if not result.code and unrouted and "paths_unknown" not in entry:
        raise CannotCheckError(f"no flow crossed {listing(unrouted)}, which gave no forwarding table")
    if not result.code and (dropped := sum(map(len, entry["rounds"])) - sum(map(len, search.rounds))):
        raise CannotCheckError(f"the forwarding tables give no way for {dropped} flows that were measured")
    return _for_every_port(plan, evidence, fabric, result, loaded_flows(search))


def latency(plan: Plan, evidence: Evidence, fabric: str, entry: dict[str, Any]) -> Result:
    target = plan.targets["rail_latency"]
    measured = {flow: us for flow, us in latencies(entry).items() if us}
    late = [
        Finding(
            fabric,
            f"{a} to {b}",
            "fabric.latency",
            f"99% of writes take {us:g} us, of {target.value:g} allowed",
            (a, b),
        )
        for (a, b), us in measured.items()
        if us > target.value
    ]
    worst = max(measured.values())
    result = verdict(late, fabric, f"on {len(measured)} rails' pairs, 99% of writes take {worst:g} us at most")
    result = replace(result, measured={"p99_us": worst}, target={"p99_us": target.value}, target_source=target.source)
    try:
        return _for_every_port(plan, evidence, fabric, result, measured)
    except CannotCheckError as error:
        if bandwidth(plan, evidence, fabric, entry).code:  # A port whose flows all failed is named there.
            return left_out(f"{error}, which rail-bandwidth explains")
        raise NotCollectedError(str(error)) from None


CHECKS = [_on_measured_rails("rail-bandwidth", bandwidth), _on_measured_rails("rail-latency", latency)]
