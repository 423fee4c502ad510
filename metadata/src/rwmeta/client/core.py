"""The typed client."""

import heapq
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal, Self

from rwmeta import api, limits, login, places
from rwmeta.client import compose
from rwmeta.client.cache import Cache
from rwmeta.client.connection import Connection
from rwmeta.client.download import Portion, Reader
from rwmeta.client.erased import drop_erased
from rwmeta.client.progress import bytes_bar
from rwmeta.client.scan import Found, check_size, moved, scan, with_a_file
from rwmeta.client.selection import Selection, Texts, plain_path
from rwmeta.client.upload import Uploader, batches
from rwmeta.errors import Conflict, Invalid, NotFound, needs_extra
from rwmeta.fields import Right, Stage, check_name, check_volume

if TYPE_CHECKING:
    import pandas

Which = int | Literal["production"] | None
"""A version. None is the latest."""


def _valid(check: Callable[[str], str], text: str) -> str:
    try:
        return check(text)
    except ValueError as error:
        raise Invalid(str(error)) from None


def _volume(volume: str) -> str:
    return f"/volumes/{'' if '/' in volume else '-/'}{_valid(check_volume, volume)}"


def _version(volume: str, version: Which) -> str:
    return f"{_volume(volume)}/versions/{'latest' if version is None else version}"


def _plain(path: str | None) -> str | None:
    """A path in a version as a shell completes it: `./a/b/` is `a/b`."""
    return path and str(PurePosixPath(path))


