"""rackwright status, history, claim and repair."""

import argparse
import base64
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from rackwright.acceptance.checks.check import printable
from rackwright.adapters import repair
from rackwright.base.errors import RackwrightError, UsageError
from rackwright.base.files import write_atomically
from rackwright.cli.output import Commands, add_command, add_family, report, table
from rackwright.fabric.audit import listing
from rackwright.operations.repair import history as histories
from rackwright.operations.repair import status as statuses
from rackwright.plan import Plan, make_plan
from rackwright.plan.burn_in import duration
from rackwright.plan.repair import members
from rackwright.site import load_site
from rackwright.site.problems import suggest

_PAUSE = "pause"


def register(commands: Commands) -> None:
    both: dict[str, Any] = {"site": True, "needs_toolchain": True}
    add_command(commands, "status", status, **both)
    add_command(commands, "history", history, **both).add_argument("node", metavar="NODE", nargs="?", type=str.lower)
    parser = add_command(commands, "claim", claim, **both)
    parser.add_argument("node", metavar="NODE", type=str.lower)
    parser.add_argument("--to", metavar="DIR", type=Path, help="default: reports/SITE-NODE-TIME")
    family = add_family(commands, "repair", "pause and resume the repair service")
    add_command(family, "pause", pause, **both).add_argument("--reason", metavar="TEXT", default="")
    add_command(family, "resume", resume, **both)


def _when(moment: float | None) -> str | None:
    return f"{datetime.fromtimestamp(moment, timezone.utc):%Y-%m-%d %H:%M} UTC" if moment else None


def _text(lines: list[str]) -> str:
    return "\n".join(printable(line) for text in lines for line in text.split("\n"))


def _ask(options: argparse.Namespace, action: str, **arguments: Any) -> tuple[Plan, dict[str, Any]]:
    plan = make_plan(load_site(options.site))
    known = [node.name for node in plan.site.nodes if node.role == "gpu"]
    if (node := getattr(options, "node", None)) and node not in known:
        raise UsageError(f"the site has no GPU node {node!r}. {suggest(node, known)}")
    return plan, repair.ask(plan, repair.connect(plan), action, **arguments)


def status_text(found: dict[str, Any], site: str) -> str:
    out, service = found["out"], found["repair"]
    rows = [(name, entry["state"], _when(entry["since"]), printable(entry["why"])[:200]) for name, entry in out.items()]
    lines = [f"{found['in_service']} nodes take jobs, and {len(out)} do not"]
    lines += [table([("NODE", "STATE", "SINCE", "WHY"), *rows])] if out else []
    if service:
        holds = [f"Repair stands still since {_when(hold['since'])}: {hold['reason']}" for hold in service["holds"]]
        lines += holds or ([f"Repair is active on {service['active']}"] if not found["troubles"] else [])
        lines += [f"Declining: {name}, {', '.join(what)}" for name, what in service["declining"].items()]
        lines += [f"Under test: {listing(service['under_load'])}"] if service["under_load"] else []
        lines += [f"Not tested within a week: {listing(service['untested'])}"] if service["untested"] else []
    to_do = [*found["troubles"], *(f"{name}: {entry['to_do']}" for name, entry in out.items() if entry["to_do"])]
    return _text([*lines, *(["To do:"] if to_do else []), *(f"  {line.replace('SITE', site)}" for line in to_do)])


def status(options: argparse.Namespace) -> int:
    """show which nodes are out of service, why, since when, and what a person must do"""
    from rackwright.adapters.scheduler import scheduler_of

    plan, service, failures = make_plan(load_site(options.site)), None, []
    remote = repair.connect(plan)
    try:
        service = repair.ask(plan, remote, "status") if plan.mode("repair") == "managed" else None
    except RackwrightError as error:
        failures.append(str(error))
    found = statuses.build(plan, scheduler_of(plan, remote).view(), service, failures, time.time())
    report(options, found, status_text(found, options.site))
    return 0 if found["ok"] else 1


def history_text(found: dict[str, Any], with_steps: bool) -> str:
    rows: list[tuple[object, ...]] = [("NODE", "SINCE", "OUT FOR", "FAULTS", "TRIED", "END")]
    for each in found["outages"]:
        faults, tried = (",".join(each[key]) or None for key in ("codes", "tried"))
        end = each["note"] if each["ended"] else f"still {each['state']}"
        rows.append((each["node"], _when(each["since"]), duration(each["out_s"]), faults, tried, end))
    lines = [table(rows) if found["outages"] else "No node has been out of service for a fault"]
    steps = [step for outage in found["outages"] for step in outage["steps"] if with_steps]
    lines += ["Steps:", table((_when(s["time"]), s["state"], printable(s["note"])) for s in steps)] if steps else []
    for serial, faults in found["serials"].items():
        said = (f"{','.join(fault['codes'])} in {fault['node']} on {_when(fault['since'])}" for fault in faults)
        lines.append(f"Serial {serial}: {'; '.join(said)}")
    if found["availability"] is not None:
        lines.append(f"Availability since {_when(found['began'])}: {found['availability']:.3%}")
    mean_s = found["mean_time_to_repair_s"]
    return _text([*lines, *([f"Mean time to repair: {duration(mean_s)}"] if mean_s else [])])


def history(options: argparse.Namespace) -> int:
    """list faults and repairs by node and by serial, with availability and the mean time to repair"""
    (plan, answer), now = _ask(options, "history"), time.time()
    outages = histories.outages(answer["events"], now)
    nodes = {options.node} if options.node else {*(h.name for h in members(plan)), *(o["node"] for o in outages)}
    found = histories.summary(outages, nodes, answer["began"], now)
    report(options, {"ok": True, **found}, history_text(found, bool(options.node)))
    return 0


def claim(options: argparse.Namespace) -> int:
    """write the vendor's page for a faulty node, with the evidence from before each remedy"""
    plan, answer = _ask(options, "runs", node=options.node)
    if not (failed := [run for run in answer["runs"] if run["has_findings"]]):
        raise UsageError(
            f"the repair service has no finding on {options.node}. Validate it with --nodes, and run `packet`."
        )
    folder = options.to or Path("reports", f"{plan.cluster.name}-{options.node}-{time.strftime('%Y%m%d-%H%M%S')}")
    files = {folder / "claim.html": failed[-1]["page"]}
    files |= {folder / f"run-{number}.zip": run["archive"] for number, run in enumerate(answer["runs"], 1)}
    try:
        for file, content in files.items():
            write_atomically(file, base64.b64decode(content))
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}") from None
    report(options, {"ok": True, "files": list(map(str, files))}, "\n".join(map(str, files)))
    return 0


def pause(options: argparse.Namespace) -> int:
    """have the repair service begin nothing until `repair resume`; monitoring still cordons faulty nodes"""
    reason = f"paused by {repair.operator()}" + (f": {options.reason}" if options.reason else "")
    _, answer = _ask(options, "hold", name=_PAUSE, reason=reason, seconds=None)
    going = [f"The {remedy} of {node} is under way, and goes on." for node, remedy in answer["remedies"].items()]
    report(options, {"ok": True, "remedies": answer["remedies"]}, "\n".join(["Repair is paused.", *going]))
    return 0


def resume(options: argparse.Namespace) -> int:
    """end a pause of the repair service"""
    _ask(options, "release", name=_PAUSE)
    report(options, {"ok": True}, "Repair is not paused.")
    return 0
