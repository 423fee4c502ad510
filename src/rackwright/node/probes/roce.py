"""A node's RoCE ports, with their addresses, routes and flow control."""

import json
import subprocess
from typing import Any

from rackwright.node.probes.rdma_settings import no_rdma


def _ip(*words: str) -> Any:
    done = subprocess.run(["ip", "-4", "--json", *words], capture_output=True, text=True, timeout=15, check=True)
    return json.loads(done.stdout)


def main(addresses: list[str], traffic_class: int, routed: bool) -> dict[str, Any]:
    """``addresses`` has each rail's PCI address."""
    from ansible_collections.rackwright.cluster.plugins.module_utils import rails

    ports = [rails.find(pci) for pci in addresses]
    for port in (port for port in ports if port["interface"]):
        try:
            port["flow_control"] = rails.flow_control(port["interface"])
        except (OSError, ValueError, KeyError, subprocess.TimeoutExpired) as error:
            port["flow_control"] = {"error": f"cannot read the flow control of {port['interface']}: {error}"}
    return {
        "ports": ports,
        "addresses": _ip("address"),
        "rules": _ip("rule"),
        "routes": [route for route in _ip("route", "show", "table", "all") if route.get("table") != "local"],
        "stale": [str(path) for path in (*rails.stale(ports, traffic_class, routed), *rails.arp_differences(ports))],
        "no_rdma": list(no_rdma([rails.NCCL, rails.UCX], {port["gid"]["index"] for port in ports if port.get("gid")})),
    }
