"""One validation: what it covers, its results, and the files that it leaves."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rackwright.acceptance import completion, folder, report
from rackwright.acceptance.checks.check import Check, Evidence, Result
from rackwright.acceptance.report import changes, coverage, page, timeline
from rackwright.plan import Plan

FILES = ("report.json", "report.html", "junit.xml", "packet.html")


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
        built = report.build(self.results, self.evidence, omitted, is_broken)
        built |= {"level": self.level, "nodes": self.nodes, "description_sha256": self.description, "completes": None}
        if earlier := self.evidence.get(completion.KEY):
            built["completes"] = {key: earlier[key] for key in ("collected", "evidence_sha256", "repaired", "findings")}
            built["completes"]["changes"] = completion.changes(earlier, self.evidence)
        return built

    def write(self, built: dict[str, Any]) -> None:
        built["changes"] = (last := self.evidence.get("accepted")) and changes.since(last, built)
        built |= {"burn_in": timeline.of(self.evidence, built), "evidence_sha256": folder.checksum(self.source)}
        self.reports.mkdir(parents=True, exist_ok=True)
        (self.reports / "report.json").write_text(json.dumps(built))
        (self.reports / "report.html").write_text(page.html(built, self.plan), encoding="utf-8")
