"""A bundle's manifest, and how its files differ from it. The bootstrap and the server's host import this."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rackwright.base.errors import RackwrightError, UsageError

FORMAT = 1
MANIFEST = "manifest.json"
UNFINISHED = "unfinished.json"
"""It is there while files are written, and lists the paths that may be half-made."""


@dataclass(frozen=True)
class Entry:
    sha256: str
    size_bytes: int


@dataclass(frozen=True)
class Manifest:
    site: str
    parts: dict[str, str]
    """For each folder at the top, the digest of what it was gathered for."""
    not_gathered: dict[str, str]
    """What the site needs besides, with the reason."""
    files: dict[str, Entry]


@dataclass(frozen=True)
class Problem:
    path: str
    kind: str
    """missing, damaged, extra or outdated."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.path}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def entry_of(file: Path) -> Entry:
    found = hashlib.sha256()
    with file.open("rb") as content:
        while block := content.read(1 << 20):
            found.update(block)
        return Entry(found.hexdigest(), content.tell())


def _entry(file: Path, path: str, given: Any) -> Entry:
    if {"", ".", ".."} & set(path.split("/")) or "\0" in path:
        raise UsageError(f"{file}: files: {path!r} is no plain path inside the bundle")
    sha256, size = (given.get("sha256"), given.get("size_bytes")) if isinstance(given, dict) else (None, None)
    if not (isinstance(sha256, str) and re.fullmatch("[0-9a-f]{64}", sha256) and isinstance(size, int)):
        raise UsageError(f"{file}: files: {path!r} needs a sha256 and a size_bytes")
    return Entry(sha256, size)


def read(folder: Path) -> Manifest:
    file = folder / MANIFEST
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where it may not look.)
        raise UsageError(f"the bundle {folder} is no folder that this user can open")
    try:
        if (folder / UNFINISHED).exists():
            raise RackwrightError(f"the bundle {folder} is half-made: run `rackwright bundle` again to finish it")
        data = json.loads(file.read_bytes())
    except FileNotFoundError:
        raise RackwrightError(f"{folder} is no whole bundle: it has no {MANIFEST}") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {file}: {error}") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise UsageError(f"{file}: format: this release reads only {FORMAT}")
    for key, kind in {"site": str, "parts": dict, "not_gathered": dict, "files": dict}.items():
        if not isinstance(data.get(key), kind):
            raise UsageError(f"{file}: {key}: it must be a {'map' if kind is dict else 'text'}")
    files = {path: _entry(file, path, given) for path, given in data["files"].items()}
    return Manifest(data["site"], data["parts"], data["not_gathered"], files)


def present(folder: Path) -> set[str]:
    """The path of everything but the real folders."""
    found = (Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files)
    return {path.relative_to(folder).as_posix() for path in found if path.is_symlink() or not path.is_dir()}


def is_inside(folder: Path, path: str) -> bool:
    """Whether it is a plain file with no link on the way, since a link could lead anywhere."""
    return (folder / path).is_file() and (folder / path).resolve() == folder.resolve() / path


def fault(folder: Path, path: str, entry: Entry) -> Problem | None:
    if not os.path.lexists(folder / path):
        return Problem(path, "missing")
    try:
        return None if is_inside(folder, path) and entry_of(folder / path) == entry else Problem(path, "damaged")
    except OSError:
        return Problem(path, "damaged")


def problems(folder: Path, manifest: Manifest, under: str = "") -> list[Problem]:
    """Of the paths that start with ``under``."""
    faults = (fault(folder, path, entry) for path, entry in manifest.files.items() if path.startswith(under))
    extra = (path for path in present(folder) - {MANIFEST, *manifest.files} if path.startswith(under))
    return [*filter(None, faults), *(Problem(path, "extra") for path in sorted(extra))]
