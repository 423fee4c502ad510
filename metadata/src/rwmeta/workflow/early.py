"""Stops a bad trial early, by the median rule.

Optuna's pruners look at the trials that happen to have ended, so a search would depend on timing. This rule gets a
fixed set of earlier trials, and its verdict follows from a trial's own steps.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from rwmeta import limits
from rwmeta.errors import TaskFailed
from rwmeta.workflow.model import StopEarly

Progress = list[tuple[int, float]]
"""Steps in order, each with the search's metric."""
_STEP: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=0, lt=2**53)])


class StoppedEarly(Exception):
    def __init__(self, progress: Progress, median: float) -> None:
        super().__init__(f"stopped early at step {progress[-1][0]}, behind the median of {median:.6g}")
        self.progress = progress


def _refusal(file: Path, cause: str) -> TaskFailed:
    file.unlink()  # Or the next attempt would be refused for this one's lines.
    return TaskFailed(f"the file RWMETA_PROGRESS: {cause}")


def read_progress(file: Path, finished: bool) -> Progress:
    """Read the lines `STEP VALUE`. A step that is written again, as after a retry, has its last value."""
    if not file.exists():
        return []
    with file.open("rb") as handle:
        data = handle.read(limits.METRICS_BYTES + 1)
    lines = data.decode(errors="replace").split("\n")
    found: dict[int, float] = {}
    for number, line in enumerate(lines if finished else lines[:-1], 1):
        if len(data) > limits.METRICS_BYTES or len(found) > limits.PROGRESS_STEPS:
            raise _refusal(file, f"it may have {limits.PROGRESS_STEPS} steps, in {limits.METRICS_BYTES} bytes")
        try:
            if line.strip():
                step, value = line.split()
                found[_STEP.validate_python(step)] = float(value)
        except ValueError:
            raise _refusal(file, f"line {number} is not a whole step and a number, such as `3 0.91`") from None
    return sorted(found.items())


class MedianRule:
    def __init__(self, settings: StopEarly, maximize: bool, earlier: Sequence[Progress]) -> None:
        """``earlier`` has the progress of trials that ran to their end."""
        self._sign = 1 if maximize else -1
        values = defaultdict(list)
        for step, value in (point for progress in earlier for point in progress):
            if step >= settings.after_step and math.isfinite(value):
                values[step].append(value)
        self._medians = {step: statistics.median(at) for step, at in values.items() if len(at) >= settings.after_trials}

    def __call__(self, progress: Progress) -> None:
        """Raise StoppedEarly at the first step where the trial's best value so far is worse than the median."""
        best = -math.inf
        for count, (step, value) in enumerate(progress, 1):
            best = max(best, self._sign * value) if math.isfinite(value) else best
            if step in self._medians and best < self._sign * self._medians[step]:
                raise StoppedEarly(progress[:count], self._medians[step])
