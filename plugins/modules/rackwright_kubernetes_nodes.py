#!/usr/bin/python
"""What a control plane does for the other nodes."""

import json
import time
from datetime import datetime, timedelta, timezone
from typing import Any

from ansible.module_utils import rackwright_etcd as etcd
from ansible.module_utils import rackwright_kubeadm_files as given
from ansible.module_utils import rackwright_kubernetes_version as versions
from ansible.module_utils.rackwright_node import RefusalError, Work, main, run

DOCUMENTATION = """
module: rackwright_kubernetes_nodes
short_description: Invite nodes into Kubernetes, and keep their labels and pod subnets
description:
  - It runs on a control plane. Labels that it is not given stay.
options:
  invited:
    description: Nodes that are no members. What the cluster and etcd know under their names is forgotten.
    type: list
    elements: str
    default: []
  token: {description: What they will join with., type: str}
  nodes: {description: Each with its name and labels and pod_subnet., type: list, elements: dict, default: []}
"""

ARGUMENTS = {
    "invited": {"type": "list", "elements": "str", "default": []},
    "token": {"type": "str", "no_log": True},
    "nodes": {"type": "list", "elements": "dict", "default": []},
}


def _kubectl(*arguments: str, stdin: str = "") -> str:
    return str(run(["kubectl", *given.OWN_API, "--request-timeout=60s", *arguments], stdin=stdin).stdout)


def invite(names: list[str], token: str, work: Work) -> None:
    if version := versions.awaited():
        raise RefusalError(
            f"No node can join with Kubernetes {version} before the control planes have it. "
            "Run playbooks/upgrade.yml first, or put versions.kubernetes back."
        )
    if not work.change("nodes that may join", "", "\n".join(names)):
        return
    _kubectl("delete", "nodes", "--ignore-not-found", "--", *names)
    identifier, secret = given.token_of(token).split(".")
    fields = {"token-id": identifier, "token-secret": secret, "usage-bootstrap-authentication": "true"}
    fields["auth-extra-groups"] = "system:bootstrappers:kubeadm:default-node-token"
    fields["expiration"] = (datetime.now(timezone.utc) + timedelta(hours=1)).isoformat(timespec="seconds")
    manifest = {"apiVersion": "v1", "kind": "Secret", "type": "bootstrap.kubernetes.io/token", "stringData": fields}
    manifest["metadata"] = {"name": f"bootstrap-token-{identifier}", "namespace": "kube-system"}
    _kubectl("create", "--filename=-", stdin=json.dumps(manifest))
    # This comes last, since etcd takes no write for a moment when it loses its leader.
    for member in etcd.call("cluster/member/list")["members"]:
        if member.get("name") in names or not member.get("name"):  # One whose join was cut off has no name yet.
            etcd.call("cluster/member/remove", ID=member["ID"])


def _nodes(names: set[str], patience_s: int) -> dict[str, Any]:
    """kubeadm returns before the kubelet has registered."""
    deadline = time.monotonic() + patience_s
    while True:
        found = {node["metadata"]["name"]: node for node in json.loads(_kubectl("get", "nodes", "-ojson"))["items"]}
        if names <= found.keys() or time.monotonic() > deadline:
            return found
        time.sleep(1)


def describe(wanted: list[dict[str, Any]], work: Work) -> None:
    nodes = _nodes({entry["name"] for entry in wanted}, 0 if work.check_mode else 120) if given.ADMIN.exists() else {}
    for name, labels, subnet in ((entry["name"], entry["labels"], entry["pod_subnet"]) for entry in wanted):
        node = nodes.get(name, {"metadata": {}, "spec": {}})
        found = {**node["metadata"].get("labels", {}), "podCIDR": node["spec"].get("podCIDR")}
        differing = {key: value for key, value in {**labels, "podCIDR": subnet}.items() if found.get(key) != value}
        before = "".join(f"{key}={found[key]}\n" for key in differing if found.get(key))
        if differing and work.change(f"node {name}", before, "".join(f"{k}={v}\n" for k, v in differing.items())):
            patch = {"metadata": {"labels": labels}, "spec": {"podCIDR": subnet}}
            _kubectl("patch", "node", name, "--type=merge", f"--patch={json.dumps(patch)}")


def converge(params: dict[str, Any], work: Work) -> None:
    if not (given.ADMIN.exists() or work.check_mode):
        raise RefusalError("This control plane is in no cluster. The first run must be for all control planes at once.")
    if params["invited"]:
        invite(params["invited"], params["token"], work)
    if params["nodes"]:
        describe(params["nodes"], work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
