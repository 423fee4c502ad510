"""An administrator's way into the API. It is made from the vaulted CA when needed, and stored nowhere."""

import base64
from typing import Any

from rackwright.plan import Plan, kubernetes
from rackwright.state import pki

Document = dict[str, Any]
SITE_VARIABLE = "RACKWRIGHT_SITE"
EXEC_API = "client.authentication.k8s.io/v1"
# kubeadm binds this group to cluster-admin. Unlike system:masters, it can lose that.
_USER, _GROUP = "rackwright", "kubeadm:cluster-admins"


def encoded(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()


def server(plan: Plan, ca: str) -> Document:
    return {"server": kubernetes.api_url(plan), "certificate-authority-data": encoded(pki.certificate_of(ca))}


def _kubeconfig(plan: Plan, ca: str, user: Document) -> Document:
    name = plan.cluster.name
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": server(plan, ca)}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }


def expiring_kubeconfig(plan: Plan, ca: str, hours: float) -> Document:
    certificate, key = map(encoded, pki.new_client(ca, _USER, _GROUP, hours / 24))
    return _kubeconfig(plan, ca, {"client-certificate-data": certificate, "client-key-data": key})


def lasting_kubeconfig(plan: Plan, ca: str) -> Document:
    """It holds no secret and no path, so in Pulumi's state it neither expires nor differs between controllers."""
    command = {"command": "sh", "args": ["-c", f'exec rackwright kubeconfig --credential "${SITE_VARIABLE}"']}
    return _kubeconfig(plan, ca, {"exec": {"apiVersion": EXEC_API, "interactiveMode": "Never", **command}})


def credential(ca: str, hours: float) -> Document:
    """What the command in a lasting kubeconfig prints."""
    certificate, key = pki.new_client(ca, _USER, _GROUP, hours / 24)
    status = {"clientCertificateData": certificate, "clientKeyData": key}
    return {"apiVersion": EXEC_API, "kind": "ExecCredential", "status": status}
