"""What the steps of a collection share."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from rackwright.acceptance.checks.check import Evidence
from rackwright.acceptance.collect.host_settings import host_settings
from rackwright.acceptance.collect.scope import Scope
from rackwright.adapters.control_planes import ControlPlanes
from rackwright.adapters.launcher import Launcher
from rackwright.adapters.launcher.mixed import Mixed
from rackwright.adapters.launcher.pods import Pods
from rackwright.adapters.launcher.slurm import Slurm
from rackwright.adapters.launcher.ssh import Ssh
from rackwright.adapters.remote import Remote, in_parallel
from rackwright.adapters.scheduler import scheduler_of
from rackwright.base.cache import say
from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan, kubernetes
from rackwright.plan.benchmark_programs import install_advice
from rackwright.plan.fabric_variables import adapter_ports
from rackwright.plan.s3 import PORT
from rackwright.site import Site
from rackwright.state import secrets


class Collector:
    def __init__(
        self, site: Site, plan: Plan, scope: Scope, progress: Callable[[str], None] = say, remote: Remote | None = None
    ) -> None:
        self.site, self.plan, self.scope, self.progress = site, plan, scope, progress
        self.save: Callable[[Evidence], None] = lambda entries: None
        """For a step that is too long to lose."""
        self.at_end = ExitStack()
        self.hold = self.at_end.enter_context(ExitStack())
        """It keeps the nodes that were waited for, until their benchmarks start."""
        self.blamed: set[str] = set()
        """The nodes that NCCL or MPI has found at fault."""
        self.remote = remote or Remote(site)
        self.gathered: dict[str, Any] = {}
        """The evidence of the steps so far."""
        self.gpu_samples: dict[str, dict[str, Any]] = {}
        """By node, and by the step during which they were taken."""

    @cached_property
    def facts(self) -> dict[str, dict[str, Any]]:
        """One round trip to each host in service."""
        servers = self.plan.s3.servers if self.plan.s3 and self.plan.mode("minio") != "off" else {}
        names = {"users": list(self.plan.cluster.users), "groups": list(self.plan.cluster.teams)}

        adapters = {host.name: adapter_ports(self.plan, host) for host in self.plan.in_service()}

        def probe(host: str) -> dict[str, Any]:
            server = host in servers and (servers[host], PORT)
            return self.remote.probe(host, "facts", 90, **names, s3_server=server, adapters=adapters[host])

        return in_parallel(probe, [host.name for host in self.plan.in_service()])

    def resume(self, evidence: Evidence) -> None:
        """Go on from saved evidence. Its facts stay, so that a reboot since then shows."""
        self.gathered.update(evidence)
        self.facts = {host.name: evidence[f"facts/{host.name}"] for host in self.plan.in_service()}

    def busy(self, processes: Mapping[str, list[str] | None]) -> dict[str, str]:
        """Return the nodes on which a job, or one of these processes, has a GPU. Each comes with one of them."""
        busy = {host: f"the process {pids[0]} on a GPU" for host, pids in processes.items() if pids}
        scheduler = scheduler_of(self.plan, self.remote, self.control_planes.hosts)
        return busy | {host: job for host, job in scheduler.busy().items() if host in self.facts}

    def busy_now(self) -> dict[str, str]:
        hosts = [host.name for host in self.plan.in_service() if host.hardware.gpus and not self.obstacle(host.name)]
        return self.busy(in_parallel(lambda h: self.remote.probe(h, "gpu_processes", 60).get("gpu_processes"), hosts))

    @property
    def control_planes(self) -> ControlPlanes:
        """The control planes whose API the step ``services`` found ready."""

        def is_ready(host: str) -> bool:
            return (self.gathered.get(f"services/{host}", {}).get("kubernetes") or {}).get("failure", "") is None

        return ControlPlanes(self.remote, [h.name for h in kubernetes.control_planes(self.plan) if is_ready(h.name)])

    def slurm_controllers(self) -> ControlPlanes:
        """Return those from which the step ``slurm-host`` reached some slurmctld."""
        seen = {host.name: self.gathered.get(f"slurm-host/{host.name}", {}) for host in self.plan.slurm_controllers}
        if not (able := [name for name, entry in seen.items() if any(entry.get("controllers", {}).values())]):
            raise RackwrightError("no slurmctld answers")
        return ControlPlanes(self.remote, able)

    @cached_property
    def launcher(self) -> Launcher:
        def settings(host: str) -> dict[str, str]:
            return host_settings(self.gathered, self.plan.hosts[host])

        launchers: dict[str, Launcher] = {
            "pods": Pods(self.plan, self.control_planes, settings),
            "slurm": Slurm(self.plan, self.remote, settings, self.slurm_controllers),
            "ssh": Ssh(self.plan, self.remote, settings),
        }
        self.at_end.callback((launcher := Mixed(self.plan, launchers)).stop)
        return launcher

    def obstacle(self, host: str) -> dict[str, Any] | None:
        """Why a host cannot take part in a step, as that step's evidence."""
        return self.facts[host] if "error" in self.facts[host] else None

    def load_obstacle(self, host: str, tool: str | None = None) -> dict[str, Any] | None:
        """The same, for a step that puts load on the host."""
        if obstacle := self.obstacle(host):
            return obstacle
        if reason := self.gathered["resting"]["hosts"].get(host):
            return {"error": f"it is left alone: {reason}", "left_alone": True}
        if tool and not self.facts[host].get("tools", {}).get(tool):
            is_ours = self.plan.mode("benchmarks") == "managed"
            outcome = {"code": "benchmarks.missing"} if is_ours else {"left_alone": True}
            return {"error": f"cannot run {tool}. {install_advice([tool])}", **outcome}
        return None

    def secret(self, name: str) -> str:
        return secrets.read_one(self.site, name)
