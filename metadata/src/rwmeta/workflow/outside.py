"""Finds the files outside its code and inputs that a task's command names, and tells when they change."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from blake3 import blake3

from rwmeta.client.cache import files_under
from rwmeta.client.digests import digest_and_size
from rwmeta.fields import Params
from rwmeta.workflow.folders import with_params
from rwmeta.workflow.recipe import Recipe

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "HOME", "TMPDIR")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_WRITTEN = re.compile(r"""(>>?|\btee(\s+-a)?\s)\s*("[^"]*"|'[^']*'|[^\s;&|)]+)""")
_QUOTED = re.compile(r"""(?="([^"]+)"|'([^']+)')""")
_BETWEEN = re.compile(r"""[\s=:,;"'`()<>|&@\[\]{}]+""")
_NO_FILES = ("/dev", "/proc", "/sys")
_HASHED_BYTES = 64 << 20


def tokens(recipe: Recipe, params: Params, inherited: dict[str, str]) -> set[str]:
    """Every part of the command, the parameters and `env` that could be a path. What a shell writes to is left out."""
    env = {name: with_params(value, recipe, params) for name, value in recipe.env.items()}
    words = [with_params(word, recipe, params) for word in (*recipe.command, *recipe.args)]
    used = {name for word in words for name in _VARIABLE.findall(word)}
    words += [value for name, value in env.items() if name not in used and name not in _SEARCH_PATHS]
    placed = {name for word in (*recipe.command, *recipe.args) for name in params if f"params.{name}" in word}
    words += [value for name, value in params.items() if isinstance(value, str) and name not in placed]
    found = set()
    for word in words:
        read = _VARIABLE.sub(lambda match: (inherited | env).get(match[1], match[0]), _WRITTEN.sub(" ", word))
        found |= {read, read.partition("=")[2], *_BETWEEN.split(read), *map("".join, _QUOTED.findall(read))}
    return found - {""}


def named_paths(recipe: Recipe, found: Iterable[str]) -> Iterator[PurePosixPath]:
    """The absolute paths that are no mounts. A pattern stands for the folder in which it matches."""
    mounts = [*(given.mount_path for given in recipe.inputs), *(output.mount_path for output in recipe.outputs)]
    for token in sorted(found):
        text = re.sub(r"[^/]*[*?$%].*", "", token, flags=re.DOTALL)
        path = PurePosixPath(re.sub("^/+", "/", os.path.normpath(text))) if text.startswith("/") else None
        is_scratch = str(path) in ("/", "/tmp", "/var/tmp", tempfile.gettempdir(), os.environ.get("HOME"))
        if path and not is_scratch and not any(map(path.is_relative_to, (*mounts, *_NO_FILES))):
            yield path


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
            return by_status(file for file in files_under(path) if "__pycache__" not in file.parts)
        if path.is_file():
            return digest_and_size(path)[0] if path.stat().st_size <= _HASHED_BYTES else by_status([path])
    except OSError:
        pass
    return None
