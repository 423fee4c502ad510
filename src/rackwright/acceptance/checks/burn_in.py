"""Did each node hold up while its GPUs, its rails and the shared file system were loaded together?"""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictInt

from rackwright.acceptance.checks import jobs
from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    Result,
    failed_by_code,
    found,
    left_out,
    once,
    passed,
    shaped,
)
from rackwright.acceptance.checks.codes import REMEDIES
from rackwright.acceptance.checks.gpu_node import BEFORE
from rackwright.acceptance.checks.shapes import Positive, Text
from rackwright.acceptance.checks.signs import BEFORE as SIGNS
from rackwright.plan import Plan, burn_in
from rackwright.plan.benchmark_programs import advice
from rackwright.plan.gpu_variables import mig_layout

STEP, ROUNDS = "burn-in", "burn-in-rounds"
LOADS = {"matmul_tflops_s": "its GPUs", "rail_gbits_s": "its rails", "read_gbytes_s": "the shared file system"}
"""The rate that each load gives, and what it loads."""
Record = dict[str, Any]
"""One node's part of a round."""


class _Fault(BaseModel):
    code: Annotated[str, Field(strict=True, pattern=f"^({'|'.join(REMEDIES)})$")]
    message: Text


class _Record(BaseModel):
    seconds: Positive
    samples: Annotated[StrictInt, Field(ge=0)]
    rates: dict[str, Positive]
    faults: list[_Fault]
    doubts: list[_Fault]
    """What a partner or a moment's noise can cause too, such as a low rate."""


def rounds_of(evidence: Evidence) -> list[dict[str, Any]]:
    return [evidence[key] for key in sorted(key for key in evidence if key.startswith(f"{ROUNDS}/"))]


def records_of(rounds: list[dict[str, Any]]) -> dict[str, list[Record]]:
    records = defaultdict(list)
    for one in rounds:
        for host, record in one["nodes"].items():
            records[host].append(record)
    return records


@once
def _records(_: Plan, evidence: Evidence) -> dict[str, list[Record]]:
    return records_of(rounds_of(evidence))


def faults_of(records: list[Record]) -> list[tuple[str, str]]:
    """Return the code and message of each fault. A doubt counts when the next round has it too."""
    faults, doubted, elapsed_s = [], set(), 0.0
    for record in records:
        when = f"after {burn_in.duration(elapsed_s)} of the burn-in"
        faults += [(fault["code"], f"{when}, {fault['message']}") for fault in record["faults"]]
        again = [doubt for doubt in record["doubts"] if doubt["code"] in doubted]
        faults += [(doubt["code"], f"{when}, in two rounds running, {doubt['message']}") for doubt in again]
        doubted, elapsed_s = {doubt["code"] for doubt in record["doubts"]}, elapsed_s + record["seconds"]
    return faults


@once
def _sizes(plan: Plan, _: None) -> Counter[str]:
    return Counter(plan.hosts[host].profile for host in hosts(plan))


def expected_loads(plan: Plan, host: str) -> list[str]:
    node = plan.hosts[host]
    has_rails = plan.covers("roce", node) or (plan.covers("infiniband", node) and node.hardware.ports("compute"))
    has_partner = _sizes(plan, None)[node.profile] > 1
    wanted = (node.hardware.gpus and plan.covers("gpu", node), has_rails and has_partner, plan.covers("storage", node))
    return [load for load, is_wanted in zip(LOADS, wanted, strict=True) if is_wanted]


def _why_no_gpu_load(plan: Plan, evidence: Evidence, host: str) -> str:
    if mig_layout(plan, plan.hosts[host]):
        return "MIG splits them"
    return advice(plan, "gpu-compute", found(evidence, f"job-pods/{host}").get("lacks", ())) or "their test did not run"


def judge(plan: Plan, evidence: Evidence, host: str) -> Result:
    records = shaped(_records(plan, evidence).get(host, []), list[_Record], "its rounds")
    if failure := failed_by_code(host, faults_of(records)):
        return failure
    found(evidence, f"facts/{host}")
    if reason := found(evidence, STEP)["left_alone_hosts"].get(host):
        return left_out(f"it is left alone: {reason}")
    watched = [record for record in records if record["samples"]]
    if not watched:
        raise CannotCheckError("no round of the burn-in has samples of it")
    wanted_s, loads = burn_in.total_s(plan), expected_loads(plan, host)
    if not loads:
        return left_out("the description has no GPUs, rails or shared file system for it, so nothing loaded it")
    loaded_s = {load: sum(record["seconds"] for record in watched if load in record["rates"]) for load in loads}
    # A node rests for a round when it has no partner on the rails, or its partner fails.
    for load in (load for load in loads if loaded_s[load] < wanted_s * (0.5 if load == "rail_gbits_s" else 0.9)):
        why = f": {_why_no_gpu_load(plan, evidence, host)}" if load == "matmul_tflops_s" and not loaded_s[load] else ""
        return left_out(f"the load on {LOADS[load]} ran for less than the burn-in's {burn_in.duration(wanted_s)}{why}")
    if (seconds := sum(record["seconds"] for record in records)) < wanted_s:
        return left_out(f"it was loaded for {burn_in.duration(seconds)} of {burn_in.duration(wanted_s)}")
    samples, what = sum(record["samples"] for record in records), ", ".join(LOADS[load] for load in loads)
    result = passed(f"no fault in {samples} samples, in {burn_in.duration(seconds)} of load on {what}")
    source = "--hours, or validation.burn_in_hours"
    return replace(result, measured={"duration_s": seconds}, target={"duration_s": wanted_s}, target_source=source)


def hosts(plan: Plan) -> list[str]:
    return [host.name for host in plan.in_service() if host.role == "gpu"]


_PROBES = (BEFORE, SIGNS, "roce", *jobs.PODS, STEP)
CHECKS = [Check(STEP, ("benchmarks",), _PROBES, hosts, judge, also_measures=("gpu", "infiniband", "storage"))]
