#!/usr/bin/python
"""Sets flow control and ARP on a node's RoCE rails, and points NCCL and UCX at them."""

from pathlib import Path
from typing import Any

from ..module_utils import files, pending, rails
from ..module_utils.node import Work, main, run

DOCUMENTATION = """
module: roce
short_description: Converge what follows from a node's RoCE adapters
description:
  - Maps the traffic class's DSCP to its priority, and sets priority flow control. That drops the link for a moment,
    so after the first converge it is recorded as a pending reboot.
  - Sets the running kernel's ARP settings, and the keys of NCCL and UCX. A rail with no RDMA device is left out,
    with a warning.
options:
  rails: {description: Each with C(pci)., type: list, elements: dict, required: true}
  traffic_class: {description: The DSCP times four and the two ECN bits., type: int, required: true}
  pfc: {description: Whether its priority has flow control., type: bool, required: true}
  routed: {description: Whether each rail reaches the others., type: bool, required: true}
"""
EXAMPLES = """
- name: Set flow control on one rail
  rackwright.cluster.roce:
    rails: [{pci: "0000:18:00.0"}]
    traffic_class: 106
    pfc: true
    routed: false
"""

ARGUMENTS = {
    "rails": {"type": "list", "elements": "dict", "required": True},
    "traffic_class": {"type": "int", "required": True},
    "pfc": {"type": "bool", "required": True},
    "routed": {"type": "bool", "required": True},
}
BOOT_SETTINGS = Path("/etc/rackwright/roce.json")


def _flow_control(params: dict[str, Any], interfaces: list[str], work: Work) -> None:
    commands = [
        command
        for name in interfaces
        for command in rails.flow_control_commands(
            name, rails.flow_control(name), params["traffic_class"], params["pfc"]
        )
    ]
    if BOOT_SETTINGS.exists():
        pending.ensure(work, "roce-flow-control", "the rails' flow control must change" if commands else None)
    elif commands and work.change("flow control", "", "\n".join(commands)):
        for command in commands:
            run(command.split())


def converge(params: dict[str, Any], work: Work) -> None:
    ports = [rails.find(rail["pci"]) for rail in params["rails"]]
    for number, (rail, port) in enumerate(zip(params["rails"], ports, strict=True)):
        if not port["device"]:
            work.warnings.append(f"Rail {number} has no RDMA device that runs Ethernet at {rail['pci']}")
    for path, text in rails.stale(ports, params["traffic_class"], params["routed"]).items():
        files.ensure(work, path, files.File(text.encode()))
    for path, value in rails.arp_differences(ports).items():
        if work.change(path, path.read_text(), value):
            path.write_text(value)
    _flow_control(params, [port["interface"] for port in ports if port["interface"]], work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
