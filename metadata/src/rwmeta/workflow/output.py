"""Reads a task's output from the file that it writes, and keeps its secrets out of what is shown or stored."""

import json
import os
import re
import time
from collections.abc import Callable, Iterable
from urllib.parse import quote

_LONGEST = 1 << 20
_BAR_SECONDS = 10


def hiding(secrets: Iterable[str]) -> Callable[[str], str]:
    """Return a function that replaces the secrets in a text. One of several lines is hidden line by line."""
    lines = {line.strip() for secret in secrets for line in secret.splitlines()} - {""}
    for line in list(lines):  # As a printed dictionary, JSON or a URL has it.
        lines |= {repr(line)[1:-1], json.dumps(line)[1:-1], quote(os.fsencode(line), safe="")}
    pattern = re.compile("|".join(map(re.escape, sorted(lines, key=len, reverse=True))))
    return lambda text: pattern.sub("***", text) if lines else text


class Tail:
    """Gives whole lines, so that no secret is cut in two. Of a progress bar it gives the last state, now and then."""

    def __init__(self, descriptor: int, give: Callable[[str], object]) -> None:
        self._descriptor, self._give = descriptor, give
        self._offset, self._rest, self._too_long, self._last_bar = 0, b"", False, time.monotonic()

    def read(self, to_the_end: bool = False) -> None:
        size = os.fstat(self._descriptor).st_size  # A task that writes faster than this reads must still be watched.
        while self._offset < size and (data := os.pread(self._descriptor, _LONGEST, self._offset)):
            self._offset += len(data)
            *lines, self._rest = (self._rest + data).split(b"\n")
            if self._too_long and lines:
                lines[0], self._too_long = b"[a line of more than 1 MiB is left out]", False
            bar, drawn, rest = self._rest.rpartition(b"\r")
            if bar and rest and not self._too_long:
                self._rest = drawn + rest
                if time.monotonic() > self._last_bar + _BAR_SECONDS:
                    self._last_bar = time.monotonic()
                    lines.append(bar)
            if len(self._rest) > _LONGEST or self._too_long:
                self._rest, self._too_long = b"", True
            self._emit(lines)
        if to_the_end and self._rest:
            self._emit([self._rest])
            self._rest = b""

    def _emit(self, lines: list[bytes]) -> None:
        if lines:
            self._give(b"\n".join(lines).decode(errors="replace"))
