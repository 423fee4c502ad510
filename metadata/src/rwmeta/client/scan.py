"""Lists a folder in the order of a manifest, holding one folder's names for each level."""

import os
import stat
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rwmeta import limits
from rwmeta.errors import Invalid
from rwmeta.manifest import EMPTY_FOLDER, as_prefix, check_count, check_path


class Found(NamedTuple):
    path: str  # In the manifest.
    source: str  # On this machine.
    status: os.stat_result


def _checked(path: str, source: str) -> str:
    try:
        return check_path(path)
    except ValueError as error:
        raise Invalid(f"in {source.removesuffix(path)}: {error}") from None


def describe(path: str, source: str) -> Found:
    try:
        status = os.stat(source)  # noqa: PTH116  A Path for each of a million files costs seconds.
    except FileNotFoundError:
        raise Invalid(f"{source} is a link to nothing, or has just been removed") from None
    if not stat.S_ISREG(status.st_mode):
        raise Invalid(f"{source} is not a regular file")
    if status.st_size > limits.FILE_BYTES:
        raise Invalid(f"{source} is larger than {limits.FILE_BYTES} bytes")
    return Found(_checked(path, source), source, status)


def scan(place: Path, link_roots: Sequence[Path] = (), skip: Path | None = None, advice: str = "") -> Iterator[Found]:
    """A link is stored as what it points to. That must be inside the folder, or inside one of ``link_roots``."""
    root = place.resolve()
    if not root.exists():
        raise Invalid(f"{place} does not exist")
    if not root.is_dir():
        return iter([describe(place.name, str(root))])
    roots = [root, *(other.resolve() for other in link_roots)]
    skipped = str(skip.resolve()) if skip else None

    def walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[Found]:
        real = os.path.realpath(folder)
        if real in above:
            raise Invalid(f"{folder} is a link to a folder that holds it{advice}")
        if real == skipped:
            return
        with os.scandir(folder) as listing:
            entries = sorted((entry.name + "/" * entry.is_dir(), entry.is_symlink()) for entry in listing)
        if prefix and not entries:
            yield Found(_checked(prefix + EMPTY_FOLDER, folder), os.devnull, Path(os.devnull).stat())
        for name, is_link in entries:
            source = f"{folder}/{name.rstrip('/')}"
            if is_link and not any(map(Path(os.path.realpath(source)).is_relative_to, roots)):
                raise Invalid(f"{source} is a link that leads out of {place}{advice}")
            if is_link and not Path(source).exists():
                raise Invalid(f"{source} is a link to nothing{advice}")
            if name.endswith("/") and len(prefix) < limits.PATH_BYTES:
                yield from walk(source, prefix + name, (*above, real))
            else:
                yield describe(prefix + name.rstrip("/"), source)

    return walk(str(root), "", ())


def with_a_file(found: Iterator[Found]) -> Iterator[Found] | None:
    """The same listing, or None if it has nothing but empty folders."""
    first = []
    for entry in found:
        first.append(entry)
        if entry.source != os.devnull:
            return chain(first, found)
    return None


def check_size(place: Path) -> None:
    """Refuse a folder with too many files before any is read."""
    count = 0
    for _, _, names in os.walk(place):
        check_count(count := count + len(names), str(place))


def moved(found: Iterator[Found], folder: str) -> Iterator[Found]:
    """The same listing, inside a folder of the manifest."""
    prefix = as_prefix(folder)
    return (file._replace(path=_checked(prefix + file.path, file.source)) for file in found)
