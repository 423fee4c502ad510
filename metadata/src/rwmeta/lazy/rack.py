"""Fetches blocks through the caches of this node's rack, and from the store whenever a cache fails."""

import logging
import os
import time
from pathlib import Path
from urllib.parse import urlsplit

import urllib3
from blake3 import blake3

from rwmeta import api
from rwmeta.client import blobs
from rwmeta.client.connection import Connection
from rwmeta.errors import Invalid, RwmetaError

SITE_FILE = Path("/etc/rwmeta/blob-caches")
PAUSE_SECONDS = 60.0  # For which a cache that has failed is left alone.
_TIMEOUT = urllib3.Timeout(connect=2, read=20)
_log = logging.getLogger(__name__)


def _urls() -> list[str]:
    named = os.environ.get("RWMETA_BLOB_CACHES")
    if named is None:
        named = SITE_FILE.read_text() if SITE_FILE.exists() else ""
    urls = named.replace(",", " ").split()
    if odd := [url for url in urls if not url.startswith("https://")]:
        raise Invalid(f"a cache's address must start with https://, and it is {odd[0]!r}: see RWMETA_BLOB_CACHES")
    return [url.rstrip("/") for url in urls]


class RackCaches:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._paused_until = dict.fromkeys(_urls(), 0.0)

    def serve(self, file: api.StoredFile) -> bool:
        return bool(self._paused_until and file.size and not blobs.on_disk(file.location))

    def _choose(self, part: range, file: api.StoredFile) -> str | None:
        """All readers choose the same cache for a block, and the loss of one cache moves only its own blocks."""
        working = (url for url, until in self._paused_until.items() if until <= time.monotonic())
        return max(working, key=lambda url: blake3(f"{url} {file.digest} {part.start}".encode()).digest(), default=None)

    def _ask(self, cache: str, anew: bool, part: range, file: api.StoredFile) -> bytes:
        signed = urlsplit(str(file.location))
        headers = {"Host": signed.netloc, "Range": f"bytes={part.start}-{part.stop - 1}"}
        headers |= {"Cache-Control": "no-cache"} if anew else {}
        options = {"headers": headers, "retries": urllib3.Retry(1, connect=0), "timeout": _TIMEOUT}
        reply = self._connection.request("GET", f"{cache}{signed.path}?{signed.query}", **options)
        if reply.status != 206:
            raise blobs.failure(reply.status, f"through {cache}")
        return reply.data

    def read_part(self, anew: bool, part: range, file: api.StoredFile) -> bytes:
        """The caller must check them."""
        if not (cache := self._choose(part, file)):
            return blobs.read_part(self._connection, part, file)
        try:
            return self._ask(cache, anew, part, file)
        except RwmetaError as error:
            # If the store refuses too, as for a URL that has expired, the cache was right.
            data = blobs.read_part(self._connection, part, file)
            self._paused_until[cache] = time.monotonic() + PAUSE_SECONDS
            _log.warning("Reading without the cache %s for %.0f s: %s", cache, PAUSE_SECONDS, error)
            return data
