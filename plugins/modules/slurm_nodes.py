#!/usr/bin/python
"""Keeps Slurm's jobs off the nodes that are new, in maintenance or leaving."""

import re
from pathlib import Path
from typing import Any

from ..module_utils import slurm
from ..module_utils.node import RefusalError, Work, main, retry

DOCUMENTATION = """
module: slurm_nodes
short_description: Drain the nodes of Slurm that are new, in maintenance or leaving
description:
  - It runs on a controller.
options:
  step:
    description:
      - C(leave) comes before a new slurm.conf. It drains the nodes that are not among C(nodes), and returns as C(kept)
        those that still run jobs, which would end if slurm.conf lost the node.
      - C(hold) comes after it, and before any new node's slurmd starts.
    type: str
    required: true
    choices: [leave, hold]
  nodes: {description: All that are to run jobs., type: list, elements: str, default: []}
  joining: {description: Those whose slurmd has never run., type: list, elements: str, default: []}
  maintenance: {description: Those that are out of service., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Drain the nodes that are to leave
  rackwright.cluster.slurm_nodes:
    step: leave
    nodes: [gpu01, gpu02]
  register: leaving
"""

ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ["leave", "hold"]},
    **{key: {"type": "list", "elements": "str", "default": []} for key in ("nodes", "joining", "maintenance")},
}
CONF = Path("/etc/slurm/slurm.conf")
MAINTENANCE = slurm.OURS + "maintenance"
LEAVING = slurm.OURS + "leaving"


def _drain(names: list[str], known: dict[str, slurm.Node], reason: str, work: Work) -> None:
    """A node that was drained for another reason keeps it, and so stays drained when it is back in service."""
    free = [name for name in names if name not in known or not known[name].is_drained]
    if free and work.change(reason, "", "\n".join(free)):
        slurm.drain(free, reason)


def leave(params: dict[str, Any], work: Work) -> None:
    text = CONF.read_text() if CONF.exists() else ""
    ours = re.findall(r"^NodeName=(\S+)", text, re.MULTILINE) if text.startswith("# Written by Rackwright") else []
    work.results["kept"] = []
    if leaving := sorted({name for names in ours for name in names.split(",")}.difference(params["nodes"])):
        try:
            known = slurm.nodes()
        except slurm.SlurmError as error:
            raise RefusalError(f"Slurm cannot say whether {leaving[0]} runs jobs. Start slurmctld. {error}") from error
        _drain([name for name in leaving if name in known], known, LEAVING, work)
        work.results["kept"] = sorted(slurm.jobs(leaving))


def _has_teams() -> bool:
    """Whether the cluster is in use. A first converge makes the accounts last."""
    return bool(set(slurm.call("sshare", "--noheader", "--parsable2", "--format=Account").split()) - {"root"})


def hold(params: dict[str, Any], work: Work) -> None:
    try:
        known = retry(slurm.nodes, 0 if work.check_mode else 120, "no slurmctld answers")
    except RefusalError:
        if work.check_mode:  # The tasks before this one would have started it.
            return
        raise
    if params["joining"] and _has_teams():
        _drain(params["joining"], known, slurm.ARRIVAL, work)
        work.warnings.append(f"{', '.join(params['joining'])} will be drained until a validation of it passes.")
    _drain([name for name in params["maintenance"] if name not in params["joining"]], known, MAINTENANCE, work)
    in_service = set(params["nodes"]).difference(params["maintenance"])
    back = [name for name, node in known.items() if node.reason in (MAINTENANCE, LEAVING) and name in in_service]
    if back and work.change("drained nodes", "\n".join(back), ""):
        slurm.resume(back)


def converge(params: dict[str, Any], work: Work) -> None:
    {"leave": leave, "hold": hold}[params["step"]](params, work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
