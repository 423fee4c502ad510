"""What a job is doing and why it waits, and how much of the team's quota is free."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from kubernetes.utils import parse_quantity

from rwmeta.jobs.cluster import Cluster, conditions
from rwmeta.jobs.manifests import SUBMITTED

State = Literal["waiting", "starting", "running", "finished", "failed"]


@dataclass(frozen=True)
class JobStatus:
    name: str
    created: datetime
    state: State
    task: str | None
    """Of a submitted workflow: the one that the state is of, which is the oldest that has been admitted."""
    reason: str


@dataclass(frozen=True)
class Quota:
    """Of one kind of device on one profile of node."""

    profile: str
    device: str
    own: int
    used: int
    free: int
    borrowed: int
    borrowing_limit: int | None


def _why_queued(cluster: Cluster, job: Any) -> str:
    found = [entry for workload in cluster.workloads(job) for entry in workload.get("status", {}).get("conditions", ())]
    evicted = [entry["message"] for entry in found if (entry["type"], entry["status"]) == ("Evicted", "True")]
    refused = [entry["message"] for entry in found if (entry["type"], entry["status"]) == ("QuotaReserved", "False")]
    return "; ".join(dict.fromkeys(evicted + refused)) or "it is in the team's queue"


def _why_pending(cluster: Cluster, pod: Any) -> str:
    unmet = [entry.message for entry in pod.status.conditions or () if entry.type == "PodScheduled" and entry.message]
    held = [w.message for status in pod.status.container_statuses or () if (w := status.state.waiting) and w.message]
    return str(next(iter(unmet or held or cluster.warnings(pod)), f"{pod.spec.node_name} is fetching its image"))


def state_of(cluster: Cluster, job: Any) -> tuple[State, str]:
    holds = conditions(job)
    if "Complete" in holds:
        return "finished", ""
    if "Failed" in holds:
        return "failed", "see `rwmeta logs`"
    if job.spec.suspend:
        return "waiting", _why_queued(cluster, job)
    pods = cluster.pods(job)
    if pending := [pod for pod in pods if pod.status.phase == "Pending"]:
        return "starting", _why_pending(cluster, pending[0])
    if not pods:
        return "starting", next(iter(cluster.warnings(job)), "its pods are being made")
    return "running", f"on {', '.join(sorted({pod.spec.node_name for pod in pods}))}"


def statuses(cluster: Cluster) -> list[JobStatus]:
    jobs = cluster.jobs()
    tasks = defaultdict(list)
    for job in jobs:
        tasks[(job.metadata.labels or {}).get(SUBMITTED)].append(job)
    found = []
    for job in (job for job in jobs if SUBMITTED not in (job.metadata.labels or {})):
        (state, reason), name, task = state_of(cluster, job), job.metadata.name, None
        if state == "running" and name in tasks:
            first = min(tasks[name], key=lambda job: bool(job.spec.suspend))
            task = first.metadata.annotations["rwmeta/task"]
            if (inner := state_of(cluster, first))[0] not in ("finished", "failed"):
                state, reason = inner
            if len(tasks[name]) > 1:
                queued = sum(bool(job.spec.suspend) for job in tasks[name])
                reason = f"{reason}; {len(tasks[name]) - queued} Jobs are admitted, and {queued} wait".removeprefix(
                    "; "
                )
        found.append(JobStatus(name, job.metadata.creation_timestamp, state, task, reason))
    return found


def quotas(queue: dict[str, Any]) -> list[Quota]:
    reserved = {
        (flavor["name"], resource["name"]): int(parse_quantity(resource.get("total", 0)))
        for flavor in queue.get("status", {}).get("flavorsReservation", ())
        for resource in flavor["resources"]
    }
    found = []
    for flavor in (flavor for group in queue["spec"].get("resourceGroups", ()) for flavor in group["flavors"]):
        for resource in (resource for resource in flavor["resources"] if resource["name"].startswith("nvidia.com/")):
            own, used = (
                int(parse_quantity(resource["nominalQuota"])),
                reserved.get((flavor["name"], resource["name"]), 0),
            )
            limit = int(parse_quantity(resource["borrowingLimit"])) if "borrowingLimit" in resource else None
            device = resource["name"].removeprefix("nvidia.com/")
            found.append(Quota(flavor["name"], device, own, used, max(own - used, 0), max(used - own, 0), limit))
    return found
