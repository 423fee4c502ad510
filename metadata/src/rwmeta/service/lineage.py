"""Routes that walk the graph of the caller's builds."""

from typing import Annotated, Literal

import orjson
import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from rwmeta import api, limits
from rwmeta.fields import Name
from rwmeta.service.calls import Call, Owner, Which
from rwmeta.service.database import among
from rwmeta.service.summaries import as_json, load
from rwmeta.service.tables import builds, inputs, outputs
from rwmeta.service.volumes import VERSION

router = APIRouter(tags=["lineage"])
Direction = Literal["upstream", "downstream"]


def _reach(
    db: sa.Connection, team: str, version: int, direction: Direction, depth: int, limit: int
) -> tuple[set[int], bool]:
    """The builds reached from a version, and whether the limit left some out.

    It goes one generation of builds a query, so that the nearest are kept at the limit.
    """
    near, far = (outputs, inputs) if direction == "upstream" else (inputs, outputs)
    found: set[int] = set()
    frontier: sa.ColumnElement[bool] = near.c.version_id == version
    for _ in range(depth):
        # As a join, PostgreSQL would read through the builds in order instead of looking each one up.
        its_team = sa.select(builds.c.team).where(builds.c.id == near.c.build_id).scalar_subquery()
        query = sa.select(near.c.build_id).where(frontier, its_team == team).distinct()
        reached = db.scalars(query.order_by(near.c.build_id.desc()).limit(limit + 1))
        new = [build for build in reached if build not in found]
        room = limit - len(found)
        found.update(new[:room])
        if not new or len(new) > room:
            return found, bool(new)
        frontier = near.c.version_id.in_(sa.select(far.c.version_id).where(among(db, far.c.build_id, new)))
    return found, False


def walk(db: sa.Connection, team: str, version: int, direction: Direction, depth: int, limit: int) -> api.Graph:
    found, truncated = _reach(db, team, version, direction, depth, limit)
    return api.Graph(builds=load(db, found), truncated=truncated)


@router.get(VERSION + "/lineage/{direction}", response_model=api.Graph)
def get_lineage(
    call: Call,
    owner: Owner,
    name: Name,
    which: Which,
    direction: Direction,
    depth: Annotated[int, Query(ge=1)] = limits.GRAPH_BUILDS + 1,
    limit: Annotated[int, Query(ge=1, le=limits.GRAPH_BUILDS)] = limits.PAGE,
) -> Response:
    """The builds that made a version, or that were made from it."""
    with call.database.reading() as db:
        found, truncated = _reach(db, call.team, call.version(db, owner, name, which).id, direction, depth, limit)
        graph = {"builds": orjson.Fragment(as_json(db, found)), "truncated": truncated}
    return Response(orjson.dumps(graph), media_type="application/json")
