"""The acceptance packet: one page that loads nothing, prints well, and gives a vendor all that a claim needs."""

import base64
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from rackwright.acceptance import folder
from rackwright.acceptance.checks.burn_in import ROUNDS
from rackwright.acceptance.checks.check import SITE, Evidence
from rackwright.acceptance.checks.parts import parts
from rackwright.acceptance.report import coverage, page, timeline
from rackwright.acceptance.report.findings import Finding, devices
from rackwright.base.manifest import entry_of
from rackwright.fabric.audit import listing
from rackwright.plan import Plan
from rackwright.plan.burn_in import duration
from rackwright.plan.target import UNITS

Part = dict[str, Any]
MOST_ATTACHED_BYTES = 100 * 2**20
_MARK = re.compile(r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d|\b[a-z]+\d+_\w+|\bnvme\d+")
"""What both a finding and a part's place may name: a PCI address, an adapter or a drive."""
_UNITS = UNITS | {"s": "s", "c": "°C", "mhz": "MHz", "days": "days"}


def _figure(key: str, values: list[float]) -> str:
    """Turn a key such as bf16_tflops_s, and its values, into words."""
    unit = next((unit for unit in _UNITS if key.endswith(f"_{unit}")), None)
    name = (key.removesuffix(f"_{unit}") if unit else key).replace("_", " ")
    low, high = (f"{pick(values):.4g}" for pick in (min, max))
    span = low if low == high else f"{low} to {high}"
    return f"{'' if name in ('rate', 'latency') else f'{name}: '}{span} {_UNITS[unit] if unit else ''}".strip()


def _figures(results: list[dict[str, Any]], field: str) -> list[str]:
    by_key = defaultdict(list)
    for result in results:
        for key, value in result[field].items():
            by_key[key].append(value)
    return [_figure(key, values) for key, values in by_key.items()]


def _targets(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One row for each check and source."""
    grouped = defaultdict(list)
    for result in (result for result in results if result["target"]):
        grouped[result["check"], result["target_source"]].append(result)
    return [
        {
            "check": check,
            "parts": listing(result["part"] for result in some),
            "failed": [result["part"] for result in some if result["code"]],
            "measured": _figures(some, "measured"),
            "target": _figures(some, "target"),
            "source": source,
        }
        for (check, source), some in grouped.items()
    ]


def _checks(results: list[dict[str, Any]]) -> tuple[dict[str, Counter[str]], dict[str, list[str]]]:
    """Return the outcomes of each check that was judged, and the other checks by their reason."""
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        outcomes[result["check"]][result["status"]] += 1
    unjudged: dict[str, dict[str, None]] = defaultdict(dict)
    for result in results:
        if outcomes[result["check"]].keys() == {"not_applicable"} and not result["left_out"]:
            unjudged[result["message"]][result["check"]] = None
    judged = {check: counts for check, counts in outcomes.items() if counts.keys() != {"not_applicable"}}
    return judged, {reason: list(checks) for reason, checks in unjudged.items()}


def meant(finding: Finding, host: str, own: list[Part]) -> list[Part]:
    """Return the parts of a node that a finding names."""
    text = " ".join([finding["part"], finding["message"], *(end for end in finding["ends"] if end.startswith(host))])
    marks = set(_MARK.findall(text))
    return [
        part
        for part in own
        if marks.intersection(_MARK.findall(part["place"])) or (part["serial"] and part["serial"] in text)
    ]


def _server(plan: Plan, evidence: Evidence, name: str) -> dict[str, Any]:
    facts, driver = evidence.get(f"facts/{name}", {}), evidence.get(f"gpus/{name}", {}).get("loaded") or {}
    host, own = plan.hosts[name], parts(evidence, name)
    return {
        "name": name,
        "rack": host.rack,
        "profile": host.profile,
        "serial": facts.get("serial") or host.serial,
        "model": next((part["model"] for part in own if part["kind"] == "system"), None),
        "software": ", ".join(filter(None, (facts.get("os"), facts.get("kernel"), driver.get("version")))),
        "parts": own,
    }


class _Attachments:
    """Each node's bug report goes in once."""

    def __init__(self, source: Path, evidence: Evidence) -> None:
        self._source, self._evidence, self._bytes = source, evidence, 0
        self._pages: dict[str, int] = {}

    def of(self, host: str, number: int) -> dict[str, Any] | None:
        file = folder.bug_report(self._source, host)
        if not file.exists():
            return self._evidence.get(f"{folder.BUG_REPORTS}/{host}")
        entry = {"name": f"{host}-nvidia-bug-report.log.gz", "sha256": entry_of(file).sha256}
        if self._pages.setdefault(host, number) != number:
            return entry | {"with": self._pages[host]}
        self._bytes += file.stat().st_size
        if self._bytes > MOST_ATTACHED_BYTES:
            return {"error": f"this packet is full. It is {file.relative_to(self._source)} in the evidence"}
        return entry | {"base64": base64.b64encode(file.read_bytes()).decode()}


def _claims(report: dict[str, Any], servers: dict[str, Any], evidence: Evidence, source: Path) -> list[dict[str, Any]]:
    """One for each finding."""
    failing, attachments, claims = [r for r in report["results"] if r["code"]], _Attachments(source, evidence), []
    rounds = {key: entry for key, entry in evidence.items() if key.startswith(f"{ROUNDS}/")}
    for number, finding in enumerate(report["findings"], 1):
        hosts = sorted(devices(finding) & servers.keys())
        results = [
            r for r in failing if r["check"] in finding["checks"] and (r["part"] in hosts or r["part"] not in servers)
        ]
        logs = (
            log["text"]
            for host in hosts
            for step in ("gpus", "gpus-after")
            for log in evidence.get(f"{step}/{host}", {}).get("logs", ())
            if log["status"] == 0
        )
        files = [key for key in evidence if key.rpartition("/")[2] in hosts and not key.startswith(folder.BUG_REPORTS)]
        files += [key for key, one in rounds.items() if any("outputs" in one["nodes"].get(host, ()) for host in hosts)]
        claims.append(
            finding
            | {
                "servers": [servers[host] | {"meant": meant(finding, host, servers[host]["parts"])} for host in hosts],
                "results": [r | {key: _figures([r], key) for key in ("measured", "target")} for r in results],
                "kernel_log": list(dict.fromkeys(line for text in logs for line in text.splitlines()))[-20:],
                "files": sorted(f"{key}.json" for key in files),
                "bug_reports": [entry for host in hosts if (entry := attachments.of(host, number))],
            }
        )
    return claims


def html(report: dict[str, Any], plan: Plan, evidence: Evidence, source: Path) -> str:
    servers = {host.name: _server(plan, evidence, host.name) for host in plan.in_service()}
    results = report["results"]
    judged, unjudged = _checks(results)
    earlier = Counter(result["collected"] for result in results if result["collected"])
    return page.template("packet.html.j2").render(
        report,
        servers=servers,
        plan=plan,
        gpus=Counter(
            host.hardware.gpus.model
            for host in plan.in_service()
            if host.hardware.gpus
            for _ in range(host.hardware.gpus.count)
        ),
        not_in_service=[host.name for host in plan.hosts.values() if host.name not in servers],
        omissions=[coverage.describe(entry) for entry in report["left_out"]],
        stood_in=sorted({r["check"] for r in results if r["evidence"] == "stand-in" and r["part"] != SITE}),
        judged=judged,
        unjudged=unjudged,
        from_earlier=earlier,
        targets=_targets(results),
        claims=_claims(report, servers, evidence, source),
        timelines=timeline.charts(report["burn_in"]),
        burnt_in=report["burn_in"] and duration(report["burn_in"]["seconds"]),
    )
