"""One run of some tasks: finds their inputs, reuses or builds each, and says whose the result is."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rwmeta import api
from rwmeta.errors import Conflict, NotFound, needs_extra
from rwmeta.fields import Params
from rwmeta.workflow import pieces
from rwmeta.workflow.attempts import Unit
from rwmeta.workflow.builder import Builder, Built, Then, WouldRun
from rwmeta.workflow.early import MedianRule, Progress
from rwmeta.workflow.history import History
from rwmeta.workflow.model import Input
from rwmeta.workflow.recipe import Recipe


@dataclass(frozen=True)
class Outcome:
    """What became of one task. For a search, ``build`` is the best trial."""

    build: api.Build
    reused: bool
    reason: str | None = None  # Why it ran.
    experiment: str | None = None  # Why its outputs are the latest for its author only.
    run: int = 0  # The id of the run's record.


class Run:
    """Each task has a thread, which starts when the tasks that it needs have ended."""

    def __init__(self, builder: Builder) -> None:
        self._client, self._builder = builder.client, builder
        self._lock = threading.Lock()
        self.measured: dict[int, api.Build] = {}
        # Each volume is looked up once, so that all tasks see one version even if another arrives meanwhile.
        self._latest: dict[str, api.Version | api.Link] = {}
        self._production: dict[str, api.Version] = {}
        self._experiments: set[str] = set()  # Volumes as TEAM/NAME, and tasks as WORKFLOW:TASK.

    def volume(self, name: str | None) -> str:
        return str(name) if "/" in str(name) else f"{self._client.team}/{name}"

    def _look_up(self, volume: str, teams_only: bool) -> api.Version:
        if volume not in self._latest:
            own = None if teams_only else self._client.version(volume)
            self._latest[volume] = own or self._client._teams_latest(volume)
            if own and not self._has_teams_bytes(own):
                self._experiments.add(volume)
        if isinstance(found := self._latest[volume], api.Link):  # A task of this run has made it.
            found = self._latest[volume] = self._client.version(found.volume, found.version)
        return found

    def _has_teams_bytes(self, version: api.Version) -> bool:
        with suppress(NotFound):
            teams = self._client._teams_latest(version.volume)
            # One that has arrived just now has taken the place of any experiment.
            return teams.digest == version.digest or (
                version.was_latest and self._client.version(teams.volume) == teams
            )
        return False

    def _resolve(self, history: History, given: Input, accepted: bool = False) -> api.Version:
        if isinstance(given.version, int):
            return self._client.version(self.volume(given.name), given.version)
        with self._lock:
            if given.version == "production":
                volume = self.volume(given.name)
                return self._production.setdefault(volume, self._client.version(volume, "production"))
            latest = self._look_up(self.volume(given.name), history.recipe.rebuilding)
        if given.version == "latest" or (accepted and history.has_accepted(latest)):
            return latest
        return history.previous(latest)

    def _builds_on_experiment(self, recipe: Recipe) -> str | None:
        for given in recipe.inputs:
            if given.version == "latest" and self.volume(given.name) in self._experiments:
                return f"{given.name} comes from an experiment"
        gates = (task for task in recipe.after if f"{recipe.workflow}:{task}" in self._experiments)
        return next((f"it comes after {task}, which is an experiment" for task in gates), None)

    def code(self, recipe: Recipe) -> Path | None:
        if not (code := recipe.stored_code):
            return None
        if not code.version:
            raise WouldRun("no build has its code")
        version = self._client.version(code.volume, code.version)
        if version.digest != code.digest:
            raise Conflict(f"a file was erased from the code of {recipe.workflow}/{recipe.name}: run its workflow")
        return self._client._mount_for_task(version)

    def _unit(
        self, task: int, recipe: Recipe, code: Path | None, chosen: Params, inputs: Sequence[api.Version]
    ) -> Unit:
        environment = self._builder.runner.environment(recipe, params := recipe.params | chosen, code)
        if environment.uncommitted and recipe.rebuilding:
            raise Conflict(f"{environment.uncommitted}: check that commit out, or run the workflow")
        part = " ".join(f"{name}={value}" for name, value in chosen.items())
        return Unit(task, recipe, params, inputs, environment, code, part)

    def _pieces(
        self, task: int, recipe: Recipe, code: Path | None, inputs: Sequence[api.Version]
    ) -> tuple[Unit, dict[str, Unit]]:
        """Return a foreach task as a whole, and its pieces by their folders."""
        each = pieces.as_piece(recipe)
        split = pieces.split(self._client, recipe, inputs)
        parts = {folder: self._unit(task, each, code, *piece) for folder, piece in split.items()}
        environments = [part.environment for part in parts.values()]
        # What the pieces name is in their own keys.
        shared = {name: pin for name, pin in environments[0].pins.items() if not name.startswith("the file ")}
        uncommitted = next((environment.uncommitted for environment in environments if environment.uncommitted), None)
        environment = replace(environments[0], pins=shared, uncommitted=uncommitted)
        return Unit(task, recipe, recipe.params, inputs, environment, code), parts

    def _build(self, history: History, unit: Unit, then: Then = None) -> Built:
        # A check does not judge a change again that it has accepted, as it would once a raised limit is put back.
        if unit.recipe.kind == "report" or not unit.recipe.outputs:
            accepted = [self._resolve(history, given, accepted=True) for given in unit.recipe.inputs]
            if accepted != unit.inputs and not self._builder.reusable(history, unit)[0]:
                unit = replace(unit, inputs=accepted)
        return self._builder.build(history, unit, then)

    def _make_current(self, recipe: Recipe, best: api.Build, uncommitted: str | None) -> str | None:
        """Let a build stand for its task. Return why it does so for its author only."""
        if recipe.commit and not best.commit:
            uncommitted = uncommitted or "a helper or a named file changed while it ran"
        experiment = recipe.experiment or uncommitted or self._builds_on_experiment(recipe)
        if not self._builder.dry:
            current = api.Current(build=best.id, recipe=recipe.kept(), experiment=bool(experiment))
            self._client._connection.send("PUT", "/current", current)
        return experiment

    def task(self, number: int, recipe: Recipe) -> Outcome:
        history, code = History(self._client, recipe), self.code(recipe)
        inputs = [self._resolve(history, given) for given in recipe.inputs]
        reasons: list[str] = []
        uncommitted: list[str] = []
        current: list[str | None] = []  # What _make_current has returned.

        def note(unit: Unit, done: api.Build, reason: str | None) -> api.Build:
            uncommitted.extend(filter(None, [unit.environment.uncommitted]))
            reasons.extend(filter(None, [reason]))
            if done.metrics:
                self.measured[done.id] = done
            return done

        def trial(chosen: Params, rule: MedianRule | None) -> tuple[api.Build, Progress]:
            unit = replace(self._unit(number, recipe, code, chosen, inputs), judge=rule)
            done = note(unit, *self._build(history, unit))
            if not rule:
                return done, []
            # A trial that ended before the rule looked at it is judged like a slower one.
            rule(progress := Recipe.read(self._client.build(done.id).recipe, f"build {done.id}").progress)
            return done, progress

        if recipe.search:
            with needs_extra("experiments", "a search"):
                from rwmeta.workflow.search import best_trial
            best = best_trial(recipe.search, trial, self._builder.say)
        elif recipe.foreach:
            whole, parts = self._pieces(number, recipe, code, inputs)
            best = note(whole, *self._builder.for_each(history, whole, parts))
        else:
            unit = self._unit(number, recipe, code, {}, inputs)

            def at_once(new: api.Build) -> None:  # A commit of its own would take as long as a short task.
                current.append(self._make_current(recipe, new, unit.environment.uncommitted))

            best = note(unit, *self._build(history, unit, at_once))
        experiment = current[0] if current else self._make_current(recipe, best, next(iter(uncommitted), None))
        outputs = {link.volume: link for link in best.outputs}
        made = {f"{recipe.workflow}:{recipe.name}", *outputs}
        with self._lock:
            self._latest |= outputs
            self._experiments = self._experiments | made if experiment else self._experiments - made
        return Outcome(best, not reasons, next(iter(reasons), None), experiment, self._builder.record.run)

    def reproduce(self, recipe: Recipe, old: api.Build) -> api.Build:
        """Run a build again with its parameters and its inputs, and reuse nothing."""
        inputs = [self._client.version(link.volume, link.version) for link in old.inputs[: len(recipe.inputs)]]
        code, builder = self.code(recipe), self._builder
        if recipe.foreach and not recipe.is_piece:
            whole, parts = self._pieces(1, recipe, code, inputs)
            earlier = {id(part): recipe.pieces[folder] for folder, part in parts.items()}
            return builder.gather(whole, parts, lambda part: builder.reproduce(part, earlier[id(part)]), old.id)
        if recipe.foreach and recipe.foreach.input:
            inputs = pieces.split(self._client, recipe, inputs)[str(old.params[recipe.foreach.param])][1]
        return builder.reproduce(replace(self._unit(1, recipe, code, old.params, inputs), part=""), old.id)
