"""Lists the files of a folder that are code: through links, submodules and nested repositories."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from rwmeta.errors import Invalid
from rwmeta.workflow.git import Checkout

_BY_PRODUCT = re.compile(r"\.git|__pycache__|mlruns|mlartifacts|mlflow\.db(-journal|-wal|-shm)?|.*\.rwmeta-partial-.*")


def repository(folder: Path) -> Checkout | None:
    """The checkout that a folder is part of. One that ignores the folder does not count."""
    checkout = Checkout.around(folder)
    return None if checkout and checkout.ignores(folder) else checkout


class Sources:
    """Leaves out what Git ignores, and what rwmeta, MLflow and Python write."""

    def __init__(self, home: Path) -> None:
        tracking = re.sub(r"^(sqlite:///|file:(//)?)|\?.*", "", os.environ.get("MLFLOW_TRACKING_URI", ""))
        ours = [str(home), os.environ.get("RWMETA_CACHE") or str(home)]
        ours += [tracking + suffix for suffix in ("", "-journal", "-wal", "-shm")] if tracking else []
        self._ours = [Path(place).resolve() for place in ours]

    def is_left_out(self, path: Path, folder: Path, hidden: bool) -> bool:
        """Whether a path under a folder is no code, whatever Git says."""
        parts = path.relative_to(folder).parts
        if any(_BY_PRODUCT.fullmatch(part) or (part[0] == "." and not hidden) for part in parts):
            return True
        return any(path.is_relative_to(place) and not folder.is_relative_to(place) for place in self._ours)

    def files(self, folder: Path, hidden: bool, above: tuple[Path, ...] = ()) -> Iterator[Path]:
        """Yield paths under ``folder``, which has been resolved. They may lead through links."""
        if folder in above:
            raise Invalid(f"{folder} has a link to a folder that holds it")
        checkout = repository(folder) or (Checkout(folder) if (folder / ".gitignore").exists() else None)
        for path in checkout.unignored(folder) if checkout else sorted(folder.iterdir()):
            if self.is_left_out(path, folder, hidden) or not os.path.lexists(path):
                continue
            real = Path(os.path.realpath(path))
            if real != path and checkout and real.is_relative_to(checkout.root) and is_ignored(real):
                continue
            if real == folder and not path.is_symlink():
                raise _not_checked_out(path)
            if not real.is_dir():
                yield from [path] if real.is_file() or path.is_symlink() else []
            elif checkout and not (path.is_symlink() or (path / ".git").exists() or any(path.iterdir())):
                raise _not_checked_out(path)
            elif real not in self._ours:
                yield from (path / file.relative_to(real) for file in self.files(real, hidden, (*above, folder)))


def is_ignored(path: Path) -> bool:
    checkout = Checkout.around(path)
    return bool(checkout and checkout.ignores(path))


def _not_checked_out(submodule: Path) -> Invalid:
    return Invalid(f"the submodule {submodule} is not checked out: run `git submodule update --init --recursive`")


def with_links(paths: Iterable[Path]) -> set[Path]:
    """The real files behind some paths, and each link on the way to them."""
    found: set[Path] = set()
    for path in paths:
        found.add(real := Path(os.path.realpath(path)))
        links = [step for step in (path, *path.parents) if step.is_symlink()] if real != path else []
        found.update(link.parent.resolve() / link.name for link in links)
    return found


def mentions(names: Collection[str], words: Iterable[str], files: Iterable[Path]) -> bool:
    """Whether a command or its code may import one of some modules: by a statement, by -m, or by a name in quotes."""
    if not names:
        return False
    either = "|".join(map(re.escape, names))
    search = re.compile(os.fsencode(rf"""(\bimport\b[\w \t,.]*|\bfrom\s+|-m\s+|["'])\b({either})\b""")).search
    return any(word.partition(".")[0] in names for word in words) or any(search(file.read_bytes()) for file in files)
