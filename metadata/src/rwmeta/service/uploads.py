"""Routes that make a version: start, list files, confirm blobs, seal. Each but the first can be repeated safely.

A draft's files are rows like a sealed version's, so the collector spares their blobs from the moment they are listed.
"""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import compress
from typing import TYPE_CHECKING, Any, cast

import sqlalchemy as sa

from rwmeta import api
from rwmeta.errors import Conflict, Invalid, NotFound
from rwmeta.fields import Digest, Kind, Name, Number
from rwmeta.manifest import Manifest, check_count
from rwmeta.places import blob_name
from rwmeta.service.calls import VERSIONS, Caller, Row
from rwmeta.service.current import make_latest, make_own_latest
from rwmeta.service.database import execute_among, insert_rows, its, matching, upsert
from rwmeta.service.listings import FILES
from rwmeta.service.routes import Router
from rwmeta.service.stores import FolderStore
from rwmeta.service.tables import NO_END, blobs, erased_files, erasures, files, versions, volumes

if TYPE_CHECKING:
    from rwmeta.service.s3 import S3Store

router = Router("uploads")
UPLOAD = "/uploads/{name}/{number}"
_LOCKED = VERSIONS.where(matching(volumes, "team", "name"), matching(versions, "number"))
_LOCKED = _LOCKED.with_for_update(of=versions, key_share=True)
_CHANGE = versions.update().where(matching(versions, "id"))
_DROP_OTHERS = files.delete().where(matching(files, "listing"), files.c.attempt != sa.bindparam("its_attempt"))
_LISTED = FILES.where(matching(files, "listing")).execution_options(yield_per=5000)
_ERASED = sa.select(erased_files.c.digest, erasures.c.time, erasures.c.by).join_from(erased_files, erasures)
_ERASED = _ERASED.where(matching(erasures, "team"), erasures.c.path.is_not(None)).limit(1)
_BLOBS = blobs.select().where(matching(blobs, "team"))
_AWAITED = _BLOBS.where(~blobs.c.stored).order_by(blobs.c.digest).with_for_update(key_share=True)
_ARRIVED = blobs.update().where(matching(blobs, "team")).values(stored=True, unused_since=None)
_LOST = blobs.update().where(matching(blobs, "team")).values(stored=False)
_ADD = versions.insert().returning(versions.c.id)


def locked_upload(db: sa.Connection, call: Caller, name: str, number: int) -> Row:
    row = db.execute(_LOCKED, its(team=call.team, name=name, number=number)).first()
    if row is None:
        raise NotFound(f"{name} has no upload of version {number}: it was never started, or it has expired")
    return row


def open_draft(db: sa.Connection, call: Caller, name: str, number: int) -> Row:
    row = locked_upload(db, call, name, number)
    if row.digest:
        raise Conflict(f"version {number} of {name} is sealed, and cannot change")
    now = datetime.now(UTC)
    if row.held is None or row.held < now - timedelta(minutes=1):  # A hold lasts for days.
        db.execute(_CHANGE, its(id=row.id) | {"held": now})
    return row


def _on_blobs(db: sa.Connection, call: Caller, statement: Any, digests: list[str]) -> Any:
    return execute_among(db, statement, blobs.c.digest, digests, team=call.team)


def _refuse_erased(db: sa.Connection, call: Caller, listed: list[api.File]) -> None:
    """The source folder still has an erased file, and its next upload must not bring it back."""
    paths = {file.digest: file.path for file in listed}
    if row := execute_among(db, _ERASED, erased_files.c.digest, paths, team=call.team).first():
        raise Conflict(
            f"{paths[row.digest]!r} cannot be stored: {row.by} erased those bytes on {row.time:%Y-%m-%d}. Remove it"
        )


@cache
def _counting(dialect: str) -> Any:
    """Add a volume, or count its last number up."""
    counted = {"last_number": volumes.c.last_number + 1}
    insert = upsert(dialect, volumes).on_conflict_do_update(index_elements=["team", "name"], set_=counted)
    return insert.returning(volumes.c.id, volumes.c.last_number)


@router.post("/uploads/{name}")
def start_upload(call: Caller, name: Name, start: api.UploadStart) -> api.Upload:
    now = datetime.now(UTC)
    with call.database.writing() as db:
        if start.resume_version:
            row = locked_upload(db, call, name, start.resume_version)
            if not row.digest:
                db.execute(versions.update().filter_by(id=row.id).values(attempt=row.attempt + 1, held=now))
            return api.Upload(version=row.number, attempt=row.attempt + 1, sealed_digest=row.digest)
        first = {"team": call.team, "name": name, "last_number": 1}
        volume, number = db.execute(_counting(db.dialect.name), first).one()
        draft = {"volume_id": volume, "number": number, "created": now, "created_by": call.name, "held": now}
        made = db.scalar(_ADD, draft)
        db.execute(_CHANGE, its(id=made) | {"listing": made})
    return api.Upload(version=number, attempt=1)


