"""Chooses a part of a version: files and folders by their paths, and files by patterns."""

import fnmatch
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from rwmeta import api
from rwmeta.client.connection import Connection
from rwmeta.errors import Invalid, NoSuchPath
from rwmeta.manifest import check_path_or_all

Texts = str | Iterable[str]


def plain_path(path: str) -> str:
    """A path in a version as a shell completes it: `./a/b/` is `a/b`. An empty one is refused, since `.` means all."""
    try:
        return check_path_or_all(path and str(PurePosixPath(path)))
    except ValueError as error:
        raise Invalid(str(error)) from None


def _listed(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def has_path(connection: Connection, version: api.Version, path: str) -> bool:
    route = f"/volumes/{version.volume}/versions/{version.version}/files"
    return any(connection.each(api.StoredFile, route, under=str(PurePosixPath(path)), limit=1))


class Selection:
    """Each path and each pattern must find something, so that a typing error cannot pass for a smaller part."""

    def __init__(self, connection: Connection, version: api.Version, paths: Texts, match: Texts) -> None:
        self._connection, self._version = connection, version
        self._route = f"/volumes/{version.volume}/versions/{version.version}/files"
        self.paths = list(dict.fromkeys(map(plain_path, _listed(paths))))
        self.patterns = [pattern.removeprefix("./") for pattern in _listed(match)]
        if not (self.paths or self.patterns):
            raise Invalid("no path and no pattern is given")
        self._folders = [path for batch in api.in_pages(self.paths) for path in self._not_files(batch)]
        for pattern in self.patterns:
            if not next(self._matching(pattern), None):
                raise NoSuchPath(f"no file of {version.name} version {version.version} matches {pattern!r}", pattern)

    def _find(self, paths: list[str], locations: bool) -> list[api.StoredFile]:
        reply, asked = api.Page[api.StoredFile], api.Paths(paths=paths)
        return self._connection.call(reply, "POST", self._route, asked, locations=locations).items

    def _under(self, folder: str, **query: object) -> Iterator[api.StoredFile]:
        return self._connection.each(api.StoredFile, self._route, under=folder, **query)

    def _not_files(self, paths: list[str]) -> Iterator[str]:
        files, version = {file.path for file in self._find(paths, False)}, self._version
        for path in (path for path in paths if path not in files):
            if not has_path(self._connection, version, path):
                raise NoSuchPath(f"{version.name} version {version.version} has no file or folder {path!r}", path)
            yield path

    def _matching(self, pattern: str, locations: bool = False) -> Iterator[api.StoredFile]:
        """Only the folder before the first wildcard is listed."""
        folder = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
        return (file for file in self._under(folder, locations=locations) if fnmatch.fnmatchcase(file.path, pattern))

    def as_paths(self) -> Iterator[str]:
        """Files and folders. One may come twice."""
        yield from self.paths
        yield from (file.path for pattern in self.patterns for file in self._matching(pattern))

    def files(self) -> Iterator[api.StoredFile]:
        """With their locations. One may come twice."""
        for batch in api.in_pages(self.paths):
            yield from self._find(batch, True)
        for folder in self._folders:
            yield from self._under(folder, locations=True)
        for pattern in self.patterns:
            yield from self._matching(pattern, True)
