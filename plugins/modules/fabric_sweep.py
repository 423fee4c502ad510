#!/usr/bin/python
"""Looks at the fabrics on which a node is to run a subnet manager. It changes nothing."""

import json
import re
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import apt, diags, hcas
from ..module_utils.node import run

DOCUMENTATION = """
module: fabric_sweep
short_description: Dump each fabric, and list its subnet managers
description:
  - M(rackwright.cluster.opensm_files) calls it, and judges what it finds.
options:
  fabrics:
    description: Each with its C(name) and the node's C(adapter) on it.
    type: list
    elements: dict
    required: true
"""
EXAMPLES = """
- name: Dump the compute fabric
  rackwright.cluster.fabric_sweep:
    fabrics: [{name: compute, adapter: {pci: "0000:18:00.0", port: 1}}]
  register: swept
"""

ARGUMENTS = {"fabrics": {"type": "list", "elements": "dict", "required": True}}


def _sweep(fabric: dict[str, Any]) -> dict[str, Any]:
    port = hcas.find(fabric["adapter"], hcas.present())
    known = Path("/etc/opensm", fabric["name"], "guids.json")
    found = {"port": port, "guids": json.loads(known.read_text()) if known.exists() else {}, "managers": [], "dump": ""}
    if not (port and port["link_layer"] == "InfiniBand"):
        return {**found, "error": f"it has no InfiniBand port like {fabric['adapter']}"}
    try:
        return {**found, "dump": diags.dump(port), "managers": diags.managers(port)}
    except diags.FabricError as error:  # This must not stop the converge that would fix it.
        return {**found, "error": str(error)}


def _other_managers() -> list[str]:
    """The control groups of the OpenSM processes that no unit of ours started."""
    processes = run(["pgrep", "--exact", "opensm"], check=False).stdout.split()
    groups = [run(["cat", f"/proc/{pid}/cgroup"], check=False).stdout for pid in processes]
    return [re.split(r"[/\n]", text.strip())[-1] for text in groups if text and "rackwright-opensm@" not in text]


if __name__ == "__main__":
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    sweeps = {fabric["name"]: _sweep(fabric) for fabric in module.params["fabrics"]}
    version = opensm.version if (opensm := apt.installed().get("opensm")) else ""
    module.exit_json(changed=False, fabrics=sweeps, other_managers=_other_managers(), version=version)
