#!/usr/bin/python
"""Compares the names of a node's RDMA adapters with the plan. It renames none."""

import json
from typing import Any

from ..module_utils import pending, renaming
from ..module_utils.node import Work, main

DOCUMENTATION = """
module: rdma_names
short_description: Find a node's RDMA adapters, and record a pending reboot if one must be renamed
description:
  - The result has C(settings), for the program that names the adapters at boot.
options:
  adapters:
    description: Each with C(name), and C(pci) or C(device).
    type: list
    elements: dict
    required: true
  reserved: {description: Further names that no other adapter may have., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Name an adapter by its slot
  rackwright.cluster.rdma_names:
    adapters: [{name: mlx5_0, pci: "0000:18:00.0"}]
  register: found
"""

ARGUMENTS = {
    "adapters": {"type": "list", "elements": "dict", "required": True},
    "reserved": {"type": "list", "elements": "str", "default": []},
}


def converge(params: dict[str, Any], work: Work) -> None:
    before = json.loads(renaming.SETTINGS.read_text()) if renaming.SETTINGS.exists() else {}
    settings = work.results["settings"] = renaming.locate(params["adapters"], params["reserved"], before)
    names = renaming.present()
    changes = ", ".join(f"{names[pci]} to {name}" for pci, name in sorted(renaming.misnamed(settings, names).items()))
    pending.ensure(work, "rdma-names", f"its adapters must be renamed: {changes}" if changes else None)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
