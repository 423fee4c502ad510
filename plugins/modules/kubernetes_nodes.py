#!/usr/bin/python
"""What a control plane does for the other nodes."""

import json
from datetime import datetime, timedelta, timezone
from typing import Any

from ..module_utils import cordons, etcd, workers
from ..module_utils import kubeadm_files as given
from ..module_utils import kubernetes_version as versions
from ..module_utils.kubectl import kubectl
from ..module_utils.node import RefusalError, Work, main
from ..module_utils.waiting import polls

DOCUMENTATION = """
module: kubernetes_nodes
short_description: Let nodes join Kubernetes, and keep their labels, pod subnets and cordons
description:
  - It runs on a control plane. Labels that it is not given stay.
options:
  joining:
    description: Nodes that are no members. What the cluster and etcd know under their names is forgotten.
    type: list
    elements: str
    default: []
  held: {description: Those that join cordoned if there are teams., type: list, elements: str, default: []}
  cordoned: {description: The state of each node that is out of service., type: dict, default: {}}
  token: {description: What they will join with., type: str}
  nodes: {description: Each with its name and labels and pod_subnet., type: list, elements: dict, default: []}
"""
EXAMPLES = """
- name: Label a node, and cordon another
  rackwright.cluster.kubernetes_nodes:
    nodes: [{name: gpu01, labels: {rackwright/rack: r1}, pod_subnet: 10.80.1.0/24}]
    cordoned: {gpu02: maintenance}
"""

ARGUMENTS = {
    "joining": {"type": "list", "elements": "str", "default": []},
    "held": {"type": "list", "elements": "str", "default": []},
    "cordoned": {"type": "dict", "default": {}},
    "token": {"type": "str", "no_log": True},
    "nodes": {"type": "list", "elements": "dict", "default": []},
}


def _hold(names: list[str], work: Work) -> None:
    """Make the nodes before their kubelets do, so that there is no moment in which a job could get one."""
    if not (names and kubectl("get", "namespaces", "--selector=rackwright/team", "--output=name")):
        return
    nodes = [{"apiVersion": "v1", "kind": "Node", **cordons.fields("arrival")} for _ in names]
    for node, name in zip(nodes, names, strict=True):
        node["metadata"] |= {"name": name, "labels": {"kubernetes.io/os": "linux"}}
    kubectl("create", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}))
    work.warnings.append(f"{', '.join(names)} will be cordoned until a validation of it passes.")


def prepare_join(names: list[str], held: list[str], token: str, work: Work) -> None:
    if version := versions.next_version():
        raise RefusalError(
            f"No node can join with Kubernetes {version} before the control planes have it. "
            "Run playbooks/upgrade.yml first, or put versions.kubernetes back."
        )
    if not work.change("nodes that may join", "", "\n".join(names)):
        return
    kubectl("delete", "nodes", "--ignore-not-found", "--", *names)
    _hold(held, work)
    identifier, secret = given.token_of(token).split(".")
    fields = {"token-id": identifier, "token-secret": secret, "usage-bootstrap-authentication": "true"}
    fields["auth-extra-groups"] = "system:bootstrappers:kubeadm:default-node-token"
    fields["expiration"] = (datetime.now(timezone.utc) + timedelta(hours=1)).isoformat(timespec="seconds")
    manifest = {"apiVersion": "v1", "kind": "Secret", "type": "bootstrap.kubernetes.io/token", "stringData": fields}
    manifest["metadata"] = {"name": f"bootstrap-token-{identifier}", "namespace": "kube-system"}
    kubectl("create", "--filename=-", stdin=json.dumps(manifest))
    # This comes last, since etcd takes no write for a moment when it loses its leader.
    for member in etcd.call("cluster/member/list")["members"]:
        if member.get("name") in names or not member.get("name"):  # One whose join was cut off has no name yet.
            etcd.call("cluster/member/remove", ID=member["ID"])


def _nodes(names: set[str], timeout_s: int) -> dict[str, Any]:
    """kubeadm returns before the kubelet has registered."""
    for _ in polls(timeout_s):
        found = {node["metadata"]["name"]: node for node in json.loads(kubectl("get", "nodes", "-ojson"))["items"]}
        if names <= found.keys():
            break
    return found


def follow_states(nodes: dict[str, Any], cordoned: dict[str, str], work: Work) -> None:
    """A node that was cordoned for another cause keeps it, and so stays cordoned when it is back in service."""
    for name, node in nodes.items():
        if name in cordoned and not node["spec"].get("unschedulable"):
            cordons.cordon(name, cordoned[name], work)
        elif name not in cordoned and workers.cause_of(node) in ("maintenance", "retired"):
            cordons.cordon(name, None, work)


def describe(wanted: list[dict[str, Any]], nodes: dict[str, Any], work: Work) -> None:
    for name, labels, subnet in ((entry["name"], entry["labels"], entry["pod_subnet"]) for entry in wanted):
        node = nodes.get(name, {"metadata": {}, "spec": {}})
        found = {**node["metadata"].get("labels", {}), "podCIDR": node["spec"].get("podCIDR")}
        differing = {key: value for key, value in {**labels, "podCIDR": subnet}.items() if found.get(key) != value}
        before = "".join(f"{key}={found[key]}\n" for key in differing if found.get(key))
        if differing and work.change(f"node {name}", before, "".join(f"{k}={v}\n" for k, v in differing.items())):
            patch = {"metadata": {"labels": labels}, "spec": {"podCIDR": subnet}}
            kubectl("patch", "node", name, "--type=merge", f"--patch={json.dumps(patch)}")


def converge(params: dict[str, Any], work: Work) -> None:
    if not (given.ADMIN.exists() or work.check_mode):
        raise RefusalError("This control plane is in no cluster. The first run must be for all control planes at once.")
    if params["joining"]:
        prepare_join(params["joining"], params["held"], params["token"], work)
    if params["nodes"]:
        names = {entry["name"] for entry in params["nodes"]}
        nodes = _nodes(names, 0 if work.check_mode else 120) if given.ADMIN.exists() else {}
        describe(params["nodes"], nodes, work)
        follow_states(nodes, params["cordoned"], work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
