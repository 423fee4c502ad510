"""Takes the free GPU nodes for the benchmarks, and notes why each of the others is left out."""

from typing import Any

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import was_lost
from rackwright.acceptance.checks.jobs import fleets
from rackwright.acceptance.collect.collector import Collector


def _left_out(cause: str) -> dict[str, str]:
    return {"error": f"it runs no benchmark: {cause}", "code": "benchmarks.left_out"}


def _obstacle(collector: Collector, host: str) -> dict[str, Any] | None:
    if job := collector.gathered["resting"]["busy"].get(host):  # Not even --busy-too can take a job's GPUs.
        return {"error": f"it is left alone: it runs {job}", "left_alone": True}
    needed = ("node-devices", "pod-traffic") if collector.plan.hosts[host].is_in_kubernetes else ()
    results = (CHECKS[name].run(collector.plan, collector.gathered, host) for name in needed)
    return collector.load_obstacle(host) or next((_left_out(r.message) for r in results if r.code), None)


def start(collector: Collector) -> dict[str, Any]:
    found = {host: _obstacle(collector, host) for hosts in fleets(collector.plan).values() for host in hosts}
    if free := [host for host, obstacle in found.items() if not obstacle]:
        collector.at_end.callback(collector.launcher.stop)
        failures = collector.launcher.start(free)
        found |= {host: {"address": address} for host, address in collector.launcher.addresses.items()}
        found |= {host: _left_out(cause) for host, cause in failures.items()}
    return {f"job-pods/{host}": entry for host, entry in found.items()}


def running(collector: Collector) -> dict[str, list[str]]:
    """The nodes that have a container and still answer, by fleet."""

    def runs(host: str) -> bool:
        return "address" in collector.gathered.get(f"job-pods/{host}", {}) and not was_lost(collector.gathered, host)

    return {fleet: list(filter(runs, hosts)) for fleet, hosts in fleets(collector.plan).items()}
