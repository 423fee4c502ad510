"""What is watched, and from where."""

import math
from typing import Any

from rackwright.plan import kubernetes
from rackwright.plan.core import Plan
from rackwright.plan.fabric_variables import adapter_ports
from rackwright.plan.names import fqdn
from rackwright.plan.s3 import PORT as S3_PORT
from rackwright.plan.storage_variables import verbs_ports
from rackwright.site.hardware import Profile
from rackwright.site.roster import Node

Variables = dict[str, Any]
NODE_PORT, DCGM_PORT = 9100, 9400
S3_USER, S3_SECRET = "rackwright-monitoring", "s3_monitoring"
"""It may read MinIO's metrics, and no bucket."""


def servers(plan: Plan) -> list[Node]:
    return [host for host in plan.in_service() if host.role == "management" and plan.covers("monitoring", host)]


def watches_minio(plan: Plan) -> bool:
    return bool(plan.mode("monitoring") == "managed" and plan.managed("minio"))


def slurm_watchers(plan: Plan) -> list[str]:
    """Return the servers that reach Slurm."""
    return [host.name for host in servers(plan) if any(host is other for other in plan.slurm_controllers)]


def cordon_limit(plan: Plan, scheduler: str = "kubernetes") -> int:
    count = sum(host.role == "gpu" and host.scheduler == scheduler for host in plan.in_service())
    share = plan.cluster.monitoring.cordon_share
    return max(1, math.floor(round(count * share, 6))) if share else 0


def _devices(plan: Plan) -> dict[str, dict[str, str]]:
    """Return what has no exporter. Prometheus connects to an address with a port, and pings one without."""
    port, scale = ":443" * (plan.cluster.bmc.protocol == "redfish"), plan.cluster.storage.scale
    bmcs = [host for host in plan.in_service() if plan.covers("bmc", host) and "bmc" in host.addresses]
    return {
        "bmc": {host.name: f"{host.addresses['bmc']}{port}" for host in bmcs},
        "switch": {name: f"{address}:22" for name, address in plan.switch_addresses.items()},
        "appliance": {name: name for name in (scale.owner.contacts if scale and plan.mode("storage") != "off" else ())},
    }


def targets(plan: Plan) -> dict[str, dict[str, str]]:
    """Each job's addresses, by node, with those in maintenance. They grow with the site, so they are no variable."""
    hosts, gpu = plan.members(), plan.cluster.gpu
    exports = plan.mode("gpu") == "managed" and gpu.dcgm and gpu.exporter
    exporting = [host for host in hosts if exports and plan.covers("gpu", host)]
    databases = plan.managed("postgresql")
    s3 = plan.s3.servers if plan.s3 and watches_minio(plan) else {}
    return {
        "node": {host.name: f"{host.addresses['management']}:{NODE_PORT}" for host in hosts},
        "dcgm": {host.name: f"{host.addresses['management']}:{DCGM_PORT}" for host in exporting},
        "minio": {host.name: f"{s3[host.name]}:{S3_PORT}" for host in hosts if host.name in s3},
        "patroni": {host.name: f"{fqdn(plan.cluster, host.name)}:{kubernetes.PATRONI_PORT}" for host in databases},
        **_devices(plan),
    }


def labels(plan: Plan) -> dict[str, dict[str, str]]:
    """Return what the alerts must know of some nodes."""
    found = {host.name: {"backups": "daily"} for host in plan.managed("backups")}
    return found | {name: {"state": host.state} for name, host in plan.hosts.items() if host.state == "maintenance"}


def layer_variables(plan: Plan) -> Variables:
    if plan.mode("monitoring") != "managed":
        return {}
    settings = plan.cluster.monitoring
    return {
        "prometheus_peers": [str(host.addresses["management"]) for host in servers(plan)],
        "prometheus_retention_days": settings.retention_days,
        "prometheus_retention_gib": settings.retention_gib,
        "prometheus_manual_url": settings.manual_url or "docs",
        "prometheus_kubernetes": plan.deploys,
        "prometheus_cordon_limit": cordon_limit(plan),
        "prometheus_slurm_watchers": slurm_watchers(plan),
        "prometheus_repairs": plan.mode("repair") == "managed",
        "prometheus_drain_limit": cordon_limit(plan, "slurm"),
    }


def hardware_variables(plan: Plan, hardware: Profile) -> Variables:
    if plan.mode("monitoring") != "managed":
        return {}
    storage = plan.cluster.storage
    shared = storage.shared if plan.mode("storage") != "off" else None
    has_scale = bool(shared and shared.kind == "scale")
    without_rdma = bool(storage.scale and storage.scale.settings.get("verbsRdma") == "disable")
    return {
        "node_metrics_gpus": hardware.gpus.count if hardware.gpus and plan.mode("gpu") != "off" else 0,
        "node_metrics_mount": shared.mount if shared else "",
        "node_metrics_scale": has_scale,
        "node_metrics_scale_rdma": has_scale and bool(verbs_ports(plan, hardware)) and not without_rdma,
    }


def _size(plan: Plan, fabric: str) -> dict[str, int]:
    switches = {switch.name for switch in plan.wiring.switches_of(fabric)}
    return {"switches": len(switches), "links": sum({c.a.device, c.b.device} <= switches for c in plan.wiring.cables)}


def host_variables(plan: Plan, host: Node) -> Variables:
    if plan.mode("monitoring") != "managed":
        return {}
    ports = adapter_ports(plan, host) if plan.covers("infiniband", host) else {}
    fabrics = {
        name: {"port": manager.port, **_size(plan, name)}
        for name, managers in plan.managers.items()
        for manager in managers
        if manager.host == host.name and manager.port in ports
    }
    own = {"node_metrics_address": str(host.addresses["management"]), "node_metrics_adapters": ports}
    return own | ({"node_metrics_fabrics": fabrics} if fabrics else {})
