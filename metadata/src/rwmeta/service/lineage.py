"""Routes that walk the graph of the caller's builds."""

from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Query

from rwmeta import api, limits
from rwmeta.fields import Name
from rwmeta.service.builds import load
from rwmeta.service.calls import Call, Owner, Which
from rwmeta.service.database import among
from rwmeta.service.tables import builds, inputs, outputs
from rwmeta.service.volumes import VERSION

router = APIRouter(tags=["lineage"])
Direction = Literal["upstream", "downstream"]


def walk(db: sa.Connection, team: str, version: int, direction: Direction, depth: int, limit: int) -> api.Graph:
    """Go out from a version, one generation of builds a query, so that the nearest are kept at the limit."""
    near, far = (outputs, inputs) if direction == "upstream" else (inputs, outputs)
    found: set[int] = set()
    frontier: sa.ColumnElement[bool] = near.c.version_id == version
    for _ in range(depth):
        query = sa.select(near.c.build_id).join(builds).where(frontier, builds.c.team == team).distinct()
        reached = db.scalars(query.order_by(near.c.build_id.desc()).limit(limit + 1))
        new = [build for build in reached if build not in found]
        room = limit - len(found)
        found.update(new[:room])
        if not new or len(new) > room:
            return api.Graph(builds=load(db, found), truncated=bool(new))
        frontier = near.c.version_id.in_(sa.select(far.c.version_id).where(among(db, far.c.build_id, new)))
    return api.Graph(builds=load(db, found), truncated=False)


@router.get(VERSION + "/lineage/{direction}")
def get_lineage(
    call: Call,
    owner: Owner,
    name: Name,
    which: Which,
    direction: Direction,
    depth: Annotated[int, Query(ge=1)] = limits.GRAPH_BUILDS + 1,
    limit: Annotated[int, Query(ge=1, le=limits.GRAPH_BUILDS)] = limits.PAGE,
) -> api.Graph:
    """The builds that made a version, or that were made from it."""
    with call.database.reading() as db:
        return walk(db, call.team, call.version(db, owner, name, which).id, direction, depth, limit)
