"""rwmeta workflows, stale, rebuild and reproduce."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from rwmeta import limits
from rwmeta.api import Stale
from rwmeta.cli.common import Group, Run, bounded, number, option, say
from rwmeta.errors import Invalid

if TYPE_CHECKING:
    from rwmeta.workflow.recipe import Recipe
    from rwmeta.workflow.run import Outcome


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not like rate=0.1 or train.rate=0.1")
    return name, value


group = Group("workflows", "Check, run and retire workflows.")
top = Group()
FILE = option("file", "a workflow in YAML, or in Python if its name ends in .py", type=Path)
PARALLEL = option(
    "--parallel",
    "how many tasks, trials and pieces run at once; default: the cores, or 256 on a cluster",
    type=bounded(int, 1, limits.PARALLEL),
)
RUNNER = option("--runner", "where tasks run; default: RWMETA_RUNNER", choices=("local", "kubernetes", "slurm"))
CHOICES = (
    option(
        "--set",
        "NAME=VALUE or TASK.NAME=VALUE: a parameter; can be repeated",
        type=_setting,
        action="append",
        default=[],
    ),
    option("--task", "only this task and what it needs; can be repeated", action="append", default=[]),
    option("--force", "run the tasks that --task names, or all, even if they could be reused", action="store_true"),
)


def prepare(run: Run, dry: bool = False) -> list["Recipe"]:
    from rwmeta.workflow.values import typed

    if len(params := {name: typed(value) for name, value in run.set}) < len(run.set):
        raise Invalid("--set names a parameter twice")
    return run.engine().prepare(run.file, params=params, tasks=run.task, force=run.force, dry=dry)


def _outcome(outcome: "Outcome") -> str:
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
    order = run.engine().check(run.file)
    run.show({"tasks": order}, *order)


@group.command(
    "run",
    FILE,
    *CHOICES,
    PARALLEL,
    RUNNER,
    option("--dry-run", "say what would run and why, and store nothing", action="store_true"),
    option(
        "--detach", "print the run's id, and go on in the background when this terminal is closed", action="store_true"
    ),
)
def run_workflow(run: Run) -> None:
    """Run a workflow, reusing each task whose pins are unchanged."""
    recipes = prepare(run, run.dry_run)
    if run.dry_run:
        run.show_each(run.engine().plan(recipes), lambda p: f"{p.action:6} {p.workflow}/{p.task}: {p.reason}", "")
    elif run.detach:
        from rwmeta.workflow.detach import detach

        started = detach(run.client, recipes, [f"--{n}={vars(run)[n]}" for n in ("parallel", "runner") if vars(run)[n]])
        say(f"`rwmeta runs logs {started} --follow` shows its output.")
        run.show({"run": started}, str(started))
    else:
        run.show_each(run.engine().run_prepared(recipes), _outcome, "")


@group.command(
    "run-prepared",
    option("file", "as `rwmeta submit` writes it", type=Path),
    option("--run", "the id of its record", type=number),
    PARALLEL,
    RUNNER,
)
def run_prepared(run: Run) -> None:
    """Run tasks whose code is stored already. A submitted job runs this."""
    from rwmeta.workflow.recipe import Recipe

    if os.environ.get("RWMETA_SUBMITTED"):
        os.umask(0o002)  # So that a colleague's erasure reaches this cache.
    run.client.home.mkdir(parents=True, exist_ok=True)
    recipes = TypeAdapter(list[Recipe]).validate_json(run.file.read_bytes())
    run.show_each(run.engine().run_prepared(recipes, run=run.run), _outcome, "")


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


@top.command("rebuild", option("--workflow", "only this workflow's"), PARALLEL, RUNNER)
def rebuild(run: Run) -> None:
    """Run the stale tasks, in order. One that fails stops only those that need it."""
    run.show_each(run.engine().rebuild(run.workflow), _outcome, "Nothing is stale.")


@top.command("reproduce", option("build", "its number", type=number), PARALLEL, RUNNER)
def reproduce(run: Run) -> int:
    """Run a build again from its pins. Exit 1 if its outputs or metrics differ."""
    result = run.engine().reproduce(run.build)
    verdict = "differs from" if result.differences else "is identical to"
    notes = (f"The environment {change}" for change in result.environment_changes)
    run.show(result, f"Build {result.build.id} {verdict} build {run.build}", *result.differences, *notes)
    return int(bool(result.differences))
