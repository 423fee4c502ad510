"""rackwright fabric ACTION."""

import argparse
import sys
import tempfile
from datetime import datetime, timezone
from pathlib import Path

from rackwright.acceptance.checks import cabling, subnet
from rackwright.acceptance.checks.check import Evidence, printable
from rackwright.acceptance.report import build, text
from rackwright.acceptance.report.coverage import omission
from rackwright.base.errors import UsageError
from rackwright.cli.describe import site_name, write_site, write_whole
from rackwright.cli.output import Commands, add_command, add_family, report
from rackwright.cli.read import saved_output
from rackwright.fabric.audit import listing
from rackwright.plan import Plan, make_plan
from rackwright.site import load_site
from rackwright.site.load import CABLES, DESCRIPTION

_CHECKS = [*cabling.CHECKS, *subnet.CHECKS]


def register(commands: Commands) -> None:
    fabric = add_family(commands, "fabric", "the InfiniBand fabric")
    add_command(fabric, "cables", cables, site=True)
    add_command(fabric, "freeze", freeze, site=True)
    add_command(fabric, "picture", picture, site=True, reports=False)
    parser = add_command(fabric, "audit", audit, site=True, needs_toolchain=lambda options: not options.dumps)
    help_text = "a saved ibnetdiscover output, or - for standard input; once for each fabric"
    parser.add_argument("--from", dest="dumps", metavar="FILE", action="append", help=help_text)
    parser = add_command(fabric, "import", import_)
    parser.add_argument("files", metavar="FILE", nargs="+", help=help_text)
    parser.add_argument("folder", metavar="DIR", type=Path)


def _wired_plan(site: str) -> Plan:
    plan = make_plan(load_site(site))
    if not plan.wiring.cables:
        raise UsageError(f"{site} has no fabric. Give its profiles 'hcas', and add 'fabric' or a {CABLES}.")
    return plan


def _dumps(files: list[str]) -> list[str]:
    dumps = [saved_output(file) for file in files]
    for file, dump in zip(files, dumps, strict=True):
        if flaw := cabling.topology(dump).flaw:
            raise UsageError(printable(f"{file}: {flaw}"))
    return dumps


def cables(options: argparse.Namespace) -> int:
    """print the cable list, as CSV"""
    from rackwright.fabric.cable_list import as_csv, cable_rows

    rows = cable_rows(_wired_plan(options.site))
    report(options, {"cables": rows}, as_csv(rows).rstrip("\n"))
    return 0


def freeze(options: argparse.Namespace) -> int:
    """keep the wiring as cables.csv; after growth, add the new nodes' cables to it and print only those"""
    from rackwright.fabric.cable_list import as_csv
    from rackwright.operations.freeze import freeze

    plan = _wired_plan(options.site)
    file, content, rows, switches = freeze(plan)
    is_done = bool(content) or not rows
    counted = f"{len(rows)} cables" + (f" and the switches {listing(switches)}" if switches else "")
    if plan.site.cable_list is None:
        said, rows, switches = f"Wrote {file}, with {len(rows)} cables. It is now the plan: commit it.", [], []
    elif not rows:
        said = "\n".join([f"No node is new to {file}.", *(f"Warning: {problem}" for problem in plan.site.unread)])
    elif content:
        said = f"Added {counted} to {file}."
    else:
        said = f"{file} is a workbook, and is not changed. Add these rows to it: {counted}."
    if rows and not options.json:
        print(as_csv(rows), end="", flush=True)  # First, since a second run could not print them.
    if content:  # Without the mark, Excel takes the file for Windows-1252.
        write_whole(file.resolve(), content if content.isascii() else f"\N{BYTE ORDER MARK}{content}")
    print(said, file=sys.stderr)
    if options.json:
        report(options, {"ok": is_done, "file": str(file), "cables": rows, "switches": switches}, "")
    return 0 if is_done else 1


def picture(options: argparse.Namespace) -> int:
    """print a picture of the planned fabric, as SVG"""
    from rackwright.fabric.picture import picture

    print(picture(_wired_plan(options.site).wiring), end="")
    return 0


def _live(plan: Plan) -> Evidence:
    from rackwright.acceptance import folder
    from rackwright.acceptance.collect import collect
    from rackwright.acceptance.collect.collector import Collector
    from rackwright.acceptance.collect.scope import ALL

    with tempfile.TemporaryDirectory() as scratch:
        collect(Collector(plan.site, plan, ALL), {probe for check in _CHECKS for probe in check.probes}, Path(scratch))
        return folder.load(Path(scratch), plan.cluster.name)


def audit(options: argparse.Namespace) -> int:
    """compare the fabric, live or dumped, with the plan"""
    plan = _wired_plan(options.site)
    if plan.mode("infiniband") == "off":
        raise UsageError("layers.infiniband is off, so the fabric is not audited. Set it to external or managed.")
    manifest = {"site": plan.cluster.name, "collected": datetime.now(timezone.utc).isoformat(timespec="seconds")}
    evidence = {"manifest": manifest, cabling.DUMPS: {"dumps": _dumps(options.dumps)}} if options.dumps else _live(plan)
    results = [check.run(plan, evidence, part) for check in _CHECKS for part in check.parts(plan)]
    beyond = omission("the rails' bandwidth and latency, and all but the fabric: `pytest validation/` judges those")
    built = build(results, evidence, [beyond])
    lines = [printable(f"{r.part}, {r.check}: {r.message}") for r in results if not r.code]
    report(options, built, "\n".join([*lines, *text(built, f"The fabric of {plan.cluster.name}")]))
    return 0 if built["ok"] else 1


def import_(options: argparse.Namespace) -> int:
    """adopt a running fabric: write a site from its ibnetdiscover output"""
    from rackwright.fabric.adopt import adopt
    from rackwright.fabric.audit import merge

    try:
        adopted = adopt(merge(map(cabling.topology, _dumps(options.files))), site_name(options.folder))
    except ValueError as error:
        raise UsageError(printable(f"{options.files[0]}: {error}")) from error
    write_site(options.folder, {CABLES: adopted.cables_csv, DESCRIPTION: adopted.cluster_yml})
    plan = make_plan(load_site(options.folder))
    counts = {"nodes": len(plan.hosts), "switches": len(plan.wiring.switches), "cables": len(plan.wiring.cables)}
    summary = f"Wrote {options.folder}: {', '.join(f'{count} {kind}' for kind, count in counts.items())}."
    lines = [summary, "Only a person can do the rest:", *(printable(f"  - {item}") for item in adopted.to_do)]
    report(options, {"ok": True, "folder": str(options.folder), **counts, "to_do": adopted.to_do}, "\n".join(lines))
    return 0
