"""Cordons a node for a cause, which is noted on it, so that only the same cause returns it."""

import json
from typing import Any

from . import operators
from .kubectl import kubectl
from .node import Work
from .workers import FAULT, NOTE, cause_of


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
