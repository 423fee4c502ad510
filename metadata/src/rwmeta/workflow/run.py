"""One run of some tasks: finds their inputs, reuses or builds each, and says whose the result is."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rwmeta import api
from rwmeta.client.cache import expose_edits
from rwmeta.client.core import Client
from rwmeta.client.scan import scan
from rwmeta.errors import Conflict, NotFound, RwmetaError, needs_extra
from rwmeta.fields import Params
from rwmeta.workflow.history import History
from rwmeta.workflow.model import Input
from rwmeta.workflow.recipe import Recipe, digest_of
from rwmeta.workflow.runner import Environment, Job, Runner


@dataclass(frozen=True)
class Outcome:
    """What became of one task. For a search, ``build`` is the best trial."""

    build: api.Build
    reused: bool
    reason: str | None = None  # Why it ran.
    experiment: str | None = None  # Why its outputs are the latest for its author only.


class Run:
    def __init__(self, client: Client, runner: Runner, say: Callable[[str], object]) -> None:
        self._client, self.runner, self._say = client, runner, say
        self.measured: dict[int, api.Build] = {}
        # Each volume is looked up once, so that all tasks see one version even if another arrives meanwhile.
        self._latest: dict[str, api.Version] = {}
        self._experiments: set[str] = set()  # Volumes as TEAM/NAME, and tasks as WORKFLOW:TASK.

    def volume(self, name: str | None) -> str:
        return str(name) if "/" in str(name) else f"{self._client.team}/{name}"

    def _look_up(self, volume: str, teams_only: bool) -> api.Version:
        if volume not in self._latest:
            own = None if teams_only else self._client.version(volume)
            self._latest[volume] = own or self._client._teams_latest(volume)
            if own and not self._has_teams_bytes(own):
                self._experiments.add(volume)
        return self._latest[volume]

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
        version = self._client.version(code.volume, code.version)
        if version.digest != code.digest:
            raise Conflict(f"a file was erased from the code of {recipe.workflow}/{recipe.name}: run its workflow")
        return self._client._mount_for_task(version)

    def task(self, recipe: Recipe) -> Outcome:
        history, code = History(self._client, recipe), self.code(recipe)
        inputs = [self._resolve(history, given) for given in recipe.inputs]
        reasons: list[str] = []
        uncommitted: list[str] = []

        def build(chosen: Params) -> api.Build:
            params = recipe.params | chosen
            label = " ".join([f"{recipe.workflow}/{recipe.name}", *(f"{name}={chosen[name]}" for name in chosen)])
            environment = self.runner.environment(recipe, params, code)
            if environment.uncommitted and recipe.rebuilding:
                raise Conflict(f"{environment.uncommitted}: check that commit out, or run the workflow")
            uncommitted.extend(filter(None, [environment.uncommitted]))
            done, reason = self._reuse_or_run(history, params, inputs, environment, code, label)
            reasons.extend(filter(None, [reason]))
            if done.metrics:
                self.measured[done.id] = done
            return done

        if recipe.search:
            with needs_extra("experiments", "a search"):
                from rwmeta.workflow.search import best_trial
            best = best_trial(recipe.search, build, self._say)
        else:
            best = build({})
        if recipe.commit and not best.commit:
            uncommitted.append("a helper or a named file changed while it ran")
        experiment = recipe.experiment or next(iter(uncommitted), None) or self._builds_on_experiment(recipe)
        stored = recipe.model_copy(update={"rebuilding": False}).stored()
        current = api.Current(build=best.id, recipe=stored, experiment=bool(experiment))
        self._client._connection.send("PUT", "/current", current)
        self._latest |= {link.volume: self._client.version(link.volume, link.version) for link in best.outputs}
        made = {f"{recipe.workflow}:{recipe.name}", *(link.volume for link in best.outputs)}
        self._experiments = self._experiments | made if experiment else self._experiments - made
        return Outcome(best, not reasons, next(iter(reasons), None), experiment)

    def _reuse_or_run(
        self,
        history: History,
        params: Params,
        inputs: list[api.Version],
        environment: Environment,
        code: Path | None,
        label: str,
    ) -> tuple[api.Build, str | None]:
        """Return the build, and why it had to run."""
        recipe = history.recipe
        committed = bool(recipe.commit and not environment.uncommitted)

        def reusable(read: list[api.Version]) -> tuple[api.Build | None, str | None]:
            key = digest_of(recipe.pins(params, read, environment.pins))
            return history.reusable(key, committed, any(version.stale for version in read))

        # A check does not judge a change again that it has accepted, as it would once a raised limit is put back.
        if recipe.kind == "report" or not recipe.outputs:
            accepted = [self._resolve(history, given, accepted=True) for given in recipe.inputs]
            if accepted != inputs and not reusable(inputs)[0]:
                inputs = accepted
        pins = recipe.pins(params, inputs, environment.pins)
        with self.runner.claim(key := digest_of(pins)):
            done, cause = reusable(inputs)
            if done:
                self._say(f"{label}: reusing build {done.id}")
                return done, None
            reason = cause or history.changes(pins)
            self._say(f"{label}: running, because {reason}")
            pinned = recipe.model_copy(update={"pinned": pins, "rebuilding": False})
            return self.execute(pinned, params, inputs, environment, code, key), reason

    def execute(
        self,
        recipe: Recipe,
        params: Params,
        inputs: Sequence[api.Version],
        environment: Environment,
        code: Path | None,
        key: str,
        reproduces: int | None = None,
    ) -> api.Build:
        client, runner = self._client, self.runner
        pairs = list(zip(recipe.inputs, inputs, strict=True))
        folders = {
            g.mount_path: client._mount_for_task(version, runner.input_name(g.mount_path)) for g, version in pairs
        }

        def check_inputs(since_ns: int) -> None:
            for given, version in pairs:
                with suppress(RwmetaError):  # The task's own outcome matters more.
                    expose_edits(folders[given.mount_path], client.files(version.volume, version.version), since_ns)

        result = runner.run(Job(key, recipe, params, code, folders, check_inputs))
        # What changed meanwhile may have been read either way, so such a build stands for no key.
        after = runner.environment(recipe, params, code)
        uses = [
            api.Use(volume=v.volume, version=v.version, digest=v.digest, follows=given.version == "latest")
            for given, v in pairs
        ]
        if stored := recipe.stored_code:
            uses.append(api.Use(volume=stored.volume, version=stored.version, digest=stored.digest, follows=False))
        roots, advice = [result.folder, *folders.values()], ": remove it or replace it with a copy, and run again"
        return client.record(
            api.NewBuild(
                uid=uuid.uuid4(),
                workflow=recipe.workflow,
                task=recipe.name,
                kind=recipe.kind,
                key=None if reproduces or after.pins != environment.pins else key,
                commit=None if environment.uncommitted or after.uncommitted else recipe.commit,
                image=environment.image,
                packages=environment.packages,
                params=params,
                metrics=result.metrics,
                nodes=result.nodes,
                started=result.started,
                finished=result.finished,
                reproduces=reproduces,
                inputs=uses,
                outputs=[client._upload(name, scan(out, roots, advice=advice)) for name, out in result.outputs.items()],
                recipe=recipe.stored(),
                current=False,
            )
        )
