"""Which rows of `files` a version holds.

An upload has a listing of its own, named by its id. A version that only changes some files of another is the next step
of that one's listing: it adds the rows that are new, and ends those that it replaces or removes.
"""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from rwmeta.manifest import Manifest
from rwmeta.service.calls import Row
from rwmeta.service.database import among
from rwmeta.service.tables import NO_END, blobs, files, versions

_NO_STEP = -1  # Of a version that holds nothing.
_LINE = (files.c.path, files.c.digest, files.c.size, files.c.executable)


def _of(listing: Any, step: Any, rows: sa.FromClause = files) -> sa.ColumnElement[bool]:
    return sa.and_(rows.c.listing == listing, rows.c.since <= step, rows.c.until > step)


_HOLDS = _of(versions.c.listing, versions.c.step)
held = sa.select(versions.c.id.label("version_id"), files.c.team, *_LINE).join_from(files, versions, _HOLDS).subquery()
"""One row for each file of each version and draft."""
_STORED = sa.select(blobs.c.stored).where(blobs.c.team == files.c.team, blobs.c.digest == files.c.digest)
FILES = sa.select(files, _STORED.scalar_subquery().label("stored")).order_by(files.c.path)


def of_version(version: Row, rows: sa.FromClause = files) -> sa.ColumnElement[bool]:
    return _of(version.listing, version.step, rows)


def at(column: sa.ColumnElement[str], path: str) -> sa.ColumnElement[bool]:
    """That file, or all under that folder. A slash sorts just before a zero. The outer bounds are for the index."""
    if path == ".":
        return sa.true()
    return (column >= path) & (column < f"{path}0") & ((column == path) | (column > f"{path}/"))


def manifest_of(db: sa.Connection, listing: int, step: int) -> Manifest:
    manifest = Manifest()
    query = sa.select(*_LINE).where(_of(listing, step)).order_by(files.c.path)
    with db.execute(query.execution_options(yield_per=5000)) as found:
        for path, digest, size, executable in found:
            manifest.add_line(path, digest, size, executable)
    return manifest


def last_step(db: sa.Connection, listing: int) -> int | None:
    last: int | None = db.scalar(sa.select(sa.func.max(versions.c.step)).filter_by(listing=listing))
    return last


def tidy(db: sa.Connection, listing: int) -> None:
    """Drop the rows that no version holds, and undo the ends that were made by versions which are gone."""
    db.execute(files.delete().where(files.c.listing == listing, ~sa.exists().where(_HOLDS)))
    if (last := last_step(db, listing)) is not None:
        undone = files.update().where(files.c.listing == listing, files.c.until > last, files.c.until != NO_END)
        db.execute(undone.values(until=NO_END))


def empty(db: sa.Connection, ids: Collection[int]) -> None:
    """Take every file from some versions and drafts, and none from any other."""
    chosen = among(db, versions.c.id, ids)
    drafts = sa.select(versions.c.id).where(chosen, versions.c.digest.is_(None))
    db.execute(files.delete().where(files.c.listing.in_(drafts)))
    sealed = versions.update().where(chosen, versions.c.digest.is_not(None)).values(step=_NO_STEP)
    for listing in set(db.scalars(sealed.returning(versions.c.listing))):
        tidy(db, listing)
