#!/usr/bin/python
"""Empties nodes without ending a job, and returns them."""

import json
from typing import Any

from ..module_utils import cordons, operators, workers
from ..module_utils.kubectl import kubectl
from ..module_utils.node import Work, main
from ..module_utils.waiting import polls

DOCUMENTATION = """
module: drain
short_description: Cordon nodes, wait for their jobs and evict what can move; or uncordon them
description:
  - It runs on a control plane. It waits for a minute, and returns the C(jobs) that are left.
  - It uncordons only the nodes that it cordoned for the same cause.
  - A cause that starts with C(operator) replaces that of an upgrade, and its release ends a plain cordon too.
options:
  nodes: {description: Their names., type: list, elements: str, required: true}
  cause: {description: It is noted on each node., type: str, required: true}
  state:
    description: What they are to be. One is C(emptied) once it is drained or dead. It is then C(deleted) from the API.
    type: str
    choices: [cordoned, drained, emptied, deleted, released]
    default: drained
"""
EXAMPLES = """
- name: Cordon a node, and wait until its jobs have ended
  rackwright.cluster.drain:
    nodes: [gpu03]
    cause: reboot
  register: drained
  until: drained.jobs | length == 0
  retries: 60
"""

ARGUMENTS = {
    "nodes": {"type": "list", "elements": "str", "required": True},
    "cause": {"type": "str", "required": True},
    "state": {
        "type": "str",
        "choices": ["cordoned", "drained", "emptied", "deleted", "released"],
        "default": "drained",
    },
}


def _items(*what: str) -> list[dict[str, Any]]:
    return list(json.loads(kubectl("get", *what, "--output=json", request_s=120))["items"])


def jobs(pods: list[dict[str, Any]], nodes: list[str]) -> list[str]:
    """The pods whose work an eviction would lose."""
    return [
        f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
        for pod in pods
        if pod["spec"].get("nodeName") in nodes and workers.is_job(pod)
    ]


def _empty(names: list[str]) -> list[str]:
    for _ in polls(60, 10):
        if not (left := jobs(_items("pods", "--all-namespaces", workers.LIVE), names)):
            break
    for arguments in () if left else workers.evictions(names, 600):
        kubectl(*arguments)
    return left


def converge(params: dict[str, Any], work: Work) -> None:
    nodes = {name: node for node in _items("nodes") if (name := node["metadata"]["name"]) in params["nodes"]}
    state, drains = params["state"], params["state"] != "released"
    for name, node in nodes.items():
        if operators.is_theirs(params["cause"]):
            cordons.by_operator(node, params["cause"] if drains else None, work)
        elif drains and not node["spec"].get("unschedulable"):
            cordons.cordon(name, params["cause"], work)
        elif not drains and workers.cause_of(node) == params["cause"]:
            cordons.cordon(name, None, work)
    names = [
        name for name, node in nodes.items() if state == "drained" or (state == "emptied" and workers.is_heard(node))
    ]
    left = _empty(names) if names and not work.check_mode else []
    if state == "deleted" and nodes and work.change("nodes", "\n".join(nodes), ""):
        kubectl("delete", "nodes", "--", *nodes)
    work.results.update(jobs=left, msg=f"These still run: {', '.join(left)}" if left else "")


if __name__ == "__main__":
    main(ARGUMENTS, converge)
