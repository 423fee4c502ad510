"""Paces a loop that waits for something, and ends it at a deadline."""

import time
from collections.abc import Iterator


def polls(seconds: float, every: float) -> Iterator[None]:
    """Yield at once, and then after each pause of ``every`` seconds. The last time is at or after the deadline."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        time.sleep(every)
        yield
