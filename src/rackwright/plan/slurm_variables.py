"""The variables of the roles slurm, apptainer and login."""

from typing import Any

from rackwright.plan import mounts, schedulers, slurm
from rackwright.plan.core import Plan
from rackwright.site.roster import Node
from rackwright.site.slurm import gpu_type

Variables = dict[str, Any]


def _slurm(plan: Plan) -> Variables:
    cluster, database = plan.cluster, plan.slurm_database
    if not (cluster.slurm and cluster.storage.shared and database):
        return {}
    admins = [name for name, user in cluster.users.items() if user.admin]
    return {
        "slurm_cluster": cluster.name,
        "slurm_controllers": {host.name: str(host.addresses["management"]) for host in plan.slurm_controllers},
        "slurm_database": database.name,
        "slurm_database_address": str(database.addresses["management"]),
        "slurm_mount": cluster.storage.shared.mount,
        "slurm_other_mounts": [path for path in mounts.points(plan) if path != cluster.storage.shared.mount],
        "slurm_folders": schedulers.folders(plan),
        "slurm_admins": list(dict.fromkeys(filter(None, [cluster.ssh_user, *admins]))),
        "slurm_environment": cluster.slurm.environment,
        "slurm_pyxis": cluster.slurm.pyxis,
        "slurm_maintenance": [host.name for host in slurm.members(plan) if host.state == "maintenance"],
        "slurm_checks_gpus": plan.mode("gpu") != "off",
        "apptainer_conda_mirror": cluster.mirror.conda or "",
    }


def _login(plan: Plan) -> Variables:
    cluster = plan.cluster
    if not (cluster.kubernetes and plan.deploys):
        return {}
    return {
        "login_kubectl_version": cluster.versions.kubernetes,
        "login_kubectl_checksums": cluster.kubernetes.checksums_of(cluster.versions.kubernetes),
        "login_kubectl_mirror": cluster.mirror.kubernetes or "",
        "login_conda_mirror": cluster.mirror.conda or "",
    }


def group_variables(plan: Plan) -> dict[str, Variables]:
    return {"layer_slurm": _slurm(plan), "layer_login": _login(plan)}


def host_variables(plan: Plan, host: Node) -> Variables:
    cluster, gpus, homes = plan.cluster, host.hardware.gpus, schedulers.shared_homes(plan)
    variables: Variables = {}
    if cluster.slurm and host.scheduler and plan.mode(host.scheduler) != "off":
        variables["preflight_scheduler"] = host.scheduler
    if host.scheduler == "slurm" and plan.has_own_slurm:
        cores = (host.hardware.cpu_cores or 0) // host.hardware.cpu_sockets
        variables["slurm_node"] = {"sockets": host.hardware.cpu_sockets, "cores_per_socket": cores}
        variables["slurm_node"] |= {"gpus": gpus.count, "gpu_type": gpu_type(gpus)} if gpus else {"gpus": 0}
    if cluster.access.directory and homes and (host.role == "login" or "slurm_node" in variables):
        variables |= {"directory_homes": homes, "directory_login_groups": list(cluster.teams)}
    return variables
