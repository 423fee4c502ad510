"""A version's folders and files, asked of the service as they are needed."""

import errno
import os
import threading
import time
from collections.abc import Iterator
from pathlib import PurePosixPath

from cachetools import LRUCache

from rwmeta import api, limits
from rwmeta.client.core import Client, Which
from rwmeta.client.download import Reader
from rwmeta.errors import Conflict, Invalid, NotFound
from rwmeta.lazy.blocks import Blocks
from rwmeta.lazy.content import Content
from rwmeta.manifest import check_path, is_empty_folder

CHECK_SECONDS = 30.0  # How often a reader that asks nothing else must call `check`.
_REMEMBERED = 50_000  # Paths. One takes about 2 KB.
Node = api.StoredFile | None
"""None is a folder."""


def absent(path: str) -> OSError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)


class Tree:
    """A path has no slash at either end, and the top is "". Threads can share it.

    Once a file is erased from the version, every call raises: a reader must not just find fewer files.
    """

    def __init__(self, client: Client, volume: str, version: Which, cache_bytes: int) -> None:
        if cache_bytes < limits.LEAST_LAZY_CACHE_BYTES:
            raise Invalid(f"the cache must hold at least {limits.LEAST_LAZY_CACHE_BYTES >> 20} MiB")
        self.version, self._connection = client._hold(volume, version), client._connection
        self._reader = Reader(self._connection, self.version, self.version.team == client.team, lambda _: None)
        self._blocks = Blocks(client._cache, cache_bytes)
        self._content = Content(self._reader, self._blocks)
        self._nodes, self._lock = LRUCache[str, Node](_REMEMBERED), threading.Lock()
        self._erasure, self._ended = self._connection.last_erasure, ""
        self.checked = time.monotonic()

    def check(self) -> None:
        """Keep the version from retention, and learn whether a file was erased from it."""
        erasure = self._connection.last_erasure
        try:
            self._reader.hold()
        except (Conflict, NotFound) as error:
            self._ended = str(error)
        self._erasure, self.checked = erasure, time.monotonic()

    def still_whole(self) -> None:
        if self._erasure != self._connection.last_erasure:
            self.check()
        if self._ended:
            raise Conflict(self._ended)

    def _look_up(self, path: str) -> Node:
        try:
            check_path(path)
        except ValueError:
            raise absent(path) from None
        first = self._connection.each(
            api.StoredFile, f"{self._reader.route}/files", under=path, limit=1, locations=True
        )
        file = next(first, None)
        self.still_whole()
        if file is None or (file.path == path and is_empty_folder(path, file.size)):
            raise absent(path)
        return self._remember(path, file if file.path == path else None)

    def _remember(self, path: str, node: Node) -> Node:
        with self._lock:
            self._nodes[path] = node
        return node

    def node(self, path: str) -> Node:
        self.still_whole()
        with self._lock:
            if not path or path in self._nodes:
                return self._nodes.get(path)
        return self._look_up(path)

    def entries(self, folder: str) -> Iterator[tuple[str, Node]]:
        """A folder's files and folders, by name."""
        for page in self._connection.pages(api.Entry, f"{self._reader.route}/entries", folder=folder):
            self.still_whole()
            for entry in page:
                path = str(PurePosixPath(folder, entry.name))
                if not (entry.file and is_empty_folder(path, entry.file.size)):
                    yield entry.name, self._remember(path, entry.file)

    def read(self, file: api.StoredFile, start: int, end: int) -> bytes:
        self.still_whole()
        erasure = self._connection.last_erasure
        try:
            return self._content.read(file, start, end)
        finally:
            if erasure != self._connection.last_erasure:  # The cache was looked through before these blocks came.
                self._blocks.drop(file.digest)
