"""Reads and writes one blob. Nothing leaves here as good before its digest has been checked."""

import os
import secrets
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from blake3 import blake3

from rwmeta.api import File, StoredFile
from rwmeta.client.connection import Connection
from rwmeta.client.digests import CHUNK, chunks
from rwmeta.errors import Damaged, RwmetaError

# A blob on disk that was checked has a modification time that no write would give it, so one stat finds an edit.
STORED_NS = 946_684_800 * 10**9  # In a folder store.
_CACHED_NS = 946_600  # In a cache it is the true time, for rsync and make, with this below the millisecond.


class Refused(RwmetaError):
    """S3 refused a signed URL, as it does once the URL has expired."""


def failure(status: int, where: str) -> RwmetaError:
    return (Refused if status == 403 else RwmetaError)(f"S3 answered {status} {where}")


def cached_time() -> int:
    return time.time_ns() // 10**6 * 10**6 + _CACHED_NS


def _time_if_sized(path: Path, size: int) -> int:
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return 1
    return status.st_mtime_ns if status.st_size == size else 1


def stored_unchanged(path: Path, size: int) -> bool:
    return _time_if_sized(path, size) == STORED_NS


def is_cached_time(time_ns: int) -> bool:
    return time_ns % 10**6 == _CACHED_NS


def cached_unchanged(path: Path, size: int) -> bool:
    return is_cached_time(_time_if_sized(path, size))


def checked(data: Iterable[bytes], file: File, otherwise: RwmetaError) -> Iterator[bytes]:
    """Pass bytes on, and raise at their end if they were not the file's."""
    state, size = blake3(), 0
    for chunk in data:
        size += len(chunk)
        if size > file.size:
            raise otherwise
        state.update(chunk)
        yield chunk
    if state.hexdigest() != file.digest:
        raise otherwise


def write(data: Iterable[bytes], target: Path, incoming: Path, mode: int, time_ns: int | None) -> None:
    """Write in the folder ``incoming`` and rename, so that ``target`` is whole or absent. A blob has a ``time_ns``."""
    for folder in (incoming, target.parent):
        folder.mkdir(parents=True, exist_ok=True)
    draft = incoming / secrets.token_hex(16)
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as out:
            out.writelines(data)
            if time_ns:
                out.flush()
                os.utime(out.fileno(), ns=(time_ns, time_ns))
                os.fsync(out.fileno())
        draft.replace(target)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    if time_ns:
        parent = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(parent)
        finally:
            os.close(parent)


def on_disk(location: str | None) -> Path | None:
    return Path(location) if location and location.startswith("/") else None


def _stream(connection: Connection, file: StoredFile, part: range | None = None) -> Iterator[bytes]:
    missing = Damaged(f"the stored bytes of {file.path!r} are missing")
    if path := on_disk(file.location):
        if not path.parents[4].is_dir():
            raise RwmetaError(f"the blob store {path.parents[4]} is not mounted on this machine")
        if not path.exists():
            raise missing
        if part:
            with path.open("rb") as blob:
                yield os.pread(blob.fileno(), len(part), part.start)
        else:
            yield from chunks(path)
        return
    import urllib3  # It takes as long to load as a short command on a laptop takes to run.

    headers = {"Range": f"bytes={part.start}-{part.stop - 1}"} if part else {}
    options = {"headers": headers, "preload_content": False, "decode_content": False}
    with connection.request("GET", str(file.location), **options) as reply:
        if reply.status != (206 if part else 200):
            raise missing if reply.status in (404, 416) else failure(reply.status, f"for {file.path!r}")
        try:
            yield from reply.stream(CHUNK, decode_content=False)
        except urllib3.exceptions.HTTPError as error:
            raise RwmetaError(f"the download of {file.path!r} broke off: {error}") from None


def read_part(connection: Connection, part: range, file: StoredFile) -> bytes:
    """The caller must check them."""
    return b"".join(_stream(connection, file, part))


def read(connection: Connection, file: StoredFile) -> Iterator[bytes]:
    """The bytes are good only if the iteration ends with no error."""
    return checked(_stream(connection, file), file, Damaged(f"the stored bytes of {file.path!r} are damaged"))
