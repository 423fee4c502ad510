"""One owner's namespace: who may use it, its folders, and what its jobs need to know of the site.

Each person has their own, since whoever shares one can enter the others' pods and read their secrets.
"""

from pathlib import PurePosixPath
from typing import Any

from kueue import QUEUED, send_to
from metadata_service import METADATA_URL
from mlflow_server import TRACKING_URI
from network_policy import isolate_team
from ownership import GROUPS, MEMBER, OWNER, UID, Ownership
from pulumi_kubernetes.core.v1 import ConfigMap, Namespace, ResourceQuota, Secret, Service, ServiceAccount
from pulumi_kubernetes.rbac.v1 import RoleBinding
from shared_storage import claim, volume
from site_part import NO_WAIT, RBAC, RESTRICTED, Component, Fields, Site

from rackwright.node.pods.isolation import TEAM
from rackwright.plan import door, kubernetes, users
from rackwright.plan.users import Tenant

WORKFLOWS = "workflows"
"""A pod that runs a workflow submits its tasks as this account."""
TASKS = "rwmeta-tasks"
"""The Service by which the pods of a task find each other."""


def _accounts(site: Site, tenant: Tenant) -> list[str]:
    return [WORKFLOWS, *([tenant.person.account] if tenant.person and not site.plan.cluster.access.oidc else [])]


def subjects(site: Site, tenant: Tenant) -> list[Fields]:
    found = [
        {"kind": "ServiceAccount", "name": name, "namespace": tenant.namespace} for name in _accounts(site, tenant)
    ]
    if not tenant.person:
        found.append({"api_group": RBAC, "kind": "Group", "name": f"team:{tenant.team}"})
    elif site.plan.cluster.access.oidc:
        found.append({"api_group": RBAC, "kind": "User", "name": kubernetes.OIDC_PREFIX + tenant.owner})
    return found


def provision(owner: Component, site: Site, tenant: Tenant, queue: Any, ownership: Ownership) -> None:
    """A person's goes when they leave, with its jobs. No file goes with it."""
    cluster, lasts = site.plan.cluster, not tenant.person
    assert cluster.storage.shared
    mount = PurePosixPath(cluster.storage.shared.mount)
    folders = {"team": cluster.team_folder(tenant.team), "datasets": cluster.datasets_folder()}
    folders |= {"home": f"{cluster.homes_folder()}/{tenant.owner}"} if tenant.person else {}
    # They come before the namespace, and so go after it, when no claim holds them any more.
    volumes = [volume(owner, tenant.namespace, n, mount / path, n == "datasets", lasts) for n, path in folders.items()]
    notes = {OWNER: tenant.owner, UID: str(tenant.uid), GROUPS: ",".join(map(str, users.groups(site.plan, tenant)))}
    labels = RESTRICTED | QUEUED | {TEAM: tenant.team}
    namespace = owner.add(
        Namespace, tenant.namespace, labels=labels, annotations=notes, after=volumes, holds_data=lasts
    )
    for name in folders:
        claim(owner, namespace, name, read_only=name == "datasets", protected=lasts)
    isolate_team(owner, site, namespace, tenant.team)
    send_to(queue, owner, namespace)
    _grant(owner, site, tenant, namespace, ownership)

    owner.add(ConfigMap, "site", namespace, data=_variables(site, tenant))
    owner.add(ConfigMap, "site-ca", namespace, data={"ca.crt": site.ca_certificate})
    if key := site.s3_key_of(tenant):
        owner.add(Secret, "s3", namespace, string_data=key)
    tokens = dict.fromkeys(("RWMETA_TOKEN", "MLFLOW_TRACKING_TOKEN"), site.token(tenant))
    owner.add(Secret, "tokens", namespace, string_data=tokens)
    spec = {"cluster_ip": "None", "selector": {"app.kubernetes.io/name": TASKS}, "publish_not_ready_addresses": True}
    owner.add(Service, TASKS, namespace, annotations=NO_WAIT, spec=spec)


def _variables(site: Site, tenant: Tenant) -> dict[str, str]:
    has_rdma = all(host.hardware.ports("compute") for host in kubernetes.members(site.plan) if host.role == "gpu")
    variables = site.s3_environment() | {
        "S3_BUCKET": f"team-{tenant.team}",
        "MLFLOW_TRACKING_URI": TRACKING_URI,
        "MLFLOW_TRACKING_SERVER_CERT_PATH": "/etc/site/ca.crt",
        "INFERENCE_URL": door.urls(site.plan).get("inference", ""),
        "USER": tenant.owner,
        "OWNER_UID": str(tenant.uid),
        "OWNER_GID": str(tenant.team_gid),
        "RWMETA_URL": METADATA_URL,
        "RWMETA_CA_FILE": "/etc/site/ca.crt",
        "RWMETA_IMAGE": site.images["pytorch"],
        "TRITON_IMAGE": site.images["triton"],
        "RWMETA_RUNNER_IMAGE": site.images["workflows"],
        "RWMETA_NEAR": kubernetes.LEAF,
        "RWMETA_RDMA": kubernetes.RDMA * has_rdma,
    }
    return variables | kubernetes.job_environment(site.plan)


def _grant(owner: Component, site: Site, tenant: Tenant, namespace: Any, ownership: Ownership) -> None:
    for name in _accounts(site, tenant):
        owner.add(ServiceAccount, name, namespace)
    closed = {"services.nodeports": "0", "services.loadbalancers": "0"}
    classes = ["system-cluster-critical", "system-node-critical"]
    system = {"match_expressions": [{"scope_name": "PriorityClass", "operator": "In", "values": classes}]}
    bounds = [
        owner.add(ResourceQuota, "no-open-ports", namespace, spec={"hard": closed}),
        owner.add(
            ResourceQuota, "no-system-priority", namespace, spec={"hard": {"pods": "0"}, "scope_selector": system}
        ),
        *ownership.parts,
    ]
    role = {"api_group": RBAC, "kind": "ClusterRole", "name": MEMBER}
    owner.add(RoleBinding, "owner", namespace, role_ref=role, subjects=subjects(site, tenant), after=bounds)
