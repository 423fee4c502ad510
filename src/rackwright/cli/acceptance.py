"""rackwright validate, packet and sample."""

import argparse
import zipfile
from pathlib import Path
from typing import Any

from rackwright.acceptance import completion, folder, levels, report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Evidence
from rackwright.acceptance.report import coverage
from rackwright.acceptance.report import packet as packet_page
from rackwright.acceptance.run import PACKET, Run
from rackwright.base.errors import UsageError
from rackwright.base.paths import PACKAGE, content_root
from rackwright.cli.describe import write_whole
from rackwright.cli.output import Commands, add_command
from rackwright.cli.output import report as answer
from rackwright.plan import make_plan
from rackwright.site import Site, load_site

SAMPLE = PACKAGE / "acceptance/sample.zip"
"""A site and its evidence, which tests/record_sample.py has taken from the lab."""


def register(commands: Commands) -> None:
    parser = add_command(commands, "validate", validate, site=True, reports=False)
    parser.add_argument("options", metavar="OPTION", nargs=argparse.REMAINDER, help="those of `pytest validation/`")
    parser = add_command(commands, "packet", packet, site=True)
    parser.add_argument("reports", metavar="RUN", type=Path, help="the folder that holds a run's report.json")
    parser.add_argument("--evidence", metavar="DIR", type=Path, help="default: RUN/evidence")
    add_command(commands, "sample", sample).add_argument("folder", metavar="DIR", type=Path)


def validate(options: argparse.Namespace) -> int:
    """run `pytest validation/` on a site, from any folder"""
    from rackwright.toolchain.launch import environment, replace_process

    suite = content_root() / "validation"
    replace_process(["pytest", str(suite), "-q", "-rN", f"--site={options.site}", *options.options], environment())


def _run_of(site: Site, reports: Path, source: Path, evidence: Evidence, level: str) -> Run:
    manifest = evidence["manifest"]
    plan = make_plan(levels.adjusted(site, level, manifest.get("hours"), manifest.get("launcher")))
    return Run(plan, level, folder.description_checksum(site), reports, source, evidence=evidence)


def _judged_again(site: Site, reports: Path, source: Path | None) -> tuple[Run, dict[str, Any]]:
    """The checksum covers only the evidence, so the report says no more than which results are wanted."""
    (said, evidence), file = completion.read_report(reports, source), reports / "report.json"
    again = "Judge the evidence again, with `validate --evidence`."
    if said["site"] != site.cluster.name:
        raise UsageError(f"{reports} is a run of the site {said['site']}, and not of {site.cluster.name}")
    if said.get("description_sha256") != folder.description_checksum(site):
        raise UsageError(f"{site.folder} is not as it was in that run. {again}")
    try:
        run = _run_of(site, reports, source or reports / "evidence", evidence, said["level"])
        run.nodes, chosen = tuple(said["nodes"]), {(result["check"], result["part"]) for result in said["results"]}
        for check, part in filter(chosen.__contains__, coverage.required(run.plan, run.level)):
            run.judge(CHECKS[check], part)
        built = run.whole(run.report(is_broken=not said["ok"]))
    except (KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{file} is damaged ({error}). {again}") from None
    if built["verdict"] != said.get("verdict"):
        raise UsageError(f"{file} has the verdict {said.get('verdict')}, and its evidence {built['verdict']}. {again}")
    return run, built


def _write_packet(run: Run, built: dict[str, Any]) -> Path:
    write_whole(file := run.reports / PACKET, packet_page.html(built, run.plan, run.evidence, run.source))
    return file


def packet(options: argparse.Namespace) -> int:
    """write a run's acceptance packet, for the vendor to sign and to act on"""
    run, built = _judged_again(load_site(options.site), options.reports, options.evidence)
    file, verdict = _write_packet(run, built), built["verdict"]
    answer(options, {"ok": True, "file": str(file), "verdict": verdict}, f"Wrote {file}. Its verdict: {verdict}.")
    return 0


def sample(options: argparse.Namespace) -> int:
    """judge evidence that was recorded in the lab, and write its report and packet; it needs no cluster"""
    reports: Path = options.folder
    if reports.exists() and (not reports.is_dir() or any(reports.iterdir())):
        raise UsageError(f"{reports} exists. Name a new folder.")
    with zipfile.ZipFile(SAMPLE) as archive:
        try:
            archive.extractall(reports)
        except OSError as error:
            raise UsageError(f"cannot write to {reports}: {error.strerror}") from None
    site, source = load_site(reports / "site"), reports / "evidence"
    evidence = folder.load(source, site.cluster.name)
    run = _run_of(site, reports, source, evidence, evidence["manifest"]["level"])
    for check, part in coverage.required(run.plan, run.level):
        run.judge(CHECKS[check], part)
    run.write(built := run.report(is_broken=False))
    files = {"report": str(reports / "report.html"), "packet": str(_write_packet(run, built))}
    lines = [*report.text(built), "This is the lab. Its GPUs and its fabric are simulated."]
    answer(
        options, {"ok": True, **files}, "\n".join([*lines, f"Report: {files['report']}", f"Packet: {files['packet']}"])
    )
    return 0
