"""What the engine needs from whatever runs tasks."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

from rwmeta.fields import Metrics, Params
from rwmeta.workflow.recipe import Recipe


@dataclass(frozen=True)
class Environment:
    """What a task would run in, as it is now."""

    image: str  # NAME@sha256:DIGEST
    packages: list[str]
    pins: dict[str, str] = field(default_factory=dict)  # All that can change its result, by what it is.
    uncommitted: str | None = None  # Why the recipe's commit does not hold some code that the task finds there.


@dataclass(frozen=True)
class Job:
    key: str  # Jobs with one key are the same job.
    recipe: Recipe
    params: Params
    code: Path | None
    inputs: Mapping[str, Path]  # Read-only folders, by mount path.
    check_inputs: Callable[[int], None]  # For a runner whose tasks can write to them. It takes the start, in ns.


@dataclass(frozen=True)
class Result:
    outputs: Mapping[str, Path]  # By volume.
    folder: Path  # It holds them. A link among them may lead anywhere in it, or into an input.
    metrics: Metrics
    nodes: list[str]
    started: datetime
    finished: datetime


class Runner(Protocol):
    def environment(self, recipe: Recipe, params: Params, code: Path | None) -> Environment: ...

    def input_name(self, mount_path: str) -> str:
        """The name that an input's folder must have, if any."""

    def claim(self, key: str) -> AbstractContextManager[None]:
        """Wait until nothing else runs this job. Leaving with no error discards the job's files."""

    def run(self, job: Job) -> Result:
        """Run a claimed job, or raise TaskFailed. What an earlier, killed client finished is not run again."""
