"""A validation's results as JSON, and as terminal text. The text and the page are made from the JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from rackwright.acceptance.checks.check import Evidence, Result, Status, printable
from rackwright.acceptance.report import charts, coverage
from rackwright.acceptance.report.coverage import Omission
from rackwright.acceptance.report.findings import find

_HEADLINES = ("all-read", "s3-write", "s3-read", "nccl-all", "osu-all", "scaling")
_FIELDS = [field.name for field in fields(Result) if field.name not in ("causes", "ends", "pairs")]
_VERDICTS = {"accepted": "is accepted", "partial": "passed a PARTIAL validation", "rejected": "is NOT accepted"}


def build(
    results: Sequence[Result], evidence: Evidence, omitted: Sequence[Omission] = (), is_broken: bool = False
) -> dict[str, Any]:
    """``omitted`` is what the run left out, beside what its results say. One that ``is_broken`` off passes nothing."""
    counts = Counter(result.status for result in results)
    findings, excluded = find(results), evidence.get("resting", {})
    pending = [
        {"host": key.removeprefix("facts/"), **{name: entry[name] for name in ("action", "unit", "reason", "since")}}
        for key, facts in sorted(evidence.items())
        if key.startswith("facts/")
        for entry in facts.get("pending", [])
    ]
    is_ok = counts[Status.PASS] > 0 and not findings and not is_broken
    left_out = [*omitted, *coverage.of_results(results)]
    return {
        "format": 1,
        "site": evidence["manifest"]["site"],
        "collected": evidence["manifest"]["collected"],
        "ok": is_ok,
        "verdict": "rejected" if not is_ok else "partial" if left_out else "accepted",
        "left_out": left_out,
        "counts": {status.value: counts[status] for status in Status},
        "findings": findings,
        "pending": pending,
        "busy": {h: job for h, job in excluded.get("busy", {}).items() if h in excluded["hosts"]},
        "pairs": charts.pairs(results),
        "results": [_plain(result) for result in results],
    }


def _plain(result: Result) -> dict[str, Any]:
    """Its causes stand among the findings, and its pairs with the others'."""
    return {key: getattr(result, key) for key in _FIELDS} | {"status": result.status.value, "remedy": result.remedy}


def text(report: dict[str, Any], subject: str | None = None) -> list[str]:
    lines = [
        f"{result['part']}: {result['message']}" + (" (stand-in)" if result["evidence"] == "stand-in" else "")
        for result in report["results"]
        if result["measured"] and not result["code"] and result["check"] in _HEADLINES
    ]
    for finding in report["findings"]:
        lines.append(f"{finding['status'].upper()} {finding['part']}: {finding['message']} [{finding['code']}]")
        for symptom in finding["symptoms"]:
            verb = "explains" if symptom["only_cause"] else "may explain"
            lines.append(f"    That {verb} {symptom['part']}: {symptom['message']} [{symptom['code']}]")
        lines.append(f"    {finding['remedy']}")
    lines += [
        f"BUSY {host}: it runs {job}, and got no load. --wait queues for it" for host, job in report["busy"].items()
    ]
    lines += [
        f"PENDING {p['host']}: {p['action']} {p['unit'] or 'the node'}, because {p['reason']}"
        for p in report["pending"]
    ]
    if earlier := report.get("completes"):
        lines += [f"CHANGED since the run of {earlier['collected']}: {change}" for change in earlier["changes"]]
        carried = sum(bool(result["collected"]) for result in report["results"])
        lines.append(f"{carried} passes are taken from the run of {earlier['collected']}")
    lines += [f"LEFT OUT {coverage.describe(entry)}" for entry in report["left_out"]]
    counts = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in report["counts"].items())
    level = f" at the level {report['level']}" if report.get("level", "standard") != "standard" else ""
    level += f" for {', '.join(report['nodes'])}" if report.get("nodes") else ""
    lines.append(f"{subject or report['site']} {_VERDICTS[report['verdict']]}{level}: {counts}")
    return [printable(line) for line in lines]
