"""Runs ranks in one pod on each node, so that they meet the image, devices, limits and settings that a job does."""

from collections.abc import Mapping, Sequence
from typing import Any

from rackwright.adapters.control_planes import ControlPlanes
from rackwright.adapters.images import catalogue
from rackwright.adapters.launcher import agent
from rackwright.base.errors import RackwrightError
from rackwright.node.probes.agent import IDLE, PORT
from rackwright.plan import Plan, kubernetes
from rackwright.plan.kubernetes import GPU, RDMA, VALIDATION


def _template(plan: Plan, limit_s: int) -> dict[str, Any]:
    env = {**kubernetes.job_environment(plan), "HOME": "/tmp", IDLE: str(3 * limit_s)}
    container = {
        "name": "benchmarks",
        "command": agent.command(plan),
        "env": [{"name": name, "value": value.replace("$", "$$")} for name, value in env.items()],
        "startupProbe": {"tcpSocket": {"port": PORT}, "periodSeconds": 1, "failureThreshold": 60},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    return {
        "containers": [container],
        "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
        "securityContext": {"runAsUser": 65534, "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "tolerations": [{"operator": "Exists"}],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 2,
    }


class Pods:
    remote_shell = agent.SHELL

    def __init__(self, plan: Plan, planes: ControlPlanes) -> None:
        self._plan, self._planes = plan, planes
        self._limit_s = agent.limit_s(plan)
        self.addresses: dict[str, str] = {}

    def _devices(self, host: str) -> dict[str, int]:
        hardware = self._plan.hosts[host].hardware
        return {GPU: hardware.gpus.count if hardware.gpus else 0} | ({RDMA: 1} if hardware.ports("compute") else {})

    def start(self, hosts: Sequence[str]) -> dict[str, str]:
        answer = self._planes.ask(
            "job_pods",
            "start",
            1500 + len(hosts),
            namespace=VALIDATION,
            template=_template(self._plan, self._limit_s),
            limits={host: self._devices(host) for host in hosts},
            images=catalogue.pytorch_by_host(self._plan),
        )
        if "error" in answer:
            raise RackwrightError(f"cannot start the benchmarks' pods: {answer['error']}")
        self.addresses = {host: pod["address"] for host, pod in answer["hosts"].items() if "address" in pod}
        return {host: pod["error"] for host, pod in answer["hosts"].items() if "error" in pod}

    def run(self, commands: Mapping[str, str]) -> dict[str, str]:
        by_address = agent.by_address(self.addresses, commands)
        answer = self._planes.ask("job_pods", "run", self._limit_s + 90, commands=by_address, limit_s=self._limit_s)
        if "error" in answer:
            raise RackwrightError(answer["error"])
        return agent.by_host(self.addresses, commands, answer["outputs"])

    def stop(self) -> None:
        if self._planes.hosts:
            self._planes.ask("job_pods", "stop", 150, namespace=VALIDATION)
