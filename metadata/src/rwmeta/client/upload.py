"""Sends a folder as a draft version, a thousand files at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TypeVar

from rwmeta import api, limits
from rwmeta.client import blobs
from rwmeta.client.connection import THREADS, Connection
from rwmeta.client.digests import CHUNK, Digests, chunks, digest_and_size, file_of
from rwmeta.client.progress import Advance
from rwmeta.client.scan import Found
from rwmeta.errors import Conflict, RwmetaError
from rwmeta.manifest import Manifest

BATCH_BYTES = 1 << 30  # A batch ends here too, so that a killed upload of large files keeps most of its work.
SENDERS = 3
SMALL_FILES = 4
T = TypeVar("T")
Batch = list[tuple[str, api.File]]
"""Files, each with its place on this machine."""


@contextmanager
def workers(count: int = THREADS) -> Iterator[ThreadPoolExecutor]:
    """A pool that drops its queue on an error or an interrupt."""
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def if_small(found: Iterator[Found]) -> Batch | None:
    """Return the files with their digests, if they are so few and so small that threads would only cost time."""
    first = list(islice(found, SMALL_FILES + 1))
    if len(first) > SMALL_FILES or sum(file.status.st_size for file in first) > CHUNK:
        return None
    return [(file.source, file_of(file, *digest_and_size(file.source))) for file in first]


def in_batches(files: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    remaining = iter(files)
    while True:
        batch, size = [], 0
        for file in islice(remaining, limits.PAGE):
            batch.append(file)
            if (size := size + size_of(file)) >= BATCH_BYTES:
                break
        if not batch:
            return
        yield batch


def batches(found: Iterable[Found], home: Path, remember: bool) -> Iterator[Batch]:
    """The files with their digests."""
    with closing(Digests(home)) as digests, workers(4) as pool:
        for batch in in_batches(found, lambda file: file.status.st_size):
            yield list(zip((file.source for file in batch), digests.files(batch, pool, remember), strict=True))


def manifest_digest(described: Iterable[Batch]) -> str:
    manifest = Manifest()
    for batch in described:
        for _, file in batch:
            manifest.add(file)
    return manifest.digest


class Uploader:
    def __init__(self, connection: Connection, name: str, upload: api.Upload, advance: Advance) -> None:
        self._connection, self._name, self._upload, self._advance = connection, name, upload, advance
        self._path = f"/uploads/{name}/{upload.version}"

    def run(self, described: Iterable[Batch]) -> api.Draft:
        if self._upload.sealed_digest:
            if manifest_digest(described) != self._upload.sealed_digest:
                raise Conflict(
                    f"version {self._upload.version} of {self._name} is sealed with other files. "
                    "Leave out --resume-version to add a version"
                )
            return api.Draft(name=self._name, version=self._upload.version, digest=self._upload.sealed_digest)
        with workers(SENDERS) as senders, workers() as movers:

            def sending() -> Iterator[Batch]:
                # While one batch waits for the store, another is listed and the next is read.
                sent: deque[Future[None]] = deque()
                for batch in described:
                    if len(sent) == SENDERS:
                        sent.popleft().result()
                    sent.append(senders.submit(self._send, batch, movers))
                    yield batch
                for future in sent:
                    future.result()

            return api.Draft(name=self._name, version=self._upload.version, digest=manifest_digest(sending()))

    def _list(self, files: list[api.File]) -> dict[str, str | None]:
        """Where to put each blob that the store lacks."""
        listing = api.Batch(attempt=self._upload.attempt, files=files)
        return self._connection.call(api.Wanted, "POST", f"{self._path}/files", listing).locations

    def _send(self, batch: Batch, movers: ThreadPoolExecutor) -> None:
        wanted = self._list([file for _, file in batch])
        to_move = {file.digest: (source, file) for source, file in batch if file.digest in wanted}
        self._advance(sum(file.size for _, file in batch) - sum(file.size for _, file in to_move.values()))
        if wanted:
            list(movers.map(lambda digest: self._move(*to_move[digest], wanted[digest]), wanted))
            self._confirm(wanted)

    def _confirm(self, digests: Iterable[str]) -> None:
        self._connection.send("POST", f"{self._path}/stored", api.Digests(digests=list(digests)))

    def _move(self, source: str, file: api.File, location: str | None) -> None:
        path = blobs.on_disk(location)
        size = CHUNK if path else max(limits.WHOLE_BYTES, -(-file.size // limits.PARTS))
        changed = RwmetaError(f"{source} changed during the upload")
        data = self._counted(blobs.checked(chunks(source, min(size, file.size + 1)), file, changed))
        if path:
            blobs.write(data, path, path.parents[3] / "incoming", 0o444, blobs.STORED_NS)
        elif location:
            whole = b"".join(data)
            try:
                self._put(location, whole, file)
            except blobs.Refused:  # On a slow link, a batch outlasts its URLs.
                if again := self._list([file]).get(file.digest):
                    self._put(again, whole, file)
        else:
            route, handle, etags = f"{self._path}/blobs/{file.digest}", None, []
            for number, chunk in enumerate(data, 1):
                request = api.PartRequest(handle=handle, number=number)
                part = self._connection.call(api.Part, "POST", f"{route}/parts", request)
                handle = part.handle
                etags.append(self._put(part.url, chunk, file))
            self._connection.send("POST", f"{route}/join", api.Parts(handle=str(handle), etags=etags))

    def _counted(self, data: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in data:
            yield chunk
            self._advance(len(chunk))

    def _put(self, url: str, data: bytes, file: api.File) -> str:
        reply = self._connection.request("PUT", url, body=data)
        if reply.status != 200:
            raise blobs.failure(reply.status, f"{reply.reason} to the upload of {file.path!r}")
        return reply.headers.get("ETag", "")


class SmallUpload(Uploader):
    """One batch in three steps with no threads, so that the first and the last can share a commit with other calls."""

    def __init__(self, connection: Connection, name: str, batch: Batch) -> None:
        upload = connection.call(api.Upload, "POST", f"/uploads/{name}", api.UploadStart())
        super().__init__(connection, name, upload, lambda _: None)
        self._batch, self._wanted = batch, self._list([file for _, file in batch])

    def move(self) -> None:
        for source, file in {file.digest: (source, file) for source, file in self._batch}.values():
            if file.digest in self._wanted:
                self._move(source, file, self._wanted[file.digest])

    def finish(self) -> api.Draft:
        if self._wanted:
            self._confirm(self._wanted)
        return api.Draft(name=self._name, version=self._upload.version, digest=manifest_digest([self._batch]))
