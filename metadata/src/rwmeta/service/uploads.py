"""Routes that make a version: start, list files, confirm blobs, seal. Each but the first can be repeated safely.

A draft's files are rows like a sealed version's, so the collector spares their blobs from the moment they are listed.
"""

from datetime import UTC, datetime
from itertools import compress
from typing import TYPE_CHECKING, cast

import sqlalchemy as sa

from rwmeta import api
from rwmeta.errors import Conflict, Invalid, NotFound
from rwmeta.fields import Digest, Kind, Name, Number
from rwmeta.manifest import Manifest
from rwmeta.places import blob_name
from rwmeta.service.calls import VERSIONS, Caller, Row
from rwmeta.service.current import make_latest, make_own_latest
from rwmeta.service.database import among, insert_rows, upsert
from rwmeta.service.routes import Router
from rwmeta.service.stores import FolderStore
from rwmeta.service.tables import blobs, erased_files, erasures, files, versions, volumes

if TYPE_CHECKING:
    from rwmeta.service.s3 import S3Store

router = Router("uploads")
UPLOAD = "/uploads/{name}/{number}"


def _locked(db: sa.Connection, call: Caller, name: str, number: int) -> Row:
    query = VERSIONS.where(volumes.c.team == call.team, volumes.c.name == name, versions.c.number == number)
    row = db.execute(query.with_for_update(of=versions, key_share=True)).first()
    if row is None:
        raise NotFound(f"{name} has no upload of version {number}: it was never started, or it has expired")
    return row


def _draft(db: sa.Connection, call: Caller, name: str, number: int) -> Row:
    row = _locked(db, call, name, number)
    if row.digest:
        raise Conflict(f"version {number} of {name} is sealed, and cannot change")
    db.execute(versions.update().filter_by(id=row.id).values(held=datetime.now(UTC)))
    return row


def _blobs(db: sa.Connection, call: Caller, digests: list[str]) -> sa.ColumnElement[bool]:
    return (blobs.c.team == call.team) & among(db, blobs.c.digest, digests)


def _refuse_erased(db: sa.Connection, call: Caller, listed: list[api.File]) -> None:
    """The source folder still has an erased file, and its next upload must not bring it back."""
    paths = {file.digest: file.path for file in listed}
    query = sa.select(erased_files.c.digest, erasures.c.time, erasures.c.by).join_from(erased_files, erasures)
    query = query.where(erasures.c.team == call.team, erasures.c.path.is_not(None))
    if row := db.execute(query.where(among(db, erased_files.c.digest, paths)).limit(1)).first():
        raise Conflict(
            f"{paths[row.digest]!r} cannot be stored: {row.by} erased those bytes on {row.time:%Y-%m-%d}. Remove it"
        )


@router.post("/uploads/{name}")
def start_upload(call: Caller, name: Name, start: api.UploadStart) -> api.Upload:
    now = datetime.now(UTC)
    with call.database.writing() as db:
        if start.resume_version:
            row = _locked(db, call, name, start.resume_version)
            if not row.digest:
                db.execute(versions.update().filter_by(id=row.id).values(attempt=row.attempt + 1, held=now))
            return api.Upload(version=row.number, attempt=row.attempt + 1, sealed_digest=row.digest)
        counted = upsert(db, volumes).values(team=call.team, name=name, last_number=1)
        counted = counted.on_conflict_do_update(
            index_elements=["team", "name"], set_={"last_number": volumes.c.last_number + 1}
        )
        volume, number = db.execute(counted.returning(volumes.c.id, volumes.c.last_number)).one()
        db.execute(
            versions.insert().values(volume_id=volume, number=number, created=now, created_by=call.name, held=now)
        )
    return api.Upload(version=number, attempt=1)


