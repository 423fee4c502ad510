"""Turns a unit into a build: one that exists, or a new one."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from rwmeta import api
from rwmeta.client.core import Client
from rwmeta.client.download import Portion
from rwmeta.client.scan import Found, scan
from rwmeta.client.upload import SmallUpload, if_small, workers
from rwmeta.errors import NotFound, Preempted, TaskFailed
from rwmeta.workflow import pieces
from rwmeta.workflow.attempts import Attempts, Unit
from rwmeta.workflow.early import StoppedEarly
from rwmeta.workflow.history import History
from rwmeta.workflow.inputs import Inputs
from rwmeta.workflow.recipe import digest_of
from rwmeta.workflow.record import Record
from rwmeta.workflow.runner import Job, Result, Runner
from rwmeta.workflow.schedule import Slots

Built = tuple[api.Build, str | None]
"""A build, and why it had to run. None if it was reused."""
Then = Callable[[api.Build], object] | None
"""What to do with a new build in the commit that records it."""


class WouldRun(Exception):
    """A dry run has come to something that cannot be reused. The message says why."""


def _uses(unit: Unit) -> list[api.Use]:
    uses = [
        api.Use(
            volume=version.volume,
            version=version.version,
            digest=version.whole if isinstance(version, Portion) else version.digest,
            follows=given.version == "latest",
        )
        for given, version in zip(unit.recipe.inputs, unit.inputs, strict=True)
    ]
    code = unit.recipe.stored_code
    return uses + ([api.Use(**dict(code), follows=False)] if code else [])


@dataclass
class Builder:
    client: Client
    runner: Runner
    record: Record
    slots: Slots
    say: Callable[[str], object]
    dry: bool = False
    _alone: set[int] = field(default_factory=set, init=False)  # The tasks that may not share their inputs' folders.

    def reusable(self, history: History, unit: Unit) -> tuple[api.Build | None, str | None]:
        """Return a build that stands for a unit, or why those with its key do not."""
        committed = bool(unit.recipe.commit and not unit.environment.uncommitted)
        among = self.record.builds if unit.recipe.forced else None
        done, cause = history.reusable(unit.key, committed, any(version.stale for version in unit.inputs), among)
        return done, "it is forced" if unit.recipe.forced else cause

    def _reused(self, unit: Unit, build: api.Build) -> Built:
        self.say(f"{unit.label}: reusing build {build.id}")
        self.record.update(self.record.attempt(unit.task, unit.part, unit.key), state="reused", build=build.id)
        return build, None

    def _stop_again(self, unit: Unit) -> None:
        """Raise StoppedEarly for a trial that was stopped before, if what it showed then would stop it now."""
        if not unit.judge or unit.recipe.forced:
            return
        try:
            with suppress(NotFound):
                unit.judge(self.client._connection.call(api.Attempt, "GET", f"/stopped/{unit.key}").progress)
        except StoppedEarly as stop:
            attempt = self.record.attempt(unit.task, unit.part, unit.key)
            self.record.update(attempt, f"{stop}, in an earlier run", state="stopped", progress=stop.progress)
            raise

    def build(self, history: History, unit: Unit, then: Then = None) -> Built:
        if self.dry:
            return self._reuse(history, unit, lambda: None)
        folder = self.runner.folder_for(unit.key, self.record.run if unit.recipe.forced else None)
        with self.slots.take(*self.runner.slots(unit.recipe)), self.runner.claim(folder, self.record.check):
            return self._reuse(history, unit, lambda: self._execute(unit, folder, None, then))

    def _reuse(self, history: History, unit: Unit, otherwise: Callable[[], api.Build | None]) -> Built:
        done, cause = self.reusable(history, unit)
        if done:
            return self._reused(unit, done)
        self._stop_again(unit)
        reason = cause or (
            "no build has this piece as it is now" if unit.recipe.is_piece else history.changes(unit.pins)
        )
        self.say(f"{unit.label}: running, because {reason}")
        if not (built := otherwise()):
            raise WouldRun(reason)
        return built, reason

    def reproduce(self, unit: Unit, build: int) -> api.Build:
        folder = uuid.uuid4().hex
        with self.slots.take(*self.runner.slots(unit.recipe)), self.runner.claim(folder, self.record.check):
            return self._execute(unit, folder, build)

    def _attempt(self, unit: Unit, folder: str, attempts: Attempts, mounts: dict[str, Path]) -> Result:
        """Each attempt mounts the inputs, since the one before may have changed them."""
        read = {given.mount_path: version for given, version in zip(unit.recipe.inputs, unit.inputs, strict=True)}
        inputs = Inputs(self.client, read, self.runner.input_name)
        with inputs.mounted(unit.task in self._alone, self.record.check):
            mounts |= inputs.folders
            job = Job(folder, unit.recipe, unit.params, unit.code, mounts, read, inputs.check, inputs.changed, attempts)
            try:
                return self.runner.run(job)
            except (TaskFailed, StoppedEarly):
                if not (inputs.changed and inputs.only_added_to):
                    raise
        self._alone.add(unit.task)
        raise Preempted(
            f"task {unit.recipe.name}: a file was added to its input at {inputs.changed[0]} while another task used "
            "that too, so they now take turns. With a relative mount_path, each would have a folder of its own"
        )

    def _execute(self, unit: Unit, folder: str, reproduces: int | None, then: Then = None) -> api.Build:
        runner, recipe = self.runner, unit.recipe
        attempts = Attempts(self.client, self.record, unit, runner.kept(folder), self.say)
        with attempts.recording():
            mounts: dict[str, Path] = {}
            result = attempts.until_done(lambda: self._attempt(unit, folder, attempts, mounts))
            # What changed meanwhile may have been read either way, so such a build stands for no key.
            after = runner.environment(recipe, unit.params, unit.code)
            roots, advice = [result.folder, *mounts.values()], ": remove it or replace it with a copy, and run again"
            listings = {name: partial(scan, out, roots, advice=advice) for name, out in result.outputs.items()}
            with self._uploaded(listings) as drafts:
                build = self._record(
                    unit,
                    {"progress": result.progress},
                    key=None if reproduces or after.pins != unit.environment.pins else unit.key,
                    commit=None if unit.environment.uncommitted or after.uncommitted else recipe.commit,
                    metrics=result.metrics,
                    nodes=result.nodes,
                    started=result.started,
                    finished=result.finished,
                    reproduces=reproduces,
                    outputs=drafts,
                )
                if then:
                    then(build)
            attempts.succeeded(build)
        return build

    @contextmanager
    def _uploaded(self, listings: Mapping[str, Callable[[], Iterator[Found]]]) -> Iterator[list[api.Draft]]:
        """On a laptop, small outputs and their build take two commits. Four would outlast a short task."""
        client, connection = self.client, self.client._connection
        small = {name: batch for name, listing in listings.items() if (batch := if_small(listing()))}
        drafts = {name: client._upload(name, listing()) for name, listing in listings.items() if name not in small}
        with connection.together() if small else nullcontext():
            uploads = {name: SmallUpload(connection, name, batch) for name, batch in small.items()}
        for upload in uploads.values():
            upload.move()
        with connection.together():
            drafts |= {name: upload.finish() for name, upload in uploads.items()}
            yield [drafts[name] for name in listings]

    def _record(self, unit: Unit, in_recipe: dict[str, Any], **facts: Any) -> api.Build:
        recipe = unit.recipe
        return self.client.record(
            api.NewBuild(
                uid=uuid.uuid4(),
                workflow=recipe.workflow,
                task=recipe.name,
                kind=recipe.kind,
                image=unit.environment.image,
                packages=unit.environment.packages,
                params=unit.params,
                inputs=_uses(unit),
                recipe=recipe.model_copy(update={"pinned": unit.pins, **in_recipe}).kept(),
                current=False,
                **facts,
            )
        )

    def for_each(self, history: History, whole: Unit, parts: Mapping[str, Unit]) -> Built:
        """Build the pieces side by side, and then a build that gathers them. If nothing has changed, reuse that."""
        keys = {"its pieces": digest_of({name: part.key for name, part in parts.items()})}
        whole = replace(whole, environment=replace(whole.environment, pins=whole.environment.pins | keys))
        done, cause = self.reusable(history, whole)
        if done:
            return self._reused(whole, done)
        reason = cause or history.changes(whole.pins)
        if self.dry:
            count = sum(not self.reusable(history, part)[0] for part in parts.values())
            raise WouldRun(f"{reason}: {count:,} of {len(parts):,} pieces")
        return self.gather(whole, parts, lambda part: self.build(history, part)[0]), reason

    def gather(
        self, whole: Unit, parts: Mapping[str, Unit], build: Callable[[Unit], api.Build], reproduces: int | None = None
    ) -> api.Build:
        """A piece that fails stops no other, so that the next run has only the failed ones to do."""
        builds: dict[str, api.Build] = {}
        failures: list[str] = []
        with workers(self.slots.count) as pool:
            for name, future in [(name, pool.submit(build, part)) for name, part in parts.items()]:
                try:
                    builds[name] = future.result()
                except TaskFailed as error:
                    failures.append(f"{parts[name].part}: {error}")
        if failures:
            raise TaskFailed("\n".join([f"{len(failures):,} of {len(parts):,} pieces failed:", *failures[:5]]))
        made: Sequence[api.Build] = list(builds.values())
        outputs = enumerate(whole.recipe.outputs)
        gathered = self._record(
            whole,
            {"pieces": {name: piece.id for name, piece in builds.items()}},
            key=whole.key if all(piece.key for piece in made) else None,
            commit=whole.recipe.commit if all(piece.commit for piece in made) else None,
            metrics=pieces.gather_metrics(made),
            nodes=sorted({node for piece in made for node in piece.nodes}),
            started=min(piece.started for piece in made),
            finished=datetime.now(UTC),
            reproduces=reproduces,
            outputs=[pieces.gather_output(self.client, output.name, place, builds) for place, output in outputs],
        )
        self.record.builds.add(gathered.id)
        return gathered
