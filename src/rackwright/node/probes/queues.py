"""Each scheduler's nodes and jobs, in one form, and the requeueing of a job that has lost its GPU."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

from ansible_collections.rackwright.cluster.plugins.module_utils import slurm, workers

from rackwright.node.probes.kubernetes import CAUSE, KubectlError, holds, items, kubectl, short

_WORKLOADS = "workloads.kueue.x-k8s.io"
_CODE = re.compile(r"[a-z]+\.[a-z_]+")
Item = dict[str, Any]


def _id(item: Item) -> str:
    return f"{item['metadata']['namespace']}/{item['metadata']['name']}"


def _gpus(pod: Item) -> int:
    limits = (container.get("resources", {}).get("limits", {}) for container in pod["spec"]["containers"])
    return sum(int(each.get("nvidia.com/gpu", 0)) for each in limits)


def _kubernetes_node(node: Item) -> Item:
    notes, spec = node["metadata"].get("annotations", {}), node["spec"]
    cause, other = notes.get(CAUSE, ""), workers.cause_of(node)
    added = [t.get("timeAdded") for t in spec.get("taints", ()) if t["key"] == "node.kubernetes.io/unschedulable"]
    return {
        "cordon": "" if not spec.get("unschedulable") else "fault" if cause and not other else "other",
        "reason": other or cause,
        "codes": _CODE.findall(cause),
        "since": datetime.fromisoformat(added[0].replace("Z", "+00:00")).timestamp() if any(added) else None,
        "is_heard": workers.is_heard(node),
        "jobs": [],
    }


def kubernetes_view(namespace: str) -> Item:
    """``namespace`` is that of validation's own pods."""
    nodes = {short(node["metadata"]["name"]): _kubernetes_node(node) for node in items("nodes")}
    pods = [pod for pod in items("pods", "--all-namespaces", workers.LIVE) if pod["metadata"]["namespace"] != namespace]
    for pod in filter(workers.is_job, pods):
        if node := nodes.get(short(pod["spec"].get("nodeName", ""))):
            node["jobs"].append({"id": _id(pod), "gpus": _gpus(pod)})
    waiting = [_id(pod) for pod in pods if not pod["spec"].get("nodeName")]
    with suppress(KubectlError):  # An external cluster may have no Kueue.
        workloads = items(_WORKLOADS, "--all-namespaces")
        waiting += [_id(each) for each in workloads if not (holds(each, "Admitted") or holds(each, "Finished"))]
    return {"nodes": nodes, "waiting": waiting}


def _evict_workload(workload: Item, reason: str) -> None:
    """For this reason Kueue stops all of a job's pods, gives the message in an event, and queues it again at once."""
    now, metadata = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"), workload["metadata"]
    evicted = {"type": "Evicted", "status": "True", "reason": "NodeFailures", "message": reason}
    others = [condition for condition in workload["status"]["conditions"] if condition["type"] != "Evicted"]
    conditions = [*others, evicted | {"lastTransitionTime": now, "observedGeneration": metadata["generation"]}]
    patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": {"conditions": conditions}}
    where = (_WORKLOADS, metadata["name"], f"-n{metadata['namespace']}", "--subresource=status")
    kubectl("patch", *where, "--type=merge", f"--patch={json.dumps(patch)}")


def _evict_pod(pod: Item, reason: str) -> None:
    space, name, uid = (pod["metadata"][key] for key in ("namespace", "name", "uid"))
    about = {"apiVersion": "v1", "kind": "Pod", "namespace": space, "name": name, "uid": uid}
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"generateName": f"{name}.", "namespace": space}}
    event |= {"involvedObject": about, "type": "Warning", "reason": "GpuLost", "message": reason}
    kubectl("create", "--filename=-", stdin=json.dumps(event))
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name, "namespace": space}}
    kubectl("create", f"--raw=/api/v1/namespaces/{space}/pods/{name}/eviction", "-f-", stdin=json.dumps(eviction))


def kubernetes_requeue(node: str, jobs: list[str], reason: str) -> Item:
    for pod in items("pods", "--all-namespaces", f"{workers.LIVE},spec.nodeName={node}"):
        metadata = pod["metadata"]
        if _id(pod) not in jobs or metadata.get("deletionTimestamp"):
            continue
        owner = next((owner["uid"] for owner in metadata.get("ownerReferences", ())), metadata["uid"])
        workloads = items(_WORKLOADS, f"-n{metadata['namespace']}", f"-lkueue.x-k8s.io/job-uid={owner}")
        if not workloads:
            _evict_pod(pod, reason)
        elif not holds(workloads[0], "Evicted"):
            _evict_workload(workloads[0], reason)
    return {}


