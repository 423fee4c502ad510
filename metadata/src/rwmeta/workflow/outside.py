"""Finds the files outside its code and inputs that a task's command names, and tells when they change."""

import glob
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from blake3 import blake3

from rwmeta.client.digests import digest_and_size
from rwmeta.fields import Params
from rwmeta.workflow.folders import command_of, with_params
from rwmeta.workflow.recipe import Recipe

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "HOME", "TMPDIR")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_IN_QUOTES = r""""[^"]*"|'[^']*'"""
_WRITTEN = re.compile(rf"(?P<text>\\.|{_IN_QUOTES})|(>>?|\btee(\s+-a)?\s)\s*({_IN_QUOTES}|[^\s;&|)]+)")
_QUOTED = re.compile(r"""(?="([^"]+)"|'([^']+)')""")
_BETWEEN = re.compile(r"""[\s=:,;"'`()<>|&@\[\]{}]+""")
_BETWEEN_PATTERNS = re.compile(r"""[\s=:,;"'`()<>|&@]+""")
_PATTERN = re.compile(r"[^/]*[*?$%{\[].*", re.DOTALL)
_NO_FILES = ("/dev", "/proc", "/sys")
_HASHED_BYTES = 64 << 20


def tokens(recipe: Recipe, params: Params, inherited: dict[str, str]) -> set[str]:
    """Every part of the command, the parameters and `env` that could be a path. What a shell writes to is left out."""
    env = {name: with_params(value, recipe, params) for name, value in recipe.env.items()}
    words = command_of(recipe, params)
    used = {name for word in words for name in _VARIABLE.findall(word)}
    words += [value for name, value in env.items() if name not in used and name not in _SEARCH_PATHS]
    placed = {name for word in (*recipe.command, *recipe.args) for name in params if f"params.{name}" in word}
    unplaced = (value if isinstance(value, list) else [value] for name, value in params.items() if name not in placed)
    words += [value for values in unplaced for value in values if isinstance(value, str)]
    found = set()
    for word in words:
        read = _WRITTEN.sub(lambda match: match["text"] or " ", word)
        read = _VARIABLE.sub(lambda match: (inherited | env).get(match[1], match[0]), read)
        found |= {read, read.partition("=")[2], *_BETWEEN.split(read), *map("".join, _QUOTED.findall(read))}
        found |= set(_BETWEEN_PATTERNS.split(read))
    return {re.sub(r"^-\w(?=[/~])", "", token) for token in found} - {""}


def _meant(token: str) -> list[str]:
    """A pattern stands for the folder in which it matches. In one that all programs write to, it is matched."""
    if _PATTERN.search(token) and re.search('[;|&"]', token):
        return []  # It is a shell's line, whose words are tokens too.
    folder = re.sub("^/+", "/", os.path.normpath(_PATTERN.sub("", token)))
    if folder not in ("/", "/tmp", "/var/tmp", tempfile.gettempdir(), os.environ.get("HOME")):
        return [folder]
    if folder == "/" or not _PATTERN.search(token) or re.search("[$%]", token):
        return []
    return sorted(filter(os.path.isfile, glob.glob(re.sub(r"\{[^}]*\}?", "*", token))))  # noqa: PTH207


def named_paths(recipe: Recipe, found: Iterable[str]) -> Iterator[PurePosixPath]:
    """The absolute paths that are no mounts."""
    mounts = [*(given.mount_path for given in recipe.inputs), *(output.mount_path for output in recipe.outputs)]
    paths = (PurePosixPath(path) for token in sorted(found) if token.startswith("/") for path in _meant(token))
    return (path for path in paths if not any(map(path.is_relative_to, (*mounts, *_NO_FILES))))


def _files_through_links(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(n for n in folders if n != "__pycache__" and os.path.realpath(Path(parent, n)) not in seen)
        yield from (Path(parent, name) for name in names)


def by_status(files: Iterable[Path]) -> str:
    """A digest of files that are too many or too large to read. Any write changes it."""
    state = blake3()
    for file in sorted(map(str, files)):
        try:
            status = os.stat(file)  # noqa: PTH116
        except OSError:
            continue
        state.update(os.fsencode(f"{file} {status.st_size} {status.st_mtime_ns} {status.st_ino}\0"))
    return state.hexdigest()


def fingerprint(path: Path) -> str | None:
    """None if there is no such file or folder, or it cannot be read."""
    try:
        if path.is_dir():
            return by_status(_files_through_links(path))
        if path.is_file():
            return digest_and_size(path)[0] if path.stat().st_size <= _HASHED_BYTES else by_status([path])
    except OSError:
        pass
    return None
