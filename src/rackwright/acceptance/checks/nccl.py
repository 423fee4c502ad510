"""nccl-tests within each node, in pairs and across all. A rate counts only if the log confirms how it came about."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from rackwright.acceptance.checks import jobs
from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Evidence,
    Result,
    Status,
    against,
    failed,
    left_out,
    not_applicable,
    once,
)
from rackwright.acceptance.checks.pairs import Measurement
from rackwright.acceptance.checks.peers import among_peers
from rackwright.node.readers import nccl
from rackwright.plan import Plan
from rackwright.plan.benchmark_programs import COLLECTIVES as COLLECTIVES
from rackwright.plan.job_targets import for_collective, for_collective_in_node, for_ring
from rackwright.plan.target import Target

_LARGE = 10**9
"""Bytes. nccl-tests ends its sweep early where a GPU's memory is short."""


@dataclass(frozen=True)
class Run:
    rate: float = 0
    """The bus bandwidth at the largest size."""
    curve: tuple[tuple[int, float], ...] = ()
    code: str | None = None
    error: str = ""


@cache
def read_run(output: str, nodes: int, gpus: int) -> Run:
    reading = nccl.read(output)
    run = reading.figures["runs"][0]
    if reading.errors:
        sockets = [error for error in reading.errors if "sockets" in error]
        said = f". Its last words: {output.strip()[-200:]}" if not run["rows"] else ""
        return Run(code="nccl.transport" if sockets else "nccl.failed", error=(sockets or reading.errors)[0] + said)
    if (run["ranks"], run["hosts"]) != (nodes * gpus, nodes):
        ran = f"the log shows {run['ranks'] or 'no'} ranks on {run['hosts'] or 'no'} nodes"
        return Run(code="nccl.failed", error=f"{ran}, and not {nodes * gpus} on {nodes}")
    if run["largest_size_bytes"] < _LARGE:
        return Run(code="nccl.failed", error=f"its largest message has only {run['largest_size_bytes']} bytes")
    if any(row["out_of_place"]["wrong"] is None for row in run["rows"]):
        return Run(code="nccl.failed", error="it did not check its results")
    over_network = nodes > 1 and run["transport"] != nccl.NVLINK
    if over_network and (not run["transport"] or run["gpudirect"] is None):
        return Run(code="nccl.transport", error="the log does not show what carried the data between the nodes")
    if over_network and not run["gpudirect"]:
        return Run(code="nccl.gpudirect", error=f"it used {run['transport']} without GPUDirect RDMA")
    curve = tuple((row["size_bytes"], row["out_of_place"]["busbw_gbytes_s"]) for row in run["rows"])
    return Run(run["largest_busbw_gbytes_s"], curve)


def _target(plan: Plan, host: str, collective: str) -> Target | None:
    target = plan.targets.get(f"nccl_{plan.hosts[host].profile}")
    return target and for_collective(target, collective, jobs.gpus_of(plan, host))


def _damage(tries: Any) -> Result | None:
    """The error for a node whose own runs are not all in the evidence."""
    for outputs in tries if tries and isinstance(tries, list) else [None]:
        if absent := jobs.lacking(outputs, COLLECTIVES):
            return Result(Status.ERROR, f"the evidence has no output of {absent[0]} among its GPUs", "evidence.missing")
    return None


