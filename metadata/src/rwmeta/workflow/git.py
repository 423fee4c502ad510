"""Asks Git what it ignores, and whether a commit holds some files as they are."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from rwmeta.errors import Invalid

_LINK, _SUBMODULE, _PROGRAM = "120000", "160000", "100755"


class Refusal(Invalid):
    """Git failed, as it does in a checkout that belongs to another user."""


def _git(folder: Path, *arguments: str | Path, stdin: str = "", fine: int = 0) -> str:
    # A Git hook that runs us names its own repository in these.
    env = {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=env, input=os.fsencode(stdin), capture_output=True, check=False)
    except FileNotFoundError:
        raise Invalid(f"{folder} has files that Git may ignore, so rwmeta needs the program git") from None
    if done.returncode not in (0, fine):
        raise Refusal(f"Git refuses {folder}: {os.fsdecode(done.stderr).strip().partition(chr(10))[0]}")
    return os.fsdecode(done.stdout)


def _names(listing: str) -> list[str]:
    return listing.split("\0")[:-1]


class Checkout:
    """A work tree. A folder with a .gitignore and no repository is one too, with no commits."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._trees: dict[str, dict[str, tuple[str, str]]] = {}

    @classmethod
    def around(cls, path: Path) -> "Checkout | None":
        return next((cls(folder) for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)

    @cached_property
    def refusal(self) -> str | None:
        if not os.path.lexists(self.root / ".git"):
            return f"{self.root} has no repository"
        try:
            _git(self.root, "rev-parse")
        except Refusal as error:
            return str(error)
        return None

    def _ask(self, *arguments: str | Path, stdin: str = "", fine: int = 0) -> str:
        """Where Git refuses the repository, an empty one reads its ignore rules. None of its settings are obeyed."""
        if not self.refusal:
            return _git(self.root, *arguments, stdin=stdin, fine=fine)
        with tempfile.TemporaryDirectory() as empty:
            _git(Path(empty), "init", "--quiet", "--bare", "--template=")
            Path(empty, "info").symlink_to(self.root / ".git/info")
            return _git(self.root, f"--git-dir={empty}", f"--work-tree={self.root}", *arguments, stdin=stdin, fine=fine)

    def unignored(self, folder: Path) -> list[Path]:
        """The files under a folder, with each link, submodule and nested repository as one entry."""
        options = ("-z", "--cached", "--others", "--exclude-standard", "--", folder)
        return sorted({self.root / name for name in _names(self._ask("--literal-pathspecs", "ls-files", *options))})

    def ignores(self, path: Path) -> bool:
        return path != self.root and bool(self._ask("check-ignore", "-z", "--stdin", stdin=f"{path}\0", fine=1))

    @cached_property
    def head(self) -> str | None:
        return None if self.refusal else _git(self.root, "rev-parse", "--verify", "-q", "HEAD", fine=1).strip() or None

    def _tree(self, commit: str) -> dict[str, tuple[str, str]]:
        """The mode and the object of each path. Empty if this repository lacks the commit."""
        if commit not in self._trees:
            listing = "" if self.refusal else _git(self.root, "ls-tree", "-rz", commit, fine=128)
            entries = (line.partition("\t") for line in _names(listing))
            self._trees[commit] = {name: (facts.split()[0], facts.split()[2]) for facts, _, name in entries}
        return self._trees[commit]

    def has(self, commit: str) -> bool:
        return bool(self._tree(commit))

    def committed(self, commit: str) -> list[Path]:
        """The files of a commit, with those of its submodules."""
        found = []
        for name, (mode, target) in self._tree(commit).items():
            path = self.root / name
            found += Checkout(path).committed(target) if mode == _SUBMODULE and (path / ".git").exists() else [path]
        return found

    def differing(self, commit: str, paths: Iterable[Path]) -> list[Path]:
        """The files and links that the commit lacks, or has otherwise. A path has no link among its folders."""
        tree, differ = self._tree(commit), []
        files: dict[str, str] = {}
        nested: dict[str, list[Path]] = {}
        modes = self.has(commit) and _git(self.root, "config", "--bool", "core.fileMode", fine=1).strip() != "false"
        for path in paths:
            name = os.path.relpath(path, self.root)
            mode, target = tree.get(name, ("", ""))
            above = (str(folder) for folder in Path(name).parents)
            if submodule := next((folder for folder in above if tree.get(folder, ("",))[0] == _SUBMODULE), None):
                nested.setdefault(submodule, []).append(path)
            elif path.is_symlink():
                if mode != _LINK or _git(self.root, "cat-file", "blob", target) != os.readlink(path):  # noqa: PTH115
                    differ.append(path)
            elif not mode or mode == _LINK or (modes and (mode == _PROGRAM) != bool(path.stat().st_mode & 0o100)):
                differ.append(path)
            else:
                files[name] = target
        # The bytes are compared, because the index can be told to overlook a change.
        names = list(files)
        for start in range(0, len(names), 500):
            batch = names[start : start + 500]
            objects = _git(self.root, "hash-object", "--", *batch).split()
            differ += [self.root / name for name, found in zip(batch, objects, strict=True) if found != files[name]]
        for name, inside in nested.items():
            differ += Checkout(self.root / name).differing(tree[name][1], inside)
        return sorted(differ)
