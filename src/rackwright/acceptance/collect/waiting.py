"""Finds the nodes that get no load. With --wait, it first queues for those that run jobs."""

import time
from typing import Any

from rackwright.acceptance.checks.jobs import fleets
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.launcher import agent
from rackwright.base.waiting import polls
from rackwright.plan.burn_in import duration


def _wait(collector: Collector, lost: set[str]) -> dict[str, str]:
    """The nodes are taken as their jobs end, and are held until the benchmarks start. Return those still busy."""
    plan, wait_s, launcher = collector.plan, collector.scope.wait_s, collector.launcher
    unwanted = collector.scope.excluded(plan, {}, lost)
    hosts = [host for fleet in fleets(plan).values() for host in fleet if host not in {*lost, *unwanted}]
    collector.progress(f"reserving {len(hosts)} nodes, and waiting up to {duration(wait_s)} for their jobs")
    deadline = time.monotonic() + wait_s
    launcher.start(hosts, wait_s)
    collector.hold.enter_context(agent.every(agent.limit_s(plan), lambda: launcher.run({})))
    for _ in polls(deadline - time.monotonic(), 10):  # No scheduler knows of a process that was started by hand.
        if (busy := collector.busy_now()).keys().isdisjoint(hosts):
            break
    return busy


def excluded_from_load(collector: Collector) -> dict[str, Any]:
    lost = {host for host in collector.facts if collector.obstacle(host)}
    if collector.scope.wait_s:
        busy = _wait(collector, lost)
    else:
        busy = collector.busy({host: facts.get("gpu_processes") for host, facts in collector.facts.items()})
    return {"resting": {"hosts": collector.scope.excluded(collector.plan, busy, lost), "busy": busy}}
