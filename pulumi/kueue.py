"""Kueue: it admits a job whole or not at all, within its team's quota, and as near on the fabric as it fits."""

import json
from collections.abc import Callable
from typing import Any

import pulumi
import pulumi_kubernetes as k8s
from pulumi_kubernetes.core.v1 import Namespace
from site_part import CONTROL_PLANE, CONTROL_PLANE_TOLERATIONS, NOBODY, RESTRICTED, Component, Fields, Site, forced

from rackwright.operations.deploy import kueue_chart
from rackwright.plan import kubernetes
from rackwright.plan.kubernetes import LEAF, PROFILE, RDMA, ROLE, Share

QUEUED = {"rackwright/queued": "true"}
"""In a namespace with this label, nothing runs that Kueue has not admitted."""
COHORT = "teams"
CPU_NODES = "role.cpu"
"""The flavor of the cpu nodes. No profile has a dot in its name."""
PRIORITIES = {"low": -1000, "normal": 0, "high": 1000}  # A job that names none has 0.
# A queue must have a quota for all that its jobs ask for. Only the GPUs are rationed.
_UNRATIONED = {"cpu": "1M", "memory": "1Ei", "ephemeral-storage": "1Ei", RDMA: "1M"}
ShareOf = Callable[[str, str], Share]
"""From a profile and a device."""
_API = "kueue.x-k8s.io/v1beta2"
_SETTINGS = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "health": {"healthProbeBindAddress": ":8081"},
    "metrics": {"bindAddress": ":8443"},
    "leaderElection": {"leaderElect": True, "leaseDuration": "40s", "renewDeadline": "30s"},
    "clientConnection": {"qps": 50, "burst": 100},
    "integrations": {"frameworks": ["batch/job", "pod", "deployment", "statefulset"]},
    "manageJobsWithoutQueueName": True,
    "managedJobsNamespaceSelector": {"matchLabels": QUEUED},
    # A job whose pods do not all start gives its GPUs back. The time allows for a first pull of a large image.
    "waitForPodsReady": {"timeout": "20m"},
}


def kind(name: str) -> Callable[..., pulumi.CustomResource]:
    """The SDK's own class for these takes no field but `spec`."""

    def declare(resource_name: str, opts: pulumi.ResourceOptions, **fields: Any) -> pulumi.CustomResource:
        properties = {"apiVersion": _API, "kind": name, **fields}
        return pulumi.CustomResource(f"kubernetes:{_API}:{name}", resource_name, properties, opts)

    return declare


def _values(site: Site) -> Fields:
    reference, _, digest = site.images["kueue"].partition("@")
    repository, _, tag = reference.rpartition(":")
    apart = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
    return {
        "fullnameOverride": "kueue",
        "managerConfig": {"controllerManagerConfigYaml": json.dumps(_SETTINGS, indent=2)},
        "controllerManager": {
            "replicas": min(2, len(kubernetes.control_planes(site.plan))),
            "nodeSelector": CONTROL_PLANE,
            "tolerations": CONTROL_PLANE_TOLERATIONS,
            "topologySpreadConstraints": [
                apart | {"labelSelector": {"matchLabels": {"control-plane": "controller-manager"}}}
            ],
            "readinessProbe": {"initialDelaySeconds": 2, "periodSeconds": 3, "timeoutSeconds": 5},
            "livenessProbe": {"timeoutSeconds": 10},
            "manager": {
                "image": {
                    "repository": repository,
                    "tag": tag + (f"@{digest}" if digest else ""),
                    "pullPolicy": "IfNotPresent",
                },
                "podSecurityContext": {"runAsUser": NOBODY},
                "priorityClassName": "system-cluster-critical",
                "resources": {"requests": {"cpu": "200m"}, "limits": {"memory": "4Gi"}},
            },
        },
    }


class Kueue(Component):
    def __init__(self, site: Site, provider: k8s.Provider) -> None:
        super().__init__("kueue", provider)
        self._pools, self.shares = kubernetes.pools(site.plan), kubernetes.shares(site.plan)
        self._flavors = list(self._pools)
        namespace = self.add(Namespace, "kueue-system", labels=RESTRICTED)
        chart = k8s.helm.v4.Chart(
            "kueue",
            chart=str(kueue_chart.folder()),
            namespace="kueue-system",
            values=_values(site),
            opts=pulumi.ResourceOptions(parent=self, depends_on=[namespace], transforms=[forced]),
        )
        levels = [{"nodeLabel": label} for label in (LEAF, "kubernetes.io/hostname")]
        self.parts = [self.add(kind("Topology"), "fabric", spec={"levels": levels}, after=chart.resources)]
        for profile in self._pools:
            spec = {"nodeLabels": {ROLE: "gpu", PROFILE: profile}, "topologyName": "fabric"}
            self.parts.append(self.add(kind("ResourceFlavor"), profile, spec=spec, after=self.parts[:1]))
        if any(host.role == "cpu" for host in kubernetes.members(site.plan)):
            self._flavors = [CPU_NODES, *self._pools]  # A job that asks for no GPU tries these first.
            spec = {"nodeLabels": {ROLE: "cpu"}, "topologyName": "fabric"}
            self.parts.append(self.add(kind("ResourceFlavor"), CPU_NODES, spec=spec, after=self.parts[:1]))
        for name, value in PRIORITIES.items():
            self.add(kind("WorkloadPriorityClass"), name, value=value, after=self.parts[:1])

        def unowned(profile: str, device: str) -> Share:
            owned = sum(shares[profile, device].own for shares in self.shares.values())
            return Share(self._pools[profile][device] - owned, None)

        self.add(kind("Cohort"), COHORT, spec={"resourceGroups": self.quotas(unowned)}, after=self.parts)
        self.register_outputs({"flavors": list(self._pools)})

    def quotas(self, share_of: ShareOf) -> list[Fields]:
        """The resource groups of a queue that gets this share of each pool."""
        devices = sorted({name for pool in self._pools.values() for name in pool})

        def quota(name: str, share: Share) -> Fields:
            limit = {} if share.borrowed is None else {"borrowingLimit": _quantity(share.borrowed)}
            return {"name": name, "nominalQuota": _quantity(share.own), **limit}

        free = [{"name": name, "nominalQuota": amount} for name, amount in _UNRATIONED.items()]
        shares = {
            flavor: [
                quota(name, share_of(flavor, name) if flavor in self._pools else Share(0, None)) for name in devices
            ]
            for flavor in self._flavors
        }
        flavors = [{"name": flavor, "resources": [*quotas, *free]} for flavor, quotas in shares.items()]
        return [{"coveredResources": [*devices, *_UNRATIONED], "flavors": flavors}] if flavors else []

    def queue(self, owner: Component, name: str, namespaces: Fields, share_of: ShareOf, **spec: Any) -> Any:
        """A queue for the namespaces that have these labels."""
        spec |= {"namespaceSelector": {"matchLabels": namespaces}, "resourceGroups": self.quotas(share_of)}
        return owner.add(kind("ClusterQueue"), name, spec=spec, after=self.parts)


def send_to(queue: Any, owner: Component, namespace: Any) -> None:
    """Have all jobs of a namespace go through a queue."""
    owner.add(
        kind("LocalQueue"), "default", namespace, spec={"clusterQueue": queue.pulumi_resource_name}, after=[queue]
    )


def _quantity(count: int) -> str:
    """As Kubernetes writes it back. Any other spelling would show as a change in every preview."""
    return f"{count // 1000}k" if count and not count % 1000 else str(count)
