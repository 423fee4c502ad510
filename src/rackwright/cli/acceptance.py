"""rackwright validate, packet and sample."""

import argparse
import zipfile
from pathlib import Path

from rackwright.acceptance import completion, folder, levels, report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.report import coverage
from rackwright.acceptance.report import packet as packet_page
from rackwright.acceptance.run import Run
from rackwright.base.errors import UsageError
from rackwright.base.paths import PACKAGE, content_root
from rackwright.cli.describe import write_whole
from rackwright.cli.output import Commands, add_command
from rackwright.cli.output import report as answer
from rackwright.plan import make_plan
from rackwright.site import load_site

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


def _write_packet(site: Path | str, reports: Path, source: Path | None) -> tuple[Path, str]:
    described, (built, evidence) = load_site(site), completion.read_report(reports, source)
    if built["description_sha256"] != folder.description_checksum(described):
        raise UsageError(f"{site} is not as it was in that run. Judge the evidence again, with `validate --evidence`.")
    file = reports / "packet.html"
    write_whole(file, packet_page.html(built, make_plan(described), evidence, source or reports / "evidence"))
    return file, built["verdict"]


def packet(options: argparse.Namespace) -> int:
    """write a run's acceptance packet, for the vendor to sign and to act on"""
    file, verdict = _write_packet(options.site, options.reports, options.evidence)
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
    manifest = folder.manifest_of(source)
    plan = make_plan(levels.adjusted(site, manifest["level"], manifest["hours"], manifest["launcher"]))
    run = Run(plan, manifest["level"], folder.description_checksum(site), reports, source)
    run.evidence = folder.load(source, plan.cluster.name)
    for check, part in coverage.required(plan, run.level):
        run.judge(CHECKS[check], part)
    run.write(built := run.report(is_broken=False))
    files = {"report": str(reports / "report.html"), "packet": str(_write_packet(site.folder, reports, None)[0])}
    lines = [*report.text(built), "This is the lab, with planted faults. Its GPUs and its fabric are simulated."]
    answer(
        options, {"ok": True, **files}, "\n".join([*lines, f"Report: {files['report']}", f"Packet: {files['packet']}"])
    )
    return 0
