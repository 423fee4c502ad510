"""Counts what a rack's cache answers. nginx sends it one line for each request, as syslog. It runs on nodes."""

import re
import socket
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rackwright.node.watchers.textfile import Sample, write

EVERY_S = 5
RESULTS = ("hit", "miss", "refused", "failed")
_LINE = re.compile(rb": (\d{3}) (\S+) (\d+)$")


class Counts:
    def __init__(self) -> None:
        self._requests: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()

    def add(self, line: bytes) -> None:
        if found := _LINE.search(line):
            status = int(found[1])
            served = "hit" if found[2] == b"HIT" else "miss"
            result = served if status < 300 else "refused" if 400 <= status < 499 else "failed"
            self._requests[result] += 1
            self._bytes[result] += int(found[3])

    def samples(self) -> Iterator[Sample]:
        yield from (("blob_cache_requests_total", {"result": name}, self._requests[name]) for name in RESULTS)
        yield from (("blob_cache_bytes_total", {"result": name}, self._bytes[name]) for name in RESULTS[:2])


def main() -> None:
    counts, written = Counts(), 0.0
    Path("log").unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
        log.bind("log")
        Path("log").chmod(0o600)
        log.settimeout(EVERY_S)
        while True:
            if time.monotonic() - written >= EVERY_S:
                write(Path("blob_cache.prom"), counts.samples())
                written = time.monotonic()
            with suppress(TimeoutError):
                counts.add(log.recv(1024))


if __name__ == "__main__":
    main()
