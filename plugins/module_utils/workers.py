"""What a drain reads of Kubernetes' nodes and pods. Probes import it too, so it needs no Ansible."""

from typing import Any

NOTE = "rackwright/drained-for"
FAULT = "rackwright/cordoned-for"
"""Monitoring's own annotation. A node that has it returns only by a validation."""
LIVE = "--field-selector=status.phase!=Succeeded,status.phase!=Failed"
_NO_JOBS = {"DaemonSet", "Node", "ReplicaSet", "StatefulSet"}


def cause_of(node: dict[str, Any]) -> str | None:
    return str(node["metadata"].get("annotations", {}).get(NOTE) or "") or None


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
