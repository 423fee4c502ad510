"""The plan, laid out for reading."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from rackwright.cli.output import table
from rackwright.plan.target import UNITS

PlanJson = dict[str, Any]


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.items())


def _summary(plan: PlanJson) -> dict[str, str]:
    hosts = plan["hosts"]
    rows = {
        "hosts": _counted(Counter(host["profile"] for host in hosts)),
        "states": _counted(Counter(host["state"] for host in hosts)),
        "racks": len({host["rack"] for host in hosts} - {None}),
        "networks": ", ".join(f"{name} {network['cidr']}" for name, network in plan["networks"].items()),
        "InfiniBand": plan["cables"] and f"{len(plan['switches'])} switches, {len(plan['cables'])} cables",
        "RoCE rails": len(plan["network_team"]["roce"]),
        "versions": ", ".join(f"{name} {version}" for name, version in plan["versions"].items()),
    }
    return {f"Site {plan['site']}: {len(hosts)} hosts": table(row for row in rows.items() if row[1])}


def _targets(plan: PlanJson) -> dict[str, str]:
    rows = (
        [t["name"], f"{t[f'target_{unit}']:g} {shown}", t["source"]]
        for t in plan["targets"]
        for unit, shown in UNITS.items()
        if f"target_{unit}" in t
    )
    return {"Targets": table(rows)}


def _hosts(plan: PlanJson) -> dict[str, str]:
    networks = [name for name in ("management", "bmc", "data", "ipoib") if name in plan["networks"]]
    rows = [["name", "profile", "state", "rack", *networks, "pods", "mac"]]
    for host in plan["hosts"]:
        addresses = [host["addresses"].get(name) for name in networks]
        rows.append(
            [host["name"], host["profile"], host["state"], host["rack"], *addresses, host["pod_subnet"], host["mac"]]
        )
    rails = table([host["name"], *host["rails"]] for host in plan["hosts"] if host["rails"])
    return {"Hosts": table(rows)} | ({"RoCE rails": rails} if rails else {})


def _fabrics(plan: PlanJson) -> dict[str, str]:
    shape = [_fabric(plan["fabric"])] if plan["fabric"] else []
    return {"Fabric": "\n".join([*shape, *map(_counts, plan["fabrics"])])}


def _s3(plan: PlanJson) -> dict[str, str]:
    return {"S3": f"  {plan['s3']['endpoint']}: {', '.join(plan['s3']['buckets'])}" if plan["s3"] else ""}


def _quotas(plan: PlanJson) -> dict[str, str]:
    rows = [
        [
            q["team"],
            q["scheduler"],
            q["profile"],
            str(q["gpus"]),
            "any" if q["borrow_gpus"] is None else str(q["borrow_gpus"]),
        ]
        for q in plan["quotas"]
    ]
    return {"Quotas": table([["team", "scheduler", "profile", "GPUs", "may borrow"], *rows]) if rows else ""}


def _subnet(entry: dict[str, Any]) -> str:
    return f"the {entry['network']} " + (f"subnet of {entry['subnet']}" if entry["subnet"] else "network")


def _bgp(sessions: list[dict[str, Any]]) -> str:
    return table(
        [
            f"on {', '.join(s['peers'])}",
            f"accept eBGP from {s['from']}, AS {s['asn']}",
            f"route and pass on {s['routes']}",
        ]
        for s in sessions
    )


def _network_team(plan: PlanJson) -> dict[str, str]:
    asked = plan["network_team"]
    parts = {
        "VLANs": table(_vlan(vlan) for vlan in asked["vlans"]),
        "routes": table(
            [f"from {r['from']}", f"to {r['to']}", f"gateway {r['gateway'] or 'none'}", f"for {r['for']}"]
            for r in asked["routes"]
        ),
        "DHCP relay": table([f"from {_subnet(relay)} to {', '.join(relay['to'])}"] for relay in asked["dhcp_relay"]),
        **({"BGP": _bgp(asked["bgp"])} if asked["bgp"] else {}),
        **({"RoCE": _roce(asked["roce"])} if asked["roce"] else {}),
        "DNS": table([f"{record['name']}.", "A", record["address"]] for record in asked["dns"]),
    }
    return {f"From the network team: {title}": text for title, text in parts.items()}


def _fabric(fabric: dict[str, Any]) -> str:
    return (
        f"  {fabric['levels']} levels of {fabric['switch_ports']}-port {fabric['speed'].upper()} switches, "
        f"{fabric['oversubscription']:g}:1{', rail-optimised' if fabric['rail_optimised'] else ''}. At full capacity: "
        f"{fabric['host_ports']} host ports on {fabric['leaves']} leaves, of {fabric['most_leaves']} possible"
    )


def _counts(fabric: dict[str, Any]) -> str:
    switches, cables = (", ".join(f"{n} {kind}" for kind, n in fabric[key].items()) for key in ("switches", "cables"))
    managers = ", ".join(fabric["subnet_managers"]) or "no node"
    return f"  {fabric['name']}: switches: {switches or 'none'}; cables: {cables}; subnet managers on {managers}"


def _roce(rails: list[dict[str, Any]]) -> str:
    subnets = table(
        [
            f"rail {rail['rail']}",
            rail["cidr"],
            f"gateway {rail['gateway'] or 'none'}",
            ", ".join(f"{ports['count']} ports of {ports['speed_gbits_s']}GbE" for ports in rail["ports"]),
        ]
        for rail in rails
    )
    lines = [
        "Each rail is a VLAN of its own, untagged and without LACP. On its ports and on every link between switches:",
        "an IP MTU of {mtu} or more",
        "trust DSCP, and give DSCP {dscp} (RoCE v2, UDP port 4791) priority {priority} and a queue of its own",
        "ECN marking on that queue",
        "PFC on priority {priority} alone, with a PFC watchdog" if rails[0]["pfc"] else "no PFC",
        "no global pause",
        "DSCP {cnp_dscp} (congestion notifications) on priority {cnp_priority}, in a strict-priority queue",
    ]
    return subnets + "\n  " + "\n  - ".join(lines).format(**rails[0])


def _vlan(vlan: dict[str, Any]) -> list[str]:
    ports = ("tagged" if vlan["tagged"] else "untagged") + (", LACP" if vlan["lacp"] else "")
    if vlan["lacp_fallback"]:
        ports += " with fallback to single ports, for PXE"
    name = " ".join(filter(None, (vlan["network"], vlan["subnet"])))
    return [name, f"VLAN {vlan['vlan'] or 'of its own'}", vlan["cidr"], f"MTU {vlan['mtu']}", ports]


class Section(NamedTuple):
    texts: Callable[[PlanJson], dict[str, str]]
    """Its parts by their titles."""
    keys: tuple[str, ...]
    """What it is in the JSON."""


SECTIONS = {
    "summary": Section(_summary, ("versions", "networks", "fabrics")),
    "targets": Section(_targets, ("targets",)),
    "layers": Section(lambda plan: {"Layers": table(plan["layers"].items())}, ("layers",)),
    "fabric": Section(_fabrics, ("fabric", "fabrics", "switches")),
    "s3": Section(_s3, ("s3",)),
    "quotas": Section(_quotas, ("quotas",)),
    "hosts": Section(_hosts, ("hosts",)),
    "cables": Section(lambda plan: {"Cables": table(cable.values() for cable in plan["cables"])}, ("cables",)),
    "network": Section(_network_team, ("network_team",)),
}


def plan_text(plan: PlanJson, section: str | None = None) -> str:
    parts = (part for name in ([section] if section else SECTIONS) for part in SECTIONS[name].texts(plan).items())
    return "\n\n".join(f"{title}\n{text or '  none'}" for title, text in parts)


def section_json(plan: PlanJson, section: str | None) -> PlanJson:
    return {key: plan[key] for key in ("format", "site", *SECTIONS[section].keys)} if section else plan
