"""Slurm's daemons, nodes and accounts, what a job gets from it, and the login nodes."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictBool, StrictInt

from rackwright.acceptance.checks.check import (
    Check,
    Evidence,
    Result,
    failed,
    found,
    on_each_host,
    passed,
    shaped,
)
from rackwright.acceptance.checks.shapes import Attempt, Text, Texts
from rackwright.plan import Plan, slurm
from rackwright.site.roster import Node

JOB_MEMORY_MIB = 128
_WELL, _UNWELL = {"IDLE", "MIXED", "ALLOCATED"}, {"NOT_RESPONDING", "INVALID_REG", "FAIL"}


class _Node(BaseModel):
    states: Annotated[Texts, Field(min_length=1)]
    gres: Text


class _Job(BaseModel):
    gpus: StrictInt
    cpus: StrictInt
    memory_bytes: StrictInt | None
    locked_bytes: StrictInt


class _Limits(BaseModel):
    CPUQuotaPerSecUSec: Annotated[str, Field(strict=True, pattern=r"^(infinity|([0-9.]+(us|ms|s|min) ?)+)$")]
    MemoryMax: Annotated[str, Field(strict=True, pattern=r"^(infinity|[0-9]+)$")]


def _answers(evidence: Evidence, host: str) -> dict[str, bool]:
    """Return which controllers answer this host."""
    return dict(shaped(found(evidence, f"slurm-host/{host}")["controllers"], dict[str, StrictBool], "the controllers"))


def controller(plan: Plan, evidence: Evidence, host: str) -> Result:
    answers = _answers(evidence, host)
    if plan.has_own_slurm and not answers.get(host):
        return failed("slurm.controller", "its slurmctld does not answer")
    if not plan.has_own_slurm and not (answers and all(answers.values())):
        silent = ", ".join(name for name, is_up in answers.items() if not is_up) or "any controller"
        return failed("slurm.controller", f"gets no answer from slurmctld on {silent}")
    return passed("slurmctld answers")


def client(plan: Plan, evidence: Evidence, host: Node) -> Result:
    if not any(_answers(evidence, host.name).values()):
        found(evidence, "slurm")  # If no controller answers anybody, that is not this node's fault.
        return failed("slurm.unreachable", "reaches no slurmctld")
    return passed("reaches slurmctld")


def node(plan: Plan, evidence: Evidence, host: str) -> Result:
    if failure := shaped(found(evidence, f"slurm-host/{host}")["slurmd"], Attempt, "slurmd")["failure"]:
        return failed("slurm.node_down", f"its slurmd does not answer: {failure}")
    if host not in (nodes := found(evidence, "slurm")["nodes"]):
        return failed("slurm.node_down", "slurmctld does not know it")
    known = shaped(nodes[host], _Node, "its state")
    states, reason = set(known["states"]), known["reason"]
    # Unless ReturnToService is 2, a node that was drained for a reboot is also DOWN until it is resumed.
    is_held = {"DOWN", "DRAIN"} <= states and reason.startswith("rackwright")
    if states & _UNWELL or not (states & _WELL or is_held):
        return failed("slurm.node_down", f"is {'+'.join(known['states'])}" + (f": {reason}" if reason else ""))
    if "DRAIN" in states and known["by"] == "slurm":
        return failed("slurm.node_drained", f"Slurm has drained it: {reason}")
    gpus, entries = plan.hosts[host].hardware.gpus, (entry.split(":") for entry in known["gres"].split(","))
    offered = sum(int(words[-1]) for words in entries if words[0] == "gpu")
    if offered != (wanted := gpus.count if gpus else 0):
        return failed("slurm.gres", f"offers jobs {offered} GPUs, and the plan has {wanted}")
    return passed(f"offers jobs {offered} GPUs" + (f", and is drained: {reason}" if "DRAIN" in states else ""))


def database(plan: Plan, evidence: Evidence, host: str) -> Result:
    found(evidence, f"facts/{host}")
    if failure := shaped(found(evidence, "slurm-accounts"), Attempt, "slurmdbd")["failure"]:
        return failed("slurm.database", f"slurmdbd does not answer: {failure}")
    if missing := shaped(found(evidence, "slurm-accounts")["missing"], Texts, "the accounts"):
        return failed(
            "slurm.accounts", f"the accounts differ from the plan. The first change is: sacctmgr {missing[0]}"
        )
    return passed("slurmdbd answers, and has the teams' accounts, quotas and users")


def _unconfined(host: Node, job: dict[str, Any]) -> str | None:
    if job["gpus"] != (wanted := 1 if host.hardware.gpus else 0):
        return f"a job that asks for {wanted} of its GPUs can open {job['gpus']}"
    if job["cpus"] > host.hardware.cpu_threads:
        return f"a job that asks for one core can run on {job['cpus']} CPUs"
    # With hyper-threading, a limit can be rounded up to both threads' share.
    if job["memory_bytes"] is None or job["memory_bytes"] > 2 * JOB_MEMORY_MIB * 2**20:
        return f"a job that asks for {JOB_MEMORY_MIB} MiB is not held to them"
    return None


def job(plan: Plan, evidence: Evidence, host: str) -> Result:
    entry = shaped(found(evidence, f"slurm-job/{host}"), Attempt, "the job")
    if entry["failure"]:
        return failed("slurm.job_failed", f"it did not run a job: {entry['failure']}")
    if fault := _unconfined(plan.hosts[host], shaped(entry, _Job, "the job's limits")):
        return failed("slurm.unconfined", fault)
    most = shaped(found(evidence, f"slurm-host/{host}")["most_locked_bytes"], StrictInt, "the node's limit")
    if entry["locked_bytes"] != most:
        return failed(
            "slurm.memlock", f"a job may lock only {entry['locked_bytes']} bytes, which is too little for RDMA"
        )
    locked = "any amount" if most < 0 else "as much as root"
    return passed(f"runs a job, holds it to its GPUs, cores and memory, and lets it lock {locked}")


def login(plan: Plan, evidence: Evidence, host: Node) -> Result:
    limits = shaped(found(evidence, f"slurm-host/{host.name}")["user_limits"], _Limits, "the users' limits")
    if free := [name for name in _Limits.model_fields if limits[name] == "infinity"]:
        return failed("login.limits", f"a user has no {' and no '.join(free)}")
    return passed("limits each user's processor time and memory")


def _active(hosts: list[Node]) -> list[str]:
    return [host.name for host in hosts if host.state == "active"]


def _workers(plan: Plan) -> list[str]:
    return _active(slurm.members(plan))


_HOST, _NODES = ("slurm-host",), ("slurm-host", "slurm")
CHECKS = [
    Check("slurm-controller", ("slurm",), _HOST, lambda plan: _active(plan.slurm_controllers), controller),
    on_each_host("slurm-client", client, "slurm", probes=_NODES),
    Check(
        "slurm-accounts",
        ("slurm",),
        (*_HOST, "slurm-accounts"),
        lambda plan: _active([plan.slurm_database] if plan.slurm_database else []),
        database,
    ),
    Check("slurm-node", ("slurm",), _NODES, _workers, node),
    Check(
        "slurm-job",
        ("slurm", "benchmarks"),
        (*_NODES, "slurm-job"),
        lambda plan: _workers(plan) if plan.has_own_slurm else [],
        job,
    ),
    on_each_host("login-limits", login, "login", probes=_HOST),
]
