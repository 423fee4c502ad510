"""Collects each fabric's dump, subnet managers, partition keys and error counters, through one of its hosts."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rackwright.acceptance.checks.cabling import topology
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel
from rackwright.fabric.identify import Identities
from rackwright.site.cables import End

_TRIES = 3
_LIMIT_S = 900


def _observers(collector: Collector, fabric: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Hosts with a port that is up, each on another switch."""
    plan, switches = collector.plan, set()
    for host in dict.fromkeys([*(manager.host for manager in plan.managers[fabric]), *collector.facts]):
        for name in plan.wiring.ports_on(host, fabric):
            port = collector.facts.get(host, {}).get("hcas", {}).get(name)
            switch = plan.wiring.peer[End(host, name)].device
            if port and port["up"] and port["link_layer"] == "InfiniBand" and switch not in switches:
                switches.add(switch)
                yield host, port


def _sweep(collector: Collector, fabric: str) -> dict[str, Any]:
    """A host may be cut off, or plugged into another fabric. Then a second host knows better."""
    wiring = collector.plan.wiring
    planned = {switch.name for switch in wiring.switches_of(fabric)}
    best: dict[str, Any] = {"error": "no host in reach has a port on it that is up"}
    most = -1
    for _, (host, port) in zip(range(_TRIES), _observers(collector, fabric), strict=False):
        answer = collector.remote.probe(host, "fabric", _LIMIT_S, port=port)
        problem = answer.get("error") or topology(answer["dump"]).flaw
        if problem:
            best = best if most >= 0 else {"error": f"from {host}: {problem}"}
            continue
        seen = len(planned.intersection(Identities(wiring, topology(answer["dump"])).switches.values()))
        if seen > most:
            best, most = {**answer, "observer": host, "port": port}, seen
        if 2 * seen > len(planned):
            break
    return best


def ask(collector: Collector, entry: dict[str, Any], **what: Any) -> dict[str, Any]:
    answer = collector.remote.probe(entry["observer"], "fabric", _LIMIT_S, port=entry["port"], **what)
    return {"error": f"from {entry['observer']}: {answer['error']}"} if "error" in answer else answer


def _unlisted_managers(collector: Collector, fabric: str, entry: dict[str, Any]) -> list[int]:
    """The LIDs of the planned subnet managers that the master has not heard of."""
    hcas = (collector.facts.get(m.host, {}).get("hcas", {}).get(m.port) for m in collector.plan.managers[fabric])
    guids = {int(hca["port_guid"], 16) for hca in hcas if hca} - {int(m["guid"], 16) for m in entry["managers"]}
    dump = topology(entry["dump"])
    return [lid for port, guid in dump.port_guids.items() if guid in guids and (lid := dump.lid(port))]


def sweep(collector: Collector) -> dict[str, Any]:
    def whole(fabric: str) -> dict[str, Any]:
        entry = _sweep(collector, fabric)
        if "dump" in entry and (unlisted := _unlisted_managers(collector, fabric, entry)):
            entry["managers"] = ask(collector, entry, managers=unlisted).get("managers", entry["managers"])
        if "dump" in entry and collector.plan.partitions:
            dump = topology(entry["dump"])
            lids = [lid for port in dump.port_guids if port in dump.links and (lid := dump.lid(port))]
            entry["pkeys"] = ask(collector, entry, pkeys=lids).get("pkeys", {})
        return entry

    return {f"fabric/{name}": entry for name, entry in in_parallel(whole, collector.plan.wiring.fabrics).items()}


def counters(moment: str, collector: Collector) -> dict[str, Any]:
    """The load tests run between the two moments. With none, the fabric is watched for as long as one would take."""

    def sample(fabric: str) -> dict[str, Any]:
        entry = collector.gathered.get(f"fabric/{fabric}") or collector.gathered["fabric"]
        if "error" in entry:
            return dict(entry)
        if before := collector.gathered.get(f"counters-before/{fabric}", {}).get("collected"):
            time.sleep(max(0, before + collector.plan.cluster.validation.seconds - time.time()))
        dump, ports = topology(entry["dump"]), defaultdict(list)
        for port in dump.links:
            ports[dump.lid(port)].append(str(port[1]))
        targets = [[lid, ",".join(numbers)] for lid, numbers in ports.items() if lid]
        return {**ask(collector, entry, counters=targets), "collected": time.time()}

    return {f"counters-{moment}/{name}": e for name, e in in_parallel(sample, collector.plan.wiring.fabrics).items()}
