"""Routes that make a version from stored ones. No file's bytes are moved, and each can be repeated safely."""

import uuid
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.errors import Conflict, Invalid, NotFound
from rwmeta.fields import Name, Number, Params
from rwmeta.manifest import EMPTY_FOLDER, as_prefix, is_empty_folder
from rwmeta.service import listings
from rwmeta.service.builds import link_inputs
from rwmeta.service.calls import VERSIONS, Caller, Row
from rwmeta.service.current import make_latest
from rwmeta.service.database import inserting
from rwmeta.service.erasing import mark_stale
from rwmeta.service.routes import Router
from rwmeta.service.tables import NO_END, builds, files, outputs, versions, volumes
from rwmeta.service.uploads import UPLOAD, as_sealed, checked_manifest, locked_upload, mark_sealed, open_draft

router = Router("uploads")
_OTHER = files.alias("other")
_SAME_BYTES = (_OTHER.c.digest == files.c.digest) & (_OTHER.c.executable == files.c.executable)


def _selections(
    db: sa.Connection, version: Row, among: sa.ColumnElement[bool], paths: Collection[str]
) -> list[sa.ColumnElement[bool]]:
    """Return conditions that together select some files and folders."""
    conditions: list[sa.ColumnElement[bool]] = []
    for batch in api.in_pages(dict.fromkeys(paths)):
        found = set(db.scalars(sa.select(files.c.path).where(among, files.c.path.in_(batch))))
        conditions += [among & files.c.path.in_(found)] if found else []
        for path in (path for path in batch if path not in found):
            conditions.append(among & listings.at(files.c.path, path))
            if not db.scalar(sa.select(files.c.path).where(conditions[-1]).order_by(files.c.path).limit(1)):
                raise NotFound(f"{version.name} version {version.number} has no file or folder {path!r}")
    return conditions


def _copy(db: sa.Connection, chosen: sa.ColumnElement[bool], draft: Row, prefix: str = "") -> None:
    own = {"listing": draft.id, "since": 0, "until": NO_END, "attempt": draft.attempt}
    columns = {**files.c, **{name: sa.literal(value) for name, value in own.items()}, "path": prefix + files.c.path}
    rows = sa.select(*columns.values()).where(chosen)
    db.execute(inserting(db, files, replace=False).from_select(list(columns), rows))


@router.post(UPLOAD + "/copies")
def copy_files(call: Caller, name: Name, number: Number, asked: api.Copy) -> None:
    """List files and folders of one of the team's versions in a draft."""
    prefix = as_prefix(asked.to)
    with call.database.writing() as db:
        draft, source = open_draft(db, call, name, number), call.readable(db, "-", asked.volume, asked.version)
        taken = sa.exists().where(_OTHER.c.listing == draft.id, _OTHER.c.path == prefix + files.c.path, ~_SAME_BYTES)
        long = sa.func.length(files.c.path) > (limits.PATH_BYTES - len(prefix.encode())) // 4  # Bytes for a letter.
        for chosen in _selections(db, source, listings.of_version(source), asked.paths):
            if path := db.scalar(sa.select(files.c.path).where(chosen, taken).limit(1)):
                raise Invalid(
                    f"{prefix + path!r} differs between {asked.volume} and a volume before it: give each its own folder"
                )
            for path in db.scalars(sa.select(files.c.path).where(chosen, long)) if prefix else ():
                if len((prefix + path).encode()) > limits.PATH_BYTES:
                    raise Invalid(f"the path {(prefix + path)[:60]!r}... is longer than {limits.PATH_BYTES} bytes")
            _copy(db, chosen, draft, prefix)


def _record(db: sa.Connection, call: Caller, draft: Row, how: str, sources: Sequence[api.Use], params: Params) -> None:
    """Put the sources in the version's lineage, with a build that ran no code."""
    facts = {"uid": uuid.uuid4(), "team": call.team, "created_by": call.name, "workflow": api.COMPOSED, "task": how}
    times = {"started": draft.created, "finished": datetime.now(UTC)}
    new = builds.insert().values(**facts, **times, kind="dataset", params=params, metrics={}, nodes=[], packages=[])
    build = db.execute(new.returning(builds.c.id)).scalar_one()
    stale = link_inputs(db, call, build, how, [use.model_copy(update={"follows": False}) for use in sources])
    db.execute(outputs.insert().values(build_id=build, position=0, version_id=draft.id))
    if stale:
        mark_stale(db, [build])


