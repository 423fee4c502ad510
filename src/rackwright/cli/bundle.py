"""rackwright bundle SITE [FOLDER]."""

import argparse
import os
from dataclasses import asdict
from pathlib import Path

from rackwright.base import offline_bundle
from rackwright.base.errors import UsageError
from rackwright.cli.output import Commands, add_command, report
from rackwright.plan import make_plan
from rackwright.site import load_site


def register(commands: Commands) -> None:
    parser = add_command(commands, "bundle", bundle, site=True, needs_toolchain=True)
    default = f"default: ${offline_bundle.VARIABLE}, or else NAME-bundle, by the site's name"
    parser.add_argument("folder", metavar="FOLDER", nargs="?", type=Path, help=default)
    parser.add_argument("--verify", action="store_true", help="fetch nothing, and name each file that is not right")
    sources = "apt sources to gather from, in place of the distribution's own"
    parser.add_argument("--sources", metavar="FILE", type=Path, action="append", default=[], help=sources)
    parser.add_argument("--package", metavar="NAME", action="append", default=[], help="a further apt package")
    parser.add_argument("--without-image", metavar="NAME", action="append", default=[], help="an image to leave out")


def bundle(options: argparse.Namespace) -> int:
    """gather all that the site downloads into a folder, for an air gap; or verify that folder"""
    from rackwright.lab import bundle as lab
    from rackwright.operations.bundle import contents, gather

    plan = make_plan(load_site(options.site))
    folder = (options.folder or offline_bundle.root() or Path(f"{plan.cluster.name}-bundle")).resolve()
    choices = (options.sources, options.package, options.without_image)
    if any(choices) and (options.verify or lab.is_lab(plan)):
        raise UsageError("--sources, --package and --without-image are only for gathering a real site's bundle")
    parts, lacking = (
        (lab.parts(), {}) if lab.is_lab(plan) else (contents.parts(plan, *choices), contents.not_gathered(plan))
    )
    if options.verify:
        listed, problems = gather.verify(folder, parts)
    else:
        os.environ.pop(offline_bundle.VARIABLE, None)  # A bundle is not gathered from itself.
        os.umask(0o022)  # Its server is another user.
        listed, problems = gather.gather(folder, plan.cluster.name, parts, lacking), []
    size = sum(entry.size_bytes for entry in listed.files.values())
    verdict = f"has {len(problems)} problem{'s' if len(problems) != 1 else ''}" if problems else "is whole"
    lines = [f"Not gathered: {what}. {reason}" for what, reason in listed.not_gathered.items()]
    lines += [*map(str, problems), f"{folder} {verdict}: {len(listed.files):,} files, {size / 1e9:.2f} GB."]
    outcome = {"ok": not problems, "folder": str(folder), "files": len(listed.files), "size_bytes": size}
    outcome |= {"not_gathered": listed.not_gathered, "problems": list(map(asdict, problems))}
    report(options, outcome, "\n".join(lines))
    return 1 if problems else 0
