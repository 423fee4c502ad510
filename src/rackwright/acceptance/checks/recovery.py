"""Whether the databases would outlive a node, and the daily backups are made."""

from dataclasses import replace
from functools import partial

from pydantic import BaseModel, StrictBool

from rackwright.acceptance.checks.check import CannotCheckError, Check, Evidence, Result, failed, found, passed, shaped
from rackwright.acceptance.checks.shapes import Attempt, Number, Texts, misfit
from rackwright.plan import Plan

LATE_HOURS = 27


class _Replication(BaseModel):
    etcd: StrictBool
    primary: StrictBool
    streams: StrictBool
    synchronous: Texts


class _Backups(BaseModel):
    timer: StrictBool
    age_hours: dict[str, Number]


def standby(plan: Plan, evidence: Evidence, host: str) -> Result:
    state = shaped(found(evidence, f"recovery/{host}")["replication"], Attempt, "PostgreSQL's state")
    if state["failure"]:
        raise CannotCheckError(f"PostgreSQL does not answer: {state['failure']}", "postgresql.down")
    if not shaped(state, _Replication, "PostgreSQL's replication")["etcd"]:
        return failed("postgresql.standby", "Patroni's etcd does not run")
    if state["streams"]:
        return passed("is a standby, and streams from the primary")
    if not state["primary"]:
        return failed("postgresql.standby", "is a standby, and does not stream from the primary")
    if set(state["synchronous"]) & {node.name for node in plan.database_nodes}:
        return passed(f"is the primary, and {', '.join(state['synchronous'])} has every write that it acknowledges")
    if len(plan.database_nodes) == 1:
        return passed("is the primary. With one management node there is no standby")
    return failed("postgresql.standby", "is the primary, and has no synchronous standby")


def backups(plan: Plan, evidence: Evidence, host: str) -> Result:
    """One node makes a backup for all, and the others learn of it minutes later."""
    if not shaped(found(evidence, f"recovery/{host}")["backups"], _Backups, "the backups' state")["timer"]:
        return failed("backups.stopped", "rackwright-backup.timer does not run")
    entries = (evidence.get(f"recovery/{name}", {}).get("backups") for name in _hosts("backups", plan))
    known = [entry["age_hours"] for entry in entries if not misfit(entry, _Backups)]
    ages = {part: min((ages[part] for ages in known if part in ages), default=None) for part in plan.backup_parts}
    if never := [part for part, age in ages.items() if age is None]:
        return failed("backups.late", f"there is no daily backup of {', '.join(never)}")
    hours, part = max((age, part) for part, age in ages.items() if age is not None)
    message = f"the last daily backup of {part} is {hours:.1f} hours old, and none is older"
    result = passed(message) if hours <= LATE_HOURS else failed("backups.late", message)
    return replace(result, measured={"age_hours": hours})


def _hosts(layer: str, plan: Plan) -> list[str]:
    return [host.name for host in plan.managed(layer)]


CHECKS = [
    Check("postgresql-standby", ("postgresql",), ("recovery",), partial(_hosts, "postgresql"), standby),
    Check("backups", ("backups",), ("recovery",), partial(_hosts, "backups"), backups),
]
