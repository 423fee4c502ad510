"""Cordons the GPU nodes that have a hard fault, returns them, and gives Kubernetes' view of the nodes as metrics.

It runs on each control plane.
"""

import http.client
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rackwright.node.probes.kubernetes import CAUSE, DRAINED, VALIDATED, KubectlError, holds, items, kubectl
from rackwright.node.watchers.faults import POLL_S, hard_faults, present_alerts
from rackwright.node.watchers.textfile import Sample, write

Node = dict[str, Any]
EVERY_S = 15
VALID_S = 300
"""How long a passed validation waits for its node's alerts to end."""
_TURN_S, _TURN = 20, ("configmap", "rackwright-cordon", "--namespace=kube-system")


@dataclass
class Decision:
    cordon: dict[str, str] = field(default_factory=dict)
    """The nodes, each with its fault codes."""
    refused: list[str] = field(default_factory=list)
    uncordon: list[str] = field(default_factory=list)
    forget: list[str] = field(default_factory=list)
    """Somebody has uncordoned these by hand."""

    def __bool__(self) -> bool:
        return bool(self.cordon or self.uncordon or self.forget)


def _notes(node: Node) -> dict[str, str]:
    return dict(node["metadata"].get("annotations", {}))


def decide(nodes: dict[str, Node], faults: dict[str, str], limit: int, now: float) -> Decision:
    """Only the nodes that were cordoned here count against the limit, and only they are returned."""
    decision = Decision()
    workers = {name: n for name, n in nodes.items() if n["metadata"]["labels"].get("rackwright/role") == "gpu"}
    room = limit - sum(CAUSE in _notes(node) for node in workers.values() if node["spec"].get("unschedulable"))
    for name, node in sorted(workers.items()):
        is_cordoned, notes = node["spec"].get("unschedulable"), _notes(node)
        if name in faults:
            if not is_cordoned and len(decision.cordon) < room:
                decision.cordon[name] = faults[name]
            elif not is_cordoned:
                decision.refused.append(name)
        elif CAUSE in notes and not is_cordoned:
            decision.forget.append(name)
        elif CAUSE in notes and (at := notes.get(VALIDATED, "")).isdecimal() and now - int(at) < VALID_S:
            decision.uncordon.append(name)
    return decision


def take_turn() -> float | None:
    """When the turn ends, if it was free. Two that acted at once could each use the last room under the limit."""
    found, now = kubectl("get", *_TURN, "--ignore-not-found", "--output=json"), time.time()
    turn = json.loads(found or '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "rackwright-cordon"}}')
    if abs(now - float(turn.get("data", {}).get("taken", 0))) < _TURN_S:
        return None
    try:  # The API refuses it if another has written since the read.
        taken = json.dumps(turn | {"data": {"taken": str(now)}})
        kubectl("replace" if found else "create", _TURN[2], "--filename=-", stdin=taken)
    except KubectlError:
        return None
    return now + _TURN_S


def end_turn(until: float) -> None:
    """The next fault then need not wait for it to run out."""
    if (left_s := until - time.time() - 2) >= 1:
        kubectl("patch", *_TURN, "--type=merge", '--patch={"data": {"taken": "0"}}', limit_s=left_s)


def _nodes() -> dict[str, Node]:
    return {node["metadata"]["name"]: node for node in items("nodes")}


def act(faults: dict[str, str], limit: int, until: float) -> None:
    nodes = _nodes()
    decision = decide(nodes, faults, limit, time.time())
    causes: dict[str, str | None] = {**decision.cordon, **dict.fromkeys(decision.uncordon + decision.forget)}
    for name, cause in causes.items():
        if (left_s := until - time.time() - 2) < 1:
            return
        # A drain that was asked for since the fault outlasts it. The note of one that was undone by hand is stale.
        is_drained = name in decision.uncordon and DRAINED in _notes(nodes[name])
        notes = {CAUSE: cause, VALIDATED: None} | ({} if is_drained else {DRAINED: None})
        metadata = {"annotations": notes, "resourceVersion": nodes[name]["metadata"]["resourceVersion"]}
        patch = json.dumps({"metadata": metadata, "spec": {"unschedulable": bool(cause) or is_drained}})
        kubectl("patch", "node", name, "--type=merge", f"--patch={patch}", limit_s=left_s)
        print(f"{name} is cordoned for {cause}" if cause else f"{name} is no longer cordoned for a fault", flush=True)


def samples(nodes: dict[str, Node], refused: list[str]) -> Iterator[Sample]:
    for name, node in nodes.items():
        is_cordoned = bool(node["spec"].get("unschedulable"))
        yield "kubernetes_node_ready", {"node": name}, holds(node, "Ready")
        yield "kubernetes_node_cordoned", {"node": name, "cause": _notes(node).get(CAUSE, "")}, is_cordoned
    yield from (("cordon_refused", {"node": name}, 1) for name in refused)


def once(limit: int, file: Path) -> dict[str, str] | None:
    """Return the faults that are dealt with, or None if it was another's turn."""
    try:
        nodes = _nodes()
    except KubectlError:
        write(file, [("kubernetes_api_up", {}, 0)])
        raise
    faults = hard_faults(present_alerts())
    decision = decide(nodes, faults, limit, time.time())
    write(file, [("kubernetes_api_up", {}, 1), *samples(nodes, decision.refused if limit else [])])
    if decision:
        if not (until := take_turn()):
            return None
        act(faults, limit, until)
        end_turn(until)
    return faults


def await_change(faults: dict[str, str] | None) -> None:
    for _ in range(EVERY_S // POLL_S):
        time.sleep(POLL_S)
        if hard_faults(present_alerts()) != faults:
            return


if __name__ == "__main__":
    while True:
        try:
            await_change(once(int(sys.argv[1]), Path("kubernetes.prom")))
        except (KubectlError, OSError, ValueError, http.client.HTTPException) as error:
            print(f"nothing is decided: {error}", flush=True)
            time.sleep(EVERY_S)
