"""Takes the free GPU nodes for the benchmarks, and notes why each of the others is left out."""

from typing import Any

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import was_lost
from rackwright.acceptance.checks.jobs import fleets
from rackwright.acceptance.collect.collector import Collector
from rackwright.plan.benchmark_programs import advice
from rackwright.plan.launchers import launcher_of


def _left_out(cause: str) -> dict[str, str]:
    return {"error": f"it runs no benchmark: {cause}", "code": "benchmarks.left_out"}


def _obstacle(collector: Collector, host: str) -> dict[str, Any] | None:
    if job := collector.gathered["resting"]["busy"].get(host):  # Not even --busy-too can take a job's GPUs.
        return {"error": f"it is left alone: it runs {job}", "left_alone": True}
    plan = collector.plan
    in_pod = launcher_of(plan, plan.hosts[host]) == "pods" and plan.hosts[host].is_in_kubernetes
    needed = ("node-devices", *(["pod-traffic"] if plan.deploys else [])) if in_pod else ()
    results = (CHECKS[name].run(plan, collector.gathered, host) for name in needed)
    return collector.load_obstacle(host) or next((_left_out(r.message) for r in results if r.code), None)


def start(collector: Collector) -> dict[str, Any]:
    plan, launcher = collector.plan, collector.launcher
    collector.hold.close()
    found = {host: _obstacle(collector, host) for hosts in fleets(plan).values() for host in hosts}
    if free := [host for host, obstacle in found.items() if not obstacle]:
        failures = launcher.start(free)
        found |= {host: {"launcher": launcher_of(plan, plan.hosts[host])} for host in free}
        for key, values in (("address", launcher.addresses), ("lacks", launcher.lacking)):
            found |= {host: (found[host] or {}) | {key: value} for host, value in values.items()}
        found |= {host: _left_out(cause) for host, cause in failures.items()}
    return {f"job-pods/{host}": entry for host, entry in found.items()}


def running(collector: Collector, step: str) -> dict[str, list[str]]:
    """The nodes that have a step's programs at hand and still answer, by fleet."""

    def runs(host: str) -> bool:
        entry = collector.gathered.get(f"job-pods/{host}", {})
        is_able = "address" in entry and not advice(collector.plan, step, entry.get("lacks", ()))
        return is_able and not was_lost(collector.gathered, host)

    return {fleet: list(filter(runs, hosts)) for fleet, hosts in fleets(collector.plan).items()}
