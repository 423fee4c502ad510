"""Routes that read a part of a version's manifest, in a time that does not depend on the rest."""

from collections.abc import Iterator, Sequence
from itertools import islice

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.fields import Name, Number
from rwmeta.places import blob_name
from rwmeta.service import listings
from rwmeta.service.calls import VERSION, AfterText, Caller, Limit, Owner, Row, page
from rwmeta.service.routes import Router
from rwmeta.service.tables import files

router = Router("volumes")
_FROM = listings.FILES.where(files.c.path >= sa.bindparam("start")).limit(sa.bindparam("count", type_=sa.Integer))


def _file(row: Row) -> api.StoredFile:
    return api.StoredFile(**row._mapping, damaged=not row.stored)


def _locate(call: Caller, version: Row, found: Sequence[api.StoredFile]) -> None:
    names = [blob_name(version.team, file.digest) for file in found]
    for file, location in zip(found, call.store.read_locations(names), strict=True):
        file.location = location


@router.get(VERSION + "/files")
def list_files(
    call: Caller,
    owner: Owner,
    name: Name,
    which: Number,
    after: AfterText = "",
    limit: Limit = limits.PAGE,
    locations: bool = False,
    under: AfterText = "",
) -> api.Page[api.StoredFile]:
    """The manifest, in the order of its paths. `under` names one file or folder of it."""
    with call.database.reading() as db:
        version = call.readable(db, owner, name, which)
        query = listings.FILES.where(listings.of_version(version), files.c.path > after)
        query = query.where(listings.at(files.c.path, under or "."))
        found = [_file(row) for row in db.execute(query.limit(limit))]
    if locations:
        _locate(call, version, found)
    return page(found, limit, lambda file: file.path)


@router.post(VERSION + "/files")
def find_files(
    call: Caller, owner: Owner, name: Name, which: Number, asked: api.Paths, locations: bool = False
) -> api.Page[api.StoredFile]:
    """The files that have some paths."""
    with call.database.reading() as db:
        version = call.readable(db, owner, name, which)
        query = listings.FILES.where(listings.of_version(version), files.c.path.in_(asked.paths))
        found = [_file(row) for row in db.execute(query)]
    if locations:
        _locate(call, version, found)
    return api.Page(items=found)


def _just_after(prefix: str, name: str) -> str:
    """The first path that can follow a file, or a folder's name with its slash. No path has a NUL."""
    return f"{prefix}{name[:-1]}0" if name.endswith("/") else f"{prefix}{name}\x01"


def _entries(db: sa.Connection, version: Row, prefix: str, after: str) -> Iterator[api.Entry]:
    """It reads more rows at a time while they are entries, and fewer while they are inside subfolders."""
    query = _FROM.where(listings.of_version(version))
    query = query.where(files.c.path < f"{prefix[:-1]}0") if prefix else query
    count = 64
    while rows := db.execute(query, {"start": _just_after(prefix, after), "count": count}).all():
        names = 0
        for row in rows:
            name, slash, _ = row.path[len(prefix) :].partition("/")
            if name + slash != after:
                after, names = name + slash, names + 1
                yield api.Entry(name=name, file=None if slash else _file(row))
        if len(rows) < count:
            return
        count = min(8 * names, limits.PAGE)


@router.get(VERSION + "/entries")
def list_entries(
    call: Caller,
    owner: Owner,
    name: Name,
    which: Number,
    folder: AfterText = "",
    after: AfterText = "",
    limit: Limit = limits.PAGE,
) -> api.Page[api.Entry]:
    """The files and folders that are directly in a folder. Each file has its location."""
    with call.database.reading() as db:
        version = call.readable(db, owner, name, which)
        found = list(islice(_entries(db, version, folder and f"{folder}/", after), limit))
    _locate(call, version, [entry.file for entry in found if entry.file])
    return page(found, limit, lambda entry: entry.name if entry.file else f"{entry.name}/")
