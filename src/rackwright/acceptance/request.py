"""Turns the options of `pytest validation/` into a run, and collects its evidence."""

import os
import time
from argparse import Namespace
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rackwright.acceptance import completion, folder, levels
from rackwright.acceptance.checks.gpu_node import BEFORE
from rackwright.acceptance.checks.signs import BEFORE as SIGNS
from rackwright.acceptance.collect import collect, gather
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.scope import ALL, Scope, parse_nodes
from rackwright.acceptance.run import Run
from rackwright.adapters import repair
from rackwright.base.errors import UsageError
from rackwright.base.files import exclusively
from rackwright.base.processes import Process
from rackwright.fabric.audit import listing
from rackwright.plan import launchers, make_plan
from rackwright.site import load_site
from rackwright.state import accepted

_MOST_WAIT_MINUTES = 7 * 24 * 60


@dataclass
class Request:
    run: Run
    scope: Scope
    earlier: dict[str, Any] | None
    """What it takes from the run that it completes."""

    def _require_no_change(self, progress: Callable[[str], None]) -> None:
        """The verdict would say so too, but only after hours of load."""
        assert self.earlier
        collector = Collector(self.run.plan.site, self.run.plan, ALL, progress)
        with collector.at_end:
            list(gather(collector, (BEFORE, SIGNS)))
        if changed := completion.changes(self.earlier, collector.gathered):
            raise UsageError(
                f"more than the repaired nodes has changed since that run: {listing(changed)}. "
                "Add those nodes with --nodes, or validate the whole site."
            )

    def collect(self, probes: Collection[str], progress: Callable[[str], None]) -> None:
        run, plan = self.run, self.run.plan
        with exclusively(run.reports / ".lock", f"another validation is writing to {run.reports}"):
            for warning in repair.hold(plan, "a validation", Process.of(os.getpid())):
                progress(warning)
            if self.earlier:
                self._require_no_change(progress)
            collect(Collector(plan.site, plan, self.scope, progress), probes, run.source, run.level, run.description)
            others = {"accepted": accepted.read(plan.cluster.state_url)}
            folder.save(run.source, others | ({completion.KEY: self.earlier} if self.earlier else {}))


def _manifest(options: Namespace) -> dict[str, Any]:
    """Return what the run takes as its defaults from saved evidence, or from the run that it completes."""
    if options.completes and (options.evidence or options.level or options.hours is not None):
        raise UsageError("--completes takes the level and the hours of that run, and collects evidence of its own")
    source = options.evidence or (options.completes and options.completes / "evidence")
    manifest = folder.manifest_of(source) if source else {}
    if manifest.get("level", "standard") not in levels.LEVELS:
        raise UsageError(f"{source} is of the level {manifest['level']!r}, which this release lacks")
    if options.evidence and options.launcher:
        raise UsageError("--launcher has no effect on evidence that is collected already")
    return manifest


def from_options(options: Namespace) -> Request:
    manifest = _manifest(options)
    level = options.level or manifest.get("level") or "standard"
    if options.hours is not None and level != "burn-in":
        raise UsageError("--hours needs --level burn-in")
    if not 0 <= options.wait <= _MOST_WAIT_MINUTES:
        raise UsageError(f"--wait takes from 0 to {_MOST_WAIT_MINUTES} minutes")
    site = load_site(options.site)
    hours = manifest.get("hours") if options.hours is None else options.hours
    plan = make_plan(levels.adjusted(site, level, hours, options.launcher or manifest.get("launcher")))
    if (launcher := plan.cluster.validation.launcher) and launcher not in (usable := launchers.available(plan)):
        raise UsageError(f"the site has nothing for the launcher {launcher}. Use {' or '.join(usable)}.")
    scope = Scope(parse_nodes(plan, options.nodes), options.busy_too, round(60 * options.wait))
    reports = options.report_dir or Path("reports", f"{site.cluster.name}-{time.strftime('%Y%m%d-%H%M%S')}")
    description, reports = folder.description_checksum(site), reports.resolve()
    run = Run(plan, level, description, reports, options.evidence or reports / "evidence", scope.nodes)
    if not options.completes:
        return Request(run, scope, None)
    earlier = completion.prepare(plan, options.completes, description, scope.nodes)
    repaired = tuple(earlier["repaired"])
    if not (repaired or earlier["needs_all_nodes"]):
        raise UsageError(f"{options.completes} names no faulty node. Give those to test again with --nodes.")
    scope = replace(scope, nodes=() if earlier["needs_all_nodes"] else repaired, repaired=repaired)
    return Request(replace(run, nodes=()), scope, earlier)
