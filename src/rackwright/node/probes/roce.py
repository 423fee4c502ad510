"""A node's RoCE ports, with their addresses, routes and flow control."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def _ip(*words: str) -> Any:
    done = subprocess.run(["ip", "-4", "--json", *words], capture_output=True, text=True, timeout=15, check=True)
    return json.loads(done.stdout)


def _defeats_rdma(key: str, value: str, gids: set[int]) -> bool:
    if key == "NCCL_IB_DISABLE":
        return value not in ("", "0")
    if key == "NCCL_NET":
        return value.lower() == "socket"
    if key in ("NCCL_IB_GID_INDEX", "UCX_IB_GID_INDEX"):
        return value.isdecimal() and bool(gids - {int(value)})
    if key == "UCX_TLS" and value.startswith("^"):  # It lists the transports not to use.
        return "ib" in value[1:].split(",")
    return key == "UCX_TLS" and not any(name.startswith(("all", "ib", "rc", "dc", "ud")) for name in value.split(","))


def no_rdma(files: list[Path], gids: set[int]) -> Iterator[str]:
    """Find the lines with which NCCL or UCX use TCP, or another GID than a rail's."""
    for file in filter(Path.exists, files):
        for line in file.read_text(errors="replace").splitlines():
            key, _, value = (part.strip() for part in line.partition("="))
            if _defeats_rdma(key, value, gids):
                yield f"{key}={value} in {file}"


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
