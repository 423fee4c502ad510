#!/usr/bin/python
"""Stops Kubernetes' API for a restore, and starts it again."""

import os
import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils import etcd
from ..module_utils import kubeadm_files as given
from ..module_utils.control_plane import MANIFESTS, processes, wait, wait_until_ready
from ..module_utils.node import RefusalError, Work, main, run

DOCUMENTATION = """
module: kubernetes_api
short_description: Stop and start a control plane but for its etcd, and have a node read all objects anew
description:
  - It runs on the node, as root.
options:
  step:
    description: >-
      C(ask) refuses a node that cannot be restored into, and returns C(stopped). C(reread) is for every node,
      since a watch that is ahead of a new etcd's revision hears of no change.
    type: str
    required: true
    choices: [ask, stop, start, reread]
  absent: {description: The addresses of control planes that must not be serving., type: list, elements: str}
"""
EXAMPLES = """
- name: Refuse a control plane that cannot be restored into
  rackwright.cluster.kubernetes_api:
    step: ask
"""

ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ["ask", "stop", "start", "reread"]},
    "absent": {"type": "list", "elements": "str", "default": []},
}
COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")


def _serves(address: str) -> bool:
    with suppress(OSError), socket.create_connection((address, given.PORT), 3):
        return True
    return False


def ask(params: dict[str, Any], work: Work) -> None:
    if not (MANIFESTS / "etcd.yaml").exists():
        raise RefusalError("This control plane is in no cluster. Run site.yml --limit role_management first.")
    etcd.call("kv/range", key="AA==")  # It answers this only with a quorum.
    for address in filter(_serves, params["absent"]):
        raise RefusalError(f"The control plane {address} is in maintenance and serves. Switch it off, or put it back.")
    work.results["stopped"] = given.STOPPED.exists()


def stop(params: dict[str, Any], work: Work) -> None:
    if work.change("the API", "running", "stopped"):
        given.STOPPED.mkdir(exist_ok=True)
        for name in COMPONENTS:
            with suppress(FileNotFoundError):
                (MANIFESTS / f"{name}.yaml").replace(given.STOPPED / f"{name}.yaml")
        wait(lambda: not processes(COMPONENTS), "The API server or a controller still runs")


def start(params: dict[str, Any], work: Work) -> None:
    if work.change("the API", "stopped", "running"):
        for file in given.STOPPED.iterdir():
            file.replace(MANIFESTS / file.name)
        given.STOPPED.rmdir()
        wait_until_ready()


def reread(params: dict[str, Any], work: Work) -> None:
    """kube-proxy empties an endpoint's chain a while before it deletes it, and never fills one that it finds.

    So one that ends in between leaves a Service broken for good, unless the next starts with no table.
    """
    if not (Path("/etc/kubernetes/kubelet.conf").exists() and work.change("the kubelet and Services", "", "restarted")):
        return
    run(["systemctl", "stop", "kubelet"])
    try:
        for process in processes(("kube-proxy", "coredns")):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGTERM)
        wait(lambda: not processes(("kube-proxy",)), "kube-proxy still runs")
        run(["nft", "--file", "-"], stdin="add table ip kube-proxy\ndelete table ip kube-proxy\n")
    finally:
        run(["systemctl", "start", "--no-block", "kubelet"])


def converge(params: dict[str, Any], work: Work) -> None:
    {"ask": ask, "stop": stop, "start": start, "reread": reread}[params["step"]](params, work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
