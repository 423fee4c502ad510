"""What kubeadm is given: the site's CAs and keys, and how a node finds the cluster."""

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


def token_of(letters: str) -> str:
    return f"{letters[:6]}.{letters[6:22]}"


def config_text(documents: list[Document]) -> str:
    return "".join(f"---\n{json.dumps(document)}\n" for document in documents)


def _block(kind: str, pem: str) -> str:
    found = re.search(rf"-----BEGIN [A-Z ]*{kind}-----[^-]+-----END [A-Z ]*{kind}-----", pem)
    return f"{found[0]}\n" if found else ""


def discovery(cluster: Document, ca: str) -> Document:
    encoded = base64.b64encode(_block("CERTIFICATE", ca).encode()).decode()
    server = {"server": f"https://{cluster['address']}:{PORT}", "certificate-authority-data": encoded}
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
