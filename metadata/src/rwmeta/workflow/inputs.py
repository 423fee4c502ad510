"""Mounts an attempt's inputs, and finds out afterwards whether it can have read anything but the stored versions.

Where mounts cannot be read-only, tasks share one folder for an absolute mount path. A task may add a file to that, as
tools do with their caches, but no other may see the file. Who added it is unknown, so each of them runs again, alone.
"""

import fcntl
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rwmeta import api
from rwmeta.client.cache import expose_edits, has_its_own_entries, wait_for_lock
from rwmeta.client.core import Client
from rwmeta.errors import RwmetaError


@contextmanager
def _using(file: Path, alone: bool, waiting: Callable[[], object]) -> Iterator[Callable[[], bool]]:
    """Give a function that says whether another task has used the folder meanwhile. Each adds a byte to the file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a+b", buffering=0) as handle:
        if alone:
            wait_for_lock(handle, fcntl.LOCK_EX, waiting)
        before, first = os.fstat(handle.fileno()).st_size, False
        with suppress(BlockingIOError):
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            first = True
        if not alone:
            wait_for_lock(handle, fcntl.LOCK_SH, waiting)
        handle.write(b".")
        yield lambda: not first or file.stat().st_size != before + 1


class Inputs:
    """The inputs of one attempt, by mount path."""

    def __init__(self, client: Client, versions: Mapping[str, api.Version], name_of: Callable[[str], str]) -> None:
        self._client, self._versions = client, versions
        self._names = {path: name_of(path) for path in versions}
        self.folders: dict[str, Path] = {}
        self.changed: list[str] = []
        self.only_added_to = True
        self._repairs: dict[str, int] = {}
        self._shared: dict[str, tuple[int, Callable[[], bool]]] = {}

    @contextmanager
    def mounted(self, alone: bool, waiting: Callable[[], object]) -> Iterator[None]:
        """With ``alone``, wait until no other task uses the shared folders, and keep them out."""
        cache = self._client._cache
        users = {path: cache.users(self._versions[path], name) for path, name in self._names.items() if name}
        with ExitStack() as stack:
            # In one order, so that two tasks never wait for each other.
            company = {file: stack.enter_context(_using(file, alone, waiting)) for file in sorted({*users.values()})}
            for path, version in self._versions.items():
                folder = self.folders[path] = self._client._mount_for_task(version, self._names[path])
                self._repairs[path] = cache.repairs(folder)
                if path in users:
                    self._shared[path] = cache.made(folder), company[users[path]]
            yield

    def _was_added_to(self, path: str) -> bool:
        if path not in self._shared:
            return False
        folder, (made, had_company) = self.folders[path], self._shared[path]
        return had_company() and not (has_its_own_entries(folder) and self._client._cache.made(folder) == made)

    def check(self, since_ns: int) -> None:
        for path, version in self._versions.items():
            folder = self.folders[path]
            with suppress(RwmetaError, OSError):  # The task's own outcome matters more.
                repaired = self._client._cache.repairs(folder) != self._repairs[path]
                if expose_edits(folder, self._client._files_of(version), since_ns) or repaired:
                    self.changed.insert(0, path)
                    self.only_added_to = False
            if self._was_added_to(path):
                self.changed.append(path)
