"""What validation asks of the site's scheduler. Playbooks drain and resume nodes through tasks/scheduler.yml."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from rackwright.adapters.control_planes import ControlPlanes
from rackwright.adapters.remote import Remote
from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan
from rackwright.plan.kubernetes import VALIDATION


class Scheduler(Protocol):
    def busy(self) -> dict[str, str]:
        """Return the nodes on which a job holds a GPU, each with one such job."""

    def admit(self, hosts: Collection[str]) -> None:
        """Open new nodes to jobs."""

    def mark_validated(self, hosts: Collection[str]) -> None:
        """Let monitoring return the nodes that it drained, once their alerts have ended."""


@dataclass(frozen=True)
class Kubernetes:
    planes: ControlPlanes

    def busy(self) -> dict[str, str]:
        with suppress(RackwrightError):  # While the API is down, the nodes' own GPU processes still tell.
            pods = self.planes.ask_any("job_pods", "busy", namespace=VALIDATION)["hosts"]
            return {host: f"the pod {pod}" for host, pod in pods.items()}
        return {}

    def admit(self, hosts: Collection[str]) -> None:
        self.planes.ask_any("kubernetes", "admit", hosts=sorted(hosts))

    def mark_validated(self, hosts: Collection[str]) -> None:
        self.planes.ask_any("kubernetes", "mark_validated", hosts=sorted(hosts))


class NoScheduler:
    """For a site on which users start their jobs by hand. It knows of no job, and holds no node back."""

    def busy(self) -> dict[str, str]:
        return {}

    def admit(self, hosts: Collection[str]) -> None:
        pass

    def mark_validated(self, hosts: Collection[str]) -> None:
        pass


def scheduler_of(plan: Plan, remote: Remote, servers: list[str] | None = None) -> Scheduler:
    """Return the site's scheduler. ``servers`` are the management nodes to ask: by default, all in service."""
    if not plan.cluster.kubernetes or plan.mode("kubernetes") == "off":
        return NoScheduler()
    if servers is None:
        servers = [host.name for host in plan.in_service() if host.role == "management"]
    return Kubernetes(ControlPlanes(remote, servers))
