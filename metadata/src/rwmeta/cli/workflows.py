"""rwmeta workflows, stale, rebuild and reproduce."""

import os
from pathlib import Path

from pydantic import TypeAdapter

from rwmeta.api import Stale
from rwmeta.cli.common import Group, Run, number, option, say
from rwmeta.workflow.engine import Engine
from rwmeta.workflow.recipe import Recipe
from rwmeta.workflow.run import Outcome

group = Group("workflows", "Check, run and retire workflows.")
top = Group()
FILE = option("file", "a workflow in YAML, or in Python if its name ends in .py", type=Path)


def _outcome(outcome: Outcome) -> str:
    build = outcome.build
    results = [f"{link.volume} version {link.version}" for link in build.outputs]
    results += [f"{name} {value:.6g}" for name, value in build.metrics.items()]
    head = f"{'reused' if outcome.reused else 'ran':6} {build.workflow}/{build.task}: build {build.id}"
    results += [f"an experiment, because {outcome.experiment}"] if outcome.experiment else []
    return ", ".join([head, *results])


def _stale(stale: Stale) -> str:
    return f"{stale.workflow}/{stale.task}: {'; '.join(stale.reasons)}"


@group.command("check", FILE)
def check(run: Run) -> None:
    """Check a workflow and its inputs, and print the order of its tasks."""
    order = Engine(run.client).check(run.file)
    run.show({"tasks": order}, *order)


@group.command("run", FILE)
def run_workflow(run: Run) -> None:
    """Run a workflow, reusing each task whose pins are unchanged."""
    run.show_each(Engine(run.client, say).run(run.file), _outcome, "")


@group.command("run-prepared", option("file", "as `rwmeta submit` writes it", type=Path))
def run_prepared(run: Run) -> None:
    """Run tasks whose code is stored already. A submitted job runs this."""
    os.umask(0o002)  # So that a colleague's erasure reaches this cache.
    run.client.home.mkdir(parents=True, exist_ok=True)
    recipes = TypeAdapter(list[Recipe]).validate_json(run.file.read_bytes())
    run.show_each(Engine(run.client, say).run_prepared(recipes), _outcome, "")


@group.command("retire", option("name", "the workflow"))
def retire(run: Run) -> None:
    """Stop rebuilding a workflow, until it is run again. Its builds and volumes stay."""
    tasks = run.client.retire(run.name)
    run.show({"tasks": tasks}, f"Retired {run.name}: {', '.join(tasks)}")


@top.command("stale")
def stale(run: Run) -> int:
    """Say which tasks are out of date, and why. Exit 1 if any is."""
    found = run.client.stale()
    run.show_each(found, _stale, "Nothing is stale.")
    return int(bool(found))


@top.command("rebuild", option("--workflow", "only this workflow's"))
def rebuild(run: Run) -> None:
    """Run the stale tasks, in order. One that fails stops only those that need it."""
    run.show_each(Engine(run.client, say).rebuild(run.workflow), _outcome, "Nothing is stale.")


@top.command("reproduce", option("build", "its number", type=number))
def reproduce(run: Run) -> int:
    """Run a build again from its pins. Exit 1 if its outputs or metrics differ."""
    result = Engine(run.client, say).reproduce(run.build)
    verdict = "differs from" if result.differences else "is identical to"
    notes = (f"The environment {change}" for change in result.environment_changes)
    run.show(result, f"Build {result.build.id} {verdict} build {run.build}", *result.differences, *notes)
    return int(bool(result.differences))
