"""Lets a run on repaired nodes complete an earlier run of the whole site.

All checks are judged again. Only where the new run put no load does a pass of the earlier run count.
"""

import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from rackwright.acceptance import folder
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Evidence, Result, Status, once
from rackwright.acceptance.checks.parts import parts
from rackwright.acceptance.report.findings import devices
from rackwright.base.errors import UsageError
from rackwright.fabric.audit import listing
from rackwright.plan import Plan

KEY = "earlier"
"""The entry of the evidence that holds all which is taken from the earlier run."""
_CARRIED = ("check", "part", "message", "measured", "target", "target_source", "evidence", "curve", "collected")


def read_report(reports: Path, evidence: Path | None = None) -> tuple[dict[str, Any], Evidence]:
    """Return a run's report, and the evidence that it was made from."""
    file, evidence = reports / "report.json", evidence or reports / "evidence"
    try:
        report = json.loads(file.read_bytes())
        site, checksum = report["site"], report.get("evidence_sha256")
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}. Give the folder of a run that has ended.") from None
    except (KeyError, TypeError):
        raise UsageError(f"{file} is no report of a validation") from None
    except ValueError as error:
        raise UsageError(f"{file} is damaged: {error}") from None
    if not checksum:
        raise UsageError(
            f"{file} is of an earlier release, and has no checksum. Judge its evidence again, with --evidence."
        )
    if not evidence.exists():
        raise UsageError(f"there is no {evidence}. For a run that judged saved evidence, `packet` takes --evidence.")
    found = folder.load(evidence, site)
    if folder.checksum(evidence) != checksum:
        strays = [path.name for path in evidence.rglob("*") if path.is_file() and path.suffix not in (".json", ".gz")]
        cause = f"it also holds {listing(strays)}" if strays else "a file in it was changed, added or removed"
        raise UsageError(f"{evidence} is not the evidence of {file}: {cause}")
    return report, found


def state_of(evidence: Evidence, host: str) -> dict[str, str]:
    """Return what must be the same on a node for its earlier results to hold."""
    facts, driver = evidence.get(f"facts/{host}", {}), evidence.get(f"gpus/{host}", {}).get("loaded") or {}
    state = {key: str(facts.get(key)) for key in ("os", "kernel", "serial")} | {"driver": str(driver.get("version"))}
    for part in parts(evidence, host):
        state[f"{part['kind']} {part['place']}"] = " ".join(str(part[key]) for key in ("model", "serial", "firmware"))
    return state


def prepare(plan: Plan, reports: Path, description: str, nodes: tuple[str, ...]) -> dict[str, Any]:
    """Return what is taken from a run. The nodes that it found at fault count as repaired, with ``nodes``."""
    report, evidence = read_report(reports)
    if report["site"] != plan.cluster.name or report["description_sha256"] != description:
        raise UsageError(f"the site's description has changed since {reports}, so that run cannot be completed")
    if report["nodes"] and KEY not in evidence:
        raise UsageError(f"{reports} is a run on some nodes. Only one on the whole site can be completed.")
    hosts = [host.name for host in plan.in_service()]
    at_fault = [devices(finding).intersection(hosts) for finding in report["findings"]]
    repaired = set(nodes).union(*at_fault)
    unsettled = [r for r in report["results"] if CHECKS[r["check"]].needs_all and (r["code"] or r["left_out"])]
    return {
        **{key: report[key] for key in ("collected", "evidence_sha256", "level", "findings")},
        "repaired": [host for host in hosts if host in repaired],
        "needs_all_nodes": bool(unsettled) or not all(at_fault),
        "states": {host: state_of(evidence, host) for host in hosts if host not in repaired},
        "passes": [
            {key: result[key] for key in _CARRIED} | {"collected": result["collected"] or report["collected"]}
            for result in report["results"]
            if result["status"] == "pass" and result["part"] not in repaired
        ],
    }


def changes(earlier: dict[str, Any], evidence: Evidence) -> list[str]:
    """Say what differs on the nodes that were not repaired."""
    found = []
    for host, before in earlier["states"].items():
        now = state_of(evidence, host)
        if error := evidence.get(f"facts/{host}", {}).get("error"):
            found.append(f"{host} {error}")
        elif name := next((name for name in before | now if before.get(name) != now.get(name)), None):
            found.append(f"{host}'s {name} was {before.get(name, 'absent')}, and is {now.get(name, 'absent')}")
    return found


@once
def _passes(_: Plan, evidence: Evidence) -> dict[tuple[str, str], dict[str, Any]]:
    earlier = evidence[KEY]
    return {} if changes(earlier, evidence) else {(each["check"], each["part"]): each for each in earlier["passes"]}


def is_valid(plan: Plan, evidence: Evidence) -> bool:
    return KEY in evidence and bool(_passes(plan, evidence))


def merged(plan: Plan, evidence: Evidence, result: Result) -> Result:
    """Return the earlier pass in place of a result that this run has left out."""
    if not (result.left_out and KEY in evidence and (old := _passes(plan, evidence).get((result.check, result.part)))):
        return result
    known = {field.name for field in fields(Result)}
    return replace(Result(Status.PASS, ""), **{key: value for key, value in old.items() if key in known})
