"""What the engine needs from whatever runs tasks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from rwmeta import api
from rwmeta.fields import Metrics, Params
from rwmeta.workflow.recipe import Recipe

if TYPE_CHECKING:
    from rwmeta.workflow.folders import Kept


@dataclass(frozen=True)
class Environment:
    """What a task would run in, as it is now."""

    image: str  # NAME@sha256:DIGEST
    packages: list[str]
    pins: dict[str, str] = field(default_factory=dict)  # All that can change its result, by what it is.
    uncommitted: str | None = None  # Why the recipe's commit does not hold some code that the task finds there.


class Watch(Protocol):
    """What a runner tells of a job while it waits for it."""

    def hide(self, secrets: Iterable[str]) -> None:
        """Name the values that its output must not show."""

    def output(self, lines: str) -> None:
        """Give whole lines, with no newline after the last."""

    def running(self, nodes: Iterable[str]) -> None: ...

    def requeued(self) -> None:
        """Say that the scheduler has stopped the job, and will start it again by itself."""

    def check(self) -> None:
        """Raise if the job must end. The runner then ends it, and passes the exception on."""


@dataclass(frozen=True)
class Job:
    key: str  # Jobs with one key are the same job.
    recipe: Recipe
    params: Params
    code: Path | None
    inputs: Mapping[str, Path]  # Read-only folders, by mount path.
    versions: Mapping[str, api.Version]  # What they hold.
    check_inputs: Callable[[int], None]  # For a runner whose tasks can write to them. It takes the start, in ns.
    edited: Sequence[str]  # The mount paths in which that has found a change that the task may not read.
    watch: Watch


@dataclass(frozen=True)
class Result:
    outputs: Mapping[str, Path]  # By volume.
    folder: Path  # It holds them. A link among them may lead anywhere in it, or into an input.
    metrics: Metrics
    progress: list[tuple[int, float]]
    nodes: list[str]
    started: datetime
    finished: datetime


class Runner(Protocol):
    """Many threads call it at once."""

    parallel: int  # How many slots a run has by default.

    def environment(self, recipe: Recipe, params: Params, code: Path | None) -> Environment: ...

    def input_name(self, mount_path: str) -> str:
        """The name that an input's folder must have, if any."""

    def slots(self, recipe: Recipe) -> tuple[int, bool]:
        """How many slots a job takes, and whether no other that needs GPUs may run beside it."""

    def folder_for(self, key: str, forced_by: int | None) -> str:
        """Return the job's key for a unit's. A run that forces it starts a new job, and later runs go on with that."""

    def kept(self, key: str) -> "Kept": ...

    def claim(self, key: str, waiting: Callable[[], object]) -> AbstractContextManager[None]:
        """Wait until nothing else runs this job. Leaving with no error discards the job's files."""

    def run(self, job: Job) -> Result:
        """Run a claimed job, or raise TaskFailed. What an earlier, killed client finished is not run again."""
