"""Runs workflows, rebuilds what is stale, and reproduces builds."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from rwmeta import api, limits
from rwmeta.client.core import Client
from rwmeta.errors import Cancelled, Conflict, Invalid, NotFound, RwmetaError, TaskFailed, needs_extra
from rwmeta.fields import same_measure
from rwmeta.workflow import choose
from rwmeta.workflow.builder import Builder, WouldRun
from rwmeta.workflow.code import Project
from rwmeta.workflow.history import current
from rwmeta.workflow.local import LocalRunner
from rwmeta.workflow.model import Task, Workflow
from rwmeta.workflow.recipe import Recipe
from rwmeta.workflow.record import Record, add_run, as_text
from rwmeta.workflow.run import Outcome, Run
from rwmeta.workflow.runner import Runner
from rwmeta.workflow.schedule import Slots, in_order
from rwmeta.workflow.sources import repository
from rwmeta.workflow.tracking import copy_to_mlflow

Source = Workflow | Path | str


@dataclass(frozen=True)
class Planned:
    """What a run would do with a task. One that needs a task which would run may turn out to be reused."""

    workflow: str
    task: str
    action: Literal["reuse", "run", "maybe"]
    reason: str


@dataclass(frozen=True)
class Reproduction:
    build: api.Build
    differences: list[str]  # In outputs and metrics.
    environment_changes: list[str]


def not_rebuilt(problems: Sequence[str]) -> TaskFailed:
    advice = "`rwmeta workflows retire NAME` stops rebuilding a workflow that is no longer wanted."
    return TaskFailed("\n".join(["these tasks were not rebuilt:", *problems, advice]))


def _reports_on(task: Task, tasks: Sequence[Task]) -> list[str]:
    """The reports that read a task's outputs, or what dataset tasks made from those alone. Tasks are in order."""
    models: dict[str | None, set[str]] = defaultdict(set)  # The model tasks whose results a task's outputs show.
    found = []
    for other in tasks:
        read = [given for given in other.inputs if given.version == "latest"]
        sources = {given.from_ for given in read}
        upstream = {model for source in sources for model in models[source]}
        nearest = upstream & sources or upstream
        models[other.name] = {"model": {other.name}, "dataset": nearest, "report": set()}[other.kind]
        direct = [given.name for given in read if given.from_ == task.name]
        if other.kind == "report" and (other.evaluates in (None, *direct) if direct else nearest == {task.name}):
            found.append(other.name)
    return found


def _raise_failures(recipes: Sequence[Recipe], errors: Mapping[int, BaseException], problems: Sequence[str]) -> None:
    for error in errors.values():
        if isinstance(error, Cancelled) or not isinstance(error, RwmetaError | OSError):
            raise error
    lines = [f"{recipes[place].workflow}/{recipes[place].name}: {errors[place]}" for place in sorted(errors)]
    if problems or (errors and recipes[0].rebuilding):
        raise not_rebuilt([*problems, *lines])
    if failed := [error for error in errors.values() if not isinstance(error, _Skipped)]:
        raise failed[0] if len(failed) == 1 else TaskFailed("\n".join(["these tasks did not succeed:", *lines]))


class _Skipped(TaskFailed):
    """A task did not start, because one that it needs did not succeed."""