def kubernetes_evict_servers(node: str) -> Item:
    """The pods of a dead node never end."""
    if workers.is_heard(json.loads(kubectl("get", "node", node, "--output=json"))):
        for command in workers.evictions([node], 30):
            kubectl(*command, limit_s=40)
    return {}


def gpus_by_job(listing: str, hosts_of: Callable[[str], list[str]]) -> Iterator[tuple[str, str, int]]:
    """Read `scontrol --details show job`: each job's whole GPUs on each node. A slice of MIG counts for none."""
    for block in re.split(r"^(?=JobId=)", listing, flags=re.MULTILINE)[1:]:
        for places, gres in re.findall(r"^ +Nodes=(\S+) CPU_IDs=\S* Mem=\S* GRES=(\S*)", block, re.MULTILINE):
            held = re.findall(r"\bgpu(?::([^:(]+))?:(\d+)\(IDX", gres)
            count = sum(int(number) for kind, number in held if not re.search(r"\dg\.\d", kind))
            yield from ((block.split()[0].removeprefix("JobId="), host, count) for host in hosts_of(places))


def _slurm_node(node: slurm.Node) -> Item:
    is_fault = node.reason.startswith(slurm.FAULT)
    is_cordoned = node.is_drained or ("DOWN" in node.states and "NOT_RESPONDING" not in node.states)
    return {
        "cordon": "" if not is_cordoned else "fault" if is_fault and node.is_drained else "other",
        "reason": node.reason.removeprefix(slurm.OURS).removeprefix(slurm.FAULT),
        "codes": _CODE.findall(node.reason.partition(slurm.FAULT)[2]),
        "since": datetime.fromisoformat(node.since).timestamp() if node.since else None,
        "is_heard": "NOT_RESPONDING" not in node.states,
    }


def slurm_view() -> Item:
    known = slurm.nodes()
    jobs, gpus = slurm.jobs(known), dict[tuple[str, str], int]()
    for job in {job for name, some in jobs.items() if known[name].reason.startswith(slurm.FAULT) for job in some}:
        listing = slurm.call("scontrol", "--details", "show", "job", job, accept=(0, 1))  # It may have ended.
        gpus |= {(own, host): count for own, host, count in gpus_by_job(listing, slurm.hostnames)}
    nodes = {name: _slurm_node(node) for name, node in known.items()}
    for name, node in nodes.items():
        node["jobs"] = [{"id": job, "gpus": gpus.get((job, name), 0)} for job in jobs.get(name, ())]
    waiting = slurm.call("squeue", "--all", "--noheader", "--states=PENDING", "--Format=JobID:|")
    return {"nodes": nodes, "waiting": [f"slurm {job}" for job in waiting.replace("|", " ").split()]}


def slurm_requeue(node: str, jobs: list[str], reason: str) -> Item:
    """Slurm cannot requeue an interactive job, or one whose owner has forbidden it."""
    for job in set(jobs).intersection(slurm.jobs([node]).get(node, ())):
        state = slurm.call("squeue", "--noheader", f"--jobs={job}", "--Format=State:|,BatchFlag:|,Requeue:|").split("|")
        if state[0] != "RUNNING":
            continue
        if state[1:3] == ["1", "1"]:
            slurm.call("scontrol", "update", f"JobId={job}", f"AdminComment={reason}")
            slurm.call("scontrol", "requeue", job)
        else:
            slurm.call(
                "scontrol", "update", f"JobId={job}", f"AdminComment=A GPU of {node} that this job held is gone."
            )
            slurm.call("scancel", job)
    return {}


def main(action: str, **arguments: Any) -> Any:
    actions: list[Callable[..., Any]] = [kubernetes_view, kubernetes_requeue, kubernetes_evict_servers]
    actions += [slurm_view, slurm_requeue]
    try:
        return {each.__name__: each for each in actions}[action](**arguments)
    except (KubectlError, slurm.SlurmError) as error:
        return {"error": str(error)}
