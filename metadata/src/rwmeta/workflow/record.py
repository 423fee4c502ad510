"""Sends the record of a run to the service once a second, and learns from the answer that the run is cancelled."""

import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from rwmeta import api, limits
from rwmeta.client.core import Client
from rwmeta.errors import Cancelled, RwmetaError
from rwmeta.workflow.recipe import Recipe
from rwmeta.workflow.schedule import needs_of

INTERVAL_SECONDS = 1.0
_ROWS, _CHUNKS = 100, 10  # In one request.


def as_text(message: object) -> str:
    """Return a message as the service takes it."""
    text = str(message).replace("\0", "\\0").encode(errors="replace").decode()
    return text if len(text) <= 1000 else f"{text[:997]}..."


def tasks_of(recipes: Sequence[Recipe], team: str) -> list[api.RunTask]:
    return [
        api.RunTask(number=number, workflow=recipe.workflow, task=recipe.name, needs=[place + 1 for place in needs])
        for number, (recipe, needs) in enumerate(zip(recipes, needs_of(recipes, team), strict=True), 1)
    ]


def add_run(client: Client, recipes: Sequence[Recipe], name: str | None = None, job: str | None = None) -> int:
    name = name or ("rebuild" if recipes[0].rebuilding else recipes[0].workflow)
    new = api.NewRun(uid=uuid.uuid4(), name=name, job=job, tasks=tasks_of(recipes, client.team))
    return client._connection.call(api.Run, "POST", "/runs", new).id


class Record:
    """Nothing is sent before ``start``, so a dry run can have one."""

    def __init__(self, client: Client, recipes: Sequence[Recipe], run: int = 0) -> None:
        self._client, self.run = client, run
        self.tasks = tasks_of(recipes, client.team)
        self.builds: set[int] = set()  # Those that this run has made.
        self.cancelled, self._closing = threading.Event(), threading.Event()
        self._lock = threading.Lock()
        self._last_attempt = self._last_log = 0
        self._changed: dict[tuple[type, int], api.Step] = {}
        self._unsent: dict[int, tuple[int, str]] = {}  # Each attempt's output, and where in it that starts.
        self._written: dict[int, int] = {}
        self._sending: api.News | None = None
        self._sender = threading.Thread(target=self._keep_sending, daemon=True)

    def start(self) -> None:
        earlier = self._client._connection.call(api.Started, "POST", f"/runs/{self.run}/start")
        self._last_attempt, self._last_log, self.builds = earlier.last_attempt, earlier.last_log, set(earlier.builds)
        self._sender.start()

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled(f"run {self.run} was cancelled")

    def attempt(self, task: int, part: str, key: str) -> api.Attempt:
        with self._lock:
            self._last_attempt += 1
            attempt = api.Attempt(number=self._last_attempt, task=task, part=as_text(part), key=key)
        self.update(attempt)
        return attempt

    def update(self, step: api.Step, message: object = None, **changes: Any) -> None:
        with self._lock:
            for name, value in (changes | ({"message": as_text(message)} if message else {})).items():
                setattr(step, name, value)
            self._changed[type(step), step.number] = step

    def log(self, attempt: int, text: str) -> None:
        text = text.replace("\0", "\\0")
        with self._lock:
            self._written[attempt] = end = self._written.get(attempt, 0) + len(text)
            kept = (self._unsent.get(attempt, (0, ""))[1] + text)[-limits.LOG_KEPT :]
            self._unsent[attempt] = end - len(kept), kept

    def _news(self) -> api.News:
        with self._lock:
            steps = [self._changed.pop(key).model_copy() for key in list(islice(self._changed, _ROWS))]
            tasks = [step for step in steps if isinstance(step, api.RunTask)]
            news = api.News(tasks=tasks, attempts=[step for step in steps if isinstance(step, api.Attempt)])
            # A log never arrives before its attempt.
            ready = (attempt for attempt in self._unsent if (api.Attempt, attempt) not in self._changed)
            for attempt in list(islice(ready, _CHUNKS)):
                start, text = self._unsent.pop(attempt)
                end = text.rfind("\n", 0, limits.LOG_CHUNK) + 1 or limits.LOG_CHUNK
                self._last_log += 1
                news.logs.append(api.Log(number=self._last_log, attempt=attempt, start=start, text=text[:end]))
                if text[end:]:
                    self._unsent[attempt] = start + end, text[end:]
        return news

    def _send(self, news: api.News) -> None:
        if self._client._connection.call(api.Run, "POST", f"/runs/{self.run}/news", news).cancelling:
            self.cancelled.set()

    def _flush(self) -> None:
        """A request that fails is kept for the next time."""
        while True:
            self._sending = self._sending or self._news()
            self._send(sent := self._sending)
            self._sending = None
            if len(sent.tasks) + len(sent.attempts) < _ROWS and not (sent.logs and self._unsent):
                return

    def _keep_sending(self) -> None:
        while not self._closing.wait(INTERVAL_SECONDS):
            with suppress(RwmetaError, OSError):  # The tasks go on while the service is away.
                self._flush()

    def finish(self, ending: api.Ending, say: Callable[[str], object]) -> None:
        self._closing.set()
        self._sender.join()
        try:
            while self._sending or self._changed or self._unsent:
                self._flush()
            self._send(api.News(ending=ending))
        except RwmetaError as error:
            say(f"The record of run {self.run} is incomplete: {error}")