class Engine:
    """Runs independent tasks side by side. ``say`` gets a line for each, from several threads.

    ``runner`` is local, kubernetes or slurm. ``parallel`` is how many attempts may run or be queued at once.
    """

    def __init__(
        self,
        client: Client,
        say: Callable[[str], object] = lambda _: None,
        *,
        parallel: int | None = None,
        runner: str | None = None,
    ) -> None:
        if parallel is not None and not 1 <= parallel <= limits.PARALLEL:
            raise Invalid(f"parallel must be between 1 and {limits.PARALLEL}")
        self._client, self._say, self._parallel, self._runner_name = client, say, parallel, runner

    @property
    def runner(self) -> str:
        usual = "kubernetes" if os.environ.get("RWMETA_TEAM_FOLDER") else "local"
        return self._runner_name or os.environ.get("RWMETA_RUNNER") or usual

    def _runner(self) -> Runner:
        """Each run has a runner of its own, since an image's tag may have moved since the last."""
        client, name, team_folder = self._client, self.runner, os.environ.get("RWMETA_TEAM_FOLDER")
        if name == "local":
            return LocalRunner(client.home, client._cache.folder)
        if name == "slurm":
            from rwmeta.workflow.slurm import SlurmRunner

            return SlurmRunner(client.home, client._cache.folder)
        if name != "kubernetes":
            raise Invalid(f"the runner is local, kubernetes or slurm, and not {name!r}")
        if not team_folder:
            raise Invalid("the runner kubernetes needs RWMETA_TEAM_FOLDER. From a laptop, use `rwmeta submit`")
        with needs_extra("cluster", "running tasks on Kubernetes"):
            from rwmeta.jobs.cluster import Cluster
            from rwmeta.workflow.kubernetes import KubernetesRunner
        return KubernetesRunner(client.home, Path(team_folder), Cluster())

    def _builder(self, record: Record, dry: bool = False) -> Builder:
        runner, say = self._runner(), (lambda _: None) if dry else self._say
        return Builder(self._client, runner, record, Slots(self._parallel or runner.parallel), say, dry)

    @contextmanager
    def _recorded(self, record: Record) -> Iterator[api.Ending]:
        ending = api.Ending(state="succeeded")
        record.start()
        self._say(f"This is run {record.run}.")
        try:
            yield ending
        except BaseException as error:
            ending.state = "cancelled" if isinstance(error, Cancelled | KeyboardInterrupt) else "failed"
            ending.message = as_text(error) if ending.state == "failed" else None
            raise
        finally:
            record.finish(ending, self._say)

    def _run_tasks(self, builder: Builder, work: Callable[[int], Outcome]) -> dict[int, Outcome | BaseException]:
        """Return what became of each task, by its place."""
        record, outcomes = builder.record, dict[int, Outcome | BaseException]()

        def recorded(place: int) -> None:
            record.check()
            record.update(task := record.tasks[place], state="running", started=datetime.now(UTC))
            try:
                outcomes[place] = outcome = work(place)
            except BaseException as error:
                state = "cancelled" if isinstance(error, Cancelled) else "failed"
                record.update(task, error, state=state, finished=datetime.now(UTC))
                raise
            state = "reused" if outcome.reused else "succeeded"
            record.update(task, outcome.reason, state=state, build=outcome.build.id, finished=datetime.now(UTC))

        def interrupted() -> None:
            record.cancelled.set()
            builder.say("Cancelling: waiting for the tasks to end.")

        needs = [[number - 1 for number in task.needs] for task in record.tasks]
        outcomes |= in_order(needs, recorded, builder.slots.count, interrupted)
        for place, task in enumerate(record.tasks):
            if place not in outcomes and not record.cancelled.is_set():
                first = next(
                    record.tasks[need].task for need in needs[place] if not isinstance(outcomes[need], Outcome)
                )
                outcomes[place] = _Skipped(f"it needs a task that failed: {first}")
                record.update(task, outcomes[place], state="skipped")
        return outcomes

    def check(self, workflow: Workflow | Path | str, folder: Path | str = ".") -> list[str]:
        """Refuse what ``run`` would refuse, and return the tasks' names in order."""
        described, project = self._open(workflow, folder)
        tasks = described.ordered()
        for task in tasks:
            project.code(task)
        return [task.name for task in tasks]

    def run(
        self,
        workflow: Source,
        folder: Path | str = ".",
        *,
        params: Mapping[str, object] | None = None,
        tasks: Collection[str] = (),
        force: bool = False,
    ) -> list[Outcome]:
        """Run a workflow's file, or a Workflow whose code is in ``folder``. A failure stops only what needs it.

        ``params`` replace the workflow's, by NAME or TASK.NAME. With ``tasks``, only those and what they need run.
        ``force`` runs those, or all, even if they could be reused.
        """
        return self.run_prepared(self.prepare(workflow, folder, params=params, tasks=tasks, force=force))

    def prepare(
        self,
        workflow: Source,
        folder: Path | str = ".",
        *,
        params: Mapping[str, object] | None = None,
        tasks: Collection[str] = (),
        force: bool = False,
        dry: bool = False,
    ) -> list[Recipe]:
        """Store the code, so that any machine can run the tasks. With ``dry``, store nothing: that is for ``plan``."""
        described, project = self._open(workflow, folder, tasks)
        every, checkout = described.ordered(), project.checkout
        wanted = choose.with_needs(every, tasks)
        changed = choose.with_params(every, params or {}, wanted)
        codes = [project.code(task) for task in every]
        has_reports = any(task.kind == "report" for task in every)
        file = None if isinstance(workflow, Workflow) or Path(workflow).suffix == ".py" else Path(workflow).name
        recipes = []
        for original, task, code in zip(every, changed, codes, strict=True):
            experiment = [code.uncommitted if checkout else None]
            experiment += [f"{name} is set for this run" for name in choose.differences(original, task)]
            recipe = Recipe(
                **dict(task),
                workflow=described.name,
                workflow_file=file,
                commit=checkout.head if checkout and not code.uncommitted else None,
                experiment=next(filter(None, experiment), None),
                stored_code=project.store(described.name, code, dry),
                workdir=code.workdir,
                reports=_reports_on(task, every) if has_reports else [],
                forced=force and (task.name in tasks or not tasks),
            )
            recipes.append(recipe)
        if not (dry or (checkout and project.uncommitted_workflow)):
            teams = {recipe.name: recipe.kept() for recipe in recipes if not recipe.experiment}
            kept = api.Definitions(tasks=[task.name for task in every], recipes=teams)
            self._client._connection.send("PUT", f"/workflows/{described.name}", kept)
        return [recipe for recipe in recipes if recipe.name in wanted]

    def plan(self, recipes: Sequence[Recipe]) -> list[Planned]:
        """Say what ``run_prepared`` would do, and do none of it."""
        builder = self._builder(Record(self._client, recipes), dry=True)
        run, planned = Run(builder), list[Planned]()
        for task, recipe in zip(builder.record.tasks, recipes, strict=True):
            action: Literal["reuse", "run", "maybe"]
            try:
                if first := [planned[need - 1].task for need in task.needs if planned[need - 1].action != "reuse"]:
                    action, reason = ("run", "it is forced") if recipe.forced else ("maybe", f"it needs {first[0]}")
                else:
                    action, reason = "reuse", f"build {run.task(task.number, recipe).build.id}"
            except WouldRun as cause:
                action, reason = "run", str(cause)
            planned.append(Planned(recipe.workflow, recipe.name, action, reason))
        return planned

    def rebuild(self, workflow: str | None = None) -> list[Outcome]:
        """Run the stale tasks, as the team last ran them, on its latest inputs. A failure stops only what needs it."""
        return self.run_prepared(*self.prepare_stale(workflow))

    def prepare_stale(self, workflow: str | None = None) -> tuple[list[Recipe], list[str]]:
        """Return the stale tasks that can be run, and what is wrong with the others."""
        recipes, problems = [], []
        for stale in (stale for stale in self._client.stale() if workflow in (None, stale.workflow)):
            label = f"{stale.workflow}/{stale.task}"
            if stale.blocked:
                problems.append(f"{label}: {stale.reasons[-1]}")
                continue
            try:
                recipe = Recipe.read(current(self._client, stale.workflow, stale.task).recipe, label)
                recipes.append(recipe.model_copy(update={"rebuilding": True}))
            except Conflict as error:
                problems.append(str(error))
        return recipes, problems

    def run_prepared(
        self, recipes: Sequence[Recipe], problems: Sequence[str] = (), run: int | None = None
    ) -> list[Outcome]:
        """``run`` is the id of a record that was added for these recipes, as a submitted run's is."""
        if not recipes:
            _raise_failures(recipes, {}, problems)
            return []
        record = Record(self._client, recipes, run or add_run(self._client, recipes))
        with self._recorded(record) as ending:
            running = Run(builder := self._builder(record))
            ended = self._run_tasks(builder, lambda place: running.task(place + 1, recipes[place]))
            if running.measured and (uri := os.environ.get("MLFLOW_TRACKING_URI")):
                builds = [running.measured[build] for build in sorted(running.measured)]
                ending.mlflow = copy_to_mlflow(uri, self._client.team, builds, self._client.home)
            if len(ended) < len(recipes):
                record.check()
            _raise_failures(recipes, {p: e for p, e in ended.items() if isinstance(e, BaseException)}, problems)
        return [outcome for _, outcome in sorted(ended.items()) if isinstance(outcome, Outcome)]

    def reproduce(self, build: int) -> Reproduction:
        """Run a build again from its pins. The new outputs do not become their volumes' latest versions."""
        old = self._client.build(build)
        recipe = Recipe.read(old.recipe, f"build {build}")
        if old.stale and any(link.erased_files for link in old.inputs):
            raise Conflict(f"build {build} cannot be reproduced: a file that it read has been erased")
        if old.image and not old.image.startswith("local@"):  # Its tag may name another image by now.
            recipe = recipe.model_copy(update={"image": old.image})
        record = Record(self._client, [recipe], add_run(self._client, [recipe], f"reproduce {build}"))
        with self._recorded(record):
            run = Run(builder := self._builder(record))
            ended = self._run_tasks(builder, lambda _: Outcome(run.reproduce(recipe, old), reused=False))[0]
            if isinstance(ended, BaseException):
                raise ended
        new = ended.build
        differences = [
            f"{now.volume} version {now.version} differs from version {then.version}"
            for then, now in zip(old.outputs, new.outputs, strict=True)
            if then.digest != now.digest
        ]
        differences += [
            f"{name} was {old.metrics.get(name)}, and is {new.metrics.get(name)}"
            for name in sorted(old.metrics | new.metrics)
            if not same_measure(old.metrics.get(name), new.metrics.get(name))
        ]
        then, now = set(old.packages), set(self._client.build(new.id).packages)
        changes = [f"{'no longer' if package in then else 'now'} has {package}" for package in sorted(then ^ now)]
        return Reproduction(new, differences, changes)

    def _open(
        self, workflow: Workflow | Path | str, folder: Path | str, tasks: Collection[str] = ()
    ) -> tuple[Workflow, Project]:
        file, read = None, set[Path]()
        if not isinstance(workflow, Workflow):
            from rwmeta.workflow.load import files_read, load

            file = Path(workflow)
            # A link from outside Git must not make uncommitted code the team's.
            if file.is_symlink() and not repository(file.parent.resolve()) and repository(file.resolve().parent):
                file = file.resolve()
            with files_read() if file.suffix == ".py" else nullcontext(read) as read:
                workflow, folder = load(file), file.parent
        wanted = choose.with_needs(every := workflow.ordered(), tasks)
        for task in (task for task in every if task.name in wanted):
            for given in (given for given in task.inputs if not given.from_):
                try:
                    self._client.version(
                        str(given.name), None if given.version in ("latest", "previous") else given.version
                    )
                except NotFound as error:
                    where = f"{file or workflow.name}: task {task.name}, input at {given.mount_path}"
                    raise NotFound(f"{where}: {error}") from None
        return workflow, Project(self._client, Path(folder), file, read)
