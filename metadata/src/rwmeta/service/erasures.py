"""Routes that erase, list erasures, and say what was derived from a file."""

from collections.abc import Collection
from datetime import UTC, datetime
from uuid import UUID

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.errors import Invalid, NotFound
from rwmeta.fields import Name, Number
from rwmeta.service import erasing, records
from rwmeta.service.calls import (
    SEALED,
    VERSIONS,
    VOLUME,
    AfterNumber,
    AfterText,
    Caller,
    Limit,
    Owner,
    Row,
    history,
    page,
)
from rwmeta.service.database import among
from rwmeta.service.graph import with_descendants
from rwmeta.service.listings import at, held
from rwmeta.service.routes import Router
from rwmeta.service.tables import (
    blobs,
    builds,
    erased_files,
    erasures,
    former_files,
    inputs,
    outputs,
    stale_builds,
    versions,
    volumes,
)

router = Router("erasure")
BEYOND_REACH = (
    "the source folder, copies made with `get`, and other copies of a mounted folder",
    "a laptop's cache, until its next contact with the service",
    "what the derived versions hold of it in another form: erase those too if they must go",
    f"what tasks wrote of it to their logs, kept for {limits.LOG_DAYS} days, to checkpoints, or to WORKFLOW.curves",
    "backups, snapshots and old object versions of the blob store itself",
    "its name, size and digest, which stay in the tombstone",
)


def _versions(db: sa.Connection, call: Caller, volume: Row, number: int | None) -> sa.Select[int]:
    every = sa.select(versions.c.id).filter_by(volume_id=volume.id)
    return every.filter_by(id=call.version(db, volume.team, volume.name, number).id) if number else every


def _blobs_at(
    db: sa.Connection, call: Caller, volume: Row, number: int | None, path: str
) -> dict[str, tuple[str, int]]:
    """The blobs that a path has or has had in a volume. All empty files are one blob, which is left out."""
    sources: list[tuple[sa.FromClause, sa.ColumnElement[bool]]]
    sources = [(held, held.c.version_id.in_(_versions(db, call, volume, number)))]
    sources += [] if number else [(former_files, former_files.c.volume_id == volume.id)]
    found: dict[str, tuple[str, int]] = {}
    for table, wanted in sources:
        query = sa.select(blobs.c.digest, table.c.path, blobs.c.size).join_from(table, blobs)
        rows = db.execute(query.where(wanted, at(table.c.path, path)))
        found |= {digest: (name, size) for digest, name, size in rows if size}
    return found


def _erased_at(db: sa.Connection, call: Caller, volume: Row, number: int | None, path: str) -> sa.Select[str]:
    """The digests that a path had before they were erased."""
    ordered = sa.select(erasures.c.uid).filter_by(team=volume.team, volume=volume.name)
    unlisted = erased_files.c.version_id.is_(None) & erased_files.c.erasure.in_(ordered)
    here = erased_files.c.version_id.in_(_versions(db, call, volume, number)) | unlisted
    return sa.select(erased_files.c.digest).where(here, at(erased_files.c.path, path), erased_files.c.size > 0)


def _no_file(volume: Row, number: int | None, path: str) -> NotFound:
    where = f"version {number}" if number else "any version"
    return NotFound(f"there is no file {path!r} with any bytes in {where} of {volume.name}")


def _derived(db: sa.Connection, call: Caller, found: Collection[int]) -> api.Derived:
    made = VERSIONS.join(outputs).where(among(db, outputs.c.build_id, found), volumes.c.team == call.team)
    others = sa.select(sa.func.count()).where(among(db, builds.c.id, found), builds.c.team != call.team)
    rows = db.execute(made.order_by(volumes.c.name, versions.c.number)).mappings()
    return api.Derived(versions=[api.Version(**row) for row in rows], other_teams_builds=db.scalar(others) or 0)


def _shares(db: sa.Connection, table: sa.FromClause, wanted: sa.ColumnElement[bool]) -> list[api.Share]:
    place = (volumes.c.name.label("volume"), versions.c.number.label("version"))
    query = sa.select(*place, sa.func.count().label("files"), sa.func.min(table.c.path).label("example"))
    query = query.select_from(table.join(versions, versions.c.id == table.c.version_id).join(volumes)).where(
        wanted, SEALED
    )
    return [api.Share(**row) for row in db.execute(query.group_by(*place).order_by(*place)).mappings()]


def _exposed_before(db: sa.Connection, wanted: sa.ColumnElement[bool]) -> set[int]:
    """The builds that saw some files before these were erased, and all that are downstream of them."""
    saw = sa.select(inputs.c.build_id).join(erased_files, erased_files.c.version_id == inputs.c.version_id)
    saw = saw.join(erasures).where(wanted, inputs.c.build_id <= erasures.c.last_build)
    # A rebuild may have made the same bytes without the files, and what was built on those is not stale.
    reached = among(db, stale_builds.c.build_id, with_descendants(db, set(db.scalars(saw))))
    return set(db.scalars(sa.select(stale_builds.c.build_id).where(reached)))


def _outcome(db: sa.Connection, call: Caller, uid: UUID) -> api.Erasure:
    own = erased_files.c.erasure == uid
    stay = sa.select(erased_files.c.digest).where(own, ~erased_files.c.gone, erased_files.c.size > 0)
    gone = sa.select(sa.func.count(erased_files.c.digest.distinct())).where(own, erased_files.c.gone)
    return api.Erasure(
        done=True,
        erased=_shares(db, erased_files, own),
        kept=_shares(db, held, (held.c.team == call.team) & held.c.digest.in_(stay)),
        blobs=db.scalar(gone) or 0,
        derived=_derived(db, call, _exposed_before(db, own)),
        beyond_reach=list(BEYOND_REACH),
    )


