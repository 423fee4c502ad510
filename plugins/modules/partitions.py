#!/usr/bin/python
"""Gives new nodes their places in the partitions and the routing of a running OpenSM."""

import json
import re
from pathlib import Path
from typing import Any

from ..module_utils import files, pending
from ..module_utils.node import Work, main, run

DOCUMENTATION = """
module: partitions
short_description: Apply a converge's partitions without a restart, if they differ only by these nodes and by lost ports
description:
  - The list of compute nodes, from which ftree balances its routes, is applied under the same condition.
  - Any other difference stays pending, since it could cut a running job off.
options:
  fabric: {description: Its name., type: str, required: true}
  nodes: {description: The new nodes., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Let a new node's ports in
  rackwright.cluster.partitions:
    fabric: compute
    nodes: [gpu09]
"""

ARGUMENTS = {"fabric": {"type": "str", "required": True}, "nodes": {"type": "list", "elements": "str", "default": []}}
RUNNING = "/run/rackwright-opensm-"
WRITTEN = Path("/etc/opensm")
_LISTS = ("partitions.conf", "compute-nodes.conf")
_OTHERS = ("opensm.conf", "roots.conf")


def _places(text: str) -> set[tuple[str, str, str]]:
    """Return each member with its partition, and full or limited. A compute node has only its GUID."""
    *rules, rest = re.sub(r"#.*", "", text).split(";")
    places = {("", word, "") for word in rest.split()}
    for definition, _, listed in (rule.partition(":") for rule in rules):
        members = (member.strip().partition("=") for member in listed.split(","))
        places |= {(definition.strip(), name, kind) for name, _, kind in members}
    return places


def concerns_only(nodes: list[str], running: str, written: str, guids: dict[str, str]) -> bool:
    """``guids`` has each port of the site, as HOST PORT."""
    owners = {guid: name.split()[0] for name, guid in guids.items()}
    changed = {member for _, member, _ in _places(running) ^ _places(written)}
    return all(owners[member] in nodes if member in owners else member.startswith("0x") for member in changed)


def converge(params: dict[str, Any], work: Work) -> None:
    fabric = params["fabric"]
    running, written = Path(f"{RUNNING}{fabric}"), WRITTEN / fabric
    applied = False
    for name in (name for name in _LISTS if (running / name).exists()):
        guids = json.loads((written / "guids.json").read_text())
        if concerns_only(params["nodes"], (running / name).read_text(), (written / name).read_text(), guids):
            applied |= files.ensure(work, running / name, files.read(written / name))
        else:
            work.warnings.append(f"Other changes of {fabric}'s {name} are pending. All wait for playbooks/upgrade.yml.")
    if applied and not work.check_mode:
        run(["systemctl", "kill", "--signal=HUP", f"rackwright-opensm@{fabric}.service"])
        if all(files.read(running / name) == files.read(written / name) for name in (*_LISTS, *_OTHERS)):
            (pending.FOLDER / f"opensm-{fabric}.json").unlink(missing_ok=True)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
