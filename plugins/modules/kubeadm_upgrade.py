#!/usr/bin/python
"""Moves a node to the Kubernetes that a converge has laid beside the running one."""

import json
import re
from typing import Any

from ..module_utils import files, pending
from ..module_utils import kubeadm_files as given
from ..module_utils import kubernetes_version as versions
from ..module_utils.kubectl import kubectl
from ..module_utils.node import Work, main, run

DOCUMENTATION = """
module: kubeadm_upgrade
short_description: Upgrade this node's part of the control plane, or its kubelet
description:
  - It does nothing where no new version waits. A step that was cut off can be run again.
options:
  part:
    description: The new C(kubelet) starts at the next boot. All control planes must have been upgraded before.
    type: str
    required: true
    choices: [control_plane, kubelet]
"""
EXAMPLES = """
- name: Upgrade this control plane
  rackwright.cluster.kubeadm_upgrade:
    part: control_plane
  throttle: 1
"""

ARGUMENTS = {"part": {"type": "str", "required": True, "choices": ["control_plane", "kubelet"]}}
# The site pins etcd's image, Pulumi owns CoreDNS, and a timer renews the certificates.
_LEFT_ALONE = ("--etcd-upgrade=false", "--certificate-renewal=false")
_NOT_COREDNS = "--ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration"


def _kubeadm(version: str, *arguments: str) -> None:
    run([versions.BIN / f"kubeadm-{version}", "upgrade", *arguments, *_LEFT_ALONE], timeout=1800)


def control_plane(version: str, work: Work) -> None:
    if not work.change("the control plane", versions.running(), version):
        return
    asked = ["get", "configmap", "kubeadm-config", "--namespace=kube-system", "--output=jsonpath={.data.*}"]
    if f"v{version}" in re.findall(r"kubernetesVersion: (\S+)", kubectl(*asked)):
        _kubeadm(version, "node")
    else:
        _kubeadm(version, "apply", f"v{version}", "--yes", _NOT_COREDNS)


def kubelet(version: str, work: Work) -> None:
    if not work.change("the kubelet", versions.running(), version):
        return
    if not given.ADMIN.exists():
        _kubeadm(version, "node")
    pending.record("kubelet", f"its kubelet is to become {version}")
    versions.link(version, work)
    joined = json.loads(versions.JOINED.read_text()) | {"version": version}
    files.write(versions.JOINED, files.File(json.dumps(joined, sort_keys=True).encode()))
    for name in versions.PROGRAMS:
        for path in set(versions.BIN.glob(f"{name}-[0-9]*")) - {versions.BIN / f"{name}-{version}"}:
            path.unlink()
    versions.NEXT.unlink()


def converge(params: dict[str, Any], work: Work) -> None:
    if version := versions.next_version():
        (kubelet if params["part"] == "kubelet" else control_plane)(version, work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
