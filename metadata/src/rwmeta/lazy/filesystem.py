"""Versions as a read-only file system of fsspec, with URLs like rwmeta://NAME@VERSION/PATH."""

import errno
import os
import threading
import time
from typing import Any

import fsspec

from rwmeta import api, limits
from rwmeta.client.core import Client
from rwmeta.errors import Invalid
from rwmeta.lazy import tree
from rwmeta.lazy.tree import Node, Tree


def _describe(name: str, node: Node) -> dict[str, Any]:
    if node is None:
        return {"name": name, "size": 0, "type": "directory"}
    return {"name": name, "size": node.size, "type": "file", "digest": node.digest}


class FileSystem(fsspec.AbstractFileSystem):  # type: ignore[misc]
    """A path starts with NAME, NAME@VERSION or NAME@production. Another team's shared volume is TEAM:NAME.

    An instance keeps to the version that it first finds for such a name, also in the processes that it is sent to.
    Errors are RwmetaErrors, and FileNotFoundError for a path that a version lacks.
    """

    protocol = "rwmeta"
    cachable = False  # A new instance must see a new latest version.

    def __init__(self, cache_bytes: int = limits.LAZY_CACHE_BYTES, **client: Any) -> None:
        """The other arguments are those of Client."""
        super().__init__()
        self._cache_bytes, self._options = cache_bytes, client
        self._versions: dict[str, int] = {}
        self._process = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._cache_bytes, self._options, self._versions)

    def _in_this_process(self) -> None:
        """A worker that was forked must not use its parent's connections or locks."""
        if self._process != os.getpid():
            self._client, self._lock = Client(**self._options), threading.Lock()
            self._trees: dict[str, Tree] = {}
            self._process = os.getpid()

    def _tree(self, name: str) -> Tree:
        self._in_this_process()
        volume, has_version, version = name.partition("@")
        if has_version and not (version.isdecimal() or version == "production"):
            raise Invalid(f"in {name!r}, the version must be a number or `production`")
        volume = volume.replace(":", "/") if ":" in volume else f"{self._client.team}/{volume}"
        name = f"{volume}@{version}"
        with self._lock:
            if name not in self._trees:
                which: Any = self._versions.get(name) or version or None
                self._trees[name] = Tree(self._client, volume, which, self._cache_bytes)
                self._versions[name] = self._trees[name].version.version
        found = self._trees[name]
        if time.monotonic() > found.checked + tree.CHECK_SECONDS:
            found.check()
        return found

    def _find(self, url: str) -> tuple[Tree, str, Node]:
        name, _, path = self._strip_protocol(url).partition("/")
        try:
            found = self._tree(name)
            return found, path, found.node(path)
        except FileNotFoundError:
            raise tree.absent(f"{name}/{path}") from None

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return _describe(self._strip_protocol(path), self._find(path)[2])

    def _type(self, path: str) -> str | None:
        """fsspec's own methods take any error for absence, and its `find` would then skip the file."""
        try:
            return str(self.info(path)["type"])
        except FileNotFoundError:
            return None

    def exists(self, path: str, **_: Any) -> bool:
        return self._type(path) is not None

    def isdir(self, path: str) -> bool:
        return self._type(path) == "directory"

    def isfile(self, path: str) -> bool:
        return self._type(path) == "file"

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        (found, inside, node), name = self._find(path), self._strip_protocol(path)
        listed = [(name, node)] if node else [(f"{name}/{entry}", its) for entry, its in found.entries(inside)]
        return [_describe(*entry) if detail else entry[0] for entry in listed]

    def _open(self, path: str, mode: str = "rb", *_: Any, **__: Any) -> "_File":
        if mode != "rb":
            raise OSError(errno.EROFS, "a version cannot be changed", path)
        return _File(self, path, size=self._file(path)[1].size, block_size=1 << 16)

    def _file(self, path: str) -> tuple[Tree, api.StoredFile]:
        found, _, file = self._find(path)
        if not file:
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        return found, file

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **_: Any) -> bytes:
        found, file = self._file(path)
        return found.read(file, *slice(start, end).indices(file.size)[:2])


class _File(fsspec.spec.AbstractBufferedFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        return bytes(self.fs.cat_file(self.path, start, end))


def _unpickle(cache_bytes: int, options: dict[str, Any], versions: dict[str, int]) -> FileSystem:
    made = FileSystem(cache_bytes, **options)
    made._versions = dict(versions)
    return made


fsspec.register_implementation(FileSystem.protocol, FileSystem, clobber=True)  # For a clone that is not installed.
