"""The commands that work on the description alone: init, check, plan and schema."""

import argparse
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from rackwright.base.errors import UsageError
from rackwright.cli.output import Commands, add_command, report
from rackwright.cli.plan_text import SECTIONS, plan_text, section_json
from rackwright.plan import make_plan, misspellings
from rackwright.plan.export import plan_json
from rackwright.site import load_site, overrides
from rackwright.site.hardware import shipped_names, shipped_profile
from rackwright.site.load import DESCRIPTION
from rackwright.site.model import Cluster
from rackwright.site.starter import MAX_NODES, SCHEMA_FILE, starter
from rackwright.site.unsupported import remedy_for
from rackwright.site.warnings import unalerted


def register(commands: Commands) -> None:
    parser = add_command(commands, "init", init)
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--profile", default="dgx-h100", type=str.lower, help="the GPU servers (default: %(default)s)")
    parser.add_argument("--nodes", default=8, type=int, help="how many of them (default: %(default)s)")
    room = "how many the fabric is to have room for (default: a quarter more, rounded up to a multiple of 32)"
    parser.add_argument("--capacity", type=int, help=room)
    add_command(commands, "check", check, site=True)
    parser = add_command(commands, "plan", plan, site=True)
    names = ", ".join(SECTIONS)
    parser.add_argument("--section", metavar="NAME", type=str.lower, choices=SECTIONS, help=f"print only one: {names}")
    add_command(commands, "schema", schema)


def _schema_text() -> str:
    described = Cluster.model_json_schema()
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **described}, indent=2)


def site_name(folder: Path) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower())[:40].strip("-")
    return name if name and name != "null" else "cluster"


def write_whole(path: Path, text: str) -> None:
    """Write the file in full or not at all, with the permissions that it had, or that the user's umask gives."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as drafts:
            draft = Path(drafts, path.name)
            draft.write_text(text, encoding="utf-8")
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def write_site(folder: Path, files: dict[str, str]) -> None:
    """Write a new site's files, and the schema for editors. Nothing is replaced, and a failure blocks no retry."""
    before_description = [name for name in files if name != DESCRIPTION]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(path for path in folder.iterdir() if path.name.lower() in files):
            is_from_failed_try = path.name in before_description and path.read_bytes() == files[path.name].encode()
            if not is_from_failed_try:
                raise UsageError(f"cannot write {path}: File exists")
    except OSError as error:
        raise UsageError(f"cannot write {error.filename}: {error.strerror}") from error
    for name in (*before_description, DESCRIPTION):
        write_whole(folder / name, files[name])
    try:
        write_whole(folder / SCHEMA_FILE, _schema_text() + "\n")
    except UsageError as error:
        print(f"Warning: {error}. Only editors use it, and `rackwright schema` prints it.", file=sys.stderr)


def init(options: argparse.Namespace) -> int:
    """write a new site, with networks and fabric sized for its nodes"""
    profiles = [name for name in shipped_names() if shipped_profile(name).gpus]
    baseboards = [name for name in profiles if not shipped_profile(name).hcas]
    profiles = [name for name in profiles if name not in baseboards]
    if options.profile in baseboards:
        raise UsageError(
            f"{options.profile} is only a baseboard, with no adapters to size a fabric for. Start from the DGX "
            f"that is most like your server, and then give the group a profile with `extend: {options.profile}`."
        )
    if options.profile not in profiles:
        remedy = remedy_for("profile", options.profile, profiles)
        raise UsageError(f"no GPU server has the profile {options.profile!r}. {remedy}")
    if not 1 <= options.nodes <= MAX_NODES:
        raise UsageError(f"--nodes must be between 1 and {MAX_NODES}")
    if options.capacity is not None and not options.nodes <= options.capacity <= MAX_NODES:
        raise UsageError(f"--capacity must be between --nodes and {MAX_NODES}")
    folder: Path = options.folder
    try:
        write_site(folder, {DESCRIPTION: starter(site_name(folder), options.profile, options.nodes, options.capacity)})
    except ValueError as error:
        raise UsageError(str(error)) from error
    advice = f"Wrote {folder / DESCRIPTION}. Put in your own names, networks and drives, then run `rackwright check`."
    report(options, {"ok": True, "file": str(folder / DESCRIPTION)}, advice)
    return 0


def check(options: argparse.Namespace) -> int:
    """report every problem in a site's description"""
    site = load_site(options.site)
    warnings = [*map(str, site.unread), *overrides.unused(site.folder), *misspellings.unread(site), *unalerted(site)]
    summary = {"ok": True, "site": site.cluster.name, "nodes": len(site.nodes), "problems": [], "warnings": warnings}
    lines = [f"{site.cluster.name}: {len(site.nodes)} nodes, no problems", *(f"Warning: {text}" for text in warnings)]
    report(options, summary, "\n".join(lines))
    return 0


def plan(options: argparse.Namespace) -> int:
    """show what follows from the description, and what the network team must provide"""
    site = load_site(options.site)
    for warning in site.unread:
        print(f"Warning: {warning}", file=sys.stderr)
    derived = plan_json(make_plan(site))
    report(options, section_json(derived, options.section), "" if options.json else plan_text(derived, options.section))
    return 0


def schema(options: argparse.Namespace) -> int:
    """print the JSON Schema of cluster.yml, for editors"""
    print(_schema_text())
    return 0
