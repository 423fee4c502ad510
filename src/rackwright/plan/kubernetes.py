"""Kubernetes as the description implies it: its nodes, their labels and devices, and the teams' shares."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from ipaddress import IPv4Address

from rackwright.plan.core import Plan
from rackwright.plan.gpu_variables import mig_layout
from rackwright.plan.names import fqdn
from rackwright.plan.rdma_names import pod_ports
from rackwright.plan.schedulers import as_name, leaf
from rackwright.site.kubernetes import Kubernetes
from rackwright.site.quotas import Pool, Pools, Quota
from rackwright.site.roster import Node

API_PORT, REGISTRY_PORT, REGISTRY_PUSH_PORT, DATABASE_PORT, PATRONI_PORT = 6443, 5000, 5001, 5432, 8008
GPU = "nvidia.com/gpu"
RDMA = "rdma/compute"
ROLE, PROFILE, RACK, LEAF, RAILS = (f"rackwright/{name}" for name in ("role", "profile", "rack", "leaf", "rails"))
VALIDATION, VALIDATION_JOBS = "rackwright-validation", "rackwright-validation-jobs"
"""The namespaces of the pods that validation uses, and of the jobs that it submits."""
VALIDATION_OTHER = "rackwright-validation-other"
"""Its pods stand for another team's, which validation's pods must not reach."""
OIDC_PREFIX = "oidc:"
ECHO_PORT = 7000
GANG = "gang"
"""The Service by which the pods of validation's job find each other."""
CLIENTS = (1, 10, 24, 32)
"""The loads at which inference is measured."""


@dataclass(frozen=True)
class Share:
    """A team's part of one kind of device on one profile of node."""

    own: int
    borrowed: int | None
    """The most that it may borrow, if there is a limit."""


def settings(plan: Plan) -> Kubernetes:
    assert plan.cluster.kubernetes
    return plan.cluster.kubernetes


def members(plan: Plan) -> list[Node]:
    """A node in maintenance keeps its place."""
    return [host for host in plan.members() if host.is_in_kubernetes]


def control_planes(plan: Plan) -> list[Node]:
    return [host for host in members(plan) if host.role == "management"]


def api_url(plan: Plan) -> str:
    """By address, so that it holds while DNS does not."""
    return f"https://{settings(plan).address}:{API_PORT}"


def dns_address(plan: Plan) -> IPv4Address:
    """kubeadm tells the kubelets this one."""
    return plan.cluster.networks["services"].cidr[10]


def registry(plan: Plan) -> str:
    return f"{fqdn(plan.cluster, 'registry')}:{REGISTRY_PORT}"


def labels(plan: Plan, host: Node) -> dict[str, str]:
    values = {ROLE: host.role, PROFILE: host.profile, RACK: host.rack or "none", LEAF: leaf(plan, host) or "none"}
    values[RAILS] = str(len(host.hardware.ports("compute")))
    return {key: as_name(value) for key, value in values.items()}


def devices(plan: Plan, host: Node) -> Counter[str]:
    """What NVIDIA's plugin offers: the whole GPUs, and the instances of those that are split."""
    layout = mig_layout(plan, host)
    found = Counter(f"nvidia.com/mig-{name.replace('+', '.')}" for names in layout.values() for name in names)
    found[GPU] = (host.hardware.gpus.count if host.hardware.gpus else 0) - len(layout)
    return +found


def pools(plan: Plan) -> dict[str, Counter[str]]:
    """The devices of all GPU nodes, by profile."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for host in members(plan):
        if host.role == "gpu":
            totals[host.profile].update(devices(plan, host))
    return dict(totals)


def shares(plan: Plan) -> dict[str, dict[tuple[str, str], Share]]:
    """Each team's share by profile and device. Of MIG instances it has the same fraction as of the profile's GPUs."""
    gpus, offered = Pools(plan.hosts.values()), pools(plan)

    def share(quota: Quota, profile: str, device: str) -> Share:
        pool, count = Pool(profile, "kubernetes"), offered[profile][device]
        own, total = quota.own[pool], gpus.totals[pool] or 1
        return Share(count * own // total, None if quota.borrowed is None else count * quota.borrowed[pool] // total)

    kinds = [(profile, name) for profile in offered for name in sorted(set().union(*offered.values()))]
    dealt = gpus.deal(plan.cluster.teams)
    return {team: {kind: share(quota, *kind) for kind in kinds} for team, quota in dealt.items()}


def job_environment(plan: Plan) -> dict[str, str]:
    """Return the settings that every job's pods get. NCCL skips the listed adapters that a node does not have."""
    variables = {"NCCL_SOCKET_IFNAME": "eth0", "GLOO_SOCKET_IFNAME": "eth0"}
    if ports := ",".join(pod_ports(plan)):
        variables |= {"NCCL_IB_HCA": f"={ports}", "UCX_NET_DEVICES": f"{ports},eth0"}
    return variables | settings(plan).environment
