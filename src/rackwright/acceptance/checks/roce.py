"""Is each RoCE port set up as described, and do its largest packets reach its neighbours?"""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable
from typing import Any

from rackwright.acceptance.checks.cabling import verdict
from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    Result,
    failed,
    found,
    not_applicable,
    on_each_host,
    shaped,
    was_lost,
)
from rackwright.acceptance.checks.shapes import Texts
from rackwright.fabric.audit import Finding, listing
from rackwright.fabric.roce import blame, rail_ends
from rackwright.fabric.routes import Flow
from rackwright.plan import Plan
from rackwright.site.cables import End
from rackwright.site.hardware import LINK_GBITS_S
from rackwright.site.roce import Roce
from rackwright.site.roster import Node

FABRIC = "roce"
Fault = tuple[str, str]


def settings(plan: Plan) -> Roce:
    assert plan.cluster.roce
    return plan.cluster.roce


def rail_hosts(plan: Plan) -> list[Node]:
    return [host for host in plan.in_service() if host.rails]


def _link_fault(plan: Plan, host: Node, number: int, seen: dict[str, Any]) -> Fault | None:
    port, hca, address = seen["ports"][number], host.hardware.roce_ports()[number], host.rails[number]
    name, gbits_s, mtu = port["interface"], LINK_GBITS_S[hca.speed], settings(plan).mtu
    if port["present"] is not True:
        return "host.hca", f"has no adapter at {hca.pci}"
    if not name and port["infiniband"]:
        return "roce.infiniband_mode", f"the port at {hca.pci} runs InfiniBand"
    if not port["device"]:
        return "roce.no_device", f"{name or hca.pci} has no RDMA device"
    if port["carrier"] is not True or port["state"] != "ACTIVE":
        return "roce.down", f"{name} has no link, or {port['device']} is not active"
    if not port["speed_mbits_s"] >= gbits_s * 1000:
        speed = f"{port['speed_mbits_s'] / 1000:g} Gb/s" if port["speed_mbits_s"] > 0 else "an unknown rate"
        return "roce.speed", f"{name} runs at {speed}, not {gbits_s} Gb/s"
    own = [entry for link in seen["addresses"] if link.get("ifname") == name for entry in link["addr_info"]]
    if str(address) not in [f"{entry['local']}/{entry['prefixlen']}" for entry in own]:
        return "roce.address", f"{name} lacks the address {address}"
    if port["mtu"] != mtu:
        return "roce.mtu", f"{name} has the MTU {port['mtu']}, not {mtu}"
    if not port["gid"]:
        return "roce.gid", f"{port['device']} has no GID of RoCE v2 for {address.ip}"
    if (chosen := port["gid"]["address"]) != str(address.ip):
        return "roce.gid", f"{port['device']}'s first GID of RoCE v2 and IPv4 is {chosen}, not {address.ip}"
    return None


def _routing_fault(plan: Plan, host: Node, number: int, seen: dict[str, Any]) -> Fault | None:
    rail, address, name = settings(plan).rails[number], str(host.rails[number].ip), seen["ports"][number]["interface"]
    tables = {rule.get("table") for rule in seen["rules"] if rule.get("src") == address}
    own = [route for route in seen["routes"] if route.get("table", "main") in tables and route.get("dev") == name]
    if str(rail.cidr) not in [route["dst"] for route in own]:
        return "roce.routing", f"no rule and table keep what {address} sends on {name}"
    if rail.gateway and str(rail.gateway) not in [route.get("gateway") for route in own]:
        return "roce.routing", f"{name} has no route by {rail.gateway}"
    main = [
        route["dst"] for route in seen["routes"] if route.get("table", "main") == "main" and route.get("dev") == name
    ]
    if str(rail.cidr) not in main:  # A program that binds to no address, as NFS does, would leave by another port.
        return "roce.routing", f"the main routing table does not lead to {rail.cidr} by {name}"
    return None


def _port_fault(plan: Plan, host: Node, number: int, seen: dict[str, Any]) -> Fault | None:
    """A site that sets up its own hosts may route in another way."""
    if fault := _link_fault(plan, host, number, seen):
        return fault
    return _routing_fault(plan, host, number, seen) if plan.mode("roce") == "managed" else None


def healthy_ports(plan: Plan, evidence: Evidence) -> dict[End, dict[str, Any]]:
    """The ports that are fit to carry traffic. Each of the others is named by roce-ports."""
    return {
        end: seen["ports"][number]
        for host in rail_hosts(plan)
        if "ports" in (seen := evidence.get(f"roce/{host.name}", {})) and not was_lost(evidence, host.name)
        for number, end in enumerate(rail_ends(host))
        if number < len(seen["ports"]) and not _port_fault(plan, host, number, seen)
    }


def _seen(evidence: Evidence, host: Node) -> dict[str, Any]:
    seen: dict[str, Any] = found(evidence, f"roce/{host.name}")
    if len(seen["ports"]) != len(host.rails):
        raise CannotCheckError(f"the evidence has {len(seen['ports'])} rails, and the description {len(host.rails)}")
    return seen


