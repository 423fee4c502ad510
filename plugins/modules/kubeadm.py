#!/usr/bin/python
"""A node's membership of Kubernetes."""

import json
import tempfile
from pathlib import Path
from typing import Any

from ..module_utils import files, pending
from ..module_utils import kubeadm_files as given
from ..module_utils import kubernetes_version as versions
from ..module_utils.node import RefusalError, Work, main, run

DOCUMENTATION = """
module: kubeadm
short_description: Make a cluster, or join or leave one, with kubeadm
description:
  - A node on which kubeadm was cut off is no member, and is reset before the next try.
options:
  step:
    description: >-
      C(keep) keeps a member's kubelet running, and returns C(member) and the C(interface) of the node's address.
    type: str
    required: true
    choices: [keep, init, join, leave]
  node: {description: Its name and address and labels and pod_subnet and control_plane., type: dict}
  identity: {description: What preflight holds a member to., type: dict, default: {}}
  version: {description: For C(keep) the Kubernetes that is wanted., type: str}
  cluster: {description: The cluster's version and address., type: dict}
  config: {description: The documents of kubeadm's configuration., type: list, elements: dict}
  issuers: {description: The OIDC providers that a control plane trusts., type: list, elements: dict, default: []}
  secrets: {description: The CAs and keys. A worker needs only the certificate of ca., type: dict}
  token: {description: 22 random lower-case letters or digits., type: str}
"""
EXAMPLES = """
- name: Take this node out of Kubernetes
  rackwright.cluster.kubeadm:
    step: leave
"""

ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ["keep", "init", "join", "leave"]},
    "node": {"type": "dict"},
    "identity": {"type": "dict", "default": {}},
    "version": {"type": "str"},
    "cluster": {"type": "dict"},
    "config": {"type": "list", "elements": "dict"},
    "issuers": {"type": "list", "elements": "dict", "default": []},
    "secrets": {"type": "dict", "no_log": True},
    "token": {"type": "str", "no_log": True},
}
JOINING = given.OURS / "joining"


def _record(params: dict[str, Any], version: str) -> files.File:
    return files.File(json.dumps(params["identity"] | {"version": version}, sort_keys=True).encode())


def _keep_version(wanted: str, member: bool, work: Work) -> str:
    """A member goes on with the version that it has, until the rolling upgrade."""
    kept = (member and versions.running()) or wanted
    versions.link(kept, work)
    files.ensure(work, versions.NEXT, None if kept == wanted else files.File(wanted.encode()))
    pending.ensure(work, "kubernetes", None if kept == wanted else f"Kubernetes {wanted} awaits the rolling upgrade")
    return kept


def _authentication(params: dict[str, Any]) -> files.File:
    return files.File(given.authentication(params["issuers"]).encode())


def keep(params: dict[str, Any], work: Work) -> None:
    links = json.loads(run(["ip", "--json", "address", "show", "to", params["node"]["address"]]).stdout)
    member = Path("/etc/kubernetes/kubelet.conf").exists() and not JOINING.exists()
    work.results.update(member=member, interface=next((link["ifname"] for link in links if link), "unknown"))
    work.results["node"] = params["node"]  # Other hosts cannot see the variables that a role was given.
    version = _keep_version(params["version"], member, work)
    if not member:
        return
    files.ensure(work, versions.JOINED, _record(params, version))
    if params["node"]["control_plane"]:
        files.ensure(work, given.AUTHENTICATION, _authentication(params))
    for question, wanted, remedy in (("is-enabled", "enabled", "enable"), ("is-active", "active", "start")):
        state = run(["systemctl", question, "kubelet"], check=False).stdout.strip()
        if state != wanted and work.change("kubelet.service", state, wanted):
            run(["systemctl", remedy, "kubelet"])


def _place_keys(secrets: dict[str, str]) -> None:
    keys = given.keys(secrets)
    keys[given.PKI / "sa.pub"] = run(["openssl", "pkey", "-pubout"], stdin=secrets["service_account_key"]).stdout
    for path, text in keys.items():
        files.write(path, files.File(text.encode(), 0o644 if path.suffix in (".crt", ".pub") else 0o600))


def enter(params: dict[str, Any], work: Work) -> None:
    node, cluster, is_first = params["node"], params["cluster"], params["step"] == "init"
    if not work.change("Kubernetes", "", f"{'made' if is_first else 'joined'} at {cluster['address']}"):
        return
    if JOINING.exists():
        run(["kubeadm", "reset", "--force", "--skip-phases=remove-etcd-member"])
        run(["rm", "-rf", "/var/lib/etcd/member"])
    elif any(Path("/var/lib/etcd").glob("*")):
        raise RefusalError("/var/lib/etcd holds the data of a cluster that this node is no member of. Move it away.")
    files.write(JOINING, files.File(b"kubeadm has started and not ended\n"))
    run(["sysctl", "net.ipv4.ip_forward=1"])
    run(["systemctl", "enable", "kubelet"])
    if node["control_plane"]:
        _place_keys(params["secrets"])
        files.write(given.AUTHENTICATION, _authentication(params))
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        config, discovery = Path(folder, "kubeadm.yml"), Path(folder, "discovery.yml")
        discovery.write_text(json.dumps(given.discovery(cluster, params["secrets"]["ca"])))
        for document in params["config"]:
            if document.get("kind") == "JoinConfiguration":
                token = given.token_of(params["token"])
                document["discovery"] = {"file": {"kubeConfigPath": str(discovery)}, "tlsBootstrapToken": token}
        config.write_text(given.config_text(params["config"]))
        run(["kubeadm", *(["init", "--skip-token-print"] if is_first else ["join"]), "--config", config], timeout=1200)
    files.write(versions.JOINED, _record(params, cluster["version"]))
    JOINING.unlink()


def leave(params: dict[str, Any], work: Work) -> None:
    """Or the kubelet would register again at its next start, and take jobs."""
    if versions.JOINED.exists() and work.change("Kubernetes", "joined", ""):
        run(["systemctl", "disable", "--now", "kubelet"])
        run(["kubeadm", "reset", "--force"])
        # Where the pod network is external, the node has only containerd.
        for unit in ("rackwright-isolation", "bird", "containerd"):
            run(["systemctl", "disable", "--now", unit], check=False)
        versions.JOINED.unlink()


def converge(params: dict[str, Any], work: Work) -> None:
    {"keep": keep, "leave": leave}.get(params["step"], enter)(params, work)


if __name__ == "__main__":
    ENTERS = ["node", "cluster", "config", "secrets"]
    NEEDS = {"keep": ["node", "version"], "init": ENTERS, "join": [*ENTERS, "token"]}
    main(ARGUMENTS, converge, required_if=[("step", step, names) for step, names in NEEDS.items()])
