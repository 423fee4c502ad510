"""Packages that cannot change under a job. A converge notes them, and the rolling upgrade installs them."""

import json
import re
from fnmatch import fnmatch
from typing import NamedTuple

from . import apt, files, pending
from .node import STATE, RefusalError, Work, run

FOLDER = STATE / "awaited"


class DeferredUpgrade(NamedTuple):
    title: str
    request: list[str]
    """What apt is asked to install."""
    held: list[str]
    """Patterns of the packages that are its own. No other that is held may move."""
    before: list[list[str]]
    after: list[list[str]]
    """Commands."""


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.json"))


def obstacle(request: list[str], own: list[str]) -> str | None:
    apt.prepare()
    done = run([*apt.CHANGE, "--simulate", "--", *request], env=apt.QUIET, check=False)
    if done.returncode:
        return f"apt cannot supply it: {(done.stdout.partition('unmet dependencies:')[2] + done.stderr).strip()[-500:]}"
    held = {name for name, package in apt.installed().items() if package.held}
    moved = held.intersection(re.findall(r"^(?:Inst|Remv) ([^\s:]+)", done.stdout, re.MULTILINE))
    others = sorted(name for name in moved if not any(fnmatch(name, pattern) for pattern in own))
    return f"it would change {', '.join(others)}, which is held" if others else None


def ensure(work: Work, name: str, wanted: DeferredUpgrade | None) -> None:
    """What cannot be installed is told of now, and no node is drained for it."""
    path, note = FOLDER / f"{name}.json", wanted and files.File(json.dumps(wanted._asdict(), indent=1).encode())
    is_new = wanted and not work.check_mode and files.read(path) != note
    if wanted and is_new and (why := obstacle(wanted.request, wanted.held)):
        work.warnings.append(f"The node cannot get {wanted.title}, because {why}.")
        wanted = note = None
    files.ensure(work, path, note)
    pending.ensure(work, name, wanted and f"{wanted.title} awaits the rolling upgrade")


def install(name: str, work: Work) -> None:
    """On a node that is drained, and about to reboot. It can be run again from any point."""
    path = FOLDER / f"{name}.json"
    wanted = DeferredUpgrade(**json.loads(path.read_text()))
    if not work.change(wanted.title, "deferred", "installed"):
        return
    if why := obstacle(wanted.request, wanted.held):
        raise RefusalError(f"The node cannot get {wanted.title}, because {why}.")
    pending.record(name, f"{wanted.title} is installed")
    run([*apt.CHANGE, "--download-only", "--", *wanted.request], env=apt.QUIET, timeout=3600)
    for command in (*wanted.before, [*apt.CHANGE, "--", *wanted.request], *wanted.after):
        run(command, env=apt.QUIET, timeout=3600)
    apt.hold(work, apt.installed(), wanted.held)
    path.unlink()