def inside(plan: Plan, alone: dict[str, list[dict[str, str]]]) -> dict[str, Result]:
    """``alone`` has each node's tries. Its best counts."""
    first = next(iter(alone), None)
    if not first or (gpus := jobs.gpus_of(plan, first)) < 2:
        return dict.fromkeys(alone, not_applicable("it has one GPU"))
    damaged = {host: error for host, tries in alone.items() if (error := _damage(tries))}
    results: dict[str, list[Result]] = {host: [] for host in alone if host not in damaged}
    sample = plan.hosts[first]
    all_reduce = plan.targets.get(f"nccl_node_{sample.profile}")
    has_nvswitch = bool(sample.hardware.gpus and sample.hardware.gpus.nvswitch)
    for collective in COLLECTIVES:
        best = {
            host: max((read_run(outputs[collective], 1, gpus) for outputs in tries), key=lambda run: run.rate)
            for host, tries in alone.items()
            if host not in damaged
        }
        target = all_reduce and for_collective_in_node(all_reduce, collective, gpus, has_nvswitch)
        floor = among_peers((run.rate for run in best.values()), plan.cluster.targets.under_peers, target, "gbytes_s")
        what = f"{collective} among its {gpus} GPUs"
        for host, run in best.items():
            judged = replace(
                against(floor, f"{what} reaches", run.rate, "gbytes_s", "nccl.slow_inside"), curve=run.curve
            )
            results[host].append(failed(run.code, f"{what}: {run.error}") if run.code else judged)
    return damaged | {host: next((r for r in each if r.code), each[0]) for host, each in results.items()}


def read_measurement(plan: Plan, entry: dict[str, Any]) -> Measurement:
    """The all-reduce gives its rate. The others only have to reach their floors."""
    first, second = entry["pair"]
    runs = {name: read_run(entry["outputs"][name], 2, jobs.gpus_of(plan, first)) for name in COLLECTIVES}
    rate = runs["all_reduce"].rate
    for name, run in runs.items():
        if run.code:
            return Measurement((first, second), rate, f"{name}: {run.error}", run.code)
        if name != "all_reduce" and (target := _target(plan, first, name)) and run.rate < target.value:
            slow = against(target, f"{name} reaches", run.rate, "gbytes_s", "nccl.slow")
            return Measurement((first, second), rate, slow.message, slow.code)
    return Measurement((first, second), rate)


_inside = once(inside)
_measurements = once(
    lambda plan, entries: [read_measurement(plan, entry) for entry in jobs.whole_pairs(entries, COLLECTIVES)]
)


def node(plan: Plan, evidence: Evidence, host: str) -> Result:
    if not (result := _inside(plan, jobs.entry_of(plan, evidence, "nccl", host)["alone"]).get(host)):
        raise CannotCheckError("the evidence has no run of NCCL among its GPUs")
    return result


def pairs(plan: Plan, evidence: Evidence, host: str) -> Result:
    entries = jobs.entry_of(plan, evidence, "nccl", host)["pairs"]
    jobs.require_own_pairs(entries, COLLECTIVES, host)
    measurements = _measurements(plan, entries)
    if node(plan, evidence, host).code:
        return left_out("it has to pass by itself first")
    floor = jobs.floor_of(plan, measurements, _target(plan, host, "all_reduce"))
    return jobs.blame(evidence, host, measurements, floor, "nccl", "all_reduce reaches")


def everywhere(plan: Plan, evidence: Evidence, part: str) -> Result:
    collective, entry = part.split()[1], jobs.together(evidence, "nccl", part)
    hosts = entry["hosts"]
    run = read_run(entry["outputs"][collective], len(hosts), jobs.gpus_of(plan, hosts[0]))
    if run.code:
        return failed(run.code, f"on {len(hosts)} nodes: {run.error}")
    what = f"on {len(hosts)} nodes it reaches"
    target = _target(plan, hosts[0], collective)
    if target and collective != "alltoall" and not plan.cluster.targets.nccl_gbytes_s:
        target = for_ring(target, len(hosts), jobs.gpus_of(plan, hosts[0]), max(run.curve)[0])
    result = against(target, what, run.rate, "gbytes_s", "nccl.all_slow")
    return replace(result, curve=run.curve)


CHECKS = [
    jobs.on_each_node("nccl-node", "nccl", node, "gpu"),
    jobs.on_each_node("nccl-pairs", "nccl", pairs, "gpu", least=2),
    jobs.on_each_fleet("nccl-all", "nccl", everywhere, "gpu", kinds=COLLECTIVES),
]
