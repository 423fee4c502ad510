"""Loads the rails of each InfiniBand fabric, along the routes that its switches have."""

from typing import Any

from rackwright.acceptance.checks.cabling import audit_of
from rackwright.acceptance.checks.rails import can_load, rails_on, routes_of, target_of
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.fabric import ask
from rackwright.acceptance.collect.perftest import Load
from rackwright.fabric.culprits import Search


def _fabric(collector: Collector, fabric: str) -> dict[str, Any]:
    plan, entry = collector.plan, collector.gathered.get(f"fabric/{fabric}") or collector.gathered["fabric"]
    if "error" in entry:
        return dict(entry)
    audit, rails = audit_of(plan, collector.gathered), rails_on(plan, fabric)
    hosts = [h for h, ends in rails.items() if not collector.load_obstacle(h) and can_load(collector.facts[h], ends)]
    if len(hosts) < 2:
        return {"hosts": hosts, "tables": {}, "rounds": []}
    switches = {switch.name for switch in plan.wiring.switches_of(fabric)}
    answer = ask(
        collector, entry, tables=sorted({audit.found.lid(p) for p, e in audit.ends.items() if e.device in switches})
    )
    if "error" in answer:
        return answer
    ports = {end: collector.facts[host]["hcas"][end.port] for host in hosts for end in rails[host]}
    load, routes = Load(collector, ports), routes_of(plan, audit, fabric, hosts, answer["tables"])
    search = Search(routes, plan.cluster.targets.rail_gbits_s, target_of(plan, load.summary()).value)
    return {"tables": answer["tables"], **load.run(search, timed_rounds=1)}


def collect(collector: Collector) -> dict[str, Any]:
    return {f"rails/{fabric}": _fabric(collector, fabric) for fabric in collector.plan.wiring.fabrics}