@router.post(UPLOAD + "/files")
def add_files(call: Caller, name: Name, number: Number, batch: api.Batch) -> api.Wanted:
    """List files of a draft, and learn which of their blobs to send."""
    sizes = {file.digest: file.size for file in batch.files}
    if len({file.path for file in batch.files}) < len(batch.files):
        raise Invalid("the batch has a path twice")
    with call.database.writing() as db:
        draft = _draft(db, call, name, number)
        if draft.attempt != batch.attempt:
            raise Conflict(f"another client has resumed version {number} of {name}")
        _refuse_erased(db, call, batch.files)
        known = {row.digest: row for row in db.execute(blobs.select().where(_blobs(db, call, list(sizes))))}
        for file in batch.files:
            if file.size != (known[file.digest].size if file.digest in known else sizes[file.digest]):
                raise Invalid(f"{file.path!r}: its digest is known with another size")
        # Sorted, so that two writers wait for each other's rows in one order.
        new = [
            {"team": call.team, "digest": d, "size": sizes[d], "stored": False} for d in sorted(sizes.keys() - known)
        ]
        insert_rows(db, blobs, new, replace=False)
        common = {"version_id": draft.id, "team": call.team, "attempt": draft.attempt}
        insert_rows(db, files, [vars(file) | common for file in batch.files], replace=True)
    # The database's word is not enough: a version that is made on a lost blob could never be fetched.
    claimed = [digest for digest in sizes if digest in known and known[digest].stored]
    present = call.store.sound({blob_name(call.team, digest): sizes[digest] for digest in claimed})
    sound = set(compress(claimed, present))
    if lost := [digest for digest in claimed if digest not in sound]:
        with call.database.writing(alone=True) as db:
            db.execute(blobs.update().where(_blobs(db, call, lost)).values(stored=False))
    wanted = [digest for digest in sizes if digest not in sound]
    locations = call.store.write_locations({blob_name(call.team, digest): sizes[digest] for digest in wanted})
    return api.Wanted(locations=dict(zip(wanted, locations, strict=True)))


@router.post(UPLOAD + "/stored")
def confirm_blobs(call: Caller, name: Name, number: Number, sent: api.Digests) -> None:
    """Say that blobs have been sent. The service looks for each in the store."""
    with call.database.writing() as db:
        _draft(db, call, name, number)
        awaited = blobs.select().where(_blobs(db, call, sent.digests), ~blobs.c.stored)
        rows = db.execute(awaited.order_by(blobs.c.digest).with_for_update(key_share=True)).all()
        for row, size in zip(rows, call.store.sizes([blob_name(call.team, row.digest) for row in rows]), strict=True):
            if size != row.size:
                raise Conflict(f"blob {row.digest} should have {row.size} bytes, and the store has {size or 'none'}")
        arrived = blobs.update().where(_blobs(db, call, [row.digest for row in rows]))
        db.execute(arrived.values(stored=True, unused_since=None))


def _in_parts(call: Caller, name: str, number: int, digest: str) -> "S3Store":
    with call.database.writing() as db:
        draft = _draft(db, call, name, number)
        listed = db.execute(files.select().filter_by(version_id=draft.id, team=call.team, digest=digest)).first()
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


def seal(db: sa.Connection, call: Caller, draft: api.Draft, kind: Kind) -> int:
    """Make a draft whole, if it is exactly what the client meant and every blob is stored. Return its row's id."""
    row = _draft(db, call, draft.name, draft.version)
    db.execute(files.delete().where(files.c.version_id == row.id, files.c.attempt != row.attempt))
    stored = sa.select(blobs.c.stored).where(blobs.c.team == files.c.team, blobs.c.digest == files.c.digest)
    listed = sa.select(files, stored.scalar_subquery().label("stored")).filter_by(version_id=row.id)
    manifest = Manifest()
    file: Row
    with db.execute(listed.order_by(files.c.path).execution_options(yield_per=5000)) as found:
        for file in found:
            if not file.stored:
                raise Conflict(f"version {draft.version} of {draft.name} still lacks the bytes of {file.path!r}")
            manifest.add(file)
    if manifest.digest != draft.digest:
        raise Conflict(f"the files listed for version {draft.version} of {draft.name} do not have the digest given")
    whole = {"digest": manifest.digest, "files": manifest.files, "size_bytes": manifest.size, "kind": kind}
    db.execute(versions.update().filter_by(id=row.id).values(**whole, created=datetime.now(UTC), held=None))
    return int(row.id)


@router.post("/seal")
def seal_upload(call: Caller, draft: api.Draft, experiment: bool = False) -> api.Version:
    """Make a draft visible, as its volume's latest version. An experiment's is that for the caller only."""
    with call.database.writing() as db:
        row = _locked(db, call, draft.name, draft.version)
        if row.digest != draft.digest:
            seal(db, call, draft, "dataset")
            (make_own_latest if experiment else make_latest)(db, call, row.volume_id, draft.version)
        return api.Version(**call.version(db, "-", draft.name, draft.version)._mapping)
