"""Gives any range of a stored file's bytes. None is given before it has been checked against the file's digest.

That digest covers the whole file. So a file of several blocks is read through once, which gives a digest for each
block. With that index in the cache, a block can be fetched and checked alone.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from blake3 import blake3
from cachetools import LRUCache, cached

from rwmeta import api
from rwmeta.client import blobs
from rwmeta.client.download import Reader
from rwmeta.errors import Damaged
from rwmeta.lazy.blocks import SMALLEST_BYTES, Blocks
from rwmeta.lazy.rack import RackCaches

BLOCK_BYTES = 4 << 20
MEMORY_BYTES = 64 << 20
_DIGEST_BYTES = 32
_INDEX = -1  # In the place of a block's number.
Fetch = Callable[[range, api.StoredFile], bytes]


def _in_blocks(data: Iterable[bytes]) -> Iterator[bytes]:
    waiting = bytearray()
    for chunk in data:
        waiting += chunk
        while len(waiting) >= BLOCK_BYTES:
            yield bytes(waiting[:BLOCK_BYTES])
            del waiting[:BLOCK_BYTES]
    if waiting:
        yield bytes(waiting)


def _range(file: api.StoredFile, number: int) -> range:
    return range(number * BLOCK_BYTES, min((number + 1) * BLOCK_BYTES, file.size))


def _checksum(file: api.StoredFile, index: bytes) -> bytes:
    return blake3(f"{file.digest} {BLOCK_BYTES} ".encode() + index).digest()


class Content:
    def __init__(self, reader: Reader, blocks: Blocks) -> None:
        self._reader, self._blocks, self._rack = reader, blocks, RackCaches(reader.connection)
        memory = LRUCache[tuple[str, int], bytes](MEMORY_BYTES, lambda data: max(len(data), SMALLEST_BYTES))
        # With the condition, threads that want one block wait for the first of them.
        remembering = cached(memory, lambda file, number: (file.digest, number), condition=threading.Condition())
        self._checked = remembering(self._load)

    def read(self, file: api.StoredFile, start: int, end: int) -> bytes:
        parts, end = [], min(end, file.size)
        while start < end:
            number, offset = divmod(start, BLOCK_BYTES)
            parts.append(self._checked(file, number)[offset : offset + end - start])
            start = (number + 1) * BLOCK_BYTES
        return b"".join(parts)

    def _load(self, file: api.StoredFile, number: int) -> bytes:
        wanted = bytes.fromhex(file.digest)
        if file.size > BLOCK_BYTES and number != _INDEX:
            wanted = self._checked(file, _INDEX)[number * _DIGEST_BYTES : (number + 1) * _DIGEST_BYTES]
        with self._reader.reporting(file):
            return self._index(file) if number == _INDEX else self._block(file, number, wanted)

    def _by_rack(self, file: api.StoredFile, work: Callable[[Fetch], bytes]) -> bytes | None:
        """A cache that gives damaged bytes is told to fetch them anew. Only the store itself can prove them damaged."""
        for anew in (False, True) if self._rack.serve(file) else ():
            with suppress(Damaged):
                return work(partial(self._rack.read_part, anew))
        return None

    def _part(self, file: api.StoredFile, number: int, fetch: Fetch) -> bytes:
        return self._reader.with_a_fresh_url(partial(fetch, _range(file, number)), file)

    def _block(self, file: api.StoredFile, number: int, wanted: bytes) -> bytes:
        def checked(fetch: Fetch) -> bytes:
            if blake3(data := self._part(file, number, fetch)).digest() != wanted:
                raise Damaged(f"the stored bytes of {file.path!r} are damaged")
            return data

        name = f"{file.digest}.{number}"
        if (data := self._blocks.get(name)) is None or blake3(data).digest() != wanted:
            data = self._by_rack(file, checked) or checked(partial(blobs.read_part, self._reader.connection))
            self._blocks.put(name, data)
        return data

    def _index(self, file: api.StoredFile) -> bytes:
        def block_by_block(fetch: Fetch) -> bytes:
            parts = (self._part(file, number, fetch) for number in range(-(-file.size // BLOCK_BYTES)))
            return self._read_through(file, blobs.checked(parts, file, Damaged()))

        def at_once(fresh: api.StoredFile) -> bytes:
            return self._read_through(file, blobs.read(self._reader.connection, fresh))

        name = f"{file.digest}.index"
        kept = self._blocks.get(name) or b""
        if kept[:_DIGEST_BYTES] == _checksum(file, index := kept[_DIGEST_BYTES:]):
            return index
        index = self._by_rack(file, block_by_block) or self._reader.with_a_fresh_url(at_once, file)
        self._blocks.put(name, _checksum(file, index) + index)
        return index

    def _read_through(self, file: api.StoredFile, data: Iterable[bytes]) -> bytes:
        digests = []
        for number, block in enumerate(_in_blocks(data)):
            digests.append(blake3(block).digest())
            if file.size <= self._blocks.size_bytes // 2:  # A larger one would only push its own blocks out.
                self._blocks.put(f"{file.digest}.{number}", block)
        return b"".join(digests)
