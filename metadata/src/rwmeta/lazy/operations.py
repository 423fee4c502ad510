"""What libfuse asks of a lazy mount."""

import errno
import logging
import os
import posixpath
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import mfusepy

from rwmeta.errors import RwmetaError
from rwmeta.lazy import tree
from rwmeta.lazy.mounts import KIND
from rwmeta.lazy.tree import Node, Tree

_FOREVER = 10**8  # Seconds for which the kernel keeps a name and its status.
_log = logging.getLogger(__name__)


@contextmanager
def _as_io_error(path: str) -> Iterator[None]:
    """A reader can be told only a number, so the cause goes to the log. Only an absent path may look absent."""
    try:
        yield
    except Exception as error:
        if isinstance(error, FileNotFoundError) and error.filename == path[1:]:
            raise
        _log.error("%r: %s", path, error, exc_info=not isinstance(error, RwmetaError | OSError))
        raise OSError(errno.EIO, os.strerror(errno.EIO)) from None


def _mode(node: Node) -> int:
    if node is None:
        return stat.S_IFDIR | 0o555
    return stat.S_IFREG | (0o555 if node.executable else 0o444)


def _kind(path: str, node: Node) -> dict[str, int]:
    return {"st_mode": _mode(node), "st_ino": hash(path) % 2**63}


class _Operations:
    use_ns = True

    def __init__(self, files: Tree, ready: Callable[[], object]) -> None:
        self._tree, self._ready = files, ready
        times = dict.fromkeys(("st_atime", "st_mtime", "st_ctime"), time.time_ns())  # So that rsync sees a new version.
        # With one link, `find` does not take a folder's count of links for that of its subfolders.
        self._status = times | {"st_uid": os.getuid(), "st_gid": os.getgid(), "st_nlink": 1}

    def init(self, _: str) -> None:
        threading.Thread(target=self._watch, daemon=True).start()
        self._ready()

    def _watch(self) -> None:
        while True:
            time.sleep(tree.CHECK_SECONDS)
            with suppress(OSError), _as_io_error("/"):
                self._tree.check()

    def getattr(self, path: str, _: object = None) -> dict[str, int]:
        with _as_io_error(path):
            node = self._tree.node(path[1:])
        size = node.size if node else 0
        return self._status | _kind(path, node) | {"st_size": size, "st_blocks": -(-size // 512)}

    def readdir(self, path: str, _: object) -> list[tuple[str, dict[str, int], int]]:
        with _as_io_error(path):
            entries = [(".", None), ("..", None), *self._tree.entries(path[1:])]
        return [(name, _kind(posixpath.normpath(posixpath.join(path, name)), node), 0) for name, node in entries]

    def open(self, path: str, _: int) -> int:
        """The kernel may have the file's bytes already, so this is the last chance to refuse erased ones."""
        with _as_io_error(path):
            self._tree.still_whole()
        return 0

    def read(self, path: str, size: int, offset: int, _: object) -> bytes:
        with _as_io_error(path):
            file = self._tree.node(path[1:])
            assert file
            return self._tree.read(file, offset, offset + size)

    def statfs(self, _: str) -> dict[str, int]:
        version = self._tree.version
        sizes = {"f_bsize": 512, "f_frsize": 512, "f_blocks": -(-version.size_bytes // 512)}
        return sizes | {"f_files": version.files, "f_namemax": 255}


def serve(files: Tree, to: Path, ready: Callable[[], object]) -> None:
    """Return when it is unmounted."""
    options: dict[str, Any] = {"fsname": f"{files.version.volume}@{files.version.version}", "subtype": KIND}
    options |= {"ro": True, "use_ino": True, "kernel_cache": True, "attr_timeout": _FOREVER, "entry_timeout": _FOREVER}
    mfusepy.FUSE(_Operations(files, ready), str(to), foreground=True, **options)
