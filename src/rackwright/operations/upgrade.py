"""The order in which nodes take their pending changes, and which of them may go down at all."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from rackwright.base.errors import UsageError
from rackwright.plan.core import Plan
from rackwright.plan.storage_variables import quorum_nodes
from rackwright.site.roster import WORKERS

NodeStatus = dict[str, Any]
"""A node's ``pending`` changes, ``deferred`` packages, ``kubernetes`` versions, and steps left ``unfinished``."""
MINIO = "minio.service"
_ALSO_ASKED = {MINIO: ["minio-pool"], "postgresql": ["rackwright-etcd.service"]}


@dataclass(frozen=True)
class Quorum:
    title: str
    service: str
    """How playbooks/tasks/wait_for_services.yml knows it."""
    members: list[str]
    slack: int
    """How many may be down."""


def quorums(plan: Plan) -> Iterator[Quorum]:
    def majority(title: str, service: str, members: list[str]) -> Quorum:
        return Quorum(title, service, members, (len(members) - 1) // 2)

    if plan.cluster.kubernetes and plan.mode("kubernetes") != "off":
        planes = [host.name for host in plan.hosts.values() if host.role == "management" and host.state != "spare"]
        yield majority("Kubernetes", "kubernetes", planes)
    if plan.has_own_slurm:
        controllers = [host.name for host in plan.slurm_controllers]
        yield Quorum("Slurm", "slurmctld.service", controllers, len(controllers) - 1)
    if plan.cluster.storage.scale and plan.mode("storage") != "off":
        yield majority("Storage Scale", "scale", quorum_nodes(plan))
    if plan.s3 and plan.mode("minio") == "managed":
        yield Quorum("MinIO", MINIO, list(plan.s3.servers), min(len(plan.s3.servers) - 1, 1))
    if plan.database_nodes and plan.mode("postgresql") == "managed":
        yield majority("PostgreSQL", "postgresql", [host.name for host in plan.database_nodes])
    for fabric, managers in plan.managers.items() if plan.mode("subnet_manager") == "managed" else ():
        hosts = [manager.host for manager in managers]
        yield Quorum(f"the subnet manager of {fabric}", f"rackwright-opensm@{fabric}.service", hosts, len(hosts) - 1)


def _quorum_peers(
    node: str, shared: list[Quorum], in_service: set[str], outage: Collection[str]
) -> list[dict[str, str]]:
    """What must be serving elsewhere before the node goes down."""
    peers = []
    for quorum in (quorum for quorum in shared if node in quorum.members):
        absent = [name for name in quorum.members if name not in in_service]
        if not quorum.slack and node not in outage:
            raise UsageError(
                f"{quorum.title} stops while {node} reboots. "
                f"Accept that with -e upgrade_outage={node}, or leave the node out with --limit '!{node}'."
            )
        if 0 < quorum.slack <= len(absent):
            raise UsageError(f"{quorum.title} cannot do without {node} while {', '.join(absent)} is out of service.")
        others = [name for name in quorum.members if name not in (node, *absent)] if quorum.slack else []
        services = [quorum.service, *_ALSO_ASKED.get(quorum.service, ())]
        peers += [{"host": name, "service": service} for name in others for service in services]
    return peers


def _refuse_half_restarts(units: set[str], shared: list[Quorum], in_service: set[str], run: Collection[str]) -> None:
    """MinIO's servers must agree on their settings, and a subnet manager reroutes every node's traffic."""
    for quorum in (quorum for quorum in shared if quorum.service in units):
        needed = in_service.intersection(quorum.members) if quorum.service == MINIO else in_service
        if left_out := sorted(needed.difference(run)):
            raise UsageError(f"The restart of {quorum.title} concerns {', '.join(left_out)} too. Widen --limit.")


def _refuse_newer_kubelets(planes: list[str], statuses: dict[str, NodeStatus]) -> None:
    """Every control plane must have a version before any kubelet has it."""
    for version in {found["kubernetes"]["next"] for found in statuses.values()} - {""}:
        if left_out := [name for name in planes if name not in statuses]:
            raise UsageError(f"Kubernetes {version} concerns {', '.join(left_out)} too. Widen --limit.")
        if behind := [name for name in planes if version not in statuses[name]["kubernetes"].values()]:
            raise UsageError(f"Kubernetes {version} is not on {', '.join(behind)} yet. Run site.yml there first.")


def order(
    plan: Plan, statuses: dict[str, NodeStatus], reboot: bool = False, outage: Collection[str] = ()
) -> dict[str, Any]:
    """Each node's part, and the nodes to drain before the services restart.

    A node's ``turn`` is first, workers, servers or none. The first are those that an earlier run left unfinished, and
    one worker of each profile.
    """
    shared, in_service = list(quorums(plan)), {host.name for host in plan.in_service()}
    servers = {name for quorum in shared for name in quorum.members}
    planes = [host.name for host in plan.managed("kubernetes") if host.role == "management"]
    nodes: dict[str, dict[str, Any]] = {}
    tried = {plan.hosts[name].profile for name, found in statuses.items() if "reboot" in found["unfinished"]}
    for name, found in statuses.items():
        is_pending = any(entry["action"] == "reboot" for entry in found["pending"])
        reboots = bool(reboot or is_pending or found["deferred"] or found["kubernetes"]["next"])
        if "reboot" in found["unfinished"]:
            turn = "first"
        elif not reboots:
            turn = "none"
        elif name in servers or plan.hosts[name].role not in WORKERS:
            turn = "servers"
        else:
            turn = "workers" if plan.hosts[name].profile in tried else "first"
            tried.add(plan.hosts[name].profile)
        own_units = [entry["unit"] for entry in found["pending"] if entry["unit"]]
        nodes[name] = {
            "turn": turn,
            "reboot": reboots,
            "units": own_units,
            "restarted": [{"host": name, "service": unit} for unit in own_units],
            "other_control_planes": [{"host": other, "service": "kubernetes"} for other in planes if other != name],
            "quorum_peers": _quorum_peers(name, shared, in_service, outage) if reboots else [],
        }
    units = {unit for node in nodes.values() for unit in node["units"]}
    _refuse_half_restarts(units, shared, in_service, statuses)
    restarting = [name for name, found in statuses.items() if nodes[name]["units"] or "restart" in found["unfinished"]]
    workers = [name for name in statuses if plan.hosts[name].role in WORKERS]
    _refuse_newer_kubelets(planes, statuses)
    return {
        "nodes": nodes,
        "control_planes": planes,
        "restarting": restarting,
        "restart_only": [name for name in restarting if nodes[name]["turn"] == "none"],
        "drained": workers if units - {MINIO} else [],
        "released": workers if restarting else [],
    }
