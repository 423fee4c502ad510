"""Tests every GPU of a fleet at once, and the nodes with a slow one a second time."""

import shlex
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rackwright.acceptance.checks.check import CannotCheckError
from rackwright.acceptance.checks.gpu_compute import is_slow
from rackwright.acceptance.checks.gpu_node import GpuNode
from rackwright.acceptance.checks.gpu_runs import read_fleet
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import PROBES


def _run(collector: Collector, nodes: Iterable[GpuNode]) -> dict[str, str]:
    settings, script = collector.plan.cluster.validation, (PROBES / "gpu_compute.py").read_text()
    program = ["env", "USER=nobody", "python", "-c", script, settings.training_device, str(settings.seconds)]
    commands = {
        node.host.name: "exec " + shlex.join([*program, *(f"{gpu['pci']}={gpu['uuid']}" for gpu in node.gpus)])
        for node in nodes
    }
    return collector.launcher.run(commands) if commands else {}


def collect(collector: Collector, _: str, hosts: list[str]) -> dict[str, Any]:
    plan, nodes, entries = collector.plan, [], {}
    for host in hosts:
        node = GpuNode(plan, collector.gathered, plan.hosts[host])
        with suppress(
            CannotCheckError
        ):  # nvidia-smi lists no GPU there. The checks meet the same error, and report it.
            entries[host] = {"gpus": [gpu["pci"] for gpu in node.gpus], "outputs": []}
            nodes.append(node)
    for host, output in _run(collector, nodes).items():
        entries[host]["outputs"].append(output)
    fleet = read_fleet(plan, dict(entries))
    for host, output in _run(collector, (node for node in nodes if is_slow(node, fleet))).items():
        entries[host]["outputs"].append(output)
    return {"nodes": entries}
