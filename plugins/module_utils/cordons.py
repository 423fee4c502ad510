"""Cordons a node for a cause, which is noted on it, so that only the same cause returns it."""

import json
from typing import Any

from . import operators
from .kubectl import kubectl
from .node import Work

NOTE = "rackwright/drained-for"
FAULT = "rackwright/cordoned-for"
"""Monitoring's own annotation. A node that has it returns only by a validation."""
LIVE = "--field-selector=status.phase!=Succeeded,status.phase!=Failed"
_NO_JOBS = {"DaemonSet", "Node", "ReplicaSet", "StatefulSet"}


def cause_of(node: dict[str, Any]) -> str | None:
    return str(node["metadata"].get("annotations", {}).get(NOTE) or "") or None


def fields(cause: str | None) -> dict[str, Any]:
    return {"metadata": {"annotations": {NOTE: cause}}, "spec": {"unschedulable": bool(cause)}}


def _patch(name: str, patch: dict[str, Any]) -> None:
    kubectl("patch", "node", name, "--type=merge", f"--patch={json.dumps(patch)}")


def cordon(name: str, cause: str | None, work: Work) -> None:
    """With no cause, it uncordons the node."""
    states = ("in service", "cordoned")
    if work.change(f"node {name}", *(states if cause else reversed(states))):
        _patch(name, fields(cause))


def by_operator(node: dict[str, Any], cause: str | None, work: Work) -> None:
    """Put an operator's cause in place of another, or with none, take theirs away. A fault's cordon outlasts it."""
    name, is_cordoned = node["metadata"]["name"], bool(node["spec"].get("unschedulable"))
    before = cause_of(node) if is_cordoned else None
    fault = node["metadata"].get("annotations", {}).get(FAULT) if is_cordoned else None
    if not operators.may_replace(name, before, cause, work.warnings):
        return
    if fault and not cause:
        work.warnings.append(operators.still_faulty(name, fault))
    shown = [why or ("cordoned" if is_out else "in service") for why, is_out in ((before, is_cordoned), (cause, fault))]
    if shown[0] != shown[1] and work.change(f"node {name}", *shown):
        _patch(name, fields(cause) | {"spec": {"unschedulable": bool(cause or fault)}})


def is_job(pod: dict[str, Any]) -> bool:
    """Whether an eviction would lose its work."""
    return _NO_JOBS.isdisjoint(owner["kind"] for owner in pod["metadata"].get("ownerReferences", ()))


def is_heard(node: dict[str, Any]) -> bool:
    """The pods of a dead node never end."""
    conditions = node["status"].get("conditions", ())
    return any(entry["type"] == "Ready" and entry["status"] != "Unknown" for entry in conditions)


def evictions(names: list[str], limit_s: int) -> list[list[str]]:
    """Return kubectl's arguments to evict the pods that can move. Finished jobs keep theirs, and so their logs."""
    options = ["drain", "--ignore-daemonsets", "--delete-emptydir-data", f"--timeout={limit_s}s"]
    labels = ("pod-template-hash", "statefulset.kubernetes.io/pod-name")
    return [[*options, f"--pod-selector={label}", *names] for label in labels]
