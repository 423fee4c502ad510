#!/usr/bin/python
"""Stops Kubernetes' API for a restore, starts it again, and gives it the options that kubeadm has not."""

import json
import os
import re
import signal
import socket
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils import etcd, files
from ..module_utils import kubeadm_files as given
from ..module_utils.kubectl import kubectl
from ..module_utils.node import RefusalError, Work, main, run

DOCUMENTATION = """
module: kubernetes_api
short_description: Stop and start a control plane but for its etcd, and have a node read all objects anew
options:
  step:
    description: >-
      C(ask) refuses a node that cannot be restored into, and returns C(stopped). C(reread) is for every node,
      since a watch that is ahead of a new etcd's revision hears of no change. C(configure) makes the API server
      verify the kubelets, if its cluster was founded without that.
    type: str
    required: true
    choices: [ask, stop, start, reread, configure]
  absent: {description: The addresses of control planes that must not be serving., type: list, elements: str}
"""

ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ["ask", "stop", "start", "reread", "configure"]},
    "absent": {"type": "list", "elements": "str", "default": []},
}
MANIFESTS = Path("/etc/kubernetes/manifests")
COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
_PATIENCE_S = 240


def _processes(programs: Collection[str]) -> list[int]:
    """Those in pods."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            program = (folder / "exe").readlink().name
            found += [int(folder.name)] * (program in programs and "kubepods" in (folder / "cgroup").read_text())
    return found


def _wait(condition: Callable[[], object], complaint: str) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise RefusalError(f"{complaint} after {_PATIENCE_S} s. See `journalctl -u kubelet`, and run this again.")
        time.sleep(1)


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
        _wait(lambda: not _processes(COMPONENTS), "The API server or a controller still runs")


def start(params: dict[str, Any], work: Work) -> None:
    if work.change("the API", "stopped", "running"):
        for file in given.STOPPED.iterdir():
            file.replace(MANIFESTS / file.name)
        given.STOPPED.rmdir()
        _wait_until_ready()


def _wait_until_ready() -> None:
    ready = ["kubectl", *given.OWN_API, "--request-timeout=5s", "get", "--raw=/readyz"]
    _wait(lambda: not run(ready, check=False).returncode, "The API server is not ready")


def _patched(document: str, path: str, value: object) -> str:
    """Return the YAML with a value added to a list. kubectl does that without asking the API."""
    patch = json.dumps([{"op": "add", "path": f"{path}/-", "value": value}])
    command = ["kubectl", "patch", "--local", "--filename=-", "--type=json", f"--patch={patch}", "--output=yaml"]
    return str(run(command, stdin=document).stdout)


def configure(params: dict[str, Any], work: Work) -> None:
    """kubeadm writes the manifests anew from its ConfigMap at an upgrade or a join, so that gets the option too."""
    manifest, (option, value) = MANIFESTS / "kube-apiserver.yaml", given.KUBELET_CA
    if not manifest.exists():
        return
    config = ("--namespace=kube-system", "configmap/kubeadm-config")
    stored = kubectl("get", *config, "--output=jsonpath={.data.ClusterConfiguration}")
    if not re.search(rf"\b{option}\b", stored):
        wanted = _patched(stored, "/apiServer/extraArgs", {"name": option, "value": value})
        if work.change("kubeadm-config", stored, wanted):
            kubectl("patch", *config, "--patch", json.dumps({"data": {"ClusterConfiguration": wanted}}))
    if f"--{option}=" not in (text := manifest.read_text()):
        wanted = _patched(text, "/spec/containers/0/command", f"--{option}={value}")
        before = set(_processes(("kube-apiserver",)))
        if files.ensure(work, manifest, files.File(wanted.encode(), 0o600)) and not work.check_mode:
            _wait(lambda: before.isdisjoint(_processes(("kube-apiserver",))), "The old API server still runs")
            _wait_until_ready()


def reread(params: dict[str, Any], work: Work) -> None:
    """kube-proxy empties an endpoint's chain a while before it deletes it, and never fills one that it finds.

    So one that ends in between leaves a Service broken for good, unless the next starts with no table.
    """
    if not (Path("/etc/kubernetes/kubelet.conf").exists() and work.change("the kubelet and Services", "", "restarted")):
        return
    run(["systemctl", "stop", "kubelet"])
    try:
        for process in _processes(("kube-proxy", "coredns")):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGTERM)
        _wait(lambda: not _processes(("kube-proxy",)), "kube-proxy still runs")
        run(["nft", "--file", "-"], stdin="add table ip kube-proxy\ndelete table ip kube-proxy\n")
    finally:
        run(["systemctl", "start", "--no-block", "kubelet"])


def converge(params: dict[str, Any], work: Work) -> None:
    {"ask": ask, "stop": stop, "start": start, "reread": reread, "configure": configure}[params["step"]](params, work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