@router.post(UPLOAD + "/seal-copies")
def seal_copies(call: Caller, name: Name, number: Number, made: api.Composition) -> api.Version:
    """Make a draft of copies visible, as its volume's latest version."""
    with call.database.writing() as db:
        draft = locked_upload(db, call, name, number)
        if not draft.digest:
            try:
                manifest = checked_manifest(db, draft)
            except Conflict as error:
                raise Conflict(f"{error}, which are damaged in the store: store that file again") from None
            mark_sealed(db, draft, manifest, "dataset")
            _record(db, call, draft, made.how, made.sources, made.params)
            make_latest(db, call, draft.volume_id, number)
        return as_sealed(db, call, draft)


def _unmark_filled_folders(db: sa.Connection, listing: int, step: int) -> None:
    now = (files.c.listing == listing) & (files.c.until == NO_END)
    marks = sa.select(files.c.path).where(now, files.c.size == 0, files.c.path.endswith(f"/{EMPTY_FOLDER}"))
    for mark in db.scalars(marks).all():
        inside = listings.at(files.c.path, mark.rpartition("/")[0])
        if is_empty_folder(mark, 0) and db.scalar(
            sa.select(files.c.path).where(now, inside, files.c.path != mark).limit(1)
        ):
            db.execute(files.delete().where(now, files.c.path == mark, files.c.since == step))
            db.execute(files.update().where(now, files.c.path == mark).values(until=step))


def _take_a_step(db: sa.Connection, draft: Row, base: Row, removed: Collection[str]) -> tuple[int, int]:
    """Put a draft's rows on top of a version's. Return the listing and the step that hold the result."""
    step, drafted = base.step + 1, files.c.listing == draft.id
    db.execute(files.update().where(drafted).values(since=step))
    # An older version is the latest again if a workflow has reused it. Its listing has gone on, so it is copied.
    listing = base.listing if listings.last_step(db, base.listing) == base.step else draft.id
    if listing == draft.id:
        _copy(db, listings.of_version(base), draft)

    def older(table: sa.FromClause) -> sa.ColumnElement[bool]:
        return sa.and_(table.c.listing == listing, table.c.since < step, table.c.until == NO_END)

    for chosen in _selections(db, base, older(files), removed):
        db.execute(files.update().where(chosen).values(until=step))
    new = drafted & (files.c.since == step)
    db.execute(files.delete().where(new, sa.exists().where(older(_OTHER), _OTHER.c.path == files.c.path, _SAME_BYTES)))
    replaced = sa.select(_OTHER.c.path).where(_OTHER.c.listing == draft.id, _OTHER.c.since == step)
    db.execute(files.update().where(older(files), files.c.path.in_(replaced)).values(until=step))
    db.execute(files.update().where(new).values(listing=listing))
    _unmark_filled_folders(db, listing, step)
    if listing == draft.id:
        db.execute(files.delete().where(drafted, files.c.until == step))
    return listing, step


@router.post(UPLOAD + "/seal-changes")
def seal_changes(call: Caller, name: Name, number: Number, changes: api.Changes) -> api.Version:
    """Make the team's latest version, less some paths and with a draft's files, the new latest.

    Changes that are sealed at the same time take turns, so that each builds on the one before.
    """
    with call.database.writing() as db:
        draft = locked_upload(db, call, name, number)
        if draft.digest:
            return as_sealed(db, call, draft)
        manifest = checked_manifest(db, draft, changes.digest)
        latest = db.scalar(sa.select(volumes.c.latest).filter_by(id=draft.volume_id).with_for_update(key_share=True))
        base = db.execute(VERSIONS.where(versions.c.volume_id == draft.volume_id, versions.c.number == latest)).first()
        if changes.removed and not base:
            raise NotFound(f"{name} has no latest version to remove files from")
        if base and base.kind != "dataset":
            raise Invalid(f"version {base.number} of {name} is a {base.kind}, and only a workflow can make another")
        place = _take_a_step(db, draft, base, changes.removed) if base else None
        manifest = listings.manifest_of(db, *place) if place else manifest
        if not manifest.files:
            raise Invalid(f"that would leave {name} with no file")
        mark_sealed(db, draft, manifest, "dataset", place)
        # Changes to an upload are an upload too, which retention can remove. What a build made keeps its lineage.
        if base and db.execute(outputs.select().filter_by(version_id=base.id)).first():
            source = api.Use(volume=name, version=base.number)
            _record(db, call, draft, "remove" if changes.removed else "add", [source], {})
        make_latest(db, call, draft.volume_id, number)
        return as_sealed(db, call, draft)
