"""Routes that say which build stands for each task: for the team, or for one member who has run an experiment."""

from typing import Any

import sqlalchemy as sa

from rwmeta import api
from rwmeta.errors import NotFound
from rwmeta.fields import Name
from rwmeta.service.calls import ERASED, Caller, Row
from rwmeta.service.database import upsert
from rwmeta.service.routes import Router
from rwmeta.service.tables import (
    builds,
    experiments,
    followed,
    followed_production,
    inputs,
    outputs,
    own_latest,
    tasks,
    versions,
    volumes,
)

router = Router("builds")


def own_build(db: sa.Connection, call: Caller, build: int) -> Row:
    row = db.execute(builds.select().filter_by(id=build, team=call.team)).first()
    if row is None:
        raise NotFound(f"team {call.team} has no build {build}")
    return row


def _set(db: sa.Connection, table: sa.Table, key: dict[str, Any], **values: Any) -> None:
    db.execute(upsert(db, table).values(**key, **values).on_conflict_do_update(index_elements=list(key), set_=values))


def make_latest(db: sa.Connection, call: Caller, volume_id: int, number: int) -> None:
    """Make a version the team's latest. If that is news, it takes the place of everyone's experiments."""
    other = volumes.update().filter_by(id=volume_id).where(volumes.c.latest.is_distinct_from(number))
    moved = db.execute(other.values(latest=number)).rowcount
    db.execute(versions.update().filter_by(volume_id=volume_id, number=number).values(was_latest=True))
    db.execute(own_latest.delete().filter_by(volume_id=volume_id, **{} if moved else {"by": call.name}))


def make_own_latest(db: sa.Connection, call: Caller, volume_id: int, number: int) -> None:
    _set(db, own_latest, {"volume_id": volume_id, "by": call.name}, number=number)


def _made(db: sa.Connection, build: Row) -> list[Row]:
    made = sa.select(versions).join(outputs).where(outputs.c.build_id == build.id, ~ERASED)
    return list(db.execute(made.order_by(versions.c.volume_id)))


def _in_production(recipe: dict[str, Any] | None) -> list[int]:
    """The positions of the inputs that ask for `version: production`. Another program's recipe may have any shape."""
    given = (recipe or {}).get("inputs")
    listed = enumerate(given if isinstance(given, list) else ())
    return [position for position, one in listed if isinstance(one, dict) and one.get("version") == "production"]


def make_current(db: sa.Connection, call: Caller, build: Row, recipe: dict[str, Any] | None, **more: Any) -> None:
    task = {"team": call.team, "workflow": build.workflow, "task": build.task}
    # This locks the task's row, so that two builds of one task take turns at what follows.
    _set(db, tasks, task, build_id=build.id, recipe=recipe, **more)
    db.execute(experiments.delete().filter_by(**task, by=call.name))
    db.execute(followed.delete().filter_by(**task))
    read = sa.select(*map(sa.literal, task.values()), inputs.c.position, versions.c.volume_id, versions.c.number)
    read = read.join_from(inputs, versions).where(inputs.c.build_id == build.id, inputs.c.follows)
    db.execute(followed.insert().from_select(followed.c.keys(), read))
    db.execute(followed_production.delete().filter_by(**task))
    if positions := _in_production(recipe):
        staged = sa.select(*map(sa.literal, task.values()), inputs.c.position, inputs.c.version_id)
        staged = staged.where(inputs.c.build_id == build.id, inputs.c.position.in_(positions))
        db.execute(followed_production.insert().from_select(followed_production.c.keys(), staged))
    for version in _made(db, build):
        make_latest(db, call, version.volume_id, version.number)


@router.put("/current")
def set_current(call: Caller, current: api.Current) -> None:
    """Let a recorded build stand for its task. Its outputs become their volumes' latest versions."""
    with call.database.writing() as db:
        build = own_build(db, call, current.build)
        if not current.experiment:
            make_current(db, call, build, current.recipe)
            return
        task = {"team": call.team, "workflow": build.workflow, "task": build.task, "by": call.name}
        _set(db, experiments, task, build_id=build.id)
        for version in _made(db, build):
            make_own_latest(db, call, version.volume_id, version.number)


@router.get("/workflows/{workflow}/tasks/{task}")
def get_current(call: Caller, workflow: Name, task: Name, experiment: bool = False) -> api.Current:
    """The team's build of a task, or the caller's last experiment with it."""
    table, own = (experiments, {"by": call.name}) if experiment else (tasks, {})
    with call.database.reading() as db:
        row = db.execute(table.select().filter_by(team=call.team, workflow=workflow, task=task, **own)).first()
    if row is None:
        raise NotFound(f"{workflow}/{task} has never been built")
    return api.Current(build=row.build_id, recipe=None if experiment else row.recipe, experiment=experiment)


@router.put("/workflows/{workflow}")
def keep_tasks(call: Caller, workflow: Name, kept: api.Definitions) -> api.TaskNames:
    """Note how the tasks are defined now. Retire the workflow's others, and return their names. Their builds stay."""
    own = {"team": call.team, "workflow": workflow}
    others = tasks.delete().filter_by(**own).where(tasks.c.task.not_in(kept.tasks))
    with call.database.writing() as db:
        for task, recipe in sorted(kept.recipes.items()):
            db.execute(tasks.update().filter_by(**own, task=task).values(definition=recipe))
        return api.TaskNames.model_construct(tasks=sorted(db.scalars(others.returning(tasks.c.task))))
