"""Gives any range of a stored file's bytes. None is given before it has been checked against the file's digest.

That digest covers the whole file. So a file of several blocks is read through once, which gives a digest for each
block. With that index in the cache, a block can be fetched and checked alone.
"""

import threading
from collections.abc import Iterable, Iterator
from functools import partial

from blake3 import blake3
from cachetools import LRUCache, cached

from rwmeta import api
from rwmeta.client import blobs
from rwmeta.client.download import Reader
from rwmeta.errors import Damaged
from rwmeta.lazy.blocks import SMALLEST_BYTES, Blocks

BLOCK_BYTES = 4 << 20
MEMORY_BYTES = 64 << 20
_DIGEST_BYTES = 32
_INDEX = -1  # In the place of a block's number.


def _in_blocks(data: Iterable[bytes]) -> Iterator[bytes]:
    waiting = bytearray()
    for chunk in data:
        waiting += chunk
        while len(waiting) >= BLOCK_BYTES:
            yield bytes(waiting[:BLOCK_BYTES])
            del waiting[:BLOCK_BYTES]
    if waiting:
        yield bytes(waiting)


def _checksum(file: api.StoredFile, index: bytes) -> bytes:
    return blake3(f"{file.digest} {BLOCK_BYTES} ".encode() + index).digest()


class Content:
    def __init__(self, reader: Reader, blocks: Blocks) -> None:
        self._reader, self._blocks = reader, blocks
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

    def _block(self, file: api.StoredFile, number: int, wanted: bytes) -> bytes:
        name = f"{file.digest}.{number}"
        if (data := self._blocks.get(name)) is None or blake3(data).digest() != wanted:
            part = range(number * BLOCK_BYTES, min((number + 1) * BLOCK_BYTES, file.size))
            data = self._reader.with_a_fresh_url(partial(blobs.read_part, self._reader.connection, part), file)
            if blake3(data).digest() != wanted:
                raise Damaged(f"the stored bytes of {file.path!r} are damaged")
            self._blocks.put(name, data)
        return data

    def _index(self, file: api.StoredFile) -> bytes:
        name = f"{file.digest}.index"
        kept = self._blocks.get(name) or b""
        if kept[:_DIGEST_BYTES] == _checksum(file, index := kept[_DIGEST_BYTES:]):
            return index
        index = self._reader.with_a_fresh_url(self._read_through, file)
        self._blocks.put(name, _checksum(file, index) + index)
        return index

    def _read_through(self, file: api.StoredFile) -> bytes:
        digests = []
        for number, block in enumerate(_in_blocks(blobs.read(self._reader.connection, file))):
            digests.append(blake3(block).digest())
            if file.size <= self._blocks.size_bytes // 2:  # A larger one would only push its own blocks out.
                self._blocks.put(f"{file.digest}.{number}", block)
        return b"".join(digests)
