"""Writes a bundle. All is fetched into the cache first, so a run that fails there leaves an older bundle whole."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from rackwright.base import manifest
from rackwright.base.cache import say
from rackwright.base.errors import RackwrightError, UsageError
from rackwright.base.files import exclusively, write_atomically
from rackwright.base.manifest import MANIFEST, UNFINISHED, Manifest, Problem
from rackwright.base.paths import cache_root


@dataclass(frozen=True)
class Part:
    """One folder at the top of a bundle."""

    name: str
    inputs: str
    """What the site and the checkout ask of it."""
    fill: Callable[[Path], Mapping[str, str] | None]
    """It gets an empty folder, for files or links to files. It returns what it could not get, with the reason."""


def link(folder: Path, files: Iterable[tuple[str | Path, Path]]) -> None:
    """Each name leads to its file. Of two with one name, the first counts."""
    for name, file in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(file)


def link_tree(folder: Path, tree: Path) -> None:
    link(folder, ((file.relative_to(tree), file) for file in tree.rglob("*") if file.is_file()))


def _replaceable(folder: Path, site: str) -> set[str]:
    """The files that an earlier run wrote. A folder that holds any other is refused."""
    found, ours = manifest.present(folder) - {MANIFEST, UNFINISHED}, set[str]()
    if (folder / UNFINISHED).exists():
        try:
            ours = set(json.loads((folder / UNFINISHED).read_bytes())["paths"])
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{folder / UNFINISHED} is no list of paths. Gather into a new folder.") from None
    elif (folder / MANIFEST).exists():
        before = manifest.read(folder)
        if before.site != site:
            raise UsageError(f"{folder} is the bundle of the site {before.site}. Gather into a new folder.")
        ours = set(before.files)
    if others := sorted(path for path in found if path not in ours or (folder / path).is_symlink()):
        named = ", ".join(others[:5]) + (f" and {len(others) - 5} more" if len(others) > 5 else "")
        raise UsageError(f"{folder} holds what is no part of a bundle: {named}. Move it, or gather into a new folder.")
    return found


def _copy(source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)  # A copy of the old bundle may be made of hard links.
    with source.open("rb") as content, target.open("wb") as out:
        shutil.copyfileobj(content, out)
        out.flush()
        os.fsync(out.fileno())


def _write(folder: Path, staged: Path, wanted: Manifest) -> None:
    old = _replaceable(folder, wanted.site)
    paths = {"format": manifest.FORMAT, "paths": sorted({*old, *wanted.files})}
    write_atomically(folder / UNFINISHED, json.dumps(paths).encode())
    (folder / MANIFEST).unlink(missing_ok=True)
    for path in old - wanted.files.keys():
        (folder / path).unlink()
        with suppress(OSError):  # The folder holds more.
            os.removedirs((folder / path).parent)
    for path, entry in wanted.files.items():
        if manifest.fault(folder, path, entry):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            _copy(staged / path, folder / path)
            if fault := manifest.fault(folder, path, entry):
                raise RackwrightError(f"{folder} does not give back what was written to it. {fault}")
    write_atomically(folder / MANIFEST, json.dumps({"format": manifest.FORMAT, **asdict(wanted)}, indent=1).encode())
    (folder / UNFINISHED).unlink()


def gather(folder: Path, site: str, parts: Sequence[Part], not_gathered: Mapping[str, str]) -> Manifest:
    """Make the bundle, finish it or update it."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is no folder")
    lacking = dict(not_gathered)
    with exclusively(cache_root() / "bundle.lock"), tempfile.TemporaryDirectory() as scratch:
        _replaceable(folder, site)
        staged = Path(scratch)
        for part in parts:
            say(f"==> {part.name}")
            (staged / part.name).mkdir()
            lacking |= part.fill(staged / part.name) or {}
        say(f"==> Writing {folder}")
        files = {path: manifest.entry_of(staged / path) for path in sorted(manifest.present(staged))}
        wanted = Manifest(site, {part.name: manifest.digest(part.inputs) for part in parts}, lacking, files)
        try:
            _write(folder, staged, wanted)
        except OSError as error:
            raise RackwrightError(f"cannot write the bundle {folder}: {error}. Another run goes on there.") from error
    return wanted


def verify(folder: Path, parts: Sequence[Part]) -> tuple[Manifest, list[Problem]]:
    """A part is outdated if the site or the checkout now asks for something else."""
    listed = manifest.read(folder)
    outdated = [part.name for part in parts if listed.parts.get(part.name) != manifest.digest(part.inputs)]
    return listed, [*manifest.problems(folder, listed), *(Problem(f"{name}/", "outdated") for name in outdated)]
