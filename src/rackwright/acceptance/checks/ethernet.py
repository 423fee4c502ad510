"""Does each host have its addresses, on links of the right size and speed?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rackwright.acceptance.checks import bonds
from rackwright.acceptance.checks.bonds import Link
from rackwright.acceptance.checks.check import (
    Evidence,
    NotCollectedError,
    Result,
    Status,
    fact,
    failed,
    on_each_host,
    passed,
)
from rackwright.plan import Plan
from rackwright.plan.ethernet import connections
from rackwright.site.roster import Node


def link_with(links: list[dict[str, Any]], address: str) -> dict[str, Any] | None:
    """The entry of ``ip --json address`` that has ADDRESS/PREFIX."""
    for link in links:
        if any(f"{entry.get('local')}/{entry.get('prefixlen')}" == address for entry in link["addr_info"]):
            return link
    return None


def _ports_under(link: Link | None, by_name: dict[str, Link]) -> list[str]:
    """The ports that carry an interface, for a profile that does not name them."""
    if link is None:
        return []
    lower = by_name.get(link.get("link") or "", link)
    is_bond = bonds.kind(lower) == "bond"
    return [
        name for name, port in by_name.items() if (port.get("master") == lower["ifname"] if is_bond else port is lower)
    ]


def _vlan_fault(plan: Plan, host: Node, link: Link, connection: dict[str, Any]) -> str | None:
    name, wanted = link["ifname"], connection.get("vlan")
    tag = link["linkinfo"]["info_data"]["id"] if bonds.kind(link) == "vlan" else None
    if tag is None and wanted and link.get("link") and "linkinfo" not in link:
        raise NotCollectedError(f"the evidence has no VLAN id of {name}")
    # A site that sets up its own hosts may tag a network that the description has untagged.
    is_own_choice = plan.mode("ethernet") != "managed" and tag == host.networks[connection["name"]].vlan
    if tag != wanted and not (is_own_choice and not wanted):
        has, needs = (f"on VLAN {number}" if number else "untagged" for number in (tag, wanted))
        return f"{name}, which has {connection['address']}, is {has}, not {needs}"
    if tag and len(connection["ports"]) == 1 and link.get("link") != connection["ports"][0]:
        return f"{name} is on {link.get('link')}, not {connection['ports'][0]}"
    return None


def _faults(plan: Plan, evidence: Evidence, host: Node, connection: dict[str, Any]) -> Iterator[Result]:
    present, speeds = fact(evidence, host.name, "links"), fact(evidence, host.name, "speeds_mbits_s")
    by_name, link = {link["ifname"]: link for link in present}, link_with(present, connection["address"])
    name, is_managed = connection["name"], plan.mode("ethernet") == "managed"
    if (
        link
        and "bond_mode" in connection
        and (broken := bonds.faults(host.name, connection, by_name, link, is_managed))
    ):
        yield from broken
        return
    speed, ports = host.networks[name].speed_gbits_s or 0, connection["ports"] or _ports_under(link, by_name)
    for port in ports:
        if "LOWER_UP" not in by_name.get(port, {}).get("flags", ()):
            yield failed("ethernet.port", f"port {port} on the {name} network has no link")
            return
        if speed and speeds.get(port, 0) <= 0:
            message = f"port {port} gives no speed, and the {name} network needs {speed:g} Gb/s"
            yield Result(Status.ERROR, message, "evidence.missing")
        elif speed and speeds[port] < speed * 1000:
            yield failed("ethernet.port", f"port {port} runs at {speeds[port] / 1000:g} Gb/s, not {speed:g}")
    if link is None:
        yield failed("ethernet.address", f"lacks {connection['address']} on the {name} network")
        return
    if "LOWER_UP" not in link["flags"]:
        yield failed("ethernet.address", f"{link['ifname']}, which has {connection['address']}, is down")
    if wrong := _vlan_fault(plan, host, link, connection):
        yield failed("ethernet.vlan", wrong)
    # An untagged network shares its link's MTU with the VLANs on top.
    others = connections(host)
    sharing = [c["mtu"] for c in others if c["ports"] == connection["ports"] and "vlan" not in connection]
    if link["mtu"] not in (connection["mtu"], *sharing):
        yield failed("ethernet.mtu", f"{link['ifname']} has MTU {link['mtu']}, not {connection['mtu']}")
        return
    for lower in dict.fromkeys(filter(by_name.__contains__, [link.get("link"), *ports])):
        if (mtu := by_name[lower]["mtu"]) < connection["mtu"]:
            yield failed("ethernet.mtu", f"{lower}, under {link['ifname']}, has MTU {mtu}, not {connection['mtu']}")


def links(plan: Plan, evidence: Evidence, host: Node) -> Result:
    wanted = connections(host)
    faults = [fault for connection in wanted for fault in _faults(plan, evidence, host, connection)]
    if faults:
        causes = tuple(replace(fault, part=fault.part or host.name) for fault in faults)
        message = "; ".join(f"{fault.part}: {fault.message}" if fault.part else fault.message for fault in faults)
        gravest = min(faults, key=lambda fault: fault.status is not Status.FAIL)
        return Result(gravest.status, message, gravest.code, causes=causes)
    return passed(f"has {' and '.join(connection['address'] for connection in wanted)}")


CHECKS = [on_each_host("links", links, "ethernet")]
