"""What a tenant's namespace allows: the rights of its owner, and admission policies that hold all pods to their ids.

The policies go by the namespace and not by who asks, so they bind what a controller or a workflow makes too.
"""

import json

import pulumi_kubernetes as k8s
from pulumi_kubernetes.admissionregistration.v1 import ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding
from pulumi_kubernetes.rbac.v1 import ClusterRole
from site_part import Component, Fields, Site

from rackwright.node.pods.isolation import TEAM
from rackwright.plan import kubernetes

UID, GROUPS, OWNER = (f"rackwright/{name}" for name in ("uid", "groups", "owner"))
"""Annotations of the namespace. Its owner can change neither them nor its label TEAM."""
MEMBER = "rackwright-member"
_READ = ["get", "list", "watch"]
_WRITE = [*_READ, "create", "update", "patch", "delete", "deletecollection"]
_RIGHTS: list[tuple[str, list[str], list[str]]] = [
    ("", ["configmaps", "secrets", "services"], _WRITE),
    # To change a pod would be to lift the gate by which Kueue holds it back.
    ("", ["pods"], [*_READ, "create", "delete", "deletecollection"]),
    ("", ["pods/exec", "pods/attach", "pods/portforward"], ["get", "create"]),
    ("", ["pods/log", "events", "endpoints", "persistentvolumeclaims", "resourcequotas"], _READ),
    ("batch", ["jobs", "cronjobs"], _WRITE),
    ("apps", ["deployments", "deployments/scale", "statefulsets", "statefulsets/scale"], _WRITE),
    ("apps", ["replicasets"], _READ),
    ("kueue.x-k8s.io", ["localqueues", "workloads"], _READ),
]
_VARIABLES = {
    "made": "dyn(object).spec",
    "spec": "request.resource.resource == 'pods' ? variables.made"
    " : (request.resource.resource == 'cronjobs' ? variables.made.jobTemplate.spec : variables.made).template.spec",
    "pod": "variables.spec.?securityContext.orValue({})",
    "containers": "variables.spec.containers + variables.spec.?initContainers.orValue([])"
    " + variables.spec.?ephemeralContainers.orValue([])",
    "notes": "namespaceObject.metadata.annotations",
    "uid": f"int(variables.notes['{UID}'])",
    "groups": f"variables.notes['{GROUPS}'].split(',').map(group, int(group))",
    "team": f"namespaceObject.metadata.labels['{TEAM}']",
}


def _each_container(field: str, test: str) -> str:
    """Left unset, an id would be the image's choice."""
    value = f"c.?securityContext.?{field}.orValue(variables.pod.?{field}.orValue(-1))"
    return (
        f"variables.containers.all(c, {value} {test}) && (!has(variables.pod.{field}) || variables.pod.{field} {test})"
    )


def _pod_rules(site: Site) -> dict[str, str]:
    """Each test, with the message of its refusal."""
    registry = kubernetes.registry(site.plan)
    hosts = json.dumps([registry, registry.partition(":")[0]])
    parts = "c.image.split('/')"
    others = "variables.pod.?supplementalGroups.orValue([]) + [variables.pod.?fsGroup.orValue(variables.groups[0])]"
    return {
        _each_container("runAsUser", "== variables.uid"): (
            f"'pods here run as ' + variables.notes['{OWNER}'] + ': set runAsUser to ' + variables.notes['{UID}']"
        ),
        f"{_each_container('runAsGroup', 'in variables.groups')} && ({others}).all(g, g in variables.groups)": (
            f"'runAsGroup must be set, and a pod here may have only the groups ' + variables.notes['{GROUPS}']"
        ),
        # The nodes can pull every team's images.
        f"variables.containers.all(c, !({parts}[0] in {hosts}) || {parts}[1] in [variables.team, 'rackwright'])": (
            "'of the registry of the site, pods here take only the images under ' + variables.team + '/'"
        ),
    }


class Ownership(Component):
    def __init__(self, site: Site, provider: k8s.Provider) -> None:
        super().__init__("ownership", provider)
        rules = [{"api_groups": [api], "resources": resources, "verbs": verbs} for api, resources, verbs in _RIGHTS]
        self.parts = [self.add(ClusterRole, MEMBER, rules=rules)]
        # A workload is judged only to refuse it early. Kueue must be able to change one whose owner has lost a group.
        made = [
            _operation("CREATE", "", "pods"),
            _operation("UPDATE", "", "pods/ephemeralcontainers"),
            _operation("CREATE", "batch", "jobs", "cronjobs"),
            _operation("CREATE", "apps", "deployments", "statefulsets"),
        ]
        self._enforce("pods-run-as-their-owner", made, _pod_rules(site), _VARIABLES)
        lasting = {
            "object.?type.orValue('') != 'kubernetes.io/service-account-token'": "'such a token would never expire'"
        }
        self._enforce("tokens-expire", [_operation("CREATE", "", "secrets")], lasting, {})
        # Such a name could lead the ingress proxy to another team's model.
        own = {"object.spec.type != 'ExternalName'": "'a Service here must lead to pods of its own namespace'"}
        changed = [_operation(verb, "", "services") for verb in ("CREATE", "UPDATE")]
        self._enforce("services-stay-in-their-namespace", changed, own, {})
        self.register_outputs({})

    def _enforce(self, name: str, operations: list[Fields], rules: dict[str, str], variables: dict[str, str]) -> None:
        tenants = {"match_expressions": [{"key": TEAM, "operator": "Exists"}]}
        spec = {
            "failure_policy": "Fail",
            "match_constraints": {"resource_rules": operations, "namespace_selector": tenants},
            "variables": [{"name": key, "expression": value} for key, value in variables.items()] or None,
            "validations": [
                {"expression": test, "message_expression": message, "reason": "Forbidden"}
                for test, message in rules.items()
            ],
        }
        policy = self.add(ValidatingAdmissionPolicy, name, spec=spec)
        binding = {"policy_name": name, "validation_actions": ["Deny"]}
        self.parts.append(self.add(ValidatingAdmissionPolicyBinding, name, spec=binding, after=[policy]))


def _operation(verb: str, api: str, *resources: str) -> Fields:
    return {
        "operations": [verb],
        "api_groups": [api],
        "api_versions": ["v1"],
        "resources": list(resources),
        "scope": "*",
    }
