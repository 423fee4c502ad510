"""Finds out whether a fabric's forwarding tables tell the path of a flow. Under adaptive routing they do not."""

from typing import Any

from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.fabric import ask
from rackwright.plan.infiniband import routing_engine


def _our_engine(collector: Collector, fabric: str, entry: dict[str, Any]) -> str | None:
    """Return the routing engine of the master subnet manager, if that is one that we manage.

    Its log outranks the description, since a change of engine stays pending until the rolling playbook runs.
    """
    plan = collector.plan
    masters = {int(manager["guid"], 16) for manager in entry["managers"] if manager["state"] == "master"}
    for manager in plan.managers[fabric] if plan.mode("subnet_manager") == "managed" else ():
        facts = collector.facts.get(manager.host, {})
        if (port := facts.get("hcas", {}).get(manager.port)) and masters == {int(port["port_guid"], 16)}:
            return str(facts.get("routing", {}).get(fabric) or routing_engine(plan.cluster, plan.wiring, fabric))
    return None


def why_paths_are_unknown(collector: Collector, fabric: str, entry: dict[str, Any], lids: list[int]) -> str | None:
    """Return why the tables of the switches at these LIDs cannot be trusted, or None if they can."""
    told = collector.plan.cluster.infiniband.adaptive_routing
    if told is False or len(collector.plan.wiring.switches_of(fabric)) == 1:
        return None
    if told:
        return "infiniband.adaptive_routing is set"
    if engine := _our_engine(collector, fabric, entry):
        return f"{engine} routes adaptively" if engine.startswith("ar_") else None
    # Only NVIDIA's ibutils2 has the program that asks, so an error is usual.
    states = ask(collector, entry, adaptive=lids).get("adaptive") or [None]
    if any(states):
        return "the switches report adaptive routing"
    return "the subnet manager is not ours, and may route adaptively" if None in states else None
