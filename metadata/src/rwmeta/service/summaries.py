"""Reads builds with their inputs and outputs, a thousand in a few hundredths of a second."""

from collections.abc import Collection
from typing import Any

import orjson
import sqlalchemy as sa
from pydantic import TypeAdapter

from rwmeta import api
from rwmeta.service.database import execute_among
from rwmeta.service.tables import Moment, builds, inputs, outputs, versions, volumes

_FIELDS = [column for column in builds.c if column.name in api.Build.model_fields]
_STORED_JSON = [column.name for column in _FIELDS if isinstance(column.type, sa.JSON)]
_AS_STORED: dict[str, sa.ColumnElement[Any]] = {name: builds.c[name].cast(sa.Text) for name in _STORED_JSON}
_AS_STORED |= {c.name: sa.type_coerce(c, sa.DateTime) for c in _FIELDS if isinstance(c.type, Moment)}
_BUILDS = sa.select(*(_AS_STORED.get(column.name, column) for column in _FIELDS)).order_by(builds.c.id)
_ENDS = sa.union_all(
    sa.select(inputs.c.position, inputs.c.build_id, inputs.c.version_id, inputs.c.follows),
    sa.select(outputs.c.position, outputs.c.build_id, outputs.c.version_id, sa.null()),
).subquery()
_IN_ORDER = sa.select(_ENDS).order_by(_ENDS.c.position)
_VERSIONS = sa.select(
    versions.c.id,
    volumes.c.team + "/" + volumes.c.name,
    versions.c.number,
    versions.c.digest,
    versions.c.kind,
    versions.c.erased_files,
    versions.c.stale,
).join_from(versions, volumes)
_LINK = ("volume", "version", "digest", "kind", "erased_files", "stale")
_MODELS = TypeAdapter(list[api.Build])


def as_json(db: sa.Connection, ids: Collection[int]) -> bytes:
    """A list of ``api.Build``, oldest first. The caller has checked whose they are.

    The rows were validated when they were written. To do so again would double the time of a wide answer.
    """
    if not ids:
        return b"[]"
    names, found = [str(column.name) for column in _FIELDS], {}
    for row in execute_among(db, _BUILDS, builds.c.id, ids).all():
        build: dict[str, Any] = dict(zip(names, row, strict=True), inputs=[], outputs=[])
        for name in _STORED_JSON:
            build[name] = orjson.Fragment(build[name])
        found[build["id"]] = build
    # In one join, PostgreSQL would search the versions' index anew for each link.
    ends = execute_among(db, _IN_ORDER, _ENDS.c.build_id, ids).all()
    used = execute_among(db, _VERSIONS, versions.c.id, {end[2] for end in ends}).all()
    links = {key: dict(zip(_LINK, values, strict=True), follows=False) for key, *values in used}
    for _, owner, key, follows in ends:
        side = found[owner]["outputs" if follows is None else "inputs"]
        side.append({**links[key], "follows": True} if follows else links[key])
    return orjson.dumps(list(found.values()), option=orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z)


def load(db: sa.Connection, ids: Collection[int]) -> list[api.Build]:
    return _MODELS.validate_json(as_json(db, ids))
