"""The ingress proxy: its names, and where each leads."""

from typing import Any

from rackwright.plan import kubernetes
from rackwright.plan.core import Plan
from rackwright.plan.names import fqdn
from rackwright.plan.s3 import PORT as S3_PORT

PORT = 443
SERVICES = ("mlflow", "metadata", "objects", "registry", "inference")
"""S3 is `objects`, since the name `s3` leads the nodes straight to its servers."""


def names(plan: Plan) -> dict[str, str]:
    wanted = [name for name in SERVICES if name != "objects" or (plan.s3 and plan.s3.servers)]
    return {name: fqdn(plan.cluster, name) for name in wanted if plan.has_door}


def urls(plan: Plan) -> dict[str, str]:
    """An external S3 is reached at its own address."""
    found = {name: f"https://{host}" for name, host in names(plan).items()}
    return {"objects": plan.s3.endpoint, **found} if found and plan.s3 else found


def variables(plan: Plan) -> dict[str, Any]:
    cluster = plan.cluster
    if not (plan.has_door and plan.s3):
        return {}
    registries = [fqdn(cluster, host.name) for host in kubernetes.control_planes(plan)]
    return {
        "door_names": names(plan),
        "door_s3_servers": [f"{name}:{S3_PORT}" for name in plan.s3.servers.values()],
        "door_registry_servers": [f"{name}:{kubernetes.REGISTRY_PUSH_PORT}" for name in registries],
        "door_dns": str(kubernetes.dns_address(plan)),
        "door_service_cidr": str(cluster.networks["services"].cidr),
    }
