"""Tests every GPU of a fleet at once, and the nodes with a slow one a second time."""

import shlex
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rackwright.acceptance.checks.check import CannotCheckError
from rackwright.acceptance.checks.gpu_compute import is_slow
from rackwright.acceptance.checks.gpu_node import GpuNode
from rackwright.acceptance.checks.gpu_runs import fleet_from
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import PROBES

_BURN_IN_TEST_S = 4
"""Short tests let a round end on time."""


def run(collector: Collector, nodes: Iterable[GpuNode], until: tuple[float, int] | None = None) -> dict[str, str]:
    """With ``until``, the tests repeat up to that time, and for those seconds at most."""
    settings, script = collector.plan.cluster.validation, (PROBES / "gpu_compute.py").read_text()
    seconds = min(settings.seconds, _BURN_IN_TEST_S) if until else settings.seconds
    program = ["env", "USER=nobody", *([f"RACKWRIGHT_UNTIL={until[0]:.0f} {until[1]}"] if until else [])]
    program += ["python", "-c", script, settings.training_device, str(seconds)]
    commands = {
        node.host.name: "exec " + shlex.join([*program, *(f"{gpu['pci']}={gpu['uuid']}" for gpu in node.gpus)])
        for node in nodes
    }
    return collector.launcher.run(commands) if commands else {}


def listed(collector: Collector, hosts: list[str]) -> dict[str, dict[str, Any]]:
    """Return each node's entry, with no output yet. One whose nvidia-smi lists no GPU has none, as its checks say."""
    entries: dict[str, dict[str, Any]] = {}
    for host in hosts:
        with suppress(CannotCheckError):
            gpus = GpuNode(collector.plan, collector.gathered, collector.plan.hosts[host]).gpus
            entries[host] = {"gpus": [gpu["pci"] for gpu in gpus], "outputs": []}
    return entries


def collect(collector: Collector, _: str, hosts: list[str]) -> dict[str, Any]:
    plan, entries = collector.plan, listed(collector, hosts)
    nodes = [GpuNode(plan, collector.gathered, plan.hosts[host]) for host in entries]
    for host, output in run(collector, nodes).items():
        entries[host]["outputs"].append(output)
    fleet = fleet_from(plan, entries)
    for host, output in run(collector, (node for node in nodes if is_slow(node, fleet))).items():
        entries[host]["outputs"].append(output)
    return {"nodes": entries}
