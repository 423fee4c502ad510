#!/usr/bin/python
"""Empties Slurm's nodes without ending a job, and returns them."""

from typing import Any

from ..module_utils import operators, slurm
from ..module_utils.node import Work, main
from ..module_utils.waiting import polls

DOCUMENTATION = """
module: slurm_drain
short_description: Drain Slurm's nodes and wait for their jobs, or resume them
description:
  - It runs where root can run scontrol. It waits for a minute, and returns the C(jobs) that are left.
  - It resumes only the nodes that it drained for the same cause.
  - For a login node it waits for the interactive jobs that were started there.
options:
  nodes: {description: Their names. Those that Slurm lacks are passed over., type: list, elements: str, required: true}
  cause: {description: It becomes each node's reason., type: str, required: true}
  state:
    description: What they are to be. The states are those of M(rackwright.cluster.drain). C(deleted) is C(cordoned).
    type: str
    choices: [cordoned, drained, emptied, deleted, released]
    default: drained
"""
EXAMPLES = """
- name: Drain a node, and wait until its jobs have ended
  rackwright.cluster.slurm_drain:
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


def _by_operator(name: str, node: slurm.Node, cause: str | None, work: Work) -> None:
    """A fault's reason is kept behind the operator's, and outlasts it."""
    before = node.reason if node.is_drained else ""
    own, mark, codes = before.partition(slurm.FAULT)
    earlier = own.removeprefix(slurm.OURS).strip(" |") if own.startswith(slurm.OURS) else None
    if not operators.may_replace(name, earlier, cause, work.warnings):
        return
    if mark and not cause:
        work.warnings.append(operators.still_faulty(name, codes))
    reason = " | ".join(filter(None, (cause and slurm.OURS + cause, mark + codes)))
    if reason != before and work.change(f"node {name}", before, reason):
        slurm.drain([name], reason) if reason else slurm.resume([name])


def converge(params: dict[str, Any], work: Work) -> None:
    nodes = {name: node for name, node in slurm.nodes().items() if name in params["nodes"]}
    reason, left = slurm.OURS + params["cause"], []
    if operators.is_theirs(params["cause"]):
        for name, node in nodes.items():
            _by_operator(name, node, None if params["state"] == "released" else params["cause"], work)
    elif params["state"] == "released":
        ours = [name for name, node in nodes.items() if node.is_drained and node.reason == reason]
        if ours and work.change("drained nodes", "\n".join(ours), ""):
            slurm.resume(ours)
    elif (free := [name for name in nodes if not nodes[name].is_drained]) and work.change(reason, "", "\n".join(free)):
        slurm.drain(free, reason)
    for _ in polls(60, 5) if params["state"] in ("drained", "emptied") and not work.check_mode else ():
        if not (left := sorted({job for some in slurm.jobs(params["nodes"]).values() for job in some})):
            break
    work.results.update(jobs=left, msg=f"These still run: Slurm's jobs {', '.join(left)}" if left else "")


if __name__ == "__main__":
    main(ARGUMENTS, converge)
