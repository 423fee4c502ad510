"""Asks each node for its error counters, before the loads and after them."""

from typing import Any

from rackwright.acceptance.checks.signs import BEFORE
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel
from rackwright.node.probes.signs import LIMIT_S


def read(step: str, collector: Collector) -> dict[str, Any]:
    """Only the first step reads the inventory and the firmware's settings."""

    def probe(host: str) -> dict[str, Any]:
        obstacle = collector.obstacle(host)
        return obstacle or collector.remote.probe(host, "signs", LIMIT_S + 30, with_inventory=step == BEFORE)

    hosts = [host.name for host in collector.plan.in_service()]
    return {f"{step}/{host}": answer for host, answer in in_parallel(probe, hosts).items()}
