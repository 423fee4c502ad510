"""Which nodes repair themselves, and from where."""

from typing import Any

from rackwright.plan import monitoring
from rackwright.plan.core import Plan
from rackwright.plan.names import fqdn
from rackwright.site.roster import Node

USER, FOLDER = "rackwright-repair", "/etc/rackwright/repair"


def servers(plan: Plan) -> list[Node]:
    return [host for host in plan.managed("repair") if host.role == "management"]


def members(plan: Plan) -> list[Node]:
    """Return the nodes that monitoring cordons for a fault."""
    schedulers = ["kubernetes"] * plan.deploys + ["slurm"] * bool(monitoring.slurm_watchers(plan))
    return [host for host in plan.in_service() if host.role == "gpu" and host.scheduler in schedulers]


def budget(plan: Plan) -> int:
    return sum(monitoring.cordon_limit(plan, name) for name in {str(host.scheduler) for host in members(plan)})


def layer_variables(plan: Plan) -> dict[str, Any]:
    if plan.mode("repair") != "managed":
        return {}
    databases = {fqdn(plan.cluster, host.name): str(host.addresses["management"]) for host in plan.database_nodes}
    return {"repair_servers": list(databases.values()), "repair_database_servers": databases}
