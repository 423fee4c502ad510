"""Routes that record builds and list them."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.errors import Conflict, Invalid
from rwmeta.fields import Digest, Name, Number, Text, VolumeName
from rwmeta.service.calls import AfterNumber, Caller, Limit, owner_and_name, page
from rwmeta.service.current import make_current, own_build
from rwmeta.service.database import its, matching, upsert
from rwmeta.service.erasing import mark_stale
from rwmeta.service.routes import Router
from rwmeta.service.summaries import load
from rwmeta.service.tables import builds, inputs, outputs, stale_builds, versions
from rwmeta.service.uploads import seal

router = Router("builds")
_ADD_INPUT, _ADD_OUTPUT = inputs.insert(), outputs.insert()


@cache
def _adding(dialect: str) -> Any:
    return upsert(dialect, builds).on_conflict_do_nothing().returning(builds.c.id, builds.c.workflow, builds.c.task)


@cache
def _listing(*columns: str) -> sa.Select[int]:
    query = sa.select(builds.c.id).where(matching(builds, *columns), builds.c.id > sa.bindparam("its_after"))
    return query.order_by(builds.c.id).limit(sa.bindparam("its_limit", type_=sa.Integer))


def link_inputs(db: sa.Connection, call: Caller, build: int, task: str, uses: Sequence[api.Use]) -> bool:
    """Return whether any of them is stale."""
    stale = False
    for position, use in enumerate(uses):
        used = call.readable(db, *owner_and_name(use.volume), use.version)
        if use.digest not in (None, used.digest):
            raise Conflict(f"a file was erased from {use.volume} while {task} read it: run it again")
        stale |= used.stale
        db.execute(_ADD_INPUT, {"build_id": build, "position": position, "version_id": used.id, "follows": use.follows})
    return stale


@router.post("/builds")
def record_build(call: Caller, new: api.NewBuild) -> api.Build:
    """Append a build and seal its outputs, all or nothing."""
    if len({draft.name for draft in new.outputs}) < len(new.outputs):
        raise Invalid("a build makes at most one version of a volume")
    if new.workflow == api.COMPOSED:
        raise Invalid(f"the name {api.COMPOSED} is reserved: give the workflow another")
    facts = new.model_dump(exclude={"inputs", "outputs", "current"}) | new.model_dump(mode="json", include={"metrics"})
    with call.database.writing() as db:
        if new.reproduces:
            own_build(db, call, new.reproduces)
        build = db.execute(_adding(db.dialect.name), facts | {"team": call.team, "created_by": call.name}).first()
        if build is None:  # The same request again.
            return load(db, db.scalars(sa.select(builds.c.id).filter_by(team=call.team, uid=new.uid)).all())[0]
        stale = link_inputs(db, call, build.id, new.task, new.inputs)
        for position, draft in enumerate(new.outputs):
            made = seal(db, call, draft, new.kind)
            db.execute(_ADD_OUTPUT, {"build_id": build.id, "position": position, "version_id": made})
        if stale:
            mark_stale(db, [build.id])
        if new.current:
            make_current(db, call, build, new.recipe, definition=new.recipe)
        return load(db, [build.id])[0]


def _touching(volume_id: int) -> sa.ColumnElement[bool]:
    sides = (sa.select(side.c.build_id).join(versions).filter_by(volume_id=volume_id) for side in (inputs, outputs))
    return builds.c.id.in_(sa.union(*sides))


@router.get("/builds")
def list_builds(
    call: Caller,
    workflow: Name | None = None,
    model: VolumeName | None = None,
    dataset: VolumeName | None = None,
    key: Digest | None = None,
    node: Text | None = None,
    after: AfterNumber = 0,
    limit: Limit = limits.PAGE,
) -> api.Page[api.Build]:
    """The team's builds, oldest first. `model` and `dataset` each name a volume that a build read or made."""
    exact = {name: value for name, value in (("team", call.team), ("workflow", workflow), ("key", key)) if value}
    query = _listing(*exact)
    if node is not None:
        query = query.where(builds.c.nodes.cast(sa.Text).icontains(json.dumps(node), autoescape=True))
    with call.database.reading() as db:
        for volume in filter(None, (model, dataset)):
            query = query.where(_touching(call.volume(db, *owner_and_name(volume)).id))
        found = db.scalars(query, its(**exact, after=after, limit=limit)).all()
        return page(load(db, found), limit, lambda build: build.id)


@router.get("/builds/{build}")
def get_build(call: Caller, build: Number) -> api.FullBuild:
    with call.database.reading() as db:
        row = own_build(db, call, build)
        stale = db.execute(stale_builds.select().filter_by(build_id=build)).first() is not None
        return api.FullBuild(**dict(load(db, [build])[0]), recipe=row.recipe, packages=row.packages, stale=stale)
