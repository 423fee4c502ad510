"""Asks Slurm about itself and its nodes, and has each node run a job that looks at its own limits."""

import json
import resource
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from ansible_collections.rackwright.cluster.plugins.module_utils import slurm, slurm_accounts

from rackwright.base.waiting import polls

_SETTLE_S = 60


def _failure(attempt: Callable[[], object]) -> str | None:
    try:
        attempt()
    except slurm.SlurmError as error:
        return str(error)
    return None


def _most_locked_bytes() -> int:
    """Return how much memory this node's kernel lets root lock. -1 is no limit."""
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    return resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]


def _user_limits() -> dict[str, str]:
    """Return the limits of a user who has never logged in."""
    command = ["systemctl", "show", "--property=CPUQuotaPerSecUSec,MemoryMax", "user-65533.slice"]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout
    return dict(line.split("=", 1) for line in shown.splitlines())


def host(in_slurm: bool, runs_jobs: bool, is_login: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"user_limits": _user_limits()} if is_login else {}
    if in_slurm:
        found["controllers"] = {}
        _failure(lambda: found["controllers"].update(slurm.controllers()))
    if runs_jobs:
        found["slurmd"] = {"failure": _failure(lambda: slurm.call("scontrol", "show", "slurmd", limit_s=60))}
        found["most_locked_bytes"] = _most_locked_bytes()
    return found


def nodes(running: list[str]) -> dict[str, Any]:
    """A node whose slurmd runs, and has only just started, gets a moment to register."""
    for _ in polls(_SETTLE_S, every=2):
        found = slurm.nodes()
        if not any({"UNKNOWN", "NOT_RESPONDING"}.intersection(found[name].states) for name in running if name in found):
            break
    return {"nodes": {name: node._asdict() for name, node in found.items()}}


def accounts(cluster: str, teams: list[slurm_accounts.Team]) -> dict[str, Any]:
    try:
        found = slurm_accounts.read(cluster)
    except slurm.SlurmError as error:
        return {"failure": str(error)}
    return {"failure": None, "missing": list(map(" ".join, slurm_accounts.commands(found, cluster, teams)))}


def jobs(requests: dict[str, list[str]], script: str) -> dict[str, Any]:
    """``requests`` has each node's own options for srun."""

    def run(name: str) -> dict[str, Any]:
        small = ("--cpus-per-task=1", "--time=5", "--immediate=90", "--chdir=/")
        command = ["srun", "--job-name=rackwright-validation", f"--nodelist={name}", *small, *requests[name]]
        try:
            output = slurm.call(*command, "/usr/bin/python3", "-ISc", script, limit_s=240)
            return {"failure": None, **json.loads(output)}
        except (slurm.SlurmError, ValueError) as error:
            node = slurm.nodes()[name]
            if node.is_busy and not node.is_drained:  # A user's job came first.
                return {"error": "it is left alone: it runs a job", "left_alone": True}
            return {"failure": str(error) + (f". It is drained: {node.reason}" if node.is_drained else "")}

    with ThreadPoolExecutor(64) as pool:
        return {"hosts": dict(zip(requests, pool.map(run, requests), strict=True))}


def busy() -> dict[str, Any]:
    return {"hosts": {name: found[0] for name, found in slurm.jobs(slurm.nodes()).items()}}


def resume(hosts: list[str], reason: str) -> dict[str, Any]:
    """Resume those that are still drained for a reason that starts like this."""
    ours = [name for name, node in slurm.nodes().items() if name in hosts and node.reason.startswith(reason)]
    if ours:
        slurm.resume(ours)
    return {}


def main(action: str, **arguments: Any) -> Any:
    actions: list[Callable[..., Any]] = [host, nodes, accounts, jobs, busy, resume]
    try:
        return {each.__name__: each for each in actions}[action](**arguments)
    except slurm.SlurmError as error:
        return {"error": str(error)}
