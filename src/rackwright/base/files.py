"""File operations that are safe beside other processes and under a kill. Standard library only."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path, mode: int) -> Iterator[IO[bytes]]:
    """Replace ``path`` so that a reader sees the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            yield draft
            draft.flush()
        except BaseException:
            Path(draft.name).unlink()
            raise
        os.fchmod(draft.fileno(), mode)
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


@contextmanager
def creating(path: Path, mode: int) -> Iterator[IO[bytes]]:
    """Write a file that must not exist yet. If that fails it is removed, so that it does not block the next try."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
    except BaseException:
        path.unlink()
        raise


def write_atomically(path: Path, data: bytes, mode: int = 0o644) -> None:
    with replacing(path, mode) as draft:
        draft.write(data)


@contextmanager
def exclusively(lock_file: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold a lock that the kernel gives back when this process ends. With a ``refusal``, do not wait for it."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    with lock_file.open("a") as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise BlockingIOError(refusal) from None
        yield
