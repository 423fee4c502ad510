"""A cache of bounded size for blocks of files. Processes can share it. Whoever reads a block must check it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rwmeta.client import blobs
from rwmeta.client.cache import Cache, locked

SMALLEST_BYTES = 64 << 10  # What a smaller block counts as. That bounds their number too.


class Blocks:
    """A block's name is its file's digest, a dot, and more."""

    def __init__(self, cache: Cache, size_bytes: int) -> None:
        self._folder, self._incoming, self.size_bytes = cache.blocks, cache.incoming, size_bytes

    def _place(self, name: str) -> Path:
        return self._folder / name[:2] / name

    def get(self, name: str) -> bytes | None:
        place = self._place(name)
        try:
            data = place.read_bytes()
        except OSError:
            return None
        with suppress(OSError):  # It may be a colleague's.
            os.utime(place)
        return data

    def put(self, name: str, data: bytes) -> None:
        """A full or read-only disk only makes the next read slower."""
        with suppress(OSError):
            self._make_room(max(len(data), SMALLEST_BYTES))
            blobs.write([data], self._place(name), self._incoming, 0o444, None)

    def drop(self, digest: str) -> None:
        for place in self._place(digest).parent.glob(f"{digest}.*"):
            place.unlink(missing_ok=True)

    def _make_room(self, wanted: int) -> None:
        """The size of the file `used` counts what was put in, in units of SMALLEST_BYTES. A sweep corrects it."""
        with locked(self._folder / "used") as counter:
            used = os.fstat(counter).st_size * SMALLEST_BYTES
            if used + wanted > self.size_bytes:
                used = self._sweep(self.size_bytes * 3 // 4 - wanted)
            os.ftruncate(counter, -(-(used + wanted) // SMALLEST_BYTES))

    def _all(self) -> Iterator[tuple[int, int, Path]]:
        for place in self._folder.glob("??/*"):
            with suppress(FileNotFoundError):
                status = place.stat()
                yield status.st_mtime_ns, max(status.st_size, SMALLEST_BYTES), place

    def _sweep(self, keep: int) -> int:
        """Remove the blocks that were read longest ago. Return the size of the rest."""
        found = sorted(self._all())
        used = sum(size for _, size, _ in found)
        for _, size, place in found:
            if used <= keep:
                break
            place.unlink(missing_ok=True)
            used -= size
        return used
