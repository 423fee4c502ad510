"""Runs a task, a trial or a piece until it succeeds or has no retries left, and records each attempt."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from rwmeta import api, limits
from rwmeta.client.cache import remove_tree
from rwmeta.client.core import Client
from rwmeta.client.scan import scan, with_a_file
from rwmeta.errors import Cancelled, Preempted, RwmetaError, TaskFailed
from rwmeta.fields import Params
from rwmeta.workflow.early import Progress, StoppedEarly, read_progress
from rwmeta.workflow.folders import Kept
from rwmeta.workflow.output import hiding
from rwmeta.workflow.recipe import Recipe, digest_of
from rwmeta.workflow.record import Record
from rwmeta.workflow.runner import Environment, Result

_CREDENTIAL = re.compile("(TOKEN|PASSWORD|SECRET|_KEY)$")
FIRST_PAUSE_SECONDS = 1.0  # Before a retry. It doubles, up to a minute.


@dataclass(frozen=True)
class Unit:
    """What becomes one build: a task, a trial of a search, or a piece of a foreach."""

    task: int  # Its task's number in the run.
    recipe: Recipe
    params: Params
    inputs: Sequence[api.Version]
    environment: Environment
    code: Path | None
    part: str = ""
    judge: Callable[[Progress], None] | None = None  # It raises StoppedEarly.

    @cached_property
    def pins(self) -> dict[str, str]:
        return self.recipe.pins(self.params, self.inputs, self.environment.pins)

    @cached_property
    def key(self) -> str:
        return digest_of(self.pins)

    @property
    def label(self) -> str:
        return f"{self.recipe.workflow}/{self.recipe.name} {self.part}".rstrip()


class Attempts:
    """The Watch of one unit."""

    def __init__(self, client: Client, record: Record, unit: Unit, kept: Kept, say: Callable[[str], object]) -> None:
        self._client, self._record, self._unit, self._kept, self._say = client, record, unit, kept, say
        self.hide([])
        self._judged = 0.0
        alone = len(record.tasks) == 1 and not unit.part
        self._prefix = "" if alone else f"[{f'{unit.recipe.name} {unit.part}'.rstrip()}] "
        self._begin()

    def _begin(self) -> None:
        self._attempt = self._record.attempt(self._unit.task, self._unit.part, self._unit.key)

    def _end(self, state: str, message: object = None, **more: Any) -> None:
        hidden = message and self._hide(str(message))
        self._record.update(self._attempt, hidden, state=state, finished=datetime.now(UTC), live_curves=None, **more)

    def hide(self, secrets: Iterable[str]) -> None:
        """The team can read a log, so the values of pass_env and of our own credentials are hidden too."""
        names = (name for name in os.environ if name in self._unit.recipe.pass_env or _CREDENTIAL.search(name))
        self._hide = hiding([*secrets, *(os.environ[name] for name in names if len(os.environ[name]) >= 8)])

    def output(self, lines: str) -> None:
        # A progress bar's last state stands for all.
        shown = [line.rstrip("\r").rpartition("\r")[2] for line in self._hide(lines).split("\n")]
        self._record.log(self._attempt.number, "".join(f"{line}\n" for line in shown))
        sys.stderr.write("".join(f"{self._prefix}{line}\n" for line in shown))  # Standard output is for the report.
        sys.stderr.flush()

    def running(self, nodes: Iterable[str]) -> None:
        if new := set(nodes).difference(self._attempt.nodes):
            self._kept.add_nodes(new)
            started, live = self._attempt.started or datetime.now(UTC), str(self._kept.curves)[:1000]
            every = sorted({*self._attempt.nodes, *new})
            self._record.update(self._attempt, state="running", nodes=every, started=started, live_curves=live)

    def requeued(self) -> None:
        if self._attempt.nodes:
            self._say(f"{self._unit.label}: preempted, and queued again")
            self._end("preempted", "the scheduler stopped it, and queued it again")
            self._begin()

    def check(self) -> None:
        self._record.check()
        if self._unit.judge and time.monotonic() > self._judged + 0.5:
            self._judged = time.monotonic()
            self._unit.judge(read_progress(self._kept.progress, finished=False))

    def _store_curves(self) -> int | None:
        if not any(names for _, _, names in os.walk(self._kept.curves)):
            return None
        try:
            found = with_a_file(scan(self._kept.curves)) or ()
            return self._client._seal(self._client._upload(f"{self._unit.recipe.workflow}.curves", found)).version
        except (RwmetaError, OSError) as error:  # The task's own outcome matters more.
            self._say(f"{self._unit.label}: its curves are not stored: {error}")
            return None

    def _fail(self, state: str, error: BaseException) -> None:
        if isinstance(error, RwmetaError):  # It may quote what the task wrote, and goes into the task's record too.
            error.args = (self._hide(str(error)),)
        self._end(state, error, curves=self._store_curves())
        # With no checkpoint, the next attempt owes nothing to this one, or to its nodes.
        if isinstance(error, TaskFailed | Cancelled) and not self._kept.has_checkpoint():
            remove_tree(self._kept.folder)

    def until_done(self, run: Callable[[], Result]) -> Result:
        failures = preemptions = 0
        while True:
            try:
                self._record.check()
                return run()
            except TaskFailed as error:
                preempted = isinstance(error, Preempted)
                failures, preemptions = failures + (not preempted), preemptions + preempted
                self._fail("preempted" if preempted else "failed", error)
                if failures > self._unit.recipe.retries or preemptions > limits.PREEMPTIONS:
                    raise
                again = "It starts again" if preempted else f"Retry {failures} of {self._unit.recipe.retries} follows"
                self._say(f"{self._unit.label}: {error}. {again}")
            self._record.cancelled.wait(0 if preempted else min(FIRST_PAUSE_SECONDS * 2 ** (failures - 1), 60))
            self._begin()

    def succeeded(self, build: api.Build) -> None:
        self._record.builds.add(build.id)
        seen = {"nodes": self._attempt.nodes or build.nodes, "started": self._attempt.started or build.started}
        self._end("succeeded", build=build.id, curves=self._store_curves(), **seen)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Record whatever else ends the last attempt."""
        try:
            yield
        except StoppedEarly as stop:
            self._end("stopped", stop, progress=stop.progress, curves=self._store_curves())
            raise
        except BaseException as error:
            if not self._attempt.finished:
                self._fail("cancelled" if isinstance(error, Cancelled | KeyboardInterrupt) else "failed", error)
            raise
