"""Removes files from versions and their bytes from the store, and marks what was derived from them."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.places import blob_name
from rwmeta.service import listings, records
from rwmeta.service.calls import ERASED, SEALED, Row
from rwmeta.service.database import Database, among, insert_rows
from rwmeta.service.graph import with_descendants
from rwmeta.service.listings import held
from rwmeta.service.stores import Store
from rwmeta.service.tables import (
    blobs,
    builds,
    erased_files,
    erasures,
    files,
    former_files,
    inputs,
    outputs,
    own_latest,
    stale_builds,
    versions,
    volumes,
)


class Order(records.Record):
    """What the store keeps of an erasure. It names no row, so that it fits any backup of the database."""

    reason: str
    volume: str
    version: int | None
    path: str | None
    blobs: dict[str, tuple[str, int]]  # One path and the size of each blob that goes, by its digest.


@dataclass(frozen=True)
class Extent:
    """What an order takes from one database."""

    whole: list[int]  # The versions that lose every file.
    blobs: dict[str, tuple[str, int]]
    files: sa.ColumnElement[bool]  # Among the rows of `held`.


def extent(db: sa.Connection, order: Order) -> Extent:
    """Whole versions take along the blobs that no other version holds."""
    whole: list[int] = []
    going = dict(order.blobs)
    if order.path is None:
        volume = db.scalar(sa.select(volumes.c.id).filter_by(team=order.team, name=order.volume))
        chosen = sa.select(versions.c.id).filter_by(volume_id=volume).where(versions.c.created <= order.time)
        whole = list(db.scalars(chosen.filter_by(number=order.version) if order.version else chosen))
        sources: list[tuple[sa.FromClause, sa.ColumnElement[bool]]] = [(held, among(db, held.c.version_id, whole))]
        sources += [] if order.version else [(former_files, former_files.c.volume_id == volume)]
        other = held.alias("other")
        kept = sa.exists().where(other.c.team == blobs.c.team, other.c.digest == blobs.c.digest)
        kept = kept.where(~among(db, other.c.version_id, whole))
        for table, wanted in sources:
            query = sa.select(blobs.c.digest, table.c.path, blobs.c.size).join_from(table, blobs).where(wanted, ~kept)
            going |= {digest: (path, size) for digest, path, size in db.execute(query) if size}
    listed = (held.c.team == order.team) & among(db, held.c.digest, going)
    return Extent(whole, going, listed | among(db, held.c.version_id, whole))


def exposed(db: sa.Connection, taken: sa.ColumnElement[bool]) -> set[int]:
    """The builds that read a version with such a file, and all that are downstream of them.

    A subset or a join has nothing of a file but its bytes, so it counts only by holding those.
    """
    holders = sa.select(held.c.version_id).where(taken)
    readers = sa.select(inputs.c.build_id).join(builds).where(inputs.c.version_id.in_(holders))
    return with_descendants(db, set(db.scalars(readers.where(builds.c.workflow != api.COMPOSED))))


def mark_stale(db: sa.Connection, derived: Collection[int]) -> None:
    insert_rows(db, stale_builds, [{"build_id": build} for build in derived], replace=False)
    made = sa.select(outputs.c.version_id).where(among(db, outputs.c.build_id, derived))
    db.execute(versions.update().where(versions.c.id.in_(made)).values(stale=True))


def _reseal(db: sa.Connection, version: Row) -> None:
    manifest = listings.manifest_of(db, version.listing, version.step)
    remains = {"digest": manifest.digest, "files": manifest.files, "size_bytes": manifest.size}
    erased = version.erased_files + version.files - manifest.files
    db.execute(versions.update().filter_by(id=version.id).values(**remains, erased_files=erased))


def _pass_on_latest(db: sa.Connection, version: Row) -> None:
    """The latest version is now the newest that the team had before, and not a trial or an experiment."""
    earlier = sa.select(sa.func.max(versions.c.number)).where(versions.c.volume_id == version.volume_id)
    number = db.scalar(earlier.where(versions.c.was_latest, ~ERASED))
    db.execute(volumes.update().filter_by(id=version.volume_id, latest=version.number).values(latest=number))
    db.execute(own_latest.delete().filter_by(volume_id=version.volume_id, number=version.number))


def delete_blobs(store: Store, team: str, digests: Collection[str]) -> None:
    for batch in api.in_pages(blob_name(team, digest) for digest in digests):
        store.delete(batch)


def apply(db: sa.Connection, store: Store, order: Order) -> None:
    """No other writer may run. The bytes go before the commit, so an erasure that is on record is complete."""
    taken = extent(db, order)
    last_build = db.scalar(sa.select(sa.func.max(builds.c.id))) or 0
    db.execute(erasures.insert().values(**order.model_dump(exclude={"blobs"}), last_build=last_build))
    mark_stale(db, exposed(db, taken.files))
    holders = versions.select().where(SEALED, versions.c.id.in_(sa.select(held.c.version_id).where(taken.files)))
    changed = db.execute(holders).all()

    gone = among(db, held.c.digest, taken.blobs)
    rows = sa.select(sa.literal(order.uid, sa.Uuid), held.c.version_id, held.c.path, held.c.digest, held.c.size, gone)
    rows = rows.where(taken.files, among(db, held.c.version_id, [version.id for version in changed]))
    db.execute(erased_files.insert().from_select(["erasure", "version_id", "path", "digest", "size", "gone"], rows))
    noted = set(db.scalars(sa.select(erased_files.c.digest).filter_by(erasure=order.uid)))
    if unlisted := [
        {"erasure": order.uid, "path": path, "digest": digest, "size": size, "gone": True}
        for digest, (path, size) in taken.blobs.items()
        if digest not in noted
    ]:
        db.execute(erased_files.insert(), unlisted)

    listings.empty(db, taken.whole)
    db.execute(files.delete().where(files.c.team == order.team, among(db, files.c.digest, taken.blobs)))
    db.execute(blobs.delete().where(blobs.c.team == order.team, among(db, blobs.c.digest, taken.blobs)))
    as_they_are = versions.select().where(among(db, versions.c.id, [version.id for version in changed]))
    for version in db.execute(as_they_are).all():
        _reseal(db, version)
    for version in db.execute(as_they_are.where(ERASED)).all():
        _pass_on_latest(db, version)
    delete_blobs(store, order.team, taken.blobs)


def replay(database: Database, store: Store) -> None:
    records.replay(database, store, erasures, Order, lambda db, order: apply(db, store, order))


def delete_again(database: Database, store: Store) -> None:
    """Delete the erased blobs that are back in the store: from an upload that was running, or from its own backup."""
    back = sa.select(erasures.c.team, erased_files.c.digest).join_from(erased_files, erasures).distinct()
    back = back.where(erasures.c.path.is_not(None)).order_by(erasures.c.team)
    with database.reading() as db:
        for batch in db.execute(back.execution_options(yield_per=limits.PAGE)).partitions():
            store.delete([blob_name(team, digest) for team, digest in batch])
