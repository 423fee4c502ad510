"""Loads the rails of each InfiniBand fabric, in rounds that suit its routing."""

from typing import Any

from rackwright.acceptance.checks.cabling import audit_of
from rackwright.acceptance.checks.rails import can_load, rails_on, search_of
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.fabric import ask
from rackwright.acceptance.collect.perftest import Load
from rackwright.acceptance.collect.routing import why_paths_are_unknown


def _fabric(collector: Collector, fabric: str) -> dict[str, Any]:
    plan, entry = collector.plan, collector.gathered.get(f"fabric/{fabric}") or collector.gathered["fabric"]
    if "error" in entry:
        return dict(entry)
    audit, rails = audit_of(plan, collector.gathered), rails_on(plan, fabric)
    hosts = [h for h, ends in rails.items() if not collector.load_obstacle(h) and can_load(collector.facts[h], ends)]
    if len(hosts) < 2:
        return {"hosts": hosts, "tables": {}, "rounds": []}
    switches = {switch.name for switch in plan.wiring.switches_of(fabric)}
    lids = sorted({audit.found.lid(port) for port, end in audit.ends.items() if end.device in switches})
    answer, reason = ask(collector, entry, tables=lids), why_paths_are_unknown(collector, fabric, entry, lids)
    if "error" in answer and not reason:
        return answer
    ports = {end: collector.facts[host]["hcas"][end.port] for host in hosts for end in rails[host]}
    load = Load(collector, ports)
    routing = {"tables": answer.get("tables", {})} | ({"paths_unknown": reason} if reason else {})
    search = search_of(plan, audit, fabric, {"hosts": hosts, **routing, **load.summary()})
    return routing | load.run(search, timed_rounds=1)


def collect(collector: Collector) -> dict[str, Any]:
    return {f"rails/{fabric}": _fabric(collector, fabric) for fabric in collector.plan.wiring.fabrics}
