"""Runs workflows, rebuilds what is stale, and reproduces builds."""

import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rwmeta import api
from rwmeta.client.core import Client
from rwmeta.errors import Conflict, NotFound, RwmetaError, TaskFailed, needs_extra
from rwmeta.fields import same_measure
from rwmeta.workflow.code import Project
from rwmeta.workflow.history import current
from rwmeta.workflow.local import LocalRunner
from rwmeta.workflow.model import Task, Workflow
from rwmeta.workflow.recipe import Recipe
from rwmeta.workflow.run import Outcome, Run
from rwmeta.workflow.sources import repository
from rwmeta.workflow.tracking import copy_to_mlflow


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


class Engine:
    """Tasks run one after another. ``say`` gets a line for each."""

    def __init__(self, client: Client, say: Callable[[str], object] = lambda _: None) -> None:
        self._client, self._say = client, say

    def _start(self) -> Run:
        """Each run has a runner of its own, since an image's tag may have moved since the last."""
        client = self._client
        if not (team_folder := os.environ.get("RWMETA_TEAM_FOLDER")):
            return Run(client, LocalRunner(client.home, client._cache.folder), self._say)
        with needs_extra("cluster", "running tasks on Kubernetes"):
            from rwmeta.jobs.cluster import Cluster
            from rwmeta.workflow.kubernetes import KubernetesRunner
        return Run(client, KubernetesRunner(client.home, Path(team_folder), Cluster()), self._say)

    def check(self, workflow: Workflow | Path | str, folder: Path | str = ".") -> list[str]:
        """Refuse what ``run`` would refuse, and return the tasks' names in order."""
        described, project = self._open(workflow, folder)
        tasks = described.ordered()
        for task in tasks:
            project.code(task)
        return [task.name for task in tasks]

    def run(self, workflow: Workflow | Path | str, folder: Path | str = ".") -> list[Outcome]:
        """Run a workflow's file, or a Workflow whose code is in ``folder``. A task that fails stops the rest."""
        return self.run_prepared(self.prepare(workflow, folder))

    def prepare(self, workflow: Workflow | Path | str, folder: Path | str = ".") -> list[Recipe]:
        """Store the code, so that any machine can run the tasks."""
        described, project = self._open(workflow, folder)
        tasks, checkout = described.ordered(), project.checkout
        codes = [project.code(task) for task in tasks]
        file = None if isinstance(workflow, Workflow) or Path(workflow).suffix == ".py" else Path(workflow).name
        recipes = [
            Recipe(
                **dict(task),
                workflow=described.name,
                workflow_file=file,
                commit=checkout.head if checkout and not code.uncommitted else None,
                experiment=code.uncommitted if checkout else None,
                stored_code=project.store(described.name, code),
                workdir=code.workdir,
                reports=_reports_on(task, tasks),
            )
            for task, code in zip(tasks, codes, strict=True)
        ]
        if not (checkout and project.uncommitted_workflow):
            teams = {recipe.name: recipe.stored() for recipe in recipes if not recipe.experiment}
            kept = api.Definitions(tasks=[task.name for task in tasks], recipes=teams)
            self._client._connection.send("PUT", f"/workflows/{described.name}", kept)
        return recipes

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

    def run_prepared(self, recipes: Sequence[Recipe], problems: Sequence[str] = ()) -> list[Outcome]:
        run, outcomes, problems = self._start(), [], list(problems)
        failed: set[object] = set()  # Tasks, and their outputs.
        for recipe in recipes:
            needs = {run.volume(given.name) for given in recipe.inputs if not isinstance(given.version, int)}
            try:
                if failed & {*needs, *((recipe.workflow, task) for task in recipe.after)}:
                    raise TaskFailed("it needs a task that failed")
                outcomes.append(run.task(recipe))
            except (RwmetaError, OSError) as error:
                if not recipe.rebuilding:
                    raise
                problems.append(f"{recipe.workflow}/{recipe.name}: {error}")
                failed |= {(recipe.workflow, recipe.name), *(run.volume(output.name) for output in recipe.outputs)}
        if run.measured and (uri := os.environ.get("MLFLOW_TRACKING_URI")):
            copy_to_mlflow(uri, self._client.team, run.measured.values(), self._client.home)
        if problems:
            raise not_rebuilt(problems)
        return outcomes

    def reproduce(self, build: int) -> Reproduction:
        """Run a build again from its pins. The new outputs do not become their volumes' latest versions."""
        old = self._client.build(build)
        recipe = Recipe.read(old.recipe, f"build {build}")
        if old.stale and any(link.erased_files for link in old.inputs):
            raise Conflict(f"build {build} cannot be reproduced: a file that it read has been erased")
        inputs = [self._client.version(link.volume, link.version) for link in old.inputs[: len(recipe.inputs)]]
        if old.image and not old.image.startswith("local@"):  # Its tag may name another image by now.
            recipe = recipe.model_copy(update={"image": old.image})
        run, key = self._start(), uuid.uuid4().hex
        code = run.code(recipe)
        environment = run.runner.environment(recipe, old.params, code)
        with run.runner.claim(key):
            new = run.execute(recipe, old.params, inputs, environment, code, key, reproduces=build)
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
        then, now = set(old.packages), set(environment.packages)
        changes = [f"{'no longer' if package in then else 'now'} has {package}" for package in sorted(then ^ now)]
        return Reproduction(new, differences, changes)

    def _open(self, workflow: Workflow | Path | str, folder: Path | str) -> tuple[Workflow, Project]:
        file, read = None, set[Path]()
        if not isinstance(workflow, Workflow):
            from rwmeta.workflow.load import files_read, load

            file = Path(workflow)
            # A link from outside Git must not make uncommitted code the team's.
            if file.is_symlink() and not repository(file.parent.resolve()) and repository(file.resolve().parent):
                file = file.resolve()
            with files_read() as read:
                workflow, folder = load(file), file.parent
        for task in workflow.ordered():
            for given in (given for given in task.inputs if not given.from_):
                try:
                    self._client.version(str(given.name), given.version if isinstance(given.version, int) else None)
                except NotFound as error:
                    where = f"{file or workflow.name}: task {task.name}, input at {given.mount_path}"
                    raise NotFound(f"{where}: {error}") from None
        return workflow, Project(self._client, Path(folder), file, read)
