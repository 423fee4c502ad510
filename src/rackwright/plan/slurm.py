"""Slurm as the description implies it: its nodes, partitions, topology and accounts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from rackwright.base.errors import UsageError
from rackwright.plan import schedulers
from rackwright.plan.core import Plan
from rackwright.plan.users import Person
from rackwright.site.quotas import Pool, Pools
from rackwright.site.roster import WORKERS, Node
from rackwright.site.slurm import gpu_type, job_memory_mib

Entry = dict[str, Any]
ROOT_SWITCH = "all-nodes"


def members(plan: Plan) -> list[Node]:
    """Return the nodes that run its jobs. One in maintenance keeps its place."""
    return [host for host in plan.members() if host.scheduler == "slurm"]


def gres(host: Node) -> str:
    gpus = host.hardware.gpus
    return f"gpu:{gpu_type(gpus)}:{gpus.count}" if gpus else ""


def _memory_mib(plan: Plan, host: Node) -> int:
    assert plan.cluster.slurm
    return job_memory_mib(host.hardware, plan.cluster.slurm.reserved_gib + plan.cluster.pagepool_gib())


def _nodes(plan: Plan, hosts: list[Node]) -> list[Entry]:
    """Return one line of slurm.conf for each group, whose name is a feature."""
    groups = defaultdict(list)
    for host in hosts:
        groups[host.group].append(host)
    return [
        {
            "NodeName": ",".join(host.name for host in alike),
            "Sockets": (hardware := alike[0].hardware).cpu_sockets,
            "CoresPerSocket": (hardware.cpu_cores or 0) // hardware.cpu_sockets,
            "ThreadsPerCore": hardware.cpu_threads,
            "RealMemory": _memory_mib(plan, alike[0]),
            "Features": name,
        }
        | ({"Gres": gres(alike[0])} if hardware.gpus else {})
        for name, alike in groups.items()
    ]


def _kinds(plan: Plan) -> dict[str, Node]:
    """Return a node of each profile that Slurm could run. Waiting jobs would end if their partition went away."""
    able = (n for n in plan.site.nodes if n.role in WORKERS and n.hardware.cpu_cores and _memory_mib(plan, n) > 0)
    return {node.profile: node for node in able}


def gpu_types(plan: Plan) -> dict[str, str]:
    """Return the type of GPU in each partition that has any."""
    return {name: gpu_type(node.hardware.gpus) for name, node in _kinds(plan).items() if node.hardware.gpus}


def _partitions(plan: Plan, hosts: list[Node]) -> list[Entry]:
    """Return one for each profile. By default a job gets the cores and memory that go with its GPUs."""
    default = min(hosts, key=lambda host: not host.hardware.gpus).profile if hosts else None
    entries = []
    for name, node in _kinds(plan).items():
        cpus, gpus = (node.hardware.cpu_cores or 0) * node.hardware.cpu_threads, node.hardware.gpus
        entry = {"PartitionName": name, "Nodes": ",".join(h.name for h in hosts if h.profile == name) or '""'}
        entry |= {"Default": "YES" if name == default else "NO", "DefMemPerCPU": str(_memory_mib(plan, node) // cpus)}
        entries.append(entry | ({"DefCpuPerGPU": str(cpus // gpus.count)} if gpus and cpus >= gpus.count else {}))
    return entries


def _topology(plan: Plan, hosts: list[Node]) -> list[Entry]:
    """Return the tree: leaves, the sets of leaves that share their spines, and one root. Ethernet goes by rack."""
    leaves: dict[str, list[str]] = defaultdict(list)
    for host in hosts:
        leaves[schedulers.leaf(plan, host) or f"rack-{host.rack or 'none'}"].append(host.name)
    switches, above = plan.wiring.switches, defaultdict(set)
    for cable in plan.wiring.cables:
        for near, far in (cable[:2], cable[1::-1]):
            if near.device in leaves and far.device in switches:
                above[near.device].add(far.device)
    spines: dict[str, list[str]] = defaultdict(list)
    for name in leaves:
        spines[min(above[name], default="")].append(schedulers.as_name(name))
    top = spines.pop("", [])
    entries = [{"SwitchName": schedulers.as_name(name), "Nodes": ",".join(nodes)} for name, nodes in leaves.items()]
    for name, below in spines.items():
        entries.append({"SwitchName": schedulers.as_name(f"under-{name}"), "Switches": ",".join(below)})
        top.append(entries[-1]["SwitchName"])
    return [*entries, {"SwitchName": ROOT_SWITCH, "Switches": ",".join(top)}] if top else []


def layout(plan: Plan, kept: Collection[str] = ()) -> Entry:
    """Return what slurm.conf and topology.conf say of the nodes. ``kept`` have left Slurm, and still run its jobs."""
    wanted = {*kept, *(host.name for host in members(plan))}
    hosts = [node for node in plan.site.nodes if node.name in wanted]
    if unknown := sorted(wanted - {host.name for host in hosts if host.hardware.cpu_cores}):
        raise UsageError(
            f"Slurm still runs jobs on {', '.join(unknown)}, which the description no longer has. "
            "Put it back with the state retired, and run playbooks/retire.yml."
        )
    return {
        "nodes": _nodes(plan, hosts),
        "partitions": _partitions(plan, hosts),
        "switches": _topology(plan, hosts),
        "gpu_types": gpu_types(plan),
    }


def quotas(plan: Plan) -> dict[str, Entry]:
    """Return each team's `own` GPUs by type, and the `most` that it may use with borrowed ones, if there is a limit."""
    pools, types = Pools(plan.hosts.values()), sorted(set(gpu_types(plan).values()))

    def by_type(gpus: Counter[Pool]) -> dict[str, int]:
        ours = {pool: count for pool, count in gpus.items() if pool.scheduler == "slurm"}
        return {kind: sum(n for pool, n in ours.items() if gpu_type(pools.gpus_of(pool)) == kind) for kind in types}

    return {
        team: {"own": by_type(own), "most": None if borrowed is None else by_type(own + borrowed)}
        for team, (own, borrowed) in pools.deal(plan.cluster.teams).items()
    }


def accounts(plan: Plan, users: Iterable[Person]) -> list[Entry]:
    people = list(users)
    return [
        {"name": team, **quota, "users": sorted(person.name for person in people if team in person.teams)}
        for team, quota in quotas(plan).items()
    ]
