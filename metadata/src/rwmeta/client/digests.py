"""Files' digests, remembered so that an unchanged file is not read again."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path

from blake3 import blake3

from rwmeta.api import File
from rwmeta.client.scan import Found

CHUNK = 1 << 20
# A file changed twice within one tick of the file system's clock would look unchanged.
SETTLE_SECONDS = 2


def chunks(source: str | Path, size: int = CHUNK) -> Iterator[bytes]:
    with open(source, "rb") as file:  # noqa: PTH123
        while chunk := file.read(size):
            yield chunk


def digest_and_size(source: str | Path) -> tuple[str, int]:
    state, size = blake3(), 0
    for chunk in chunks(source):
        state.update(chunk)
        size += len(chunk)
    return state.hexdigest(), size


def file_of(found: Found, digest: str, size: int) -> File:
    return File(path=found.path, digest=digest, size=size, executable=bool(found.status.st_mode & 0o100))


class Digests:
    """A cache that is safe to delete."""

    def __init__(self, home: Path) -> None:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._db = sqlite3.connect(home / "digests-1.db", timeout=600)
        self._db.execute("CREATE TABLE IF NOT EXISTS seen (source BLOB PRIMARY KEY, status, digest) WITHOUT ROWID")

    def close(self) -> None:
        self._db.close()

    def known(self, sources: Sequence[bytes]) -> dict[tuple[bytes, str], str]:
        """Digests, by source and by the status that it had."""
        rows = self._db.execute(f"SELECT * FROM seen WHERE source IN ({','.join('?' * len(sources))})", sources)
        return {(source, status): digest for source, status, digest in rows}

    def learn(self, rows: Sequence[tuple[bytes, str, str]]) -> None:
        with self._db:
            self._db.executemany("REPLACE INTO seen VALUES (?, ?, ?)", rows)

    def files(self, batch: Sequence[Found], pool: Executor, remember: bool) -> list[File]:
        settled = time.time() - SETTLE_SECONDS
        keys = [found.source.encode(errors="surrogateescape") for found in batch]
        marks = [f"{s.st_ino} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for _, _, s in batch]
        known = self.known(keys)
        unknown = (i for i, mark in enumerate(zip(keys, marks, strict=True)) if mark not in known)
        reading = {i: pool.submit(digest_and_size, batch[i].source) for i in unknown}
        files, learnt = [], []
        for i, (_, _, status) in enumerate(batch):
            digest, size = reading[i].result() if i in reading else (known[keys[i], marks[i]], status.st_size)
            files.append(file_of(batch[i], digest, size))
            if remember and i in reading and status.st_ctime < settled and size == status.st_size:
                learnt.append((keys[i], marks[i], digest))
        self.learn(learnt)
        return files
