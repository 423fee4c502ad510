"""Drops erased files from caches, and from the folders that tasks have left."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rwmeta import api
from rwmeta.client.cache import Cache, files_under
from rwmeta.client.connection import Connection
from rwmeta.client.digests import digest_and_size

_DONE = "erasures"  # A file in each folder, with the erasures that it has followed.
_IDLE_SECONDS = 60


def _unlink(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        mode = path.parent.stat().st_mode
        path.parent.chmod(mode | 0o200)
        try:
            path.unlink()
        finally:
            path.parent.chmod(mode)


def _holds(path: Path, sizes: set[int], digests: set[str]) -> bool:
    return not path.is_symlink() and path.stat().st_size in sizes and digest_and_size(path)[0] in digests


def _candidates(folder: Path, files: list[api.ErasedFile]) -> Iterator[Path]:
    """Every file of a jobs folder. Of a cache, the blobs and all that is mounted, which may have older names."""
    is_cache = (folder / "views").exists() or Cache(folder).blocks.exists()
    yield from files_under(folder / "views" if is_cache else folder)
    blobs = (Cache(folder).blob(file.digest, executable) for file in files for executable in (False, True))
    yield from filter(Path.exists, blobs)


def _drop(folder: Path, files: list[api.ErasedFile]) -> Iterator[Path]:
    """Yield the paths that could not be checked or removed."""
    sizes, digests = {file.size for file in files}, {file.digest for file in files}
    for path in _candidates(folder, files):
        try:
            # A blob goes by its name, even if it is damaged.
            if (path.stem in digests and path.parents[2].name == "blobs") or _holds(path, sizes, digests):
                _unlink(path)
        except FileNotFoundError:
            pass
        except OSError:
            yield path
    for block in (block for block in files_under(Cache(folder).blocks) if block.stem in digests):
        try:
            block.unlink(missing_ok=True)
        except OSError:
            yield block
    for piece in files_under(folder / "incoming"):  # What a killed download left.
        with suppress(OSError):
            if piece.stat().st_ctime < time.time() - _IDLE_SECONDS:
                piece.unlink()


def drop_erased(connection: Connection, folders: Iterable[Path]) -> list[Path]:
    """Bring each cache or jobs folder up to date. Return the paths where erased bytes may remain."""
    uids = set(map(str, connection.call(api.Uids, "GET", "/erasures/for-caches").uids))
    left: list[Path] = []
    for folder in folders:
        try:
            done = set((folder / _DONE).read_text().split()) if (folder / _DONE).exists() else set()
            if not (folder.is_dir() and uids - done):
                continue
            files = [file for uid in uids - done for file in connection.each(api.ErasedFile, f"/erasures/{uid}/files")]
            if failed := list(_drop(folder, files)):
                left += failed
            else:
                (folder / _DONE).unlink(missing_ok=True)  # It may be a colleague's.
                (folder / _DONE).write_text("\n".join(sorted(uids | done)))
        except PermissionError:
            left.append(folder)
    return left
