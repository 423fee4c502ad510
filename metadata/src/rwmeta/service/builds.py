"""Routes that record builds, list them, and say which one stands for each task."""

from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter

from rwmeta import api, limits
from rwmeta.errors import Invalid, NotFound
from rwmeta.fields import Digest, Name, Number, VolumeName
from rwmeta.service.calls import AfterNumber, Call, Caller, Limit, Row, owner_and_name, page
from rwmeta.service.database import upsert
from rwmeta.service.summaries import load
from rwmeta.service.tables import builds, followed, inputs, outputs, tasks, versions, volumes
from rwmeta.service.uploads import seal

router = APIRouter(tags=["builds"])


def _own(db: sa.Connection, call: Caller, build: int) -> Row:
    row = db.execute(builds.select().filter_by(id=build, team=call.team)).first()
    if row is None:
        raise NotFound(f"team {call.team} has no build {build}")
    return row


def _make_current(db: sa.Connection, call: Caller, build: Row, recipe: dict[str, Any] | None) -> None:
    values = {"build_id": build.id, "recipe": recipe}
    task = {"team": call.team, "workflow": build.workflow, "task": build.task}
    # This locks the task's row, so that two builds of one task take turns at what follows.
    db.execute(upsert(db, tasks).values(**task, **values).on_conflict_do_update(index_elements=list(task), set_=values))
    db.execute(followed.delete().filter_by(**task))
    read = sa.select(*map(sa.literal, task.values()), inputs.c.position, versions.c.volume_id, versions.c.number)
    read = read.join_from(inputs, versions).where(inputs.c.build_id == build.id, inputs.c.follows)
    db.execute(followed.insert().from_select(followed.c.keys(), read))
    made = sa.select(versions).join(outputs).where(outputs.c.build_id == build.id).order_by(versions.c.volume_id)
    for version in db.execute(made).all():
        db.execute(volumes.update().filter_by(id=version.volume_id).values(latest=version.number))


@router.post("/builds")
def record_build(call: Call, new: api.NewBuild) -> api.Build:
    """Append a build and seal its outputs, all or nothing."""
    if len({draft.name for draft in new.outputs}) < len(new.outputs):
        raise Invalid("a build makes at most one version of a volume")
    facts = new.model_dump(exclude={"inputs", "outputs", "current"})
    with call.database.writing() as db:
        if new.reproduces:
            _own(db, call, new.reproduces)
        insert = upsert(db, builds).values(**facts, team=call.team, created_by=call.name)
        build = db.execute(insert.on_conflict_do_nothing().returning(builds)).first()
        if build is None:  # The same request again.
            return load(db, db.scalars(sa.select(builds.c.id).filter_by(team=call.team, uid=new.uid)).all())[0]
        for position, use in enumerate(new.inputs):
            used = call.version(db, *owner_and_name(use.volume), use.version).id
            db.execute(
                inputs.insert().values(build_id=build.id, position=position, version_id=used, follows=use.follows)
            )
        for position, draft in enumerate(new.outputs):
            made = seal(db, call, draft, new.kind)
            db.execute(outputs.insert().values(build_id=build.id, position=position, version_id=made))
        if new.current:
            _make_current(db, call, build, new.recipe)
        else:
            # A volume with no latest version could not be read at all.
            for draft in sorted(new.outputs, key=lambda draft: draft.name):
                first = volumes.update().filter_by(team=call.team, name=draft.name, latest=None)
                db.execute(first.values(latest=draft.version))
        return load(db, [build.id])[0]


def _touching(volume_id: int) -> sa.ColumnElement[bool]:
    sides = (sa.select(side.c.build_id).join(versions).filter_by(volume_id=volume_id) for side in (inputs, outputs))
    return builds.c.id.in_(sa.union(*sides))


@router.get("/builds")
def list_builds(
    call: Call,
    workflow: Name | None = None,
    model: VolumeName | None = None,
    dataset: VolumeName | None = None,
    key: Digest | None = None,
    after: AfterNumber = 0,
    limit: Limit = limits.PAGE,
) -> api.Page[api.Build]:
    """The team's builds, oldest first. `model` and `dataset` each name a volume that a build read or made."""
    exact = {name: value for name, value in (("team", call.team), ("workflow", workflow), ("key", key)) if value}
    query = sa.select(builds.c.id).filter_by(**exact).where(builds.c.id > after).order_by(builds.c.id).limit(limit)
    with call.database.reading() as db:
        for volume in filter(None, (model, dataset)):
            query = query.where(_touching(call.volume(db, *owner_and_name(volume)).id))
        return page(load(db, db.scalars(query).all()), limit, lambda build: build.id)


@router.get("/builds/{build}")
def get_build(call: Call, build: Number) -> api.FullBuild:
    with call.database.reading() as db:
        row = _own(db, call, build)
        return api.FullBuild(**dict(load(db, [build])[0]), recipe=row.recipe, packages=row.packages)


@router.put("/current")
def set_current(call: Call, current: api.Current) -> None:
    """Let a recorded build stand for its task. Its outputs become their volumes' latest versions."""
    with call.database.writing() as db:
        _make_current(db, call, _own(db, call, current.build), current.recipe)


@router.get("/workflows/{workflow}/tasks/{task}")
def get_current(call: Call, workflow: Name, task: Name) -> api.Current:
    with call.database.reading() as db:
        row = db.execute(tasks.select().filter_by(team=call.team, workflow=workflow, task=task)).first()
    if row is None:
        raise NotFound(f"{workflow}/{task} has never been built")
    return api.Current(build=row.build_id, recipe=row.recipe)


@router.put("/workflows/{workflow}")
def keep_tasks(call: Call, workflow: Name, kept: api.TaskNames) -> None:
    """Stop watching the workflow's other tasks for staleness. Their builds stay."""
    with call.database.writing() as db:
        db.execute(tasks.delete().filter_by(team=call.team, workflow=workflow).where(tasks.c.task.not_in(kept.tasks)))
