"""A team: its share of the GPUs, and a namespace for itself and for each of its members."""

from functools import partial

import pulumi_kubernetes as k8s
from kueue import COHORT, Kueue
from ownership import Ownership
from pulumi_kubernetes.rbac.v1 import ClusterRole, ClusterRoleBinding
from seat import furnish, subjects
from site_part import RBAC, Component, Site

from rackwright.node.pods.isolation import TEAM
from rackwright.plan import kubernetes


class Team(Component):
    def __init__(self, site: Site, provider: k8s.Provider, kueue: Kueue, ownership: Ownership, team: str) -> None:
        super().__init__(team, provider)
        self.namespace = name = f"team-{team}"
        queue = kueue.queue(
            self,
            name,
            {TEAM: team},
            partial(kubernetes.share, site.plan, team),
            cohortName=COHORT,
            preemption={"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
        )
        seats = [seat for seat in site.seats if seat.team == team]
        for seat in seats:
            furnish(self, site, seat, queue, ownership)

        rule = {"api_groups": ["kueue.x-k8s.io"], "resources": ["clusterqueues"], "resource_names": [name]}
        role = self.add(ClusterRole, f"{name}-quota", rules=[{**rule, "verbs": ["get"]}])
        self.add(
            ClusterRoleBinding,
            f"{name}-quota",
            role_ref={"api_group": RBAC, "kind": "ClusterRole", "name": f"{name}-quota"},
            subjects=[subject for seat in seats for subject in subjects(site, seat)],
            after=[role],
        )
        self.register_outputs({"namespace": name})
