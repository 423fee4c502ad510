"""What validation and repair ask of the site's scheduler. Playbooks drain nodes through tasks/scheduler.yml."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from ansible_collections.rackwright.cluster.plugins.module_utils import slurm

from rackwright.adapters.control_planes import ControlPlanes
from rackwright.adapters.remote import Remote
from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan, launchers


class Scheduler(Protocol):
    def busy(self) -> dict[str, str]:
        """Return the nodes on which a job holds a GPU, each with one such job."""

    def admit(self, hosts: Collection[str]) -> None:
        """Open new nodes to jobs."""

    def mark_validated(self, hosts: Collection[str]) -> None:
        """Return the nodes that were drained for a fault. Kubernetes' wait until their alerts have ended."""

    def view(self) -> dict[str, Any]:
        """Return the ``nodes`` with their cordons and jobs, and the jobs that are ``waiting``."""

    def requeue(self, host: str, jobs: Collection[str], reason: str) -> None:
        """End these jobs if they still run on the host, and tell their owners why."""

    def evict_servers(self, host: str) -> None:
        """Move the work that a move does not harm."""


@dataclass(frozen=True)
class Kubernetes:
    planes: ControlPlanes
    namespace: str
    """That of validation's own pods."""

    def busy(self) -> dict[str, str]:
        with suppress(RackwrightError):  # While the API is down, the nodes' own GPU processes still tell.
            pods = self.planes.ask_any("job_pods", "busy", namespace=self.namespace)["hosts"]
            return {host: f"the pod {pod}" for host, pod in pods.items()}
        return {}

    def admit(self, hosts: Collection[str]) -> None:
        self.planes.ask_any("kubernetes", "admit", hosts=sorted(hosts))

    def mark_validated(self, hosts: Collection[str]) -> None:
        self.planes.ask_any("kubernetes", "mark_validated", hosts=sorted(hosts))

    def view(self) -> dict[str, Any]:
        return self.planes.ask_any("queues", "kubernetes_view", namespace=self.namespace)

    def requeue(self, host: str, jobs: Collection[str], reason: str) -> None:
        self.planes.ask_any("queues", "kubernetes_requeue", node=host, jobs=list(jobs), reason=reason)

    def evict_servers(self, host: str) -> None:
        self.planes.ask_any("queues", "kubernetes_evict_servers", node=host)


@dataclass(frozen=True)
class Slurm:
    controllers: ControlPlanes

    def busy(self) -> dict[str, str]:
        with suppress(RackwrightError):
            return {host: f"the job {job}" for host, job in self.controllers.ask_any("slurm", "busy")["hosts"].items()}
        return {}

    def admit(self, hosts: Collection[str]) -> None:
        self.controllers.ask_any("slurm", "resume", hosts=sorted(hosts), reason=slurm.ARRIVAL)

    def mark_validated(self, hosts: Collection[str]) -> None:
        self.controllers.ask_any("slurm", "resume", hosts=sorted(hosts), reason=slurm.FAULT)

    def view(self) -> dict[str, Any]:
        return self.controllers.ask_any("queues", "slurm_view")

    def requeue(self, host: str, jobs: Collection[str], reason: str) -> None:
        self.controllers.ask_any("queues", "slurm_requeue", node=host, jobs=list(jobs), reason=reason)

    def evict_servers(self, host: str) -> None:
        """Slurm has only jobs."""


@dataclass(frozen=True)
class ByNode:
    """Takes each node to its own scheduler. With none, users start their jobs by hand, and no node is held back."""

    plan: Plan
    schedulers: dict[str, Scheduler]

    def _split(self, hosts: Collection[str]) -> list[tuple[Scheduler, list[str]]]:
        own = {name: [h for h in hosts if self.plan.hosts[h].scheduler == name] for name in self.schedulers}
        return [(self.schedulers[name], some) for name, some in own.items() if some]

    def busy(self) -> dict[str, str]:
        return {host: job for scheduler in self.schedulers.values() for host, job in scheduler.busy().items()}

    def admit(self, hosts: Collection[str]) -> None:
        for scheduler, own in self._split(hosts):
            scheduler.admit(own)

    def mark_validated(self, hosts: Collection[str]) -> None:
        for scheduler, own in self._split(hosts):
            scheduler.mark_validated(own)

    def view(self) -> dict[str, Any]:
        """A scheduler that does not answer is among the ``failures``, and its nodes are absent."""
        found: dict[str, Any] = {"nodes": {}, "waiting": [], "failures": []}
        for name, scheduler in self.schedulers.items():
            try:
                own = scheduler.view()
            except RackwrightError as error:
                found["failures"].append(f"{name.capitalize()} does not answer: {error}")
                continue
            # A management node is Kubernetes' too. One that is being moved is known to both.
            hosts = (host for host in self.plan.hosts.values() if (host.scheduler or "kubernetes") == name)
            found["nodes"] |= {host.name: own["nodes"][host.name] for host in hosts if host.name in own["nodes"]}
            found["waiting"] += own["waiting"]
        return found

    def requeue(self, host: str, jobs: Collection[str], reason: str) -> None:
        for scheduler, _ in self._split([host]):
            scheduler.requeue(host, jobs, reason)

    def evict_servers(self, host: str) -> None:
        for scheduler, _ in self._split([host]):
            scheduler.evict_servers(host)


def scheduler_of(plan: Plan, remote: Remote, servers: list[str] | None = None) -> Scheduler:
    """Return the site's schedulers as one. ``servers`` are the control planes to ask: by default, all in service."""
    found: dict[str, Scheduler] = {}
    if plan.cluster.kubernetes and plan.mode("kubernetes") != "off":
        if servers is None:
            servers = [host.name for host in plan.in_service() if host.role == "management"]
        found["kubernetes"] = Kubernetes(ControlPlanes(remote, servers), launchers.namespace(plan))
    if plan.slurm_controllers:
        found["slurm"] = Slurm(ControlPlanes(remote, [h.name for h in plan.slurm_controllers if h.state == "active"]))
    return ByNode(plan, found)
