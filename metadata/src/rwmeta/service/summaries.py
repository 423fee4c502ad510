"""Reads builds with their inputs and outputs, a thousand in a few hundredths of a second."""

from collections.abc import Collection
from typing import Any

import orjson
import sqlalchemy as sa
from pydantic import TypeAdapter

from rwmeta import api
from rwmeta.service.database import among
from rwmeta.service.tables import builds, inputs, outputs, versions, volumes

_FIELDS = [column for column in builds.c if column.name in api.Build.model_fields]
_STORED_JSON = [column.name for column in _FIELDS if isinstance(column.type, sa.JSON)]
_BUILDS = sa.select(*(c.cast(sa.Text) if c.name in _STORED_JSON else c for c in _FIELDS)).order_by(builds.c.id)
_ENDS = sa.union_all(
    sa.select(inputs, sa.literal_column("'inputs'").label("side")),
    sa.select(outputs, sa.false(), sa.literal_column("'outputs'")),
).subquery()
_LINKS = (
    sa.select(_ENDS.c.build_id, _ENDS.c.side, volumes.c.team + "/" + volumes.c.name, versions.c.number)
    .add_columns(versions.c.digest, versions.c.kind, _ENDS.c.follows)
    .join_from(_ENDS, versions, versions.c.id == _ENDS.c.version_id)
    .join(volumes)
    .order_by(_ENDS.c.position)
)
_MODELS = TypeAdapter(list[api.Build])


def as_json(db: sa.Connection, ids: Collection[int]) -> bytes:
    """A list of ``api.Build``, oldest first. The caller has checked whose they are.

    The rows were validated when they were written. To do so again would double the time of a wide answer.
    """
    names, found = [str(column.name) for column in _FIELDS], {}
    for row in db.execute(_BUILDS.where(among(db, builds.c.id, ids))).all():
        build: dict[str, Any] = dict(zip(names, row, strict=True), inputs=[], outputs=[])
        for name in _STORED_JSON:
            build[name] = orjson.Fragment(build[name])
        found[build["id"]] = build
    links = db.execute(_LINKS.where(among(db, _ENDS.c.build_id, ids))).all()
    for owner, side, volume, number, digest, kind, follows in links:
        link = {"volume": volume, "version": number, "digest": digest, "kind": kind, "follows": follows}
        found[owner][side].append(link)
    return orjson.dumps(list(found.values()), option=orjson.OPT_UTC_Z)


def load(db: sa.Connection, ids: Collection[int]) -> list[api.Build]:
    return _MODELS.validate_json(as_json(db, ids))
