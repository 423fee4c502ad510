"""The shared file system's ingest and its read rate."""

from dataclasses import replace
from functools import cache
from statistics import median
from typing import Annotated, Any

from pydantic import BaseModel, Field

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    Result,
    Status,
    against,
    fact,
    failed,
    found,
    not_applicable,
    on_each_host,
    once,
    passed,
    shaped,
    too_few,
    within,
)
from rackwright.acceptance.checks.mounts import is_nfs_server
from rackwright.acceptance.checks.peers import among_peers
from rackwright.acceptance.checks.shapes import Number, Positive
from rackwright.node.readers import fio
from rackwright.plan import Plan
from rackwright.plan.target import Target
from rackwright.site.roster import Node


def clients(plan: Plan, evidence: Evidence) -> list[Node]:
    """List the nodes that read over the network. An NFS server's reads of its own disk say nothing of the others'."""
    return [host for host in plan.in_service() if not is_nfs_server(plan, evidence, host)]


def ingest(plan: Plan, evidence: Evidence, host: Node) -> Result:
    state = fact(evidence, host.name, "ingest")
    if state["timer"] != "active":
        return failed("ingest.stopped", f"the timer that copies buckets to the shared file system is {state['timer']}")
    if state["result"] not in ("success", "exec-condition"):  # The latter is a missing mount, which is named apart.
        return failed("ingest.failed", f"the last copy from S3 failed ({state['result']})")
    return passed("the timer runs, and no copy has failed")


def client_read(plan: Plan, evidence: Evidence, host: Node) -> Result:
    reading = fio.read(found(evidence, f"shared-read/{host.name}")["output"])
    if reading.errors:
        return failed("storage.read_error", f"fio: {reading.errors[0]}")
    if not (rate := reading.figures["read_gbytes_s"]):
        return failed("storage.read_error", "fio: it read nothing")
    return replace(passed(f"reads {rate:.4g} GB/s beside the other clients"), measured={"rate_gbytes_s": rate})


@cache
def alone_figures(output: str) -> tuple[float, float] | str:
    """GB/s, and the milliseconds of a single read. Or else fio's error."""
    reading = fio.read(output)
    reads = {job["name"]: job["read"] for job in reading.figures.get("jobs", ())}
    if reading.errors or not all(reads.get(name, {}).get("bytes") for name in ("read", "single")):
        return f"fio: {reading.errors[0] if reading.errors else 'a job read nothing'}"
    if not reads["single"]["clat_mean_us"] > 0:
        return "fio: it gives no latency"
    return reads["read"]["gbytes_s"], reads["single"]["clat_mean_us"] / 1000


def _best(entry: dict[str, Any]) -> tuple[float, float] | str:
    runs = [alone_figures(output) for output in entry.get("alone") or [""]]
    good = [run for run in runs if not isinstance(run, str)]
    return (max(rate for rate, _ in good), min(ms for _, ms in good)) if good else runs[0]


def usual_rate(evidence: Evidence, host: str) -> float:
    """Return the median of a client's runs by itself. Its best run may be a burst out of a server's cache."""
    runs = map(alone_figures, evidence.get(f"shared-read/{host}", {}).get("alone") or ())
    return median([run[0] for run in runs if not isinstance(run, str)] or [0.0])


@once
def _floors(plan: Plan, evidence: Evidence) -> dict[str, Target | None]:
    rates: dict[str, list[float]] = {}
    for host in clients(plan, evidence):
        rates.setdefault(host.profile, []).append(usual_rate(evidence, host.name))
    tolerance = plan.cluster.targets.under_peers
    return {
        profile: among_peers(each, tolerance, plan.targets.get(f"client_read_{profile}"), "gbytes_s")
        for profile, each in rates.items()
    }


def alone_result(plan: Plan, evidence: Evidence, name: str) -> Result:
    """The best of its runs counts."""
    host, best = plan.hosts[name], _best(found(evidence, f"shared-read/{name}"))
    if isinstance(best, str):
        return failed("storage.read_error", best)
    if is_nfs_server(plan, evidence, host):
        return not_applicable("it serves the file system")
    floor = _floors(plan, evidence)[host.profile]
    return against(floor, "by itself reads 512 KiB blocks at", best[0], "gbytes_s", "storage.slow_client")


def read_latency(plan: Plan, evidence: Evidence, host: str) -> Result:
    best = _best(found(evidence, f"shared-read/{host}"))
    if isinstance(best, str):
        raise CannotCheckError(best, "storage.read_error")
    return within(plan.targets["read_latency"], "one read of 512 KiB takes on average", best[1], "storage.latency")


class _Run(BaseModel):
    started: Number
    seconds: Positive
    bytes: Annotated[Number, Field(ge=0)]


def joint_rate(runs: list[dict[str, Any]]) -> float:
    """GB/s over the time from the first start to the last end, so runs that did not overlap gain nothing."""
    shaped(runs, list[_Run], "the clients' runs")
    window = max(run["started"] + run["seconds"] for run in runs) - min(run["started"] for run in runs)
    return float(sum(run["bytes"] for run in runs) / window / 1e9)


def all_read(plan: Plan, evidence: Evidence, _: str) -> Result:
    hosts, runs = clients(plan, evidence), []
    for host in hosts:
        entry = evidence.get(f"shared-read/{host.name}", {})
        reading = fio.read(entry.get("output", ""))
        if not reading.errors:
            reads = [job["read"] for job in reading.figures["jobs"]]
            moved = {"bytes": sum(read["bytes"] for read in reads), "seconds": max(read["runtime_s"] for read in reads)}
            runs.append({"started": entry["started"], **moved})
    if not runs:
        raise too_few(evidence, "no client could read", "fio")
    what = f"{len(runs)} of {len(hosts)} clients at once read 512 KiB blocks at"
    result = against(plan.targets.get("shared_read"), what, joint_rate(runs), "gbytes_s", "storage.slow")
    if len(runs) == len(hosts):
        return result
    # The missing clients may be the whole cause of a low rate, and a good rate is not that of all.
    if result.status is Status.FAIL and not evidence.get("resting", {}).get("hosts"):
        return replace(result, status=Status.ERROR, code="evidence.missing")
    return replace(result, status=Status.NOT_APPLICABLE, code=None, left_out="not every client read")


def _file_system(plan: Plan) -> list[str]:
    return [plan.cluster.storage.shared.mount] if plan.cluster.storage.shared else []


def _gpu_clients(plan: Plan) -> list[str]:
    return [host.name for host in plan.in_service() if host.role == "gpu" and plan.cluster.storage.shared]


CHECKS = [
    on_each_host("ingest", ingest, "ingest"),
    on_each_host("client-read", client_read, "storage", "benchmarks", probes=("shared-read",)),
    Check("client-alone", ("storage", "benchmarks"), ("shared-read",), _gpu_clients, alone_result),
    Check("read-latency", ("storage", "benchmarks"), ("shared-read",), _gpu_clients, read_latency),
    Check("all-read", ("storage", "benchmarks"), ("shared-read",), _file_system, all_read, needs_all=True),
]
