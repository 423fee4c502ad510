"""One validation: what it covers, its results, and the files that it leaves."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rackwright.acceptance import completion, folder, report
from rackwright.acceptance.checks.check import Check, Evidence, Result
from rackwright.acceptance.report import changes, coverage, page, timeline
from rackwright.plan import Plan

PACKET = "packet.html"


def clear(reports: Path, completes: Path | None, evidence: Path | None) -> None:
    """However a run ends, an earlier one's verdict must not be taken for its own. What must stay is refused."""
    reports, manifest = reports.resolve(), folder.manifest_of(reports / "evidence")
    kept = {
        "it holds the run that is to be completed": completes and completes.resolve() == reports,
        "it is in the evidence": evidence and reports.is_relative_to(evidence.resolve()),
        "it holds a packet, and the evidence for it": not evidence and (reports / PACKET).exists(),
        "it holds a burn-in that has ended": not evidence and manifest.get("hours") and manifest.get("finished"),
    }
    if cause := next(filter(kept.get, kept), None):
        raise OSError(f"{cause}. Give another --report-dir.")
    for name in ("report.json", "report.html", "junit.xml", PACKET):
        (reports / name).unlink(missing_ok=True)


@dataclass
class Run:
    plan: Plan
    level: str
    description: str
    """The checksum of the site's description."""
    reports: Path
    source: Path
    """The evidence's folder."""
    nodes: tuple[str, ...] = ()
    evidence: Evidence = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)

    def judge(self, check: Check, part: str) -> Result:
        result = completion.merged(self.plan, self.evidence, check.run(self.plan, self.evidence, part))
        self.results.append(result)
        return result

    def report(self, is_broken: bool) -> dict[str, Any]:
        """A run that ``is_broken`` off, or in which a check crashed, accepts nothing."""
        is_completion = completion.is_valid(self.plan, self.evidence)
        omitted = coverage.of_run(self.plan, self.level, self.results, self.evidence, is_completion)
        manifest = self.evidence["manifest"]
        built = report.build(self.results, self.evidence, omitted, is_broken or manifest.get("finished") is False)
        built["description_changed"] = (manifest.get("description_sha256") or self.description) != self.description
        built |= {"level": self.level, "nodes": self.nodes, "description_sha256": self.description, "completes": None}
        if earlier := self.evidence.get(completion.KEY):
            built["completes"] = {key: earlier[key] for key in ("collected", "evidence_sha256", "repaired", "findings")}
            built["completes"]["changes"] = completion.changes(earlier, self.evidence)
        return built

    def whole(self, built: dict[str, Any]) -> dict[str, Any]:
        """Add what only the files need."""
        built["changes"] = (last := self.evidence.get("accepted")) and changes.since(last, built)
        built |= {"burn_in": timeline.of(self.evidence, built), "evidence_sha256": folder.checksum(self.source)}
        return built

    def write(self, built: dict[str, Any]) -> None:
        self.whole(built)
        self.reports.mkdir(parents=True, exist_ok=True)
        (self.reports / "report.json").write_text(json.dumps(built))
        (self.reports / "report.html").write_text(page.html(built, self.plan), encoding="utf-8")
