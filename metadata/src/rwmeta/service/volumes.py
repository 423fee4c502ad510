"""Routes that read volumes and change their settings."""

from datetime import UTC, datetime

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.fields import Digest, Name, Number
from rwmeta.places import blob_name
from rwmeta.service.calls import VERSION, VERSIONS, VOLUME, AfterNumber, AfterText, Caller, Limit, Owner, Which, page
from rwmeta.service.folders import list_files
from rwmeta.service.routes import Router
from rwmeta.service.tables import blobs, files, versions, volumes

router = Router("volumes")


@router.get("/me")
def identity(call: Caller) -> api.Identity:
    return api.Identity(team=call.team, name=call.name)


@router.get("/volumes")
def list_volumes(call: Caller, after: AfterText = "", limit: Limit = limits.PAGE) -> api.Page[api.Volume]:
    """The team's volumes, and those that other teams share."""
    order = (volumes.c.team, volumes.c.name)
    team, _, name = after.partition("/")
    query = call.volumes.where(sa.tuple_(*order) > (team, name))
    with call.database.reading() as db:
        rows = db.execute(query.order_by(*order).limit(limit)).mappings()
        found = [api.Volume(**{**row, "latest": row["own"]}) for row in rows]
    return page(found, limit, lambda volume: f"{volume.team}/{volume.name}")


@router.patch(VOLUME)
def change_volume(call: Caller, owner: Owner, name: Name, change: api.VolumeChange) -> api.Volume:
    with call.database.writing() as db:
        volume = call.volume(db, owner, name, to_change=True)
        shared = volume.shared if change.shared is None else change.shared
        keep = volume.keep if change.keep is None else change.keep or None
        db.execute(volumes.update().filter_by(id=volume.id).values(shared=shared, keep=keep))
    return api.Volume(
        team=volume.team, name=name, latest=volume.own, shared=shared, keep=keep, production=volume.production
    )


@router.get(VOLUME + "/versions")
def list_versions(
    call: Caller,
    owner: Owner,
    name: Name,
    after: AfterNumber = 0,
    limit: Limit = limits.PAGE,
    digest: Digest | None = None,
) -> api.Page[api.Version]:
    with call.database.reading() as db:
        query = VERSIONS.where(
            versions.c.volume_id == call.volume(db, owner, name).id,
            versions.c.number > after,
            versions.c.digest == digest if digest else versions.c.digest.is_not(None),
        )
        found = [api.Version(**row) for row in db.execute(query.order_by(versions.c.number).limit(limit)).mappings()]
    return page(found, limit, lambda version: version.version)


@router.get(VERSION)
def get_version(call: Caller, owner: Owner, name: Name, which: Which) -> api.Version:
    with call.database.reading() as db:
        return api.Version(**call.version(db, owner, name, which)._mapping)


@router.post(VERSION + "/hold")
def hold_version(call: Caller, owner: Owner, name: Name, which: Which) -> api.Version:
    """Keep a version from retention while a task reads it."""
    with call.database.writing() as db:
        version = call.readable(db, owner, name, which)
        db.execute(versions.update().filter_by(id=version.id).values(held=datetime.now(UTC)))
    return api.Version(**version._mapping)


@router.get(VERSION + "/soundness")
def check_version(call: Caller, owner: Owner, name: Name, which: Number) -> api.Soundness:
    """Look for each blob of a version in the store, without reading it."""
    last = ""
    while True:
        listed = list_files(call, owner, name, which, after=last)
        team = call.team if owner == "-" else owner
        present = call.store.sound({blob_name(team, file.digest): file.size for file in listed.items})
        sound = all(present) and not any(file.damaged for file in listed.items)
        if not sound or listed.next is None:
            return api.Soundness(sound=sound)
        last = listed.next


@router.post("/blobs/findings")
def report_findings(call: Caller, findings: api.Findings) -> None:
    """Mark the team's blobs as damaged, so that the next upload replaces them, or as sound again."""
    with call.database.writing(alone=True) as db:
        used = sa.exists().where(files.c.team == blobs.c.team, files.c.digest == blobs.c.digest)
        for digests, stored in ((findings.damaged, False), (findings.sound, True)):
            own = blobs.update().where(blobs.c.team == call.team, blobs.c.digest.in_(digests), used)
            db.execute(own.values(stored=stored, unused_since=None))
