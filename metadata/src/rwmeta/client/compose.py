"""Makes versions from stored ones. The service does the work, so no file passes through here."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from rwmeta import api, limits
from rwmeta.client.connection import Connection
from rwmeta.client.selection import Selection
from rwmeta.errors import Invalid
from rwmeta.manifest import Manifest, check_count


class Source(NamedTuple):
    """A version for a join, and the folder that its files go to."""

    volume: str
    version: int | Literal["production"] | None = None
    to: str = "."


def _start(connection: Connection, name: str) -> str:
    return f"/uploads/{name}/{connection.call(api.Upload, 'POST', f'/uploads/{name}', api.UploadStart()).version}"


def _copy(connection: Connection, draft: str, source: api.Version, paths: Iterable[str], to: str = ".") -> api.Use:
    for batch in api.in_pages(paths):
        asked = api.Copy(volume=source.name, version=source.version, paths=batch, to=to)
        connection.send("POST", f"{draft}/copies", asked)
    return api.Use(volume=source.volume, version=source.version, digest=source.digest)


def subset(connection: Connection, name: str, source: api.Version, part: Selection) -> api.Version:
    draft = _start(connection, name)
    uses = [_copy(connection, draft, source, part.as_paths())]
    made = api.Composition(how="subset", sources=uses, params={"paths": len(part.paths), "match": [*part.patterns]})
    return connection.call(api.Version, "POST", f"{draft}/seal-copies", made)


def join(connection: Connection, name: str, sources: Sequence[tuple[api.Version, str]]) -> api.Version:
    if not 0 < len(sources) <= limits.PAGE:
        raise Invalid(f"a join takes from 1 to {limits.PAGE} versions")
    check_count(sum(source.files for source, _ in sources), "the join")
    draft = _start(connection, name)
    uses = [_copy(connection, draft, source, ["."], to) for source, to in sources]
    made = api.Composition(how="join", sources=uses, params={"to": [to for _, to in sources]})
    return connection.call(api.Version, "POST", f"{draft}/seal-copies", made)


def remove(connection: Connection, name: str, part: Selection) -> api.Version:
    paths = list(islice(part.as_paths(), limits.REMOVED_PATHS + 1))
    if len(paths) > limits.REMOVED_PATHS:
        raise Invalid(f"at most {limits.REMOVED_PATHS:,} paths can be removed at once: name their folders instead")
    changes = api.Changes(digest=Manifest().digest, removed=paths)
    return connection.call(api.Version, "POST", f"{_start(connection, name)}/seal-changes", changes)


def add(connection: Connection, draft: api.Draft) -> api.Version:
    route = f"/uploads/{draft.name}/{draft.version}/seal-changes"
    return connection.call(api.Version, "POST", route, api.Changes(digest=draft.digest))
