"""Paces a loop that waits for something. Ansible sends a module only module_utils, so not rackwright.base.waiting."""

import time
from collections.abc import Callable, Iterator


def polls(seconds: float, every: float = 1) -> Iterator[None]:
    """Yield at once, and then after each pause of ``every`` seconds. The last time is at or after the deadline."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        time.sleep(every)
        yield


def wait_for(condition: Callable[[], object], seconds: float, every: float = 1) -> bool:
    """Return whether the condition came to hold in time."""
    return any(condition() for _ in polls(seconds, every))
