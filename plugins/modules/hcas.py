#!/usr/bin/python
"""Names a node's adapters on the fabric, and points NCCL and UCX at its compute ports."""

from pathlib import Path
from typing import Any

from ..module_utils import files, hcas
from ..module_utils.node import Work, main, run

DOCUMENTATION = """
module: hcas
short_description: Converge what follows from a node's InfiniBand adapters
description:
  - Loads the management and IPoIB drivers, sets each node description to host, device and PCI address, and
    sets NCCL_IB_HCA and UCX_NET_DEVICES. A port that is absent or runs Ethernet is left out, with a warning.
  - Keeps OFED's openibd from replacing the descriptions after a boot.
  - The result has C(interface), the IPoIB interface of the first storage port, or else of the first compute port.
options:
  host: {description: The host's name., type: str, required: true}
  ports:
    description: Each with C(use), C(port), and C(pci), C(guid) or C(device).
    type: list
    elements: dict
    required: true
"""
EXAMPLES = """
- name: Describe one compute port
  rackwright.cluster.hcas:
    host: gpu01
    ports: [{use: compute, pci: "0000:18:00.0", port: 1}]
"""

ARGUMENTS = {"host": {"type": "str", "required": True}, "ports": {"type": "list", "elements": "dict", "required": True}}
_MANAGEMENT = Path("/sys/class/infiniband_mad")


def converge(params: dict[str, Any], work: Work) -> None:
    planned, ports = params["ports"], hcas.present()
    fabric = [port for port in ports if port["link_layer"] == "InfiniBand"]
    loaded = {"ib_umad": _MANAGEMENT.exists(), "ib_ipoib": any(port["interface"] for port in fabric)}
    for driver in (name for name in loaded if fabric and not loaded[name]):
        if work.change(driver, "not loaded", "loaded"):
            # It fails between a new OFED's installation and the reboot.
            if refusal := run(["modprobe", driver], check=False).stderr.strip():
                work.warnings.append(refusal)
            ports = hcas.present()
    for port in planned:
        found, name = hcas.find(port, ports), port.get("pci") or port.get("device")
        if found is None:
            there = ", ".join(f"{entry['device']} at {entry['pci']}" for entry in ports) or "none"
            work.warnings.append(f"{params['host']} has no adapter {name}. It has: {there}")
        elif found["link_layer"] != "InfiniBand":
            work.warnings.append(f"{params['host']} runs {found['link_layer']} on its {port['use']} port {name}")
    described = {port["device"]: port["description"] for port in ports}
    for device, wanted in hcas.descriptions(params["host"], planned, ports).items():
        path = hcas.DEVICES / device / "node_desc"
        if described[device] != wanted and work.change(path, described[device], wanted):
            path.write_text(wanted)
    for path, text in (hcas.stale(planned, ports) | hcas.openibd_settings()).items():
        files.ensure(work, path, files.File(text.encode()))
    candidates = hcas.usable(planned, ports, "storage") or hcas.usable(planned, ports, "compute")
    work.results["interface"] = candidates[0]["interface"] if candidates else None


if __name__ == "__main__":
    main(ARGUMENTS, converge)
