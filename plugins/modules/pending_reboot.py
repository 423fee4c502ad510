#!/usr/bin/python
"""Records that a reboot is pending, or that it no longer is."""

from typing import Any

from ..module_utils import pending
from ..module_utils.node import Work, main

DOCUMENTATION = """
module: pending_reboot
short_description: Record that a reboot is pending
description:
  - It never reboots.
options:
  name: {description: Names the record., type: str, required: true}
  reason: {description: Why. With none the record is removed., type: str, default: ""}
"""
EXAMPLES = """
- name: Have the next rolling upgrade reboot this node
  rackwright.cluster.pending_reboot:
    name: bios
    reason: its BIOS settings changed
"""

ARGUMENTS = {"name": {"type": "str", "required": True}, "reason": {"type": "str", "default": ""}}


def converge(params: dict[str, Any], work: Work) -> None:
    pending.ensure(work, params["name"], params["reason"] or None)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
