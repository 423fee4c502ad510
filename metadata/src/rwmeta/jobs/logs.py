"""Follows the pods of a Job by asking again and again, which unlike a stream outlasts a restart of the API."""

import time
from collections.abc import Callable, Iterator
from typing import Any

_OVERLAP_S = 10
_INDEX = "batch.kubernetes.io/job-completion-index"


class Lines:
    """``read`` takes a pod, and how many seconds of its log are wanted."""

    def __init__(self, read: Callable[[Any, int | None], str | None]) -> None:
        self._read = read
        self._last: dict[str, tuple[float, set[str]]] = {}

    def new(self, job: Any, pods: list[Any]) -> Iterator[str]:
        """Where a job has several pods, each line starts with its pod's rank."""
        for pod in pods:
            asked, (before, seen) = time.time(), self._last.get(pod.metadata.uid, (None, set()))
            if pod.status.phase == "Pending":
                continue
            text = self._read(pod, None if before is None else round(asked - before) + _OVERLAP_S)
            if text is None:
                continue
            # Each line starts with its time in nanoseconds, so no two are alike.
            lines = text.removesuffix("\n").split("\n") if text else []
            self._last[pod.metadata.uid] = (asked, set(lines))
            rank = (pod.metadata.annotations or {}).get(_INDEX, pod.metadata.name)
            prefix = f"[{rank}] " * ((job.spec.parallelism or 1) > 1)
            yield from (prefix + line.partition(" ")[2] for line in lines if line not in seen)
