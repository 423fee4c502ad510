"""What kubeadm is given: its configuration, and the site's authorities and keys."""

import base64
import hashlib
import json
import re
from pathlib import Path
from typing import Any

Document = dict[str, Any]
OURS = Path("/etc/rackwright/kubernetes")
PKI = Path("/etc/kubernetes/pki")
ENCRYPTION, AUTHENTICATION = PKI / "encryption.json", PKI / "authentication.json"
"""They are here because kubeadm mounts this folder in the API server."""
STOPPED = OURS / "stopped"
"""It holds the control plane's manifests while a restore runs."""
PORT = 6443
ADMIN = Path("/etc/kubernetes/admin.conf")
OWN_API = (f"--kubeconfig={ADMIN}", f"--server=https://127.0.0.1:{PORT}", "--tls-server-name=kubernetes")
"""For kubectl. The shared address may be with a node that is half in the cluster."""
KUBELET_CA = ("kubelet-certificate-authority", str(PKI / "ca.crt"))
"""The option without which the API server takes any certificate from a kubelet."""
_KUBEADM = "kubeadm.k8s.io/v1beta4"


def token_of(letters: str) -> str:
    return f"{letters[:6]}.{letters[6:22]}"


def _arguments(**values: str) -> list[Document]:
    return [{"name": name.replace("_", "-"), "value": value} for name, value in values.items()]


def _registration(node: Document) -> Document:
    return {"name": node["name"], "kubeletExtraArgs": _arguments(node_ip=node["address"])}


def _endpoint(node: Document) -> Document:
    return {"advertiseAddress": node["address"], "bindPort": PORT}


def founding(node: Document, cluster: Document) -> list[Document]:
    repository, _, tag = cluster["etcd_image"].rpartition("/etcd:")
    return [
        {
            "apiVersion": _KUBEADM,
            "kind": "InitConfiguration",
            "localAPIEndpoint": _endpoint(node),
            "nodeRegistration": _registration(node),
            "bootstrapTokens": [{"ttl": "1m"}],
        },
        {
            "apiVersion": _KUBEADM,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": f"v{cluster['version']}",
            "controlPlaneEndpoint": f"{cluster['address']}:{PORT}",
            "encryptionAlgorithm": "ECDSA-P256",
            "networking": {"podSubnet": cluster["pod_cidr"], "serviceSubnet": cluster["service_cidr"]},
            "etcd": {"local": {"imageRepository": repository, "imageTag": tag}},
            "dns": {"disabled": True},  # Pulumi deploys it, with the site's names.
            "apiServer": {
                "certSANs": cluster["names"],
                "extraArgs": _arguments(
                    encryption_provider_config=str(ENCRYPTION),
                    authentication_config=str(AUTHENTICATION),
                    # Without the second, whoever can make a Service can draw any address's traffic to it.
                    enable_admission_plugins="NodeRestriction,DenyServiceExternalIPs",
                    **dict([KUBELET_CA]),
                ),
            },
            "controllerManager": {"extraArgs": _arguments(allocate_node_cidrs="false")},  # The plan does.
        },
        {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration", **cluster["proxy"]},
    ]


def joining(node: Document, discovery: Path, token: str) -> list[Document]:
    document = {
        "apiVersion": _KUBEADM,
        "kind": "JoinConfiguration",
        "nodeRegistration": _registration(node),
        "discovery": {"file": {"kubeConfigPath": str(discovery)}, "tlsBootstrapToken": token_of(token)},
    }
    return [document | ({"controlPlane": {"localAPIEndpoint": _endpoint(node)}} if node["control_plane"] else {})]


def _block(kind: str, pem: str) -> str:
    found = re.search(rf"-----BEGIN [A-Z ]*{kind}-----[^-]+-----END [A-Z ]*{kind}-----", pem)
    return f"{found[0]}\n" if found else ""


def discovery(cluster: Document, ca: str) -> Document:
    authority = base64.b64encode(_block("CERTIFICATE", ca).encode()).decode()
    server = {"server": f"https://{cluster['address']}:{PORT}", "certificate-authority-data": authority}
    return {"apiVersion": "v1", "kind": "Config", "clusters": [{"name": "", "cluster": server}]}


def authentication(issuers: list[Document]) -> str:
    """The API server reads it anew within a minute of a change."""
    kind = {"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration"}
    return json.dumps(kind | {"jwt": issuers}, indent=1)


def keys(secrets: dict[str, str]) -> dict[Path, str]:
    """The files that all control planes share, but for sa.pub."""
    found = {PKI / "sa.key": secrets["service_account_key"]}
    for secret, name in (("ca", "ca"), ("etcd_ca", "etcd/ca"), ("front_proxy_ca", "front-proxy-ca")):
        found[PKI / f"{name}.crt"] = _block("CERTIFICATE", secrets[secret])
        found[PKI / f"{name}.key"] = _block("PRIVATE KEY", secrets[secret])
    key = base64.b64encode(hashlib.sha256(secrets["encryption_key"].encode()).digest()).decode()
    providers = [{"secretbox": {"keys": [{"name": "site", "secret": key}]}}, {"identity": {}}]
    kind = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    return found | {ENCRYPTION: json.dumps(kind | {"resources": [{"resources": ["secrets"], "providers": providers}]})}
