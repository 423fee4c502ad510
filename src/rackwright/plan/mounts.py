"""The file systems that each node mounts."""

from contextlib import suppress
from ipaddress import IPv4Address
from typing import Any

from rackwright.plan.core import Plan
from rackwright.site.mounts import NFS, Mount
from rackwright.site.roster import Node

_RDMA = ("proto=rdma", "port=20049")


def points(plan: Plan) -> list[str]:
    return list(plan.cluster.storage.mounts) if plan.mode("mounts") != "off" else []


def _rdma_server(host: Node, mount: Mount) -> IPv4Address | None:
    """Return the address at which the node reaches an NFS server through an adapter of its own."""
    server = mount.rdma_server
    with suppress(ValueError):
        server = server or IPv4Address(mount.source.partition(":")[0])
    subnets = [rail.network for rail in host.rails] + (
        [host.networks["ipoib"].cidr] if "ipoib" in host.networks else []
    )
    is_free = mount.type in NFS and not mount.names_transport()
    return server if is_free and server and any(server in subnet for subnet in subnets) else None


def of_host(plan: Plan, host: Node) -> list[dict[str, Any]]:
    entries = []
    for path, mount in plan.cluster.storage.mounts.items():
        entry = {"path": path, "type": mount.type, "source": mount.source, "options": mount.options}
        if server := _rdma_server(host, mount):
            entry |= {"source": f"{server}:{mount.source.partition(':')[2]}", "options": [*_RDMA, *mount.options]}
        entries.append(entry)
    return entries


def host_variables(plan: Plan, host: Node) -> dict[str, Any]:
    if not plan.cluster.storage.mounts:
        return {}
    # A control plane's API must answer while the file system does not.
    return {"mounts_file_systems": of_host(plan, host), "mounts_hold_kubelet": host.scheduler == "kubernetes"}
