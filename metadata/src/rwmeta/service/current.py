"""Routes that say which build stands for each task: for the team, or for one member who has run an experiment."""

from functools import cache
from typing import Any

import sqlalchemy as sa

from rwmeta import api
from rwmeta.errors import NotFound
from rwmeta.fields import Name
from rwmeta.service.calls import ERASED, Caller, Row
from rwmeta.service.database import its, matching, upsert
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
_TASK = ("team", "workflow", "task")
_BUILD = builds.select().where(matching(builds, "id", "team"))
_MOVE = volumes.update().where(matching(volumes, "id"), volumes.c.latest.is_distinct_from(sa.bindparam("its_number")))
_NOTE_LATEST = versions.update().where(matching(versions, "volume_id", "number")).values(was_latest=True)
_DROP_ALL_LATEST = own_latest.delete().where(matching(own_latest, "volume_id"))
_DROP_OWN_LATEST = own_latest.delete().where(matching(own_latest, "volume_id", "by"))
_MADE = sa.select(versions.c.volume_id, versions.c.number).join(outputs).where(matching(outputs, "build_id"), ~ERASED)
_MADE = _MADE.order_by(versions.c.volume_id)
_FORGET = (
    experiments.delete().where(matching(experiments, *_TASK, "by")),
    *(table.delete().where(matching(table, *_TASK)) for table in (followed, followed_production)),
)
_FOLLOWS = sa.select(inputs.c.position, versions.c.volume_id, versions.c.number).join_from(inputs, versions)
_FOLLOWS = _FOLLOWS.where(matching(inputs, "build_id"), inputs.c.follows)
_TEAMS = tasks.select().where(matching(tasks, *_TASK))
_OWN = experiments.select().where(matching(experiments, *_TASK, "by"))
_DEFINE = tasks.update().where(matching(tasks, *_TASK))


def own_build(db: sa.Connection, call: Caller, build: int) -> Row:
    row = db.execute(_BUILD, its(id=build, team=call.team)).first()
    if row is None:
        raise NotFound(f"team {call.team} has no build {build}")
    return row


@cache
def _setting(dialect: str, table: sa.Table, *columns: str) -> Any:
    insert = upsert(dialect, table)
    return insert.on_conflict_do_update(
        index_elements=table.primary_key, set_={name: insert.excluded[name] for name in columns}
    )


def _set(db: sa.Connection, table: sa.Table, key: dict[str, Any], **values: Any) -> None:
    db.execute(_setting(db.dialect.name, table, *values), key | values)


def make_latest(db: sa.Connection, call: Caller, volume_id: int, number: int) -> None:
    """Make a version the team's latest. If that is news, it takes the place of everyone's experiments."""
    moved = db.execute(_MOVE, its(id=volume_id, number=number) | {"latest": number}).rowcount
    db.execute(_NOTE_LATEST, its(volume_id=volume_id, number=number))
    db.execute(_DROP_ALL_LATEST if moved else _DROP_OWN_LATEST, its(volume_id=volume_id, by=call.name))


def make_own_latest(db: sa.Connection, call: Caller, volume_id: int, number: int) -> None:
    _set(db, own_latest, {"volume_id": volume_id, "by": call.name}, number=number)


def _made(db: sa.Connection, build: Row) -> list[Row]:
    return list(db.execute(_MADE, its(build_id=build.id)))


def _in_production(recipe: dict[str, Any] | None) -> list[int]:
    """The positions of the inputs that ask for `version: production`. Another program's recipe may have any shape."""
    given = (recipe or {}).get("inputs")
    listed = enumerate(given if isinstance(given, list) else ())
    return [position for position, one in listed if isinstance(one, dict) and one.get("version") == "production"]


def make_current(db: sa.Connection, call: Caller, build: Row, recipe: dict[str, Any] | None, **more: Any) -> None:
    task = {"team": call.team, "workflow": build.workflow, "task": build.task}
    # This locks the task's row, so that two builds of one task take turns at what follows.
    _set(db, tasks, task, build_id=build.id, recipe=recipe, **more)
    for statement in _FORGET:
        db.execute(statement, its(**task, by=call.name))
    if read := db.execute(_FOLLOWS, its(build_id=build.id)).mappings().all():
        db.execute(followed.insert(), [{**task, **row} for row in read])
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
    wanted = its(team=call.team, workflow=workflow, task=task, by=call.name)
    with call.database.reading() as db:
        row = db.execute(_OWN if experiment else _TEAMS, wanted).first()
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
            db.execute(_DEFINE, its(**own, task=task) | {"definition": recipe})
        return api.TaskNames.model_construct(tasks=sorted(db.scalars(others.returning(tasks.c.task))))