class Client:
    """Talks to the service at ``url`` or RWMETA_URL, or else to that of `rwmeta login`.

    With none of them, it keeps everything in ``home`` or RWMETA_HOME.
    A volume is NAME, or TEAM/NAME for one that another team shares. A version of None is the latest, and
    "production" is the one that was promoted to that stage last.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        home: Path | str | None = None,
        progress: bool = False,
        retries: int = 20,
    ) -> None:
        self.home = Path(home).absolute() if home else places.home()
        self._progress = progress
        url = url or os.environ.get("RWMETA_URL")
        ca_file = os.environ.get("RWMETA_CA_FILE")
        if not url and (person := login.current(self.home)):
            url, token, ca_file = (
                person.credentials.urls.metadata,
                token or person.membership.token,
                str(person.ca_file),
            )
        self._is_laptop = not url
        self._connection: Connection
        if url:
            from rwmeta.client.http import Http

            self._connection = Http(url, (token or os.environ.get("RWMETA_TOKEN", "")).strip(), retries, ca_file)
        else:
            with needs_extra("local", "working with no RWMETA_URL"):
                from rwmeta.service.direct import Direct

                self._connection = Direct(self.home)
        self._connection.after_erasure = self.drop_erased

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def team(self) -> str:
        return self._connection.call(api.Identity, "GET", "/me").team

    # Volumes

    def create(
        self,
        name: str,
        path: Path | str,
        *,
        resume_version: int | None = None,
        follow_links: bool = False,
        started: Callable[[int], object] | None = None,
    ) -> api.Version:
        """Store a folder or a file as a new version. ``started`` gets the number with which it can be resumed."""
        return self._seal(self._upload(name, self._scan(Path(path), follow_links), True, resume_version, started))

    def _scan(self, path: Path, follow_links: bool) -> Iterator[Found]:
        check_size(path)
        advice = ": --follow-links stores what it points to"
        found = with_a_file(scan(path, [Path("/")] if follow_links else [], self.home, advice))
        if found is None:
            raise Invalid(f"{path} holds no file")
        return found

    def add(self, name: str, path: Path | str, to: str, *, follow_links: bool = False) -> api.Version:
        """Make a version of the team's latest and a folder's files, or one file. They go to ``to``; "." is the top."""
        found = moved(self._scan(Path(path), follow_links), plain_path(to))
        return compose.add(self._connection, self._upload(name, found, True))

    def import_s3(self, name: str, url: str, to: str) -> api.Version:
        """As ``add``, for the objects under s3://BUCKET/PREFIX."""
        with needs_extra("s3", "an import from S3"):
            from rwmeta.client.importing import Importer, Prefix
        route = f"/uploads/{_valid(check_name, name)}"
        with TemporaryDirectory(prefix="rwmeta-import-") as scratch, bytes_bar(name, None, self._progress) as advance:
            prefix = Prefix(url, plain_path(to), Path(scratch))
            upload = self._connection.call(api.Upload, "POST", route, api.UploadStart())
            draft = Importer(prefix, self._connection, name, upload, advance).run(prefix.batches(self.home))
        return compose.add(self._connection, draft)

    def remove(self, name: str, paths: Texts = (), match: Texts = ()) -> api.Version:
        """Make a version of the team's latest, without some files or folders and the files that match some patterns."""
        latest = self._teams_latest(_valid(check_name, name))
        return compose.remove(self._connection, name, Selection(self._connection, latest, paths, match))

    def _own(self, volume: str, version: Which) -> api.Version:
        if (found := self.version(volume, version)).team != self.team:
            raise Invalid(f"{volume} is another team's, and teams share no blobs: `get` the files, and store them")
        return found

    def subset(
        self, name: str, volume: str, version: Which = None, *, paths: Texts = (), match: Texts = ()
    ) -> api.Version:
        """Make a version of ``name`` from some files or folders of another, and its files that match some patterns."""
        source = self._own(volume, version)
        part = Selection(self._connection, source, paths, match)
        return compose.subset(self._connection, _valid(check_name, name), source, part)

    def join(self, name: str, sources: Iterable[str | compose.Source]) -> api.Version:
        """Make a version of the files of others. A volume's name stands for its latest, with its paths as they are."""
        given = [compose.Source(source) if isinstance(source, str) else source for source in sources]
        placed = [(self._own(volume, version), plain_path(to)) for volume, version, to in given]
        return compose.join(self._connection, _valid(check_name, name), placed)

    def draft(self, name: str, path: Path | str) -> api.Draft:
        """Upload a folder as an output for ``record``, which seals it."""
        return self._upload(name, scan(Path(path)))

    def _upload(
        self,
        name: str,
        found: Iterable[Found],
        remember: bool = False,
        resume: int | None = None,
        started: Callable[[int], object] | None = None,
    ) -> api.Draft:
        route = f"/uploads/{_valid(check_name, name)}"
        upload = self._connection.call(api.Upload, "POST", route, api.UploadStart(resume_version=resume))
        if started:
            started(upload.version)
        with bytes_bar(name, None, self._progress) as advance:
            return Uploader(self._connection, name, upload, advance).run(batches(found, self.home, remember))

    def _seal(self, draft: api.Draft, experiment: bool = False) -> api.Version:
        return self._connection.call(api.Version, "POST", "/seal", draft, experiment=experiment)

    def volumes(self) -> Iterator[api.Volume]:
        return self._connection.each(api.Volume, "/volumes")

    def versions(self, volume: str, digest: str | None = None) -> Iterator[api.Version]:
        return self._connection.each(api.Version, f"{_volume(volume)}/versions", digest=digest)

    def version(self, volume: str, version: Which = None) -> api.Version:
        return self._connection.call(api.Version, "GET", _version(volume, version))

    def _teams_latest(self, volume: str) -> api.Version:
        return self._connection.call(api.Version, "GET", f"{_volume(volume)}/versions/team")

    def files(self, volume: str, version: Which = None) -> Iterator[api.StoredFile]:
        number = self.version(volume, version).version
        return self._connection.each(api.StoredFile, f"{_version(volume, number)}/files")

    def _files_of(self, version: api.Version) -> Iterator[api.StoredFile]:
        under = version.under if isinstance(version, Portion) else None
        return self._connection.each(api.StoredFile, f"{_version(version.volume, version.version)}/files", under=under)

    def diff(self, volume: str, old: int, new: int | None = None) -> Iterator[api.Change]:
        before = ((file.path, "removed", file.digest, file.executable) for file in self.files(volume, old))
        after = ((file.path, "added", file.digest, file.executable) for file in self.files(volume, new))
        for path, group in groupby(heapq.merge(before, after), key=lambda line: line[0]):
            first, *second = group
            if not second or first[2:] != second[0][2:]:
                yield api.Change.model_validate({"path": path, "change": "changed" if second else first[1]})

    def configure(self, name: str, *, shared: bool | None = None, keep: int | None = None) -> api.Volume:
        """Let other teams read a volume, or keep only its newest versions. A ``keep`` of 0 keeps all."""
        return self._connection.call(api.Volume, "PATCH", _volume(name), api.VolumeChange(shared=shared, keep=keep))

    @contextmanager
    def _reading(self, version: api.Version, whole: bool = True) -> Iterator[Reader]:
        with bytes_bar(version.name, version.size_bytes if whole else None, self._progress) as advance:
            yield Reader(self._connection, version, version.team == self.team, advance)

    def _hold(self, volume: str, version: Which) -> api.Version:
        return self._connection.call(api.Version, "POST", f"{_version(volume, version)}/hold")

    def get(
        self,
        volume: str,
        to: Path | str,
        version: Which = None,
        *,
        paths: Texts | None = None,
        match: Texts | None = None,
    ) -> api.Version:
        """Copy a version into a new or empty folder. ``paths`` and ``match`` choose a part, as for ``subset``."""
        found = self.version(volume, version)
        part = None if paths is None and match is None else Selection(self._connection, found, paths or (), match or ())
        with self._reading(found, whole=not part) as reader, self._cache.handing_out(found, "get"):
            reader.copy(Path(to), part)
        return found

    def verify(self, volume: str, version: Which = None) -> list[str]:
        """Read every blob of a version. Return the paths whose bytes are damaged or missing."""
        with self._reading(self.version(volume, version)) as reader:
            return reader.verify()

    @cached_property
    def _cache(self) -> Cache:
        return Cache(Path(os.environ.get("RWMETA_CACHE") or self.home / "cache").absolute() / self.team)

    def mount(self, volume: str, version: Which = None, *, rehash: bool = False) -> Path:
        """Return the version as a read-only folder of hard links in the team's cache."""
        with self._reading(self._hold(volume, version)) as reader:
            view = self._cache.view(reader, rehash)
        with self._cache.handing_out(reader.version, "mount") as last:
            if last:
                self._cache.date_changes(view, last)
        return view

    def _mount_for_task(self, version: api.Version, name: str = "") -> Path:
        held = self._hold(version.volume, version.version)
        if isinstance(version, Portion) and held.digest != version.whole:
            raise Conflict(f"a file was erased from {version.volume} during the run: run it again")
        with self._reading(version if isinstance(version, Portion) else held) as reader:
            return self._cache.view(reader, name=name)

    def _is_sound(self, version: api.Version) -> bool:
        """Whether a version can be fetched. A small one is read, and a large one's blobs are only looked for."""
        if version.size_bytes <= limits.REREAD_BYTES:
            return not self.verify(version.volume, version.version)
        route = f"{_version(version.volume, version.version)}/soundness"
        return self._connection.call(api.Soundness, "GET", route).sound

    def prune_cache(self, days: float) -> int:
        """Remove the mounted folders that were not asked for in ``days``. Return their number."""
        return self._cache.prune(days)

    # Erasure

    def erase(
        self, name: str, *, path: str | None = None, version: int | None = None, reason: str, dry_run: bool = True
    ) -> api.Erasure:
        """Erase the bytes of a file or folder from all of the team's volumes. With no path, erase whole versions."""
        asked = api.EraseRequest(uid=uuid.uuid4(), path=_plain(path), version=version, reason=reason, dry_run=dry_run)
        erasure = self._connection.call(api.Erasure, "POST", f"{_volume(name)}/erase", asked)
        if erasure.done:
            erasure.beyond_reach += [f"{left}, which you may not change" for left in self.drop_erased(everyones=True)]
        return erasure

    def drop_erased(self, everyones: bool = False) -> list[Path]:
        """Drop erased files from the cache, or from all in RWMETA_TEAM_FOLDER. Return where that was not allowed."""
        folders = [self._cache.folder, self.home / "jobs"]
        if everyones and (team_folder := os.environ.get("RWMETA_TEAM_FOLDER")):
            for home in sorted(Path(team_folder).glob(".rwmeta/*")):
                folders += [home / "cache" / self.team, home / "jobs"]
        return drop_erased(self._connection, dict.fromkeys(folders))

    def erasures(self) -> Iterator[api.Tombstone]:
        return self._connection.each(api.Tombstone, "/erasures")

    # Lineage

    def derived(self, volume: str, path: str, version: int | None = None) -> api.Derived:
        """The versions that were derived from a file or a folder, in any version of the volume by default."""
        return self._connection.call(
            api.Derived, "GET", f"{_volume(volume)}/derived", path=_plain(path), version=version
        )

    def record(self, build: api.NewBuild) -> api.Build:
        return self._connection.call(api.Build, "POST", "/builds", build)

    def build(self, build: int) -> api.FullBuild:
        return self._connection.call(api.FullBuild, "GET", f"/builds/{build}")

    def builds(
        self,
        *,
        workflow: str | None = None,
        model: str | None = None,
        dataset: str | None = None,
        node: str | None = None,
    ) -> Iterator[api.Build]:
        """Oldest first. ``model`` and ``dataset`` each name a volume that a build read or made."""
        return self._connection.each(api.Build, "/builds", workflow=workflow, model=model, dataset=dataset, node=node)

    def frame(
        self, *, workflow: str | None = None, model: str | None = None, dataset: str | None = None
    ) -> "pandas.DataFrame":
        """One row for each of those builds that has metrics."""
        with needs_extra("experiments", "a data frame"):
            from rwmeta.client.frames import frame
        return frame(self.builds(workflow=workflow, model=model, dataset=dataset))

    def lineage(
        self,
        volume: str,
        version: Which = None,
        direction: Literal["upstream", "downstream"] = "upstream",
        *,
        depth: int | None = None,
        limit: int = limits.PAGE,
    ) -> api.Graph:
        route = f"{_version(volume, version)}/lineage/{direction}"
        return self._connection.call(api.Graph, "GET", route, depth=depth, limit=limit)

    def stale(self) -> list[api.Stale]:
        """The tasks that are out of date, in an order in which they can be rebuilt."""
        return list(self._connection.each(api.Stale, "/stale"))

    def retire(self, workflow: str) -> list[str]:
        """Stop watching a workflow until it is run again, and return its tasks' names. Its builds stay."""
        route = f"/workflows/{_valid(check_name, workflow)}"
        if not (tasks := self._connection.call(api.TaskNames, "PUT", route, api.TaskNames(tasks=[])).tasks):
            raise NotFound(f"team {self.team} has no workflow {workflow}, or has retired it already")
        return tasks

    def set_right(self, name: str, right: Right, granted: bool = True) -> None:
        self._connection.send("POST", "/rights", api.RightChange(name=name, right=right, granted=granted))

    def rights(self) -> Iterator[api.RightEntry]:
        """Every grant and revocation, oldest first."""
        return self._connection.each(api.RightEntry, "/rights")

    def set_thresholds(self, name: str, stage: Literal["validated", "production"], thresholds: api.Thresholds) -> None:
        self._connection.send("PUT", f"{_volume(name)}/thresholds/{stage}", thresholds)

    def promote(self, name: str, version: int, to: Stage, reason: str = "") -> api.Version:
        route = f"{_version(name, version)}/promote"
        return self._connection.call(api.Version, "POST", route, api.Promotion(to=to, reason=reason))

    def demote(self, name: str, version: int, to: Stage, reason: str = "") -> api.Version:
        """Move a model to a lower stage. The version that was in production before it takes its place."""
        route = f"{_version(name, version)}/demote"
        return self._connection.call(api.Version, "POST", route, api.Promotion(to=to, reason=reason))

    def audit(self, volume: str) -> Iterator[api.AuditEntry]:
        return self._connection.each(api.AuditEntry, f"{_volume(volume)}/audit")

    # Runs

    def runs(self, *, workflow: str | None = None, job: str | None = None) -> Iterator[api.Run]:
        """The team's runs, newest first."""
        return self._connection.each(api.Run, "/runs", workflow=workflow, job=job)

    def run(self, run: int) -> api.FullRun:
        """A run's record, with its tasks and their attempts."""
        found = self._connection.call(api.FullRun, "GET", f"/runs/{run}")
        found.attempts = list(self._connection.each(api.Attempt, f"/runs/{run}/attempts"))
        return found

    def logs(self, run: int, attempt: int | None = None, after: int = 0) -> Iterator[api.Log]:
        """The output of a run's attempts, or of one. ``after`` is the number of the last Log that you have."""
        return self._connection.each(api.Log, f"/runs/{run}/logs", attempt=attempt, after=after)

    def cancel(self, run: int) -> api.Run:
        """Ask a run of your own to end. Its state is `running` until its tasks have ended."""
        return self._connection.call(api.Run, "POST", f"/runs/{run}/cancel")
