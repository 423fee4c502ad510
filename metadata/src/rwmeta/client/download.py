"""Copies a version to a folder, or reads it through to check it."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from blake3 import blake3

from rwmeta import api
from rwmeta.client import blobs
from rwmeta.client.connection import Connection
from rwmeta.client.digests import digest_and_size
from rwmeta.client.progress import Advance
from rwmeta.client.selection import Selection
from rwmeta.client.upload import in_batches, workers
from rwmeta.errors import Conflict, Damaged, Invalid
from rwmeta.manifest import Manifest, is_empty_folder

T = TypeVar("T")
_PARTIAL = ".rwmeta-partial-"


class Portion(api.Version):
    """One file or folder of a version. The digest and the counts are its own."""

    under: str
    whole: str  # The version's digest.


class Reader:
    def __init__(self, connection: Connection, version: api.Version, own: bool, advance: Advance) -> None:
        self.connection, self.version, self._own, self._advance = connection, version, own, advance
        self.route = f"/volumes/{version.volume}/versions/{version.version}"

    def for_each(self, work: Callable[[api.StoredFile], object], locations: bool = True) -> None:
        """Work on every file in parallel, and then check that the list itself was the sealed one."""
        version, manifest = self.version, Manifest()
        under = version.under if isinstance(version, Portion) else None
        pages = self.connection.pages(api.StoredFile, f"{self.route}/files", under=under, locations=locations)
        for file in self._work_on(pages, work):
            manifest.add(file)
        if manifest.digest != version.digest:
            raise Damaged(f"the manifest of {version.volume} version {version.version} differs from the sealed one")

    def _work_on(
        self, pages: Iterable[list[api.StoredFile]], work: Callable[[api.StoredFile], object]
    ) -> Iterator[api.StoredFile]:
        with workers() as pool:
            for page in pages:
                for file, _ in zip(page, pool.map(partial(self.with_a_fresh_url, work), page), strict=True):
                    self._advance(file.size)
                    yield file

    def with_a_fresh_url(self, work: Callable[[api.StoredFile], T], file: api.StoredFile) -> T:
        """A page of large files outlasts its URLs."""
        try:
            return work(file)
        except blobs.Refused:
            listed = self.connection.each(
                api.StoredFile, f"{self.route}/files", under=file.path, limit=1, locations=True
            )
            for again in listed:
                return work(file.model_copy(update={"location": again.location}))
            raise Damaged(f"{file.path!r} was erased from {self.version.volume}") from None

    def _report(self, file: api.StoredFile, damaged: bool) -> None:
        if self._own and damaged != file.damaged:
            findings = api.Findings(damaged=[file.digest]) if damaged else api.Findings(sound=[file.digest])
            self.connection.send("POST", "/blobs/findings", findings)

    @contextmanager
    def reporting(self, file: api.StoredFile) -> Iterator[None]:
        """Tell the service of damage that is found in a file."""
        try:
            yield
        except Damaged as error:
            self._report(file, damaged=True)
            raise Damaged(f"{self.version.volume} version {self.version.version}: {error}") from None

    def save(self, file: api.StoredFile, target: Path, incoming: Path, as_blob: bool) -> None:
        mode = (0o555 if file.executable else 0o444) | (0 if as_blob else 0o222)
        with self.reporting(file):
            blobs.write(
                blobs.read(self.connection, file), target, incoming, mode, blobs.cached_time() if as_blob else None
            )

    def verify(self) -> list[str]:
        """The paths whose blobs are damaged or missing."""
        bad = []

        def check(file: api.StoredFile) -> None:
            try:
                _drain(blobs.read(self.connection, file))
            except Damaged:
                bad.append(file.path)
                self._report(file, damaged=True)
            else:
                self._report(file, damaged=False)

        self.for_each(check)
        return sorted(bad)

    def copy(self, to: Path, part: Selection | None = None) -> None:
        """Gather the files in a hidden folder, where a later call finds them again, and show them at the end."""
        asked = self.version.digest
        asked = blake3(repr((asked, part.paths, part.patterns)).encode()).hexdigest() if part else asked
        to, hidden = to.resolve(), f"{_PARTIAL}{asked[:16]}"
        # A folder that exists may be a mount point or someone's current folder, so it is filled and not replaced.
        inside, beside = to / hidden, to.with_name(f".{to.name[:50]}{hidden}")
        stage = inside if to.exists() else beside
        whole = next((place for place in map(_as_whole, (inside, beside)) if place.is_dir()), None)
        if whole is None:
            if to.exists() and (not to.is_dir() or any(not entry.name.startswith(_PARTIAL) for entry in to.iterdir())):
                raise Invalid(f"{to} is not an empty folder. Name a new one")
            for other in {*to.glob(f"{_PARTIAL}*")} - {stage}:  # Of a version that is no longer the one asked for.
                shutil.rmtree(other)
            self._gather(stage, part)
            whole = stage.rename(_as_whole(stage))
        if (files := whole / "files").exists():
            if to.exists():
                for entry in list(files.iterdir()):
                    entry.rename(to / entry.name)
            else:
                files.rename(to)
        shutil.rmtree(whole)

    def _gather(self, stage: Path, part: Selection | None) -> None:
        (stage / "files").mkdir(parents=True, exist_ok=True)

        def fetch(file: api.StoredFile) -> None:
            target = stage / "files" / file.path
            if target.resolve() != target:
                raise Invalid(f"{stage} holds a link that rwmeta did not make. Remove that folder")
            if is_empty_folder(file.path, file.size):
                target.parent.mkdir(parents=True, exist_ok=True)
            elif not (target.is_file() and digest_and_size(target)[0] == file.digest):
                self.save(file, target, stage / "incoming", as_blob=False)

        if part is None:
            self.for_each(fetch)
            return
        _drain(self._work_on(in_batches(part.files(), lambda file: file.size), fetch))
        self.hold()

    def hold(self) -> None:
        """Keep the version from retention, and raise if it is not what it was."""
        version = self.version
        now = self.connection.call(api.Version, "POST", f"{self.route}/hold")
        if now.digest != version.digest:
            raise Conflict(f"a file was erased from {version.volume} version {version.version} while it was read")


def _as_whole(stage: Path) -> Path:
    """The name of a hidden folder that has all its files, some of which may have been moved out already."""
    return stage.with_name(f"{stage.name}-whole")


def _drain(data: Iterable[object]) -> None:
    for _ in data:
        pass