def _preview(db: sa.Connection, call: Caller, order: erasing.Order) -> api.Erasure:
    taken, listed = erasing.extent(db, order), held.alias("listed")
    shared = sa.select(listed.c.digest).where(among(db, listed.c.version_id, taken.whole), listed.c.size > 0)
    return api.Erasure(
        done=False,
        erased=_shares(db, held, taken.files),
        kept=_shares(db, held, (held.c.team == call.team) & held.c.digest.in_(shared) & ~taken.files),
        blobs=len(taken.blobs),
        derived=_derived(db, call, erasing.exposed(db, taken.files)),
        beyond_reach=list(BEYOND_REACH),
    )


def _order(db: sa.Connection, call: Caller, volume: Row, request: api.EraseRequest) -> erasing.Order:
    found = {}
    if request.path:
        found = _blobs_at(db, call, volume, request.version, request.path)
        # Erasing twice is no error, so that a command that was cut off can be run again.
        if not (found or db.scalar(_erased_at(db, call, volume, request.version, request.path).limit(1))):
            raise _no_file(volume, request.version, request.path)
    elif request.version:
        call.version(db, volume.team, volume.name, request.version)
    asked = request.model_dump(exclude={"dry_run"})
    order = erasing.Order(
        **asked, team=call.team, time=datetime.now(UTC), by=call.name, volume=volume.name, blobs=found
    )
    return order.model_copy(update={"blobs": erasing.extent(db, order).blobs})


@router.post(VOLUME + "/erase")
def erase(call: Caller, owner: Owner, name: Name, request: api.EraseRequest) -> api.Erasure:
    """Erase for good, or say what would go."""
    if not request.reason.strip():
        raise Invalid("an erasure needs a reason, which stays on record")
    with call.database.reading() if request.dry_run else call.database.writing(alone=True) as db:
        volume = call.volume(db, owner, name, to_change=True)
        if request.dry_run:
            return _preview(db, call, _order(db, call, volume, request))
        if not records.is_applied(db, erasures, request.uid):
            order = _order(db, call, volume, request)
            records.write(call.store, erasures, order)
            erasing.apply(db, call.store, order)
        elif not db.execute(erasures.select().filter_by(uid=request.uid, team=call.team)).first():
            raise Invalid("that uid is taken")
        return _outcome(db, call, request.uid)


@router.get(VOLUME + "/derived")
def list_derived(call: Caller, owner: Owner, name: Name, path: AfterText, version: Number | None = None) -> api.Derived:
    """What was derived from the bytes of a file or a folder, under any name. It answers for an erased file too."""
    with call.database.reading() as db:
        volume = call.volume(db, owner, name)
        digests = {
            *_blobs_at(db, call, volume, version, path),
            *db.scalars(_erased_at(db, call, volume, version, path)),
        }
        if not digests:
            raise _no_file(volume, version, path)
        visible = sa.select(versions.c.id).join(volumes).where(volumes.c.team == volume.team, call.may_read)
        present = among(db, held.c.digest, digests) & held.c.version_id.in_(visible)
        erased = among(db, erased_files.c.digest, digests) & erased_files.c.version_id.in_(visible)
        holders = sa.union(
            sa.select(held.c.version_id).where(present), sa.select(erased_files.c.version_id).where(erased)
        )
        made = sa.select(outputs.c.build_id).join(builds).where(outputs.c.version_id.in_(holders))
        composed = set(db.scalars(made.where(builds.c.workflow == api.COMPOSED)))
        derived = _derived(db, call, erasing.exposed(db, present) | _exposed_before(db, erased) | composed)
        ordered = sa.select(erased_files.c.erasure).where(among(db, erased_files.c.digest, digests))
        query = erasures.select().filter_by(team=call.team).where(erasures.c.uid.in_(ordered))
        derived.erasures = [api.Tombstone(**row) for row in db.execute(query.order_by(erasures.c.time)).mappings()]
    return derived


def _in_shared_volume() -> sa.ColumnElement[bool]:
    return erased_files.c.version_id.in_(sa.select(versions.c.id).join(volumes).where(volumes.c.shared))


@router.get("/erasures")
def list_erasures(call: Caller, after: AfterNumber = 0, limit: Limit = limits.PAGE) -> api.Page[api.Tombstone]:
    """The team's erasures, oldest first."""
    return history(call, erasures, api.Tombstone, after, limit)


@router.get("/erasures/for-caches")
def list_for_caches(call: Caller) -> api.Uids:
    """The erasures that the team's caches must follow: its own, and those in volumes that other teams share."""
    shared = sa.exists().where(erased_files.c.erasure == erasures.c.uid, _in_shared_volume())
    with call.database.reading() as db:
        return api.Uids(uids=list(db.scalars(sa.select(erasures.c.uid).where((erasures.c.team == call.team) | shared))))


@router.get("/erasures/{uid}/files")
def list_erased(
    call: Caller, uid: UUID, after: AfterNumber = 0, limit: Limit = limits.PAGE
) -> api.Page[api.ErasedFile]:
    """The files whose bytes a cache must drop."""
    query = sa.select(erased_files).join(erasures).where((erasures.c.team == call.team) | _in_shared_volume())
    query = query.where(erasures.c.uid == uid, erased_files.c.gone, erased_files.c.id > after)
    with call.database.reading() as db:
        rows = db.execute(query.order_by(erased_files.c.id).limit(limit)).mappings()
        return page([api.ErasedFile(**row) for row in rows], limit, lambda file: file.id)
