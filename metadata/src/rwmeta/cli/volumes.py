"""rwmeta volumes."""

import argparse
from pathlib import Path

from rwmeta.api import Version, Volume
from rwmeta.cli.common import NAME, VERSION, Group, Run, marks, number, option, say
from rwmeta.cli.parts import PART, chosen_paths, is_chosen
from rwmeta.errors import Invalid

group = Group("volumes", "Store, list, compare, fetch, check and erase versions of folders.")
FOLLOW_LINKS = option("--follow-links", "also store what links outside the folder point to", action="store_true")


def _version(version: Version) -> str:
    stage = f", {version.stage}" if version.kind == "model" else ""
    return (
        f"{version.name} version {version.version}: {version.files:,} file{'s' * (version.files != 1)}, "
        f"{version.size_bytes:,} bytes, {version.kind}{stage}{marks(version)}, {version.created:%Y-%m-%d %H:%M} UTC"
    )


def show_version(run: Run, version: Version) -> None:
    run.show(version, _version(version))


def _volume(volume: Volume) -> str:
    keeps = f", keeps {volume.keep}" if volume.keep else ""
    return f"{volume.team}/{volume.name}: latest version {volume.latest or 'none'}{', shared' * volume.shared}{keeps}"


@group.command(
    "create",
    option("--name", "the volume", required=True),
    option("--path", "a folder or a file", type=Path, required=True),
    option("--resume-version", "finish this version, whose upload was cut off", type=number),
    FOLLOW_LINKS,
)
def create(run: Run) -> None:
    """Store a folder as a new version."""
    version = run.client.create(
        run.name,
        run.path,
        resume_version=run.resume_version,
        follow_links=run.follow_links,
        started=lambda number: say(f"Uploading {run.name} version {number}"),
    )
    show_version(run, version)


@group.command("list", option("--name", "list this volume's versions"))
def list_volumes(run: Run) -> None:
    """List the volumes, or one volume's versions."""
    if run.name:
        run.show_each(run.client.versions(run.name), _version, "No versions.")
    else:
        run.show_each(run.client.volumes(), _volume, "No volumes.")


@group.command("files", NAME, VERSION)
def files(run: Run) -> None:
    """List a version's files."""
    run.show_each(run.client.files(run.name, run.version), lambda file: f"{file.size:>14,}  {file.path}", "No files.")


@group.command(
    "diff",
    NAME,
    option("--from", "default: the version before the other", type=number, dest="old"),
    option("--to", "default: the latest", type=number, dest="new"),
)
def diff(run: Run) -> None:
    """List the files that differ between two versions."""
    new = run.client.version(run.name, run.new).version
    old = run.old or max((v.version for v in run.client.versions(run.name) if v.version < new), default=None)
    if old is None:
        raise Invalid(f"{run.name} has no version before {new}")
    run.show_each(run.client.diff(run.name, old, new), lambda line: f"{line.change:8} {line.path}", "No differences.")


@group.command("get", NAME, VERSION, option("--to", "a new or empty folder", type=Path, required=True), *PART)
def get(run: Run) -> None:
    """Copy a version, or a part of it, to a folder."""
    if not is_chosen(run):
        show_version(run, run.client.get(run.name, run.to, run.version))
        return
    version = run.client.version(run.name, run.version)
    with chosen_paths(run, version) as paths:
        run.client.get(run.name, run.to, version.version, paths=paths, match=run.match)
    run.show(version, f"A part of {version.name} version {version.version} is in {run.to}")


@group.command("verify", NAME, VERSION)
def verify(run: Run) -> int:
    """Read every blob of a version. Exit 1 if one is damaged or missing."""
    version = run.client.version(run.name, run.version)
    damaged = run.client.verify(run.name, version.version)
    advice = "Store the same files again, in any volume of the team, to repair them."
    lines = [*(f"damaged  {path}" for path in damaged), advice] if damaged else [f"Sound: {_version(version)}"]
    run.show({"version": version, "damaged": damaged}, *lines)
    return int(bool(damaged))


@group.command(
    "set",
    NAME,
    option("--shared", "let every team read it", action=argparse.BooleanOptionalAction),
    option("--keep", "keep only this many of the newest versions, and what lineage needs; 0 keeps all", type=int),
)
def configure(run: Run) -> None:
    """Set a volume's sharing and retention."""
    volume = run.client.configure(run.name, shared=run.shared, keep=run.keep)
    run.show(volume, _volume(volume))


@group.command("prune-cache", option("--days", "default: 30", type=float, default=30))
def prune_cache(run: Run) -> None:
    """Remove the mounted folders that no one has asked for in some days."""
    removed = run.client.prune_cache(run.days)
    run.show({"removed": removed}, f"Folders removed: {removed}")
