"""Routes that walk the graph of the caller's builds."""

from typing import Annotated

import orjson
from pydantic import Field

from rwmeta import api, limits
from rwmeta.fields import Name
from rwmeta.service.calls import VERSION, Caller, Owner, Which
from rwmeta.service.graph import Direction, reach
from rwmeta.service.routes import Router
from rwmeta.service.summaries import as_json

router = Router("lineage")


@router.get(VERSION + "/lineage/{direction}", reply=api.Graph)
def get_lineage(
    call: Caller,
    owner: Owner,
    name: Name,
    which: Which,
    direction: Direction,
    depth: Annotated[int, Field(ge=1)] = limits.GRAPH_BUILDS + 1,
    limit: Annotated[int, Field(ge=1, le=limits.GRAPH_BUILDS)] = limits.PAGE,
) -> bytes:
    """The builds that made a version, or that were made from it."""
    with call.database.reading() as db:
        found, truncated = reach(db, call.team, call.version(db, owner, name, which).id, direction, depth, limit)
        graph = {"builds": orjson.Fragment(as_json(db, found)), "truncated": truncated}
    return orjson.dumps(graph)
