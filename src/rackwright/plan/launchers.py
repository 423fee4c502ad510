"""Which launcher starts the benchmarks on each GPU node."""

from rackwright.plan.core import Plan
from rackwright.plan.kubernetes import VALIDATION
from rackwright.site.acceptance import LauncherName
from rackwright.site.roster import Node


def available(plan: Plan) -> list[LauncherName]:
    """Return the launchers that the site can use. The first is that of most sites of its kind."""
    has_pods = plan.cluster.kubernetes is not None and plan.mode("kubernetes") != "off"
    offered: list[tuple[LauncherName, object]] = [
        ("pods", plan.deploys),
        ("slurm", plan.slurm_controllers),
        ("pods", has_pods),
        ("ssh", True),
    ]
    return list(dict.fromkeys(name for name, is_there in offered if is_there))


def launcher_of(plan: Plan, host: Node) -> LauncherName:
    if chosen := plan.cluster.validation.launcher:
        return chosen
    if not host.scheduler or plan.mode(host.scheduler) == "off":
        return "ssh"
    return "pods" if host.scheduler == "kubernetes" else "slurm"


def namespace(plan: Plan) -> str:
    """Return that of the benchmarks' pods. On an external Kubernetes it is made for one run."""
    return VALIDATION if plan.deploys else "rackwright-benchmarks"
