"""Runs ranks in one Apptainer container on each of Slurm's nodes, with the settings that its jobs get."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from rackwright.adapters.control_planes import ControlPlanes
from rackwright.adapters.images import catalogue
from rackwright.adapters.launcher import agent
from rackwright.adapters.remote import Remote, in_parallel
from rackwright.base.errors import RackwrightError
from rackwright.node.probes.agent import IDLE
from rackwright.plan import Plan

_PULL_S = 3600


def image_file(plan: Plan, reference: str) -> str:
    """Users may run it too."""
    assert plan.cluster.storage.shared
    return f"{plan.cluster.storage.shared.mount}/rackwright-images/{re.sub(r'[/:@]', '_', reference)}.sif"


def _source(plan: Plan, reference: str) -> dict[str, Any]:
    """Apptainer takes a tag or a digest, and not both."""
    reference = re.sub(r":[\w.-]+@", "@", reference)
    scheme, _, mirror = (plan.cluster.mirror.images or "").rstrip("/").partition("://")
    return {"source": "docker://" + "/".join(filter(None, (mirror, reference))), "is_plain": scheme == "http"}


class Containers:
    remote_shell = agent.SHELL

    def __init__(self, plan: Plan, remote: Remote, controllers: Callable[[], ControlPlanes]) -> None:
        assert plan.cluster.storage.shared
        self._plan, self._remote, self._controllers = plan, remote, controllers
        self._token_file = f"{plan.cluster.storage.shared.mount}/rackwright-images/.token"
        self._limit_s = agent.limit_s(plan)
        self._idle_s = 3 * self._limit_s
        self._tried: list[str] = []
        self.addresses: dict[str, str] = {}

    def _ask_slurm(self, action: str, seconds_allowed: int, /, **arguments: Any) -> dict[str, Any]:
        answer = self._controllers().ask(
            "containers", action, seconds_allowed, token_file=self._token_file, **arguments
        )
        if "error" in answer:
            raise RackwrightError(answer["error"])
        return answer

    def _pull(self, images: dict[str, str]) -> dict[str, str]:
        """Have one node fetch each image. Return the nodes whose image cannot be had, each with the cause."""
        failures: dict[str, str] = {}
        for reference, host in {reference: host for host, reference in images.items()}.items():
            wanted = {"file": image_file(self._plan, reference), **_source(self._plan, reference)}
            if error := self._remote.probe(host, "containers", _PULL_S, action="pull", **wanted).get("error"):
                failures |= {name: f"cannot fetch {reference}: {error}" for name in images if images[name] == reference}
        return failures

    def start(self, hosts: Sequence[str]) -> dict[str, str]:
        plan = self._plan
        assert plan.cluster.slurm
        images = {host: catalogue.pytorch_under_slurm(plan, plan.hosts[host]) for host in hosts}
        failures = self._pull(images)
        if able := [host for host in hosts if host not in failures]:
            jobs = self._ask_slurm("reserve", 300, hosts=able, seconds=self._idle_s)["jobs"]
            failures |= {host: f"the job {found[0]} came first" for host, found in jobs.items()}
        self._tried = [host for host in hosts if host not in failures]
        common = {"command": agent.command(plan), "token_file": self._token_file}
        env = plan.cluster.slurm.environment | {IDLE: str(self._idle_s)}

        def start(host: str) -> dict[str, Any]:
            image = image_file(plan, images[host])
            return self._remote.probe(host, "containers", 420, action="start", image=image, env=env, **common)

        failures |= {
            host: found["error"] for host, found in in_parallel(start, self._tried).items() if "error" in found
        }
        self.addresses = {h: str(plan.hosts[h].addresses["management"]) for h in hosts if h not in failures}
        return failures

    def run(self, commands: Mapping[str, str]) -> dict[str, str]:
        wanted = {"commands": agent.by_address(self.addresses, commands), "limit_s": self._limit_s}
        answer = self._ask_slurm("run", self._limit_s + 90, seconds=self._idle_s, **wanted)
        return agent.by_host(self.addresses, commands, answer["outputs"])

    def stop(self) -> None:
        in_parallel(lambda host: self._remote.probe(host, "containers", 60, action="stop"), self._tried)
        with suppress(RackwrightError):  # The reservation runs out by itself.
            self._ask_slurm("release", 150)
