"""Storage Scale: each node's daemon, RDMA and health, and the cluster's quorum and free space."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    Result,
    failed,
    found,
    not_applicable,
    on_each_host,
    passed,
)
from rackwright.node.readers import gpfs, gpfs_text
from rackwright.plan import Plan
from rackwright.plan.storage_variables import verbs_ports
from rackwright.site.roster import Node

MOST_USED = 0.9
_SOURCE = "a fixed ceiling, which leaves time to act"


def _tables(evidence: Evidence, key: str, command: str, section: str) -> dict[str, list[gpfs.Row]]:
    text = found(evidence, key)[command]["text"]
    tables, errors = gpfs.tables(text)
    tables = tables or gpfs_text.tables(text)
    if command in ("mmdf", "mmlsfileset") and found(evidence, key)[command]["status"] != 0:
        errors.append(text.strip()[-200:] or "it failed")  # The rows that it printed may not be all.
    if errors or not tables.get(f"{command}:{section}"):
        raise CannotCheckError(f"cannot read {command}: {errors[0] if errors else text.strip()[-200:] or 'no output'}")
    return tables


def _state(evidence: Evidence, host: str) -> gpfs.Row:
    return _tables(evidence, f"scale/{host}", "mmgetstate", "")["mmgetstate:"][0]


def daemon(plan: Plan, evidence: Evidence, host: Node) -> Result:
    state = _state(evidence, host.name)["state"]
    message = f"its Storage Scale daemon is {state}"
    return passed(message) if state == "active" else failed("scale.down", message)


def _health(plan: Plan, evidence: Evidence, host: Node) -> dict[str, list[gpfs.Row]]:
    if (state := daemon(plan, evidence, host)).code:
        raise CannotCheckError(state.message, state.code)
    return _tables(evidence, f"scale/{host.name}", "mmhealth", "State")


def rdma(plan: Plan, evidence: Evidence, host: Node) -> Result:
    scale, planned = plan.cluster.storage.scale, verbs_ports(plan, host.hardware)
    if not planned or (scale and scale.settings.get("verbsRdma") == "disable"):
        return not_applicable("it is not meant to use RDMA")
    parts = _health(plan, evidence, host)["mmhealth:State"]
    status = _tables(evidence, f"scale/{host.name}", "mmfsadm", "verbs")["mmfsadm:verbs"][0]["status"]
    if status != "started":
        return failed("scale.tcp", f"Storage Scale has fallen back to TCP: its RDMA is {status}")
    ports = {part["entityname"]: part["status"] for part in parts if part["entitytype"] == "IB_RDMA"}
    working = [name for name in ports if ports[name] in ("HEALTHY", "TIPS")]
    if len(working) < max(len(planned), len(ports)):
        states = ", ".join(f"{name} is {status}" for name, status in ports.items()) or "mmhealth lists none"
        return failed("scale.tcp", f"RDMA works on {len(working)} of {max(len(planned), len(ports))} ports: {states}")
    return passed(f"RDMA is started on {', '.join(working)}")


def _code(part: gpfs.Row) -> str:
    """What another check names keeps that check's code, and so makes one finding."""
    if part["entitytype"] == "IB_RDMA":
        return "scale.tcp"
    return (
        "storage.unmounted" if "unmounted" in part["events"] and part["component"] == "FILESYSTEM" else "scale.health"
    )


def health(plan: Plan, evidence: Evidence, host: Node) -> Result:
    parts = gpfs.unhealthy(_health(plan, evidence, host))
    if not parts:
        return passed("mmhealth finds no fault")
    code = "scale.health" if "scale.health" in map(_code, parts) else _code(parts[0])
    return failed(code, f"mmhealth: {'; '.join(map(gpfs.describe, parts))}")


def quorum(plan: Plan, evidence: Evidence, _: str) -> Result:
    views = []
    for host in plan.in_service():
        with suppress(CannotCheckError):
            views.append(_state(evidence, host.name))
    if not views:
        raise CannotCheckError("no node told its state")
    # A node whose own daemon is down knows nothing. Of the others, the one that sees the fewest counts.
    view = min(views, key=lambda row: (row["state"] != "active", int(row["nodesUp"] or 0)))
    up, needed = int(view["nodesUp"] or 0), int(view["quorum"].rstrip("*") or 0)
    message = f"{up} quorum nodes are up, and {needed} are needed" if needed else "no daemon runs"
    return passed(message) if view["state"] == "active" and up >= needed > 0 else failed("scale.quorum", message)


