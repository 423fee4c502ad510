#!/usr/bin/python
"""Gives nodes that arrive their places in the partitions of a running OpenSM."""

import json
import re
from pathlib import Path
from typing import Any

from ansible.module_utils import rackwright_files as files
from ansible.module_utils import rackwright_pending as pending
from ansible.module_utils.rackwright_node import Work, main, run

DOCUMENTATION = """
module: rackwright_partitions
short_description: Apply a converge's partitions without a restart, if they differ only by these nodes and by lost ports
description:
  - Any other difference stays pending, since it could cut a running job off.
options:
  fabric: {description: Its name., type: str, required: true}
  nodes: {description: The nodes that arrive., type: list, elements: str, default: []}
"""

ARGUMENTS = {"fabric": {"type": "str", "required": True}, "nodes": {"type": "list", "elements": "str", "default": []}}


def _places(text: str) -> set[tuple[str, str, str]]:
    """Each as its partition, its member, and full or limited."""
    rules = re.findall(r"(\S+) :([^;]*);", text)
    return {(rule, *member) for rule, members in rules for member in re.findall(r"(\w+)=(\w+)", members)}


def concerns_only(nodes: list[str], running: str, written: str, guids: dict[str, str]) -> bool:
    """``guids`` has each port of the site, as HOST PORT."""
    owners = {guid: name.split()[0] for name, guid in guids.items()}
    changed = {member for _, member, _ in _places(running) ^ _places(written)}
    return all(owners[member] in nodes if member in owners else member.startswith("0x") for member in changed)


def converge(params: dict[str, Any], work: Work) -> None:
    fabric = params["fabric"]
    running, written = (
        Path(f"{folder}{fabric}/partitions.conf") for folder in ("/run/rackwright-opensm-", "/etc/opensm/")
    )
    if not running.exists():
        return
    guids = json.loads(written.with_name("guids.json").read_text())
    if not concerns_only(params["nodes"], running.read_text(), written.read_text(), guids):
        work.warnings.append(f"Other changes of {fabric}'s partitions are pending. All wait for playbooks/upgrade.yml.")
    elif files.ensure(work, running, files.read(written)) and not work.check_mode:
        run(["systemctl", "kill", "--signal=HUP", f"rackwright-opensm@{fabric}.service"])
        others = (running.with_name(name) for name in ("opensm.conf", "roots.conf"))
        if all(path.read_text() == written.with_name(path.name).read_text() for path in others):
            (pending.FOLDER / f"opensm-{fabric}.json").unlink(missing_ok=True)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
