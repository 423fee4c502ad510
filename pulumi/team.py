"""A team: its share of the GPUs, and a namespace for itself and for each of its members."""

import pulumi_kubernetes as k8s
from kueue import COHORT, Kueue
from ownership import Ownership
from pulumi_kubernetes.rbac.v1 import ClusterRole, ClusterRoleBinding
from site_part import RBAC, Component, Site
from tenant import provision, subjects

from rackwright.node.pods.isolation import TEAM


class Team(Component):
    def __init__(self, site: Site, provider: k8s.Provider, kueue: Kueue, ownership: Ownership, team: str) -> None:
        super().__init__(team, provider)
        self.namespace = name = f"team-{team}"
        queue = kueue.queue(
            self,
            name,
            {TEAM: team},
            lambda profile, device: kueue.shares[team][profile, device],
            cohortName=COHORT,
            preemption={"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
        )
        tenants = [tenant for tenant in site.tenants if tenant.team == team]
        for tenant in tenants:
            provision(self, site, tenant, queue, ownership)

        rule = {"api_groups": ["kueue.x-k8s.io"], "resources": ["clusterqueues"], "resource_names": [name]}
        role = self.add(ClusterRole, f"{name}-quota", rules=[{**rule, "verbs": ["get"]}])
        self.add(
            ClusterRoleBinding,
            f"{name}-quota",
            role_ref={"api_group": RBAC, "kind": "ClusterRole", "name": f"{name}-quota"},
            subjects=[subject for tenant in tenants for subject in subjects(site, tenant)],
            after=[role],
        )
        self.register_outputs({"namespace": name})
