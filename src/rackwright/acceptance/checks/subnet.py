"""Does each fabric have its subnet managers, its routing and its partitions?"""

import re
from collections import defaultdict
from typing import Any

from rackwright.acceptance.checks.cabling import (
    LATER,
    audit_of,
    is_miswired,
    on_each_fabric,
    topology,
    unanswered,
    verdict,
)
from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Evidence,
    Result,
    fact,
    failed,
    found,
    is_older,
    left_out,
    not_applicable,
    passed,
)
from rackwright.fabric.audit import Finding, listing
from rackwright.plan import Plan
from rackwright.plan.infiniband import routing_engine
from rackwright.site.cables import End
from rackwright.site.infiniband import DEFAULT_PKEY

_FULL = 0x8000


def _running(plan: Plan, evidence: Evidence, fabric: str) -> dict[str, dict[str, Any]]:
    """The subnet managers that answer, by the device that each runs on."""
    audit = audit_of(plan, evidence)
    places = {audit.found.port_guids.get(port, port[0]): end.device for port, end in audit.ends.items()}
    entries = found(evidence, f"fabric/{fabric}")["managers"]
    return {places.get(int(entry["guid"], 16), entry["guid"]): entry for entry in entries}


def _master(running: dict[str, dict[str, Any]]) -> str | None:
    return next((device for device, entry in running.items() if entry["state"] == "master"), None)


def managers(plan: Plan, evidence: Evidence, fabric: str) -> Result:
    running, audit = _running(plan, evidence, fabric), audit_of(plan, evidence)
    master, standbys = _master(running), [device for device, entry in running.items() if entry["state"] == "standby"]
    if master is None:
        return failed("fabric.no_manager", "no subnet manager is the master")
    findings: list[Finding] = []
    excuse = None
    if plan.mode("subnet_manager") == "managed":
        for device in running.keys() - {manager.host for manager in plan.managers[fabric]}:
            message = f"it runs a subnet manager that is not in the plan, now the {running[device]['state']}"
            findings.append(Finding(fabric, device, "fabric.foreign_manager", message))
        had_only_two = is_older(evidence) and not plan.cluster.infiniband.subnet_managers
        planned = plan.managers[fabric][: 2 if had_only_two else None]
        for host, port, _ in (m for m in planned if m.host not in (master, *standbys)):
            if plan.hosts[host].state != "active":
                excuse = f"{host} is out of service"
            elif End(host, port) not in audit.actual:
                excuse = f"{host} has no link; {LATER}"
            else:
                message = f"its subnet manager is not standing by for the master on {master}"
                findings.append(Finding(fabric, host, "fabric.no_standby", message))
    if standbys or findings:
        return verdict(findings, fabric, f"the master is on {master}, and a standby on {listing(standbys)}")
    message = f"the master on {master} has no standby"
    return left_out(f"{message}, since {excuse}") if excuse else failed("fabric.no_standby", message)


def routing(plan: Plan, evidence: Evidence, fabric: str) -> Result:
    master = _master(_running(plan, evidence, fabric))
    if plan.mode("subnet_manager") != "managed":
        return not_applicable("only a subnet manager's own log names its routing engine")
    if master is None or master not in {manager.host for manager in plan.managers[fabric]}:
        return left_out("none of the site's subnet managers is the master")
    wanted, used = routing_engine(plan.cluster, plan.wiring, fabric), fact(evidence, master, "routing").get(fabric)
    if used is None:
        raise CannotCheckError(f"the log on {master} names no routing engine. A SIGHUP to OpenSM makes it route again")
    if used == wanted:
        return passed(f"{master} routes it with {used}")
    message = f"{master} routes it with {used}, not {wanted}"
    if is_miswired(audit_of(plan, evidence), fabric):
        return left_out(f"{message}; {LATER}")
    return failed("fabric.routing", message)


def partitions(plan: Plan, evidence: Evidence, fabric: str) -> Result:
    if not plan.partitions:
        return not_applicable("the description has no partitions")
    entry, audit = found(evidence, f"fabric/{fabric}"), audit_of(plan, evidence)
    dump, running = topology(entry["dump"]), _running(plan, evidence, fabric)
    names = {partition.pkey: partition.name for partition in plan.partitions}
    roles = {p.pkey: {**dict.fromkeys(p.limited, "limited"), **dict.fromkeys(p.full, "full")} for p in plan.partitions}
    wrong: dict[int, list[tuple[End, str]]] = defaultdict(list)
    ports = {
        port: end for port, end in audit.identities.adapters.items() if port in dump.links and audit.in_service([end])
    }
    for port, end in ports.items():
        table = sorted(
            int(word, 16) for word in re.findall(r"0x[0-9a-f]{4}", entry["pkeys"].get(str(dump.lid(port)), ""))
        )
        if not table:
            return unanswered(audit, fabric, f"{end} did not give its partition keys")
        held = {key & ~_FULL: "full" if key & _FULL else "limited" for key in table if key & ~_FULL}
        strays = held.keys() - {DEFAULT_PKEY} if plan.mode("subnet_manager") == "managed" else set()
        for key in roles.keys() | strays:
            wanted = roles.get(key, {}).get(end.device, "limited" if key == DEFAULT_PKEY else "no")
            # A subnet manager makes its own port a full member of the default partition.
            if held.get(key, "no") != wanted and not (key == DEFAULT_PKEY and end.device in running):
                wrong[key].append((end, f"{end} has {held.get(key, 'no')} membership in place of {wanted}"))
    findings = [
        Finding(
            *(fabric, f"partition {names.get(key, hex(key))}", "fabric.partition"),
            listing(sorted(text for _, text in entries)),
            tuple(end for end, _ in entries),
        )
        for key, entries in wrong.items()
    ]
    return verdict(findings, fabric, f"{len(ports)} ports have their places in {listing(names.values())}")


CHECKS = [
    on_each_fabric("subnet-managers", managers, "subnet_manager", live=True),
    on_each_fabric("routing", routing, "subnet_manager", live=True),
    on_each_fabric("partitions", partitions, "subnet_manager", live=True),
]
