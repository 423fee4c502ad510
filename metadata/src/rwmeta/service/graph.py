"""Walks the graph of builds. Versions of one volume with equal bytes count as one, as they do for reuse."""

from collections.abc import Collection
from typing import Literal

import sqlalchemy as sa

from rwmeta.service.database import among
from rwmeta.service.tables import builds, inputs, outputs, versions

Direction = Literal["upstream", "downstream"]
Versions = sa.Select[int] | list[int]
_GIVEN, _EQUAL = versions.alias("given"), versions.alias("equal")


def with_equals(given: Versions) -> sa.Select[int]:
    """The ids of some versions, and of those with the same bytes. Versions that were erased whole are not alike."""
    same = (_EQUAL.c.volume_id == _GIVEN.c.volume_id) & (_EQUAL.c.digest == _GIVEN.c.digest)
    alike = (_EQUAL.c.id == _GIVEN.c.id) | (_GIVEN.c.files > 0)
    return sa.select(_EQUAL.c.id).join_from(_GIVEN, _EQUAL, same).where(_GIVEN.c.id.in_(given), alike)


def _ends(db: sa.Connection, side: sa.Table, of: Collection[int]) -> sa.Select[int]:
    return sa.select(side.c.version_id).where(among(db, side.c.build_id, of))


def _makers(given: Versions) -> sa.CompoundSelect[int]:
    """The builds that made some versions. Where one has no commit, also those that made the same bytes with one."""
    made = sa.select(outputs.c.build_id).where(outputs.c.version_id.in_(given))
    commit = sa.select(builds.c.commit).where(builds.c.id == outputs.c.build_id).scalar_subquery()
    uncommitted = sa.select(outputs.c.version_id).where(outputs.c.version_id.in_(given), commit.is_(None))
    remade = sa.select(outputs.c.build_id).where(
        outputs.c.version_id.in_(with_equals(uncommitted.correlate(None))), commit.is_not(None)
    )
    return sa.union(made, remade)


def readers(given: Versions) -> sa.Select[int]:
    return sa.select(inputs.c.build_id).where(inputs.c.version_id.in_(with_equals(given))).distinct()


def _next_builds(db: sa.Connection, frontier: Versions, direction: Direction) -> sa.Select[int]:
    if direction == "upstream":
        return sa.select(_makers(frontier).subquery().c.build_id)
    if isinstance(frontier, list) and db.scalars(with_equals(frontier).limit(2)).all() == frontier:
        # The index has one version's readers in order, so a query with a limit need not read them all.
        return sa.select(inputs.c.build_id).where(inputs.c.version_id.in_(frontier)).distinct()
    return readers(frontier)


def reach(
    db: sa.Connection, team: str, version: int, direction: Direction, depth: int, limit: int
) -> tuple[set[int], bool]:
    """The team's builds that are reached from a version, and whether the limit left some out.

    It goes one generation of builds a query, so that the nearest are kept at the limit.
    """
    found: set[int] = set()
    frontier: Versions = [version]
    for _ in range(depth):
        step = _next_builds(db, frontier, direction)
        build_id = step.selected_columns.build_id
        # As a join, PostgreSQL would read through the builds in order instead of looking each one up.
        its_team = sa.select(builds.c.team).where(builds.c.id == build_id).scalar_subquery()
        reached = db.scalars(step.where(its_team == team).order_by(build_id.desc()).limit(limit + 1))
        new = [build for build in reached if build not in found]
        room = limit - len(found)
        found.update(new[:room])
        if not new or len(new) > room:
            return found, bool(new)
        frontier = _ends(db, inputs if direction == "upstream" else outputs, new).correlate(None)
    return found, False


def with_descendants(db: sa.Connection, first: Collection[int]) -> set[int]:
    """Some builds, and every build of any team that is downstream of them."""
    found, new = set(first), set(first)
    while new:
        new = set(db.scalars(readers(_ends(db, outputs, new)))) - found
        found |= new
    return found
