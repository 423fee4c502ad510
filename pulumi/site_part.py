"""What the components share: the site with its secrets, and how each declares a resource."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pulumi
import pulumi_kubernetes as k8s

from rackwright.adapters.images import catalogue
from rackwright.plan import Plan, users
from rackwright.plan.users import Tenant
from rackwright.state import pki, secrets
from rackwright.state.users import everyone
from rackwright.state.vault import Vault

CHARTS = Path(__file__).resolve().parents[1] / "charts"
"""Beside the program, so that the copy of it that `manifests` runs finds its own."""
Fields = dict[str, Any]
R = TypeVar("R")
# With this, a field that someone has edited with kubectl is put back. Without, the preview fails on it.
FORCE = {"pulumi.com/patchForce": "true"}
# A node that is down would hold up every deployment.
NO_WAIT = {"pulumi.com/skipAwait": "true"}
CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}
CONTROL_PLANE_TOLERATIONS = [{"key": key, "operator": "Exists"} for key in CONTROL_PLANE]
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
NOBODY = 65534
RBAC = "rbac.authorization.k8s.io"
# For a service's pod, which would otherwise stay on a dead node for five minutes.
MOVES_SOON = [
    {"key": f"node.kubernetes.io/{state}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 10}
    for state in ("unreachable", "not-ready")
]


@dataclass(frozen=True)
class Site:
    plan: Plan
    images: dict[str, str]
    tenants: list[Tenant]
    _secrets: dict[str, str]

    @classmethod
    def of(cls, plan: Plan) -> "Site":
        assert plan.s3
        names = [*secrets.CA, "kubernetes_ca", secrets.USERS_KEY, *secrets.DATABASES.values()]
        names += [user.secret for user in plan.s3.users if user.secret != "s3_validation"]
        found = secrets.find(names, plan.site.secrets_path, lambda path: Vault().read(path))
        images = catalogue.references(plan) | catalogue.own_references(plan)
        return cls(plan, images, users.tenants(plan, everyone(plan)), found)

    @property
    def ca_certificate(self) -> str:
        return self._secrets["ca_certificate"]

    @property
    def kubernetes_ca(self) -> str:
        return pki.certificate_of(self._secrets["kubernetes_ca"])

    def secret(self, name: str) -> pulumi.Output[str]:
        return pulumi.Output.secret(self._secrets[name])

    def server_certificate(self, service: str) -> dict[str, pulumi.Output[str]]:
        """Return the data of a TLS secret for the Service of this name and namespace. A new password renews it."""
        names = [f"{service}.{service}.svc", f"{service}.{service}.svc.cluster.local", f"{service}.{service}"]
        password = self._secrets[secrets.DATABASES[service]]
        made = pki.derive_server(self.ca_certificate, self._secrets["ca_key"], password, names)
        return dict(zip(("tls.crt", "tls.key"), map(pulumi.Output.secret, made), strict=True))

    def s3_key(self, name: str) -> dict[str, pulumi.Output[str]]:
        access, _, secret = secrets.with_access_key(self.plan, name, self._secrets[name]).partition(":")
        return _as_variables(access, secret)

    def s3_key_of(self, tenant: Tenant) -> dict[str, pulumi.Output[str]]:
        """A person never gets the team's, which would outlast their leaving."""
        if not tenant.person:
            return self.s3_key(f"s3_team_{tenant.team}")
        has_one = users.with_s3_keys(self.plan, [tenant.person])
        return (
            _as_variables(tenant.person.access_key, tenant.person.s3_secret(self._secrets[secrets.USERS_KEY]))
            if has_one
            else {}
        )

    def token(self, tenant: Tenant) -> pulumi.Output[str]:
        return pulumi.Output.secret(tenant.token(self._secrets[secrets.USERS_KEY]))

    def token_holders(self) -> dict[str, dict[str, str]]:
        """By the digest of their token."""
        key = self._secrets[secrets.USERS_KEY]
        return {users.digest(tenant.token(key)): {"team": tenant.team, "name": tenant.owner} for tenant in self.tenants}

    def s3_environment(self) -> dict[str, str]:
        """For a pod that has the site's CA in /etc/site."""
        assert self.plan.s3
        return {
            "AWS_ENDPOINT_URL": self.plan.s3.endpoint,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CA_BUNDLE": "/etc/site/ca.crt",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


def _as_variables(access: str, secret: str) -> dict[str, pulumi.Output[str]]:
    return {"AWS_ACCESS_KEY_ID": pulumi.Output.secret(access), "AWS_SECRET_ACCESS_KEY": pulumi.Output.secret(secret)}


class Component(pulumi.ComponentResource):
    def __init__(self, name: str, provider: k8s.Provider) -> None:
        super().__init__(
            f"rackwright:index:{type(self).__name__}", name, {}, pulumi.ResourceOptions(providers=[provider])
        )

    def add(
        self,
        kind: Callable[..., R],
        name: str,
        namespace: Any = None,
        *,
        labels: Fields | None = None,
        annotations: Fields | None = None,
        after: Sequence[Any] = (),
        holds_data: bool = False,
        **fields: Any,
    ) -> R:
        """``namespace`` is a Namespace of this stack, or the name of one that Kubernetes brings."""
        home = namespace if isinstance(namespace, pulumi.Resource) else None
        if home:
            after, namespace = [*after, home], home.pulumi_resource_name
        metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": FORCE | (annotations or {})}
        # Deleted before its namespace, a claim would wait for ever for the pods that have it.
        options = pulumi.ResourceOptions(parent=self, depends_on=after, protect=holds_data, deleted_with=home)
        return kind(f"{namespace}/{name}" if namespace else name, metadata=metadata, opts=options, **fields)


def forced(args: pulumi.ResourceTransformArgs) -> pulumi.ResourceTransformResult:
    """For the resources of a chart."""
    props: dict[str, Any] = dict(args.props)
    if metadata := props.get("metadata"):
        props["metadata"] = {**metadata, "annotations": {**metadata.get("annotations", {}), **FORCE}}
    return pulumi.ResourceTransformResult(props, args.opts)


def workload(name: str, container: Fields, annotations: Fields | None = None, **pod: Any) -> Fields:
    """The spec of a Deployment or a DaemonSet of one container."""
    labels = {"app.kubernetes.io/name": name}
    spec = {"containers": [{"name": name, **container}], "automount_service_account_token": False, **pod}
    metadata = {"labels": labels, "annotations": annotations}
    return {"selector": {"match_labels": labels}, "template": {"metadata": metadata, "spec": spec}}


def unprivileged(**more: Any) -> Fields:
    """A container's security context that the restricted level takes."""
    return {
        "run_as_user": NOBODY,
        "run_as_group": NOBODY,
        "run_as_non_root": True,
        "allow_privilege_escalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccomp_profile": {"type": "RuntimeDefault"},
        **more,
    }


def on_control_planes(name: str) -> Fields:
    """Fields of a pod that runs beside the API, and on another node than its replicas."""
    apart = {"max_skew": 1, "topology_key": "kubernetes.io/hostname", "when_unsatisfiable": "ScheduleAnyway"}
    apart["label_selector"] = {"match_labels": {"app.kubernetes.io/name": name}}
    apart["match_label_keys"] = ["pod-template-hash"]  # Or the pods that a rollout replaces would count.
    return {
        "node_selector": CONTROL_PLANE,
        "tolerations": CONTROL_PLANE_TOLERATIONS,
        "topology_spread_constraints": [apart],
    }


def environment(values: dict[str, str]) -> list[Fields]:
    return [{"name": name, "value": value} for name, value in values.items()]
