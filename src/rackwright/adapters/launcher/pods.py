"""Runs ranks in one pod on each node, so that they meet the image, devices, limits and settings that a job does."""

from collections.abc import Mapping, Sequence
from typing import Any

from rackwright.adapters.control_planes import ControlPlanes
from rackwright.adapters.images import catalogue
from rackwright.adapters.launcher import HostSettings, agent
from rackwright.base.errors import RackwrightError
from rackwright.node.probes.agent import IDLE, PORT
from rackwright.plan import Plan, kubernetes, launchers
from rackwright.plan.kubernetes import GPU, RDMA


def _as_list(variables: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value.replace("$", "$$")} for name, value in variables.items()]


def _template(plan: Plan) -> dict[str, Any]:
    container = {
        "name": "benchmarks",
        "command": agent.command(plan),
        "startupProbe": {"tcpSocket": {"port": PORT}, "periodSeconds": 1, "failureThreshold": 60},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    pod = {
        "containers": [container],
        "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
        "securityContext": {"runAsUser": 65534, "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "tolerations": [{"operator": "Exists"}],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 2,
    }
    if plan.deploys:
        return pod
    # Every cluster has its own way to give pods RDMA. The node's own network and devices work on all.
    container["securityContext"] = {"privileged": True}
    return pod | {"hostNetwork": True, "securityContext": {"runAsUser": 0}}


class Pods:
    remote_shell = agent.SHELL

    def __init__(self, plan: Plan, planes: ControlPlanes, host_settings: HostSettings) -> None:
        self._plan, self._planes, self._host_settings = plan, planes, host_settings
        self._limit_s = agent.limit_s(plan)
        self._place = {"namespace": launchers.namespace(plan), "is_temporary": not plan.deploys}
        self.addresses: dict[str, str] = {}
        self.lacking: dict[str, list[str]] = {}

    def _own(self, host: str, image: str) -> dict[str, Any]:
        """Return what differs between the nodes' containers."""
        plan, hardware = self._plan, self._plan.hosts[host].hardware
        limits = {GPU: hardware.gpus.count if hardware.gpus else 0}
        limits |= {RDMA: 1} if plan.deploys and hardware.ports("compute") else {}
        own = {} if plan.deploys else self._host_settings(host) | kubernetes.settings(plan).environment
        return {"image": image, "resources": {"limits": limits}, "env": _as_list(own)}

    def start(self, hosts: Sequence[str], wait_s: int = 0) -> dict[str, str]:
        plan, images = self._plan, catalogue.pytorch_by_host(self._plan)
        failures = {host: "it is no node of Kubernetes" for host in hosts if host not in images}
        env = (kubernetes.job_environment(plan) if plan.deploys else {}) | plan.cluster.validation.environment
        answer = self._planes.ask(
            "job_pods",
            "start",
            1500 + len(hosts) + wait_s,
            **self._place,
            template=_template(plan),
            env=_as_list(env | {"HOME": "/tmp", IDLE: str(agent.idle_s(plan))}),
            containers={host: self._own(host, images[host]) for host in hosts if host in images},
            wait_s=wait_s,
        )
        if "error" in answer:
            raise RackwrightError(f"cannot start the benchmarks' pods: {answer['error']}")
        self.addresses = {host: pod["address"] for host, pod in answer["hosts"].items() if "address" in pod}
        return failures | {host: pod["error"] for host, pod in answer["hosts"].items() if "error" in pod}

    def run(self, commands: Mapping[str, str]) -> dict[str, str]:
        by_address = agent.by_address(self.addresses, commands)
        answer = self._planes.ask("job_pods", "run", self._limit_s + 90, commands=by_address, limit_s=self._limit_s)
        if "error" in answer:
            raise RackwrightError(answer["error"])
        return agent.by_host(self.addresses, commands, answer["outputs"])

    def stop(self) -> None:
        if self._planes.hosts:
            self._planes.ask("job_pods", "stop", 300, **self._place)
