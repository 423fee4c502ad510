"""Stores a task's code as a version, so that a rebuild years later needs no checkout."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rwmeta import limits
from rwmeta.client.core import Client
from rwmeta.client.scan import Found, describe
from rwmeta.client.upload import batches, manifest_digest
from rwmeta.errors import Invalid, NotFound
from rwmeta.workflow.model import Task
from rwmeta.workflow.recipe import Code
from rwmeta.workflow.sources import Sources, repository, with_links


@dataclass(frozen=True)
class TaskCode:
    files: list[Found]
    workdir: str  # Where the workflow's folder lies among them.
    uncommitted: str | None  # Why the commit does not hold them.


class Project:
    """The folder of a workflow."""

    def __init__(self, client: Client, folder: Path, file: Path | None, read: set[Path]) -> None:
        """``read`` has the files that were read while the workflow was loaded."""
        self._client, self._folder, self._sources = client, folder.resolve(), Sources(client.home)
        self._file = self._folder / file.name if file else None
        self._read = read
        self.checkout = repository(self._folder)
        self._codes: dict[object, TaskCode] = {}
        self._stored: dict[int, Code | None] = {}

    def _definition(self) -> list[Path]:
        """The files that describe the workflow. One in Python may come from any file of the repository."""
        files = [self._file] if self._file else []
        if self.checkout and not (self._file and self._file.suffix != ".py"):
            loaded = (
                vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__")
            )
            modules = {Path(file) for file in loaded if isinstance(file, str) and "site-packages" not in file}
            used = {file.resolve() for file in modules | self._read if "__pycache__" not in file.parts}
            own = {file for file in used if file.is_relative_to(self.checkout.root)}
            files += own.intersection(self.checkout.unignored(self.checkout.root) if own else ())
        return [file for file in files if file.exists()]

    def _uncommitted(self, paths: list[Path]) -> str | None:
        checkout = self.checkout
        if checkout is None:
            return f"{self._folder} is in no Git repository"
        if checkout.head is None:
            return checkout.refusal or f"{checkout.root} has no commit"
        differing = checkout.differing(checkout.head, with_links(paths))
        return f"{os.path.relpath(differing[0], self._folder)} is not committed" if differing else None

    @cached_property
    def uncommitted_workflow(self) -> str | None:
        return self._uncommitted(self._definition())

    def _removed(self, places: list[Path], hidden: bool) -> str | None:
        if not (self.checkout and self.checkout.head):
            return None
        for path in self.checkout.committed(self.checkout.head):
            within = (place for place in map(Path.resolve, places) if path.is_relative_to(place))
            if not os.path.lexists(path) and any(
                not self._sources.is_left_out(path, place, hidden) for place in within
            ):
                return f"the removal of {os.path.relpath(path, self._folder)} is not committed"
        return None

    def _places(self, paths: list[str]) -> list[Path]:
        places = [Path(os.path.normpath(self._folder / path)) for path in paths]
        for path, place in zip(paths, places, strict=True):
            if not place.is_relative_to(self.checkout.root if self.checkout else self._folder):
                raise Invalid(f"the code {path} lies outside the Git repository of {self._folder}")
            if not place.exists():
                raise Invalid(f"{place} does not exist")
        return places

    def _is_run_by(self, task: Task, others: list[Path]) -> bool:
        """Whether a task runs or imports the workflow's Python file."""
        if not (self._file and self._file.suffix == ".py"):
            return False
        stem = re.escape(self._file.stem)
        use = re.compile(rf"\b({stem}\.py|(import|from|-m)\s+{stem})\b".encode())
        command = " ".join([*task.command, *task.args]).encode()
        return bool(use.search(command)) or any(use.search(file.read_bytes()) for file in others if file.is_file())

    def code(self, task: Task) -> TaskCode:
        """The workflow's own file is left out if it can be, so that editing one task spares the others."""
        same = task.name if self._file and self._file.suffix == ".py" else repr(task.code)
        if same not in self._codes:
            self._codes[same] = self._gather(task)
        return self._codes[same]

    def _gather(self, task: Task) -> TaskCode:
        places, hidden = self._places(["."] if task.code is None else task.code), task.code is not None
        paths: dict[Path, int] = {}
        for place in places:
            real = place.resolve()
            listed = (place / file.relative_to(real) for file in self._sources.files(real, hidden))
            for path in listed if place.is_dir() else [place]:
                paths[path] = path.stat().st_size if path.exists() else 0
        others = [path for path in paths if path != self._file]
        if self._file not in places and not self._is_run_by(task, others):
            paths = {path: paths[path] for path in others}
        if sum(paths.values()) > limits.CODE_BYTES:
            raise Invalid(
                f"{self._folder} has more than {limits.CODE_BYTES >> 20} MiB of code: "
                "put data in a volume, and list the code under 'code'"
            )
        top = Path(os.path.commonpath([self._folder, *places]))
        files = sorted(describe(str(path.relative_to(top)), str(path)) for path in paths)
        uncommitted = self.uncommitted_workflow or self._uncommitted(list(paths)) or self._removed(places, hidden)
        return TaskCode(files, str(self._folder.relative_to(top)), uncommitted)

    def store(self, workflow: str, code: TaskCode, dry: bool) -> Code | None:
        """In a dry run, code that is not stored gets the version 0."""
        if id(code) not in self._stored:
            self._stored[id(code)] = self._store(workflow, code, dry)
        return self._stored[id(code)]

    def _store(self, workflow: str, code: TaskCode, dry: bool) -> Code | None:
        if not (files := code.files):
            return None
        client, volume = self._client, f"{workflow}.code"
        digest = manifest_digest(batches(files, client.home, remember=False))
        version = None
        with suppress(NotFound):
            version = next(filter(client._is_sound, client.versions(volume, digest)), None)
        if dry and not version:
            return Code(volume=volume, version=0, digest=digest)
        version = version or client._seal(client._upload(volume, files), bool(self.checkout and code.uncommitted))
        return Code(volume=volume, version=version.version, digest=version.digest)
