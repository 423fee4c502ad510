"""Runs ranks on nodes that it reaches by SSH: in one container on each, or with the node's own programs."""

import re
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from rackwright.adapters.images import catalogue
from rackwright.adapters.launcher import HostSettings, agent
from rackwright.adapters.remote import Remote, in_parallel
from rackwright.base.errors import RackwrightError
from rackwright.node.probes.agent import IDLE
from rackwright.plan import Plan
from rackwright.plan.benchmark_programs import programs

_PULL_S = 3600
_TEMPORARY = ".rackwright-validation-images"


def _file_name(reference: str) -> str:
    return f"{re.sub(r'[/:@]', '_', reference)}.sif"


def image_file(plan: Plan, reference: str) -> str:
    """Return where a managed Slurm keeps an image. Users may run it too."""
    assert plan.cluster.storage.shared
    return f"{plan.cluster.storage.shared.mount}/rackwright-images/{_file_name(reference)}"


class Ssh:
    remote_shell = agent.SHELL

    def __init__(self, plan: Plan, remote: Remote, host_settings: HostSettings) -> None:
        self._plan, self._remote, self._host_settings = plan, remote, host_settings
        self._limit_s = agent.limit_s(plan)
        self._shared = plan.cluster.storage.shared
        self._images = f"{self._shared.mount if self._shared else '/var/tmp'}/{_TEMPORARY}"
        self.prepared: set[str] = set()
        self.addresses: dict[str, str] = {}
        self.lacking: dict[str, list[str]] = {}

    def _ask(self, host: str, action: str, limit_s: int, /, **arguments: Any) -> dict[str, Any]:
        return self._remote.probe(host, "containers", limit_s, action=action, **arguments)

    def _image(self, host: str, runtime: str) -> dict[str, Any]:
        """Return the arguments of a pull. Apptainer takes a tag or a digest, and not both."""
        plan = self._plan
        reference = catalogue.pytorch_outside_pods(plan, plan.hosts[host])
        scheme, _, mirror = (plan.cluster.mirror.images or "").rstrip("/").partition("://")
        source = "/".join(filter(None, (mirror, re.sub(r":[\w.-]+@", "@", reference))))
        file = image_file(plan, reference) if plan.has_own_slurm else f"{self._images}/{_file_name(reference)}"
        image = source if runtime == "docker" else plan.cluster.validation.image_file or file
        return {"runtime": runtime, "image": image, "source": source, "is_plain": scheme == "http"}

    def _pull(self, images: dict[str, dict[str, Any]]) -> dict[str, str]:
        """Return the nodes whose image cannot be had, each with the cause. One node fetches a file that all share."""
        first: dict[str, str] = {}
        fetcher = {
            host: first.setdefault(wanted["image"], host) if self._shared and wanted["runtime"] != "docker" else host
            for host, wanted in images.items()
            if wanted["image"] != self._plan.cluster.validation.image_file
        }
        answers = in_parallel(lambda host: self._ask(host, "pull", _PULL_S, **images[host]), set(fetcher.values()))
        errors = {host: answers[by].get("error") for host, by in fetcher.items()}
        return {host: f"cannot fetch {images[host]['source']}: {error}" for host, error in errors.items() if error}

    def _variables(self, host: str) -> dict[str, dict[str, str]]:
        cluster, is_in_slurm = self._plan.cluster, self._plan.hosts[host].scheduler == "slurm"
        of_jobs = cluster.slurm.environment if cluster.slurm and is_in_slurm else {}
        return {
            "defaults": {} if is_in_slurm and self._plan.has_own_slurm else self._host_settings(host),
            "settings": of_jobs | cluster.validation.environment | {IDLE: str(agent.idle_s(self._plan))},
        }

    def start(self, hosts: Sequence[str], wait_s: int = 0) -> dict[str, str]:
        """With no scheduler there is no queue to wait in."""
        plan, token = self._plan, secrets.randbits(256)
        self.prepared.update(hosts)
        answers = in_parallel(lambda host: self._ask(host, "prepare", 90), hosts)
        failures = {host: answer["error"] for host, answer in answers.items() if "error" in answer}
        runtimes = {} if plan.cluster.validation.path else {h: answer.get("runtime") for h, answer in answers.items()}
        images = {host: self._image(host, runtime) for host, runtime in runtimes.items() if runtime}
        failures |= self._pull(images)
        wanted = {name for names in programs(plan).values() for name in names} - {"torch"}
        own = {"folders": [*plan.cluster.validation.path, *agent.osu_folders(plan)], "wanted": sorted(wanted)}

        def start(host: str) -> dict[str, Any]:
            where = {"runtime": runtimes.get(host), "image": images.get(host, {}).get("image", ""), "programs": own}
            masked = f"{token ^ int(answers[host]['pad'], 16):x}"
            how = {"command": agent.command(plan), "env": self._variables(host), "masked_token": masked}
            return self._ask(host, "start", 420, **where, **how)

        started = in_parallel(start, [host for host in hosts if host not in failures])
        failures |= {host: answer["error"] for host, answer in started.items() if "error" in answer}
        self.lacking = {host: answer["lacks"] for host, answer in started.items() if answer.get("lacks")}
        self.addresses = {
            host: str(plan.hosts[host].addresses["management"])
            for host in started
            if host not in failures and "python" not in self.lacking.get(host, ())
        }
        return failures

    def run(self, commands: Mapping[str, str]) -> dict[str, str]:
        """One node hands the commands to all. If it is lost, the next does."""
        wanted = {"commands": agent.by_address(self.addresses, commands), "limit_s": self._limit_s}
        answer: dict[str, Any] = {"error": "no node has started"}
        for host in sorted(self.addresses, key=lambda host: host not in commands)[:3]:
            if (answer := self._ask(host, "run", self._limit_s + 90, **wanted)).get("code") != "host.unreachable":
                break
        if "error" in answer:
            raise RackwrightError(answer["error"])
        return agent.by_host(self.addresses, commands, answer["outputs"])

    def stop(self) -> None:
        in_parallel(lambda host: self._ask(host, "stop", 300, images=self._images), self.prepared)
