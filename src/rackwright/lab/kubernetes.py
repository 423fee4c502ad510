"""Kubernetes in the lab: its faults, and when it is healthy."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from rackwright.lab import access, home, nodes
from rackwright.lab.fault import Fault, script
from rackwright.plan import kubernetes
from rackwright.plan.kubernetes import GPU, RDMA, VALIDATION
from rackwright.site.roster import Node

_SHORT = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\ncertificateValidityPeriod: 240h"


def _kubectl(*arguments: str) -> str | None:
    kubectl = [Path(sys.prefix, "bin/kubectl"), f"--kubeconfig={home.KUBECONFIG}", f"--cache-dir={home.KUBE_CACHE}"]
    command = ["nsenter", f"--target={home.require_up().pid}", "--net", *map(str, kubectl), "--request-timeout=20s"]
    done = subprocess.run([*command, *arguments], env={}, capture_output=True, text=True, check=False)
    return None if done.returncode else done.stdout


def _ready(item: dict[str, Any]) -> bool:
    return any((c["type"], c["status"]) == ("Ready", "True") for c in item["status"].get("conditions", ()))


def _node(name: str) -> dict[str, Any] | None:
    return dict(json.loads(text)) if (text := _kubectl("get", "node", name, "--output=json")) else None


def is_healthy(host: Node) -> bool:
    """What the API says of a node counts only once it is of this boot."""
    asked = access.on_node(host, "! test -e /etc/kubernetes/kubelet.conf || cat /proc/sys/kernel/random/boot_id")
    if not asked.stdout:
        return not asked.returncode
    node = _node(host.name)
    listed = _kubectl("get", "pods", "--all-namespaces", f"--field-selector=spec.nodeName={host.name}", "--output=json")
    if not (node and listed and _ready(node) and node["status"]["nodeInfo"]["bootID"] == asked.stdout.strip()):
        return False
    pods = [
        pod for pod in json.loads(listed)["items"] if not pod["metadata"]["namespace"].startswith(("team-", "user-"))
    ]
    names = [pod["metadata"]["name"] for pod in pods if pod["metadata"]["namespace"] == VALIDATION]
    echoes = [name for name in names if name.startswith("echo-")]
    offered = [node["status"]["allocatable"].get(name, "0") for name in (GPU, RDMA) if echoes and host.role == "gpu"]
    return (
        all(_ready(pod) or pod["status"]["phase"] in ("Succeeded", "Failed") for pod in pods)
        and "0" not in offered
        and all(_kubectl("exec", f"-n{VALIDATION}", pod, "--", "python", "-V") for pod in echoes)
    )


def _stop_kubelet(name: str) -> None:
    script("systemctl stop kubelet")(name)
    nodes.wait_for(lambda: (node := _node(name)) and not _ready(node), f"the API to miss {name}")


def _control_planes() -> list[str]:
    return [host.name for host in kubernetes.control_planes(home.plan())]


def _stopped(layer: str, victim: str, unit: str) -> Fault:
    return Fault(layer, victim, f"{layer}.down", script(f"systemctl stop {unit}"), script(f"systemctl start {unit}"))


FAULTS = {
    "postgresql-stopped": _stopped("postgresql", "mgmt01", "patroni"),
    "backups-stopped": replace(_stopped("backups", "mgmt02", "rackwright-backup.timer"), code="backups.stopped"),
    "registry-stopped": _stopped("registry", "mgmt03", "docker-registry"),
    "door-stopped": _stopped("door", "mgmt02", "rackwright-door"),
    "prometheus-stopped": replace(_stopped("monitoring", "mgmt03", "prometheus"), victims=_control_planes),
    "fence-down": Fault(
        "kubernetes",
        "gpu04",
        "kubernetes.fence",
        script("nft flush table inet rackwright_fences"),
        script("systemctl restart rackwright-fences"),
    ),
    "pods-cut-off": Fault(
        "kubernetes",
        "gpu02",
        "kubernetes.pod_network",
        script("sysctl net.ipv4.ip_forward=0"),
        script("sysctl net.ipv4.ip_forward=1"),
    ),
    "kubelet-stopped": Fault(
        "kubernetes", "gpu03", "kubernetes.not_ready", _stop_kubelet, script("systemctl start kubelet")
    ),
    "certificate-expiring": Fault(
        "kubernetes",
        "mgmt02",
        "kubernetes.certificate",
        script(f"echo '{_SHORT}' >/run/short.yml; kubeadm certs renew apiserver --config /run/short.yml"),
        script("kubeadm certs renew apiserver"),
        victims=_control_planes,
    ),
}