@router.post(UPLOAD + "/files")
def add_files(call: Caller, name: Name, number: Number, batch: api.Batch) -> api.Wanted:
    """List files of a draft, and learn which of their blobs to send."""
    sizes = {file.digest: file.size for file in batch.files}
    if len({file.path for file in batch.files}) < len(batch.files):
        raise Invalid("the batch has a path twice")
    with call.database.writing() as db:
        draft = open_draft(db, call, name, number)
        if draft.attempt != batch.attempt:
            raise Conflict(f"another client has resumed version {number} of {name}")
        _refuse_erased(db, call, batch.files)
        known = {row.digest: row for row in _on_blobs(db, call, _BLOBS, list(sizes))}
        for file in batch.files:
            if file.size != (known[file.digest].size if file.digest in known else sizes[file.digest]):
                raise Invalid(f"{file.path!r}: its digest is known with another size")
        # Sorted, so that two writers wait for each other's rows in one order.
        new = [
            {"team": call.team, "digest": d, "size": sizes[d], "stored": False} for d in sorted(sizes.keys() - known)
        ]
        insert_rows(db, blobs, new, replace=False)
        common = {"listing": draft.id, "since": 0, "until": NO_END, "team": call.team, "attempt": draft.attempt}
        insert_rows(db, files, [vars(file) | common for file in batch.files], replace=True)
    # The database's word is not enough: a version that is made on a lost blob could never be fetched.
    claimed = [digest for digest in sizes if digest in known and known[digest].stored]
    present = call.store.sound({blob_name(call.team, digest): sizes[digest] for digest in claimed})
    sound = set(compress(claimed, present))
    if lost := [digest for digest in claimed if digest not in sound]:
        with call.database.writing(alone=True) as db:
            _on_blobs(db, call, _LOST, lost)
    wanted = [digest for digest in sizes if digest not in sound]
    locations = call.store.write_locations({blob_name(call.team, digest): sizes[digest] for digest in wanted})
    return api.Wanted(locations=dict(zip(wanted, locations, strict=True)))


@router.post(UPLOAD + "/stored")
def confirm_blobs(call: Caller, name: Name, number: Number, sent: api.Digests) -> None:
    """Say that blobs have been sent. The service looks for each in the store."""
    with call.database.writing() as db:
        open_draft(db, call, name, number)
        rows = _on_blobs(db, call, _AWAITED, sent.digests).all()
        for row, size in zip(rows, call.store.sizes([blob_name(call.team, row.digest) for row in rows]), strict=True):
            if size != row.size:
                raise Conflict(f"blob {row.digest} should have {row.size} bytes, and the store has {size or 'none'}")
        _on_blobs(db, call, _ARRIVED, [row.digest for row in rows])


def _in_parts(call: Caller, name: str, number: int, digest: str) -> "S3Store":
    with call.database.writing() as db:
        draft = open_draft(db, call, name, number)
        listed = db.execute(files.select().filter_by(listing=draft.id, team=call.team, digest=digest)).first()
    if isinstance(call.store, FolderStore) or not listed:
        raise Conflict(f"blob {digest} is not awaited in parts")
    return cast("S3Store", call.store)


@router.post(UPLOAD + "/blobs/{digest}/parts")
def next_part(call: Caller, name: Name, number: Number, digest: Digest, part: api.PartRequest) -> api.Part:
    """Where to put one part of a large blob. The first request has no handle."""
    store, blob = _in_parts(call, name, number, digest), blob_name(call.team, digest)
    handle = part.handle or store.start_parts(blob)
    return api.Part(handle=handle, url=store.part_location(blob, handle, part.number))


@router.post(UPLOAD + "/blobs/{digest}/join")
def join_parts(call: Caller, name: Name, number: Number, digest: Digest, parts: api.Parts) -> None:
    _in_parts(call, name, number, digest).join_parts(blob_name(call.team, digest), parts.handle, parts.etags)


def checked_manifest(db: sa.Connection, draft: Row, digest: str | None = None) -> Manifest:
    """The manifest of a draft's last attempt, if every blob is stored and it has the digest that the client gave."""
    db.execute(_DROP_OTHERS, its(listing=draft.id, attempt=draft.attempt))
    manifest = Manifest()
    file: Row
    with db.execute(_LISTED, its(listing=draft.id)) as found:
        for file in found:
            if not file.stored:
                raise Conflict(f"version {draft.number} of {draft.name} still lacks the bytes of {file.path!r}")
            manifest.add(file)
    if digest not in (None, manifest.digest):
        raise Conflict(f"the files listed for version {draft.number} of {draft.name} do not have the digest given")
    return manifest


def mark_sealed(
    db: sa.Connection, draft: Row, manifest: Manifest, kind: Kind, place: tuple[int, int] | None = None
) -> None:
    """``place`` is its listing and its step, if it shares rows with another version."""
    check_count(manifest.files, f"version {draft.number} of {draft.name}")
    listing, step = place or (draft.id, 0)
    whole = {"digest": manifest.digest, "files": manifest.files, "size_bytes": manifest.size, "kind": kind}
    sealed = {"listing": listing, "step": step, "created": datetime.now(UTC), "held": None}
    db.execute(_CHANGE, its(id=draft.id) | whole | sealed)


def seal(db: sa.Connection, call: Caller, draft: api.Draft, kind: Kind) -> int:
    """Make a draft whole, if it is exactly what the client meant. Return its row's id."""
    row = open_draft(db, call, draft.name, draft.version)
    mark_sealed(db, row, checked_manifest(db, row, draft.digest), kind)
    return int(row.id)


def as_sealed(db: sa.Connection, call: Caller, draft: Row) -> api.Version:
    return api.Version(**call.version(db, "-", draft.name, draft.number)._mapping)


@router.post("/seal")
def seal_upload(call: Caller, draft: api.Draft, experiment: bool = False) -> api.Version:
    """Make a draft visible, as its volume's latest version. An experiment's is that for the caller only."""
    with call.database.writing() as db:
        row = locked_upload(db, call, draft.name, draft.version)
        if row.digest != draft.digest:
            seal(db, call, draft, "dataset")
            (make_own_latest if experiment else make_latest)(db, call, row.volume_id, draft.version)
        return as_sealed(db, call, row)
