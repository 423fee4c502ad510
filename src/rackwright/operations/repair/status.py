"""Joins the schedulers' cordons and the service's records: what is out, why, since when, and what a person must do."""

from typing import Any

from rackwright.acceptance.checks.codes import REMEDIES
from rackwright.operations.repair.world import WEEK_S, State
from rackwright.plan import Plan, repair

Entry = dict[str, Any]
_SILENT_S = 300
_VALIDATE = "Then run `rackwright validate SITE --nodes NODE`, which returns it."


def _fix(codes: list[str]) -> str:
    return " ".join([*dict.fromkeys(REMEDIES[code] for code in codes if code in REMEDIES), _VALIDATE])


def _node(plan: Plan, name: str, seen: Entry | None, record: Entry | None) -> Entry | None:
    """``to_do`` is empty where nobody has to act."""
    if (state := plan.hosts[name].state) == "maintenance":
        return {"state": state, "why": "its state in cluster.yml", "since": seen and seen["since"], "to_do": ""}
    if seen and seen["cordon"] == "other":
        why = seen["reason"] or "somebody has cordoned it"
        return {"state": "drained", "why": why, "since": seen["since"], "to_do": ""}
    if record and record["state"] != State.HEALTHY and (not seen or seen["cordon"]):
        is_waiting, why = record["state"] == State.WAITING, f"{', '.join(record['codes'])}: {record['note']}"
        to_do = f"`rackwright claim SITE NODE` writes the vendor's page. Repair it. {_VALIDATE}" if is_waiting else ""
        return {"state": record["state"], "why": why, "since": record["since"], "to_do": to_do}
    if seen and seen["cordon"]:
        to_do = "" if plan.mode("repair") == "managed" else _fix(seen["codes"])
        return {"state": State.QUARANTINED.value, "why": seen["reason"], "since": seen["since"], "to_do": to_do}
    if seen and not seen["is_heard"]:
        why = "its scheduler does not hear it"
        return {"state": "down", "why": why, "since": None, "to_do": REMEDIES["host.unreachable"]}
    if record and record["failing"]:
        why = f"{', '.join(record['failing'])} in a test, and it is not cordoned"
        return {"state": "faulty", "why": why, "since": record["tested"], "to_do": REMEDIES["monitoring.cordon_limit"]}
    return None


def _of_service(plan: Plan, service: Entry, now: float) -> Entry:
    last, records = service["round"] or {"time": 0, "causes": {}}, service["records"]
    troubles = [f"Repair has stopped for {cause}. {REMEDIES['repair.stopped']}" for cause in last["causes"]]
    if now - last["time"] > _SILENT_S:
        troubles = [
            f"The repair service has not looked at the cluster for over five minutes. {REMEDIES['repair.down']}"
        ]
    names = [host.name for host in repair.members(plan)]
    return {
        "troubles": troubles,
        "active": service["active"],
        "holds": service["holds"],
        "under_load": service["loaded"] or [],
        "declining": {name: records[name]["declining"] for name in names if records.get(name, {}).get("declining")},
        "untested": [name for name in names if now - records.get(name, {}).get("tested", 0) > WEEK_S],
    }


def build(plan: Plan, view: Entry, service: Entry | None, failures: list[str], now: float) -> Entry:
    records, members = service["records"] if service else {}, [host.name for host in plan.members()]
    nodes = {name: _node(plan, name, view["nodes"].get(name), records.get(name)) for name in members}
    out = {name: entry | {"to_do": entry["to_do"].replace("NODE", name)} for name, entry in nodes.items() if entry}
    own = _of_service(plan, service, now) if service else {"troubles": []}
    troubles = [*view["failures"], *failures, *own.pop("troubles")]
    scheduled = [host.name for host in plan.members() if host.scheduler and host.name not in out]
    if unknown := [name for name in scheduled if name not in view["nodes"]]:
        troubles.append(f"No scheduler tells of {len(unknown)} nodes, such as {unknown[0]}.")
    return {
        "ok": not (troubles or any(entry["state"] not in ("maintenance", "drained") for entry in out.values())),
        "in_service": len(scheduled) - len(unknown),
        "out": out,
        "troubles": troubles,
        "repair": own or None,
    }
