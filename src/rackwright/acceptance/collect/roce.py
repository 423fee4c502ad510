"""Reads each host's RoCE ports, pings along the rails, and then loads the hosts whose rails are healthy."""

from collections import defaultdict
from typing import Any

from rackwright.acceptance.checks.check import CannotCheckError
from rackwright.acceptance.checks.rails import target_of
from rackwright.acceptance.checks.roce import healthy_ports, path_findings, rail_hosts, settings
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.perftest import Load
from rackwright.adapters.remote import in_parallel
from rackwright.fabric.roce import RailSearch, rail_ends, ring
from rackwright.fabric.routes import Flow
from rackwright.site.cables import End


def ports(collector: Collector) -> dict[str, Any]:
    plan, roce = collector.plan, settings(collector.plan)

    def probe(host: str) -> dict[str, Any]:
        addresses = [hca.pci for hca in plan.hosts[host].hardware.roce_ports()]
        return collector.obstacle(host) or collector.remote.probe(
            host, "roce", 90, addresses=addresses, traffic_class=roce.traffic_class, routed=roce.is_routed
        )

    return {f"roce/{host}": seen for host, seen in in_parallel(probe, [h.name for h in rail_hosts(plan)]).items()}


def _neighbours(ends: list[End], is_routed: bool) -> list[Flow]:
    """Between each port and the next host's on its rail. Routed rails also get two pairs with the next rail.

    Each goes both ways: a ping's reply may be fragmented, so only its request proves the MTU.
    """
    rails = defaultdict(list)
    for end in ends:
        rails[str(end.port)].append(end.device)
    flows = [(End(a, rail), End(b, rail)) for rail, hosts in rails.items() for a, b in ring(hosts)]
    for ours, theirs in ring(list(rails)) if is_routed else ():
        pairs = [(a, b) for a, b in ring(rails[ours]) if b in rails[theirs]]
        flows += [(End(a, ours), End(b, theirs)) for a, b in pairs[:2]]
    return list(dict.fromkeys([*flows, *((b, a) for a, b in flows)]))


def paths(collector: Collector) -> dict[str, Any]:
    roce, healthy = settings(collector.plan), healthy_ports(collector.plan, collector.gathered)
    by_host = defaultdict(list)
    for flow in _neighbours(list(healthy), roce.is_routed):
        by_host[flow[0].device].append(flow)

    def probe(host: str) -> list[dict[str, Any]]:
        jobs = [
            {"interface": healthy[a]["interface"], "source": healthy[a]["gid"]["address"]}
            | {"target": healthy[b]["gid"]["address"]}
            for a, b in by_host[host]
        ]
        answer = collector.remote.probe(host, "ping", 90, jobs=jobs, mtu=roce.mtu, traffic_class=roce.traffic_class)
        outputs = answer.get("outputs") or [dict.fromkeys(("small", "large"), answer["error"])] * len(jobs)
        return [{"from": a, "to": b, **output} for (a, b), output in zip(by_host[host], outputs, strict=True)]

    return {"roce-paths": {"pings": [ping for pings in in_parallel(probe, by_host).values() for ping in pings]}}


def for_perftest(collector: Collector, hosts: list[str]) -> dict[End, dict[str, Any]]:
    """Return the hosts' healthy ports, each with its options."""
    plan, healthy = collector.plan, healthy_ports(collector.plan, collector.gathered)
    marking = f"--tclass={settings(plan).traffic_class}"
    return {
        end: healthy[end] | {"options": [f"--gid-index={healthy[end]['gid']['index']}", marking]}
        for host in hosts
        for end in rail_ends(plan.hosts[host])
        if end in healthy
    }


def load(collector: Collector) -> dict[str, Any]:
    plan, healthy = collector.plan, healthy_ports(collector.plan, collector.gathered)
    try:
        findings = path_findings(plan, collector.gathered["roce-paths"].get("pings", []))
    except CannotCheckError:  # roce-paths says so, and perftest needs no ping.
        findings = []
    cut_off = {finding.ends[0] for finding in findings if len(finding.ends) == 1}
    hosts = [
        host.name
        for host in rail_hosts(plan)
        if not collector.load_obstacle(host.name, "ib_write_bw")
        and all(end in healthy and end not in cut_off for end in rail_ends(host))
    ]
    if len(hosts) < 2:
        return {"roce-load": {"hosts": hosts, "rounds": []}}
    runner = Load(collector, for_perftest(collector, hosts))
    search = RailSearch(plan, hosts, target_of(plan, runner.summary()).value)
    return {"roce-load": runner.run(search, timed_rounds=len(search.sweeps()))}
