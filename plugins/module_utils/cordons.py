"""Cordons a node for a cause, which is noted on it, so that only the same cause returns it."""

import json
from typing import Any

from .kubectl import kubectl
from .node import Work

NOTE = "rackwright/drained-for"


def cause_of(node: dict[str, Any]) -> str | None:
    return str(node["metadata"].get("annotations", {}).get(NOTE) or "") or None


def fields(cause: str | None) -> dict[str, Any]:
    return {"metadata": {"annotations": {NOTE: cause}}, "spec": {"unschedulable": bool(cause)}}


def cordon(name: str, cause: str | None, work: Work) -> None:
    """With no cause, it uncordons the node."""
    states = ("in service", "cordoned")
    if work.change(f"node {name}", *(states if cause else reversed(states))):
        kubectl("patch", "node", name, "--type=merge", f"--patch={json.dumps(fields(cause))}")