def _fullest(shares: dict[str, float], what: str, code: str) -> Result:
    over = [name for name in shares if shares[name] > MOST_USED] or [max(shares, key=shares.__getitem__)]
    message, most = "; ".join(f"{name} uses {shares[name]:.0%} of its {what}" for name in over), max(shares.values())
    result = failed(code, message) if most > MOST_USED else passed(message)
    measured, target = ({"used_percent": 100 * share} for share in (most, MOST_USED))
    return replace(result, measured=measured, target=target, target_source=_SOURCE)


def _is_refused(evidence: Evidence, command: str) -> bool:
    """Whether the command failed on a remote mount, at a site that may not log in to the owning cluster."""
    usage = found(evidence, "scale-usage")
    return "remote_totals" in usage and bool(usage[command]["status"])


def _by_totals(evidence: Evidence, command: str, what: str, code: str) -> Result:
    """Judge by df's totals. They can show that the file system is full, but not that each part of it has room."""
    usage = found(evidence, "scale-usage")
    free, total = usage["remote_totals"][what]
    refusal = f"{command} fails on this remote mount: {usage[command]['text'].strip()[:200]}"
    if not total:
        raise CannotCheckError(refusal)
    result = _fullest({"the file system": 1 - free / total}, what, code)
    if result.code:
        return result
    return not_applicable(f"{result.message}, but only its owner can tell whether a part of it is full. {refusal}")


def capacity(plan: Plan, evidence: Evidence, _: str) -> Result:
    """One full pool stops the writes that go to it, however empty the others are."""
    if _is_refused(evidence, "mmdf"):
        return _by_totals(evidence, "mmdf", "space", "scale.full")
    rows = _tables(evidence, "scale-usage", "mmdf", "inode")["mmdf:poolTotal"]  # The inodes come after the last pool.
    shares = {f"pool {row['poolName']}": 1 - int(row["freeBlocks"]) / (int(row["poolSize"]) or 1) for row in rows}
    return _fullest(shares, "space", "scale.full")


def inodes(plan: Plan, evidence: Evidence, _: str) -> Result:
    """Each independent fileset has a limit of its own."""
    if _is_refused(evidence, "mmlsfileset"):
        return _by_totals(evidence, "mmlsfileset", "inodes", "scale.inodes")
    shares = {}
    if not _is_refused(evidence, "mmdf"):
        (whole,) = _tables(evidence, "scale-usage", "mmdf", "inode")["mmdf:inode"]
        shares["the file system"] = int(whole["usedInodes"]) / int(whole["maxInodes"])
    for row in _tables(evidence, "scale-usage", "mmlsfileset", "")["mmlsfileset:"]:
        if int(row["isInodeSpaceOwner"]) and row["freeInodes"] != "-" and int(row["maxInodes"]):
            used = int(row["allocInodes"]) - int(row["freeInodes"])
            shares[f"fileset {row['filesetName']}"] = used / int(row["maxInodes"])
    if not shares:
        raise CannotCheckError("mmlsfileset shows no fileset's free inodes")
    return _fullest(shares, "inodes", "scale.inodes")


def _mount(plan: Plan) -> list[str]:
    shared = plan.cluster.storage.shared
    return [shared.mount] if shared and shared.kind == "scale" else []


def _on_each_client(name: str, judge: Callable[[Plan, Evidence, Node], Result]) -> Check:
    check = on_each_host(name, judge, "storage", probes=("scale",))
    return replace(check, find_parts=lambda plan: check.find_parts(plan) if _mount(plan) else [])


CHECKS = [
    _on_each_client("scale-daemon", daemon),
    _on_each_client("scale-rdma", rdma),
    _on_each_client("scale-health", health),
    Check("scale-quorum", ("storage",), ("scale",), _mount, quorum),
    Check("scale-capacity", ("storage",), ("scale-usage",), _mount, capacity),
    Check("scale-inodes", ("storage",), ("scale-usage",), _mount, inodes),
]