def ports(plan: Plan, evidence: Evidence, host: Node) -> Result:
    seen, findings = _seen(evidence, host), []
    for number, end in enumerate(rail_ends(host)):
        if fault := _port_fault(plan, host, number, seen):
            # The hardware check names a lost adapter by its host, and this is that same finding.
            findings.append(Finding(FABRIC, host.name if fault[0] == "host.hca" else str(end), *fault, (end,)))
    if shaped(seen["no_rdma"], Texts, "the settings") and not findings:
        return failed("fabric.not_used", f"programs cannot use the rails with {listing(seen['no_rdma'])}")
    if plan.mode("roce") == "managed" and shaped(seen["stale"], Texts, "the settings") and not findings:
        return failed("roce.settings", f"these differ from what the roce role sets: {listing(seen['stale'])}")
    gids = listing(f"{port['device']} GID {port['gid']['index']}" for port in seen["ports"] if port.get("gid"))
    return verdict(findings, FABRIC, f"has {len(host.rails)} RoCE rails at MTU {settings(plan).mtu}: {gids}")


def flow_control(plan: Plan, evidence: Evidence, host: Node) -> Result:
    roce, findings, unread = settings(plan), [], []
    for end, port in zip(rail_ends(host), _seen(evidence, host)["ports"], strict=True):
        if not (state := port.get("flow_control")):
            unread.append(end.port)
        elif "error" in state:
            raise CannotCheckError(state["error"])
        elif [roce.dscp, roce.priority] not in state["dscp"]:
            message = f"{port['interface']} does not give DSCP {roce.dscp} the priority {roce.priority}"
            findings.append(Finding(FABRIC, str(end), "roce.flow_control", message, (end,)))
        elif state["pfc"] != ([roce.priority] if roce.pfc else []):
            wanted = roce.priority if roce.pfc else "none"
            message = f"the priorities with PFC on {port['interface']} are {listing(state['pfc']) or 'none'}"
            findings.append(Finding(FABRIC, str(end), "roce.flow_control", f"{message}, not {wanted}", (end,)))
    if unread and not findings:
        return not_applicable(f"no driver with DCB, which sets flow control, runs {listing(unread)}")
    pfc = "with" if roce.pfc else "without"
    return verdict(findings, FABRIC, f"every rail gives DSCP {roce.dscp} the priority {roce.priority}, {pfc} PFC")


def _counts(output: str) -> tuple[int, int]:
    """The pings that were sent, and those that were answered."""
    if not (counts := re.search(r"([1-9]\d*) packets transmitted, (\d+) received", output)):
        raise CannotCheckError(f"ping gave no count: {output.strip()[-200:]}")
    return int(counts[1]), int(counts[2])


def path_findings(plan: Plan, pings: list[dict[str, Any]]) -> list[Finding]:
    flows: dict[Flow, dict[str, Any]] = {(End(*ping["from"]), End(*ping["to"])): ping for ping in pings}
    lost = {(a, b): f"{b} does not answer a ping from {a}" for (a, b), p in flows.items() if not _counts(p["small"])[1]}
    alive = [flow for flow in flows if flow not in lost]
    size = settings(plan).mtu
    dropped = {frozenset(flow) for flow in alive if not _counts(flows[flow]["large"])[1]}  # either way
    cut = {
        (a, b): f"small packets pass between {a} and {b}, and those of {size} bytes do not"
        for a, b in alive
        if frozenset((a, b)) in dropped
    }
    whole, losses = [flow for flow in alive if flow not in cut], {}
    for a, b in whole:
        sent, answered = map(sum, zip(*(_counts(flows[a, b][kind]) for kind in ("small", "large")), strict=True))
        if answered < sent:
            losses[frozenset((a, b))] = f"{sent - answered} of {sent} pings from {a} to {b} are lost"
    lossy = {flow: losses[frozenset(flow)] for flow in whole if frozenset(flow) in losses}
    blamed = {"roce.no_path": blame(flows, lost), "roce.path_mtu": blame(alive, cut), "roce.loss": blame(whole, lossy)}
    return [
        Finding(FABRIC, part, code, message, ends)
        for code, parts in blamed.items()
        for part, (message, ends) in parts.items()
    ]


def require_all(ends: Iterable[End], tried: Container[End], tool: str) -> None:
    """A pass speaks for every port."""
    if missing := [end for end in ends if end not in tried]:
        raise CannotCheckError(f"the evidence has no {tool} of {listing(missing)}")


def paths(plan: Plan, evidence: Evidence) -> Result:
    pings = found(evidence, "roce-paths")["pings"]
    if not pings:
        raise CannotCheckError("no rail has two ports that are fit to carry traffic")
    tried = {End(*ping[side]) for ping in pings for side in ("from", "to")}
    everyone = sum(len(host.rails) for host in rail_hosts(plan))
    message = f"packets of {settings(plan).mtu} bytes pass between neighbours on {len(tried)} of {everyone} ports"
    if not (findings := path_findings(plan, pings)):
        healthy = healthy_ports(plan, evidence)
        on_rail = Counter(end.port for end in healthy)
        require_all([end for end in healthy if on_rail[end.port] > 1], tried, "ping")
    return verdict(findings, FABRIC, message)


def on_the_rails(name: str, judge: Callable[[Plan, Evidence], Result], *layers: str, probes: tuple[str, ...]) -> Check:
    """A check of what passes between hosts."""
    return Check(
        name,
        ("roce", *layers),
        ("roce", "roce-paths", *probes),
        lambda plan: [FABRIC] if len(rail_hosts(plan)) > 1 else [],
        lambda plan, evidence, _: judge(plan, evidence),
    )


CHECKS = [
    on_each_host("roce-ports", ports, "roce", probes=("roce",)),
    on_each_host("roce-flow-control", flow_control, "roce", probes=("roce",)),
    on_the_rails("roce-paths", paths, probes=()),
]
