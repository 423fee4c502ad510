"""Retention and garbage collection. They can run beside writers, and be killed at any point."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from rwmeta import limits
from rwmeta.errors import Invalid
from rwmeta.places import blob_name
from rwmeta.service import erasing, listings
from rwmeta.service.backend import Backend
from rwmeta.service.database import Database, inserting
from rwmeta.service.listings import held
from rwmeta.service.tables import blobs, files, former_files, inputs, logs, outputs, runs, versions, volumes

BATCH = 200  # Writers wait while one batch of blobs is deleted.
_KEY = sa.tuple_(blobs.c.team, blobs.c.digest)
_UNUSED = ~sa.exists().where(files.c.team == blobs.c.team, files.c.digest == blobs.c.digest)


@dataclass
class Collected:
    versions: int = 0
    blobs: int = 0
    size_bytes: int = 0
    blobs_kept_for_backups: int = 0


def _time_setting(database: Database, name: str) -> datetime | None:
    if (text := database.setting(name)) is None:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise Invalid(f"the database's setting {name} is {text!r}, not a time like 2026-01-31T02:00:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _in_no_backup(database: Database) -> sa.ColumnElement[bool]:
    """Return the condition for an unused blob that no kept backup lists."""
    oldest = _time_setting(database, "rwmeta.oldest_backup")
    if oldest is None:
        return sa.true()
    # A restored database does not know what the backups that are newer than itself list.
    restored = _time_setting(database, "rwmeta.restored_at")
    return sa.false() if restored and restored >= oldest else blobs.c.unused_since < oldest


def _expired(before: datetime) -> sa.Select[int]:
    newer = versions.alias("newer")
    newer_count = sa.select(sa.func.count()).where(
        newer.c.volume_id == versions.c.volume_id, newer.c.number > versions.c.number, newer.c.digest.is_not(None)
    )
    past_retention = sa.and_(
        volumes.c.keep.is_not(None),
        versions.c.number.is_distinct_from(volumes.c.latest),
        versions.c.erased_files == 0,  # Its tombstone stays.
        *(~sa.exists().where(side.c.version_id == versions.c.id) for side in (inputs, outputs)),
        newer_count.scalar_subquery() >= volumes.c.keep,
    )
    idle = versions.c.held.is_(None) | (versions.c.held < before)
    return sa.select(versions.c.id).join(volumes).where(idle, versions.c.digest.is_(None) | past_retention)


def _unused_blobs(backend: Backend) -> Iterator[list[tuple[str, str]]]:
    last = ("", "")
    while True:
        query = sa.select(*_KEY.clauses).where(_UNUSED, last < _KEY).order_by(*_KEY.clauses).limit(BATCH)
        with backend.database.reading() as db:
            batch = [(row.team, row.digest) for row in db.execute(query)]
        if not batch:
            return
        yield batch
        last = batch[-1]


def collect(backend: Backend, hold: timedelta = timedelta(days=limits.HOLD_DAYS)) -> Collected:
    """Candidates are found with no lock, and each is judged again while no writer runs."""
    backend.catch_up()
    database, before, taken = backend.database, datetime.now(UTC) - hold, Collected()
    with database.reading() as db:
        candidates = db.scalars(_expired(before)).all()
    for version in candidates:
        with database.writing(alone=True) as db:
            if db.scalar(_expired(before).where(versions.c.id == version)):
                named = sa.select(versions.c.volume_id, held.c.path, held.c.digest, held.c.team)
                named = named.join_from(versions, held, held.c.version_id == versions.c.id)
                former = inserting(db, former_files, replace=False).from_select(
                    former_files.c.keys(), named.where(versions.c.id == version)
                )
                db.execute(former)
                listings.empty(db, [version])
                db.execute(versions.delete().filter_by(id=version))
                taken.versions += 1
    for batch in _unused_blobs(backend):
        # First the blobs stop counting as stored, for good: neither a kill after their deletion nor a backup may
        # leave a row that tells the next upload to skip them.
        unused = _KEY.in_(batch) & _UNUSED
        with database.writing(alone=True) as db:
            newly = blobs.update().where(unused, blobs.c.unused_since.is_(None))
            db.execute(newly.values(stored=False, unused_since=datetime.now(UTC)))
        with database.writing(alone=True) as db:
            marked = unused & blobs.c.unused_since.is_not(None)
            gone = db.execute(blobs.delete().where(marked, _in_no_backup(database)).returning(blobs)).all()
            backend.store.delete([blob_name(blob.team, blob.digest) for blob in gone])
            taken.blobs_kept_for_backups += db.scalar(sa.select(sa.func.count()).where(marked)) or 0
        taken.blobs += len(gone)
        taken.size_bytes += sum(blob.size for blob in gone)
    with database.writing() as db:
        old = sa.select(runs.c.id).where(runs.c.seen < datetime.now(UTC) - timedelta(days=limits.LOG_DAYS))
        db.execute(logs.delete().where(logs.c.run_id.in_(old)))
    erasing.delete_again(database, backend.store)
    backend.store.sweep(before)
    return taken
