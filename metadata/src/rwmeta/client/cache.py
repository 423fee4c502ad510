"""A team's cache: blobs, and read-only folders of hard links to them, one for each version in use."""

import errno
import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from blake3 import blake3

from rwmeta import api
from rwmeta.client import blobs
from rwmeta.client.digests import digest_and_size
from rwmeta.client.download import Reader
from rwmeta.errors import Damaged
from rwmeta.manifest import is_empty_folder
from rwmeta.places import blob_name

# Another file system or fileset, another user's file, and too many links to one file.
_NO_LINK = (errno.EXDEV, errno.EPERM, errno.EMLINK)


def wait_for_lock(handle: IO[Any], kind: int, waiting: Callable[[], object] | None) -> None:
    """``waiting`` is called again and again while another holds the lock, and may raise."""
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(handle, kind | (fcntl.LOCK_NB if waiting else 0))
            return
        if waiting:
            waiting()
        time.sleep(0.1)


@contextmanager
def locked(file: Path, waiting: Callable[[], object] | None = None) -> Iterator[int]:
    """Hold a lock until the block ends. If this process is killed, a child with the descriptor keeps the lock."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as handle:
        wait_for_lock(handle, fcntl.LOCK_EX, waiting)
        try:
            yield handle.fileno()
        finally:
            fcntl.flock(handle, fcntl.LOCK_UN)  # A daemon that a task has started must not keep it.


def remove_tree(folder: Path) -> None:
    """Remove a folder, read-only or not, if it is there."""
    if folder.exists():
        with suppress(PermissionError):
            shutil.rmtree(folder)
            return
        for parent, _, _ in os.walk(folder):
            with suppress(PermissionError):
                Path(parent).chmod(0o700)
        shutil.rmtree(folder)


def link_or_copy(source: Path | str, target: Path | str) -> None:
    try:
        Path(target).hardlink_to(source)
    except OSError as error:
        if error.errno not in _NO_LINK:
            raise
        shutil.copy2(source, target)


def files_under(folder: Path) -> Iterator[Path]:
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def _is_edited(view: Path, file: api.StoredFile, since_ns: int = 0) -> bool:
    """Whether a mounted file is gone, or has got other bytes since a time."""
    path = view / file.path
    try:
        return path.stat().st_ctime_ns >= since_ns and digest_and_size(path)[0] != file.digest
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return not is_empty_folder(file.path, file.size)
    except PermissionError:
        return False


def expose_edits(view: Path, files: Iterable[api.StoredFile], since_ns: int) -> bool:
    """Say whether mounted files were edited since a time. Make them look changed, even if given their old time back."""
    found = False
    for file in (file for file in files if _is_edited(view, file, since_ns)):
        found = True
        with suppress(OSError):
            os.utime(view / file.path)
    return found


def has_its_own_entries(view: Path) -> bool:
    """Whether no name has been added to a mounted folder or taken from it, even for a moment."""
    try:
        marks = [blobs.is_cached_time(Path(parent).stat().st_mtime_ns) for parent, _, _ in os.walk(view)]
    except FileNotFoundError:
        return False
    return bool(marks) and all(marks)


class Cache:
    """It holds copies, and never links to the store: whoever can change a mounted file would change the only one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._views, self.incoming = folder / "views", folder / "incoming"
        self.blocks = folder / "blocks"  # Of lazy readers.

    def _place_of(self, version: api.Version, name: str) -> Path:
        return self._views / (f"{version.digest}-{blake3(name.encode()).hexdigest(8)}" if name else version.digest)

    def users(self, version: api.Version, name: str) -> Path:
        """The file that the tasks which share a mounted folder lock."""
        return self._place_of(version, name).with_suffix(".users")

    def view(self, reader: Reader, rehash: bool = False, name: str = "") -> Path:
        """Return the version's folder, making it again if anything in it was changed. It can have a given name."""
        view = self._place_of(reader.version, name)
        with locked(view.with_suffix(".lock")):
            view.with_suffix(".lock").touch()
            is_there = has_its_own_entries(view / name) if name else view.is_dir()
            if not (is_there and self._is_intact(reader, view / name, rehash)):
                draft = view.with_suffix(".draft")
                remove_tree(draft)
                (draft / name).mkdir(parents=True)
                reader.for_each(lambda file: self._place(reader, file, draft / name / file.path, rehash))
                now = blobs.cached_time()
                # What the umask gives the group stays, so that a colleague's erasure can remove a file.
                for parent, _, _ in os.walk(draft):
                    Path(parent).chmod(Path(parent).stat().st_mode & 0o7575)
                    os.utime(parent, ns=(now, now))
                if view.exists() and self._has_edits(reader, view / name, rehash):
                    with view.with_suffix(".lock").open("a") as lock:
                        lock.write(".")
                remove_tree(view)
                draft.rename(view)
        return view / name

    @staticmethod
    def made(mounted: Path) -> int:
        """When a folder that has a given name was made. Zero while it is being replaced."""
        try:
            return mounted.parent.stat().st_mtime_ns
        except FileNotFoundError:
            return 0

    def repairs(self, mounted: Path) -> int:
        """How often edits to a mounted folder were undone. A task that was running then may have read them."""
        return (self._views / mounted.relative_to(self._views).parts[0]).with_suffix(".lock").stat().st_size

    def _has_edits(self, reader: Reader, view: Path, rehash: bool) -> bool:
        edited = []

        def check(file: api.StoredFile) -> None:
            if not self._is_good(view / file.path, file, rehash) and _is_edited(view, file):
                edited.append(file.path)

        reader.for_each(check, locations=False)
        return bool(edited)

    @contextmanager
    def handing_out(self, version: api.Version, how: str) -> Iterator[Path | None]:
        """Give the folder of the volume's version that was handed out last, if that was another.

        rsync compares whole seconds, so this then waits until the second of that time has passed.
        """
        note = self.folder / "last" / f"{version.team}.{version.name}.{how}"
        last = note.read_text() if os.access(note, os.R_OK) else version.digest
        if last != version.digest:
            time.sleep(min(max(int(note.stat().st_mtime + 0.02) + 1 - time.time(), 0), 1.1))
        yield self._views / last if last != version.digest else None
        with suppress(OSError):  # `get` needs no cache, and works where there can be none.
            blobs.write([version.digest.encode()], note, self.incoming, 0o666, None)

    @staticmethod
    def date_changes(view: Path, last: Path) -> None:
        """Give the present time to each file that differs from the last version's. Its blob may be an old one."""
        now = blobs.cached_time()
        for path in files_under(view):
            before = last / path.relative_to(view)
            if not (before.exists() and before.samefile(path)):
                with suppress(PermissionError):
                    os.utime(path, ns=(now, now))

    def _is_good(self, path: Path, file: api.StoredFile, rehash: bool) -> bool:
        return blobs.cached_unchanged(path, file.size) and not (rehash and digest_and_size(path)[0] != file.digest)

    def _is_intact(self, reader: Reader, view: Path, rehash: bool) -> bool:
        folders = []

        def check(file: api.StoredFile) -> None:
            if is_empty_folder(file.path, file.size):
                folders.append((view / file.path).parent)
            elif file.damaged or not self._is_good(view / file.path, file, rehash):
                raise Damaged(file.path)

        try:
            reader.for_each(check, locations=False)
        except Damaged:
            return False
        count = sum(len(names) for _, _, names in os.walk(view))
        return all(folder.is_dir() for folder in folders) and count + len(folders) == reader.version.files

    def blob(self, digest: str, executable: bool) -> Path:
        """Links share their mode, so a program has a copy of its own."""
        return self.folder.parent / (blob_name(self.folder.name, digest) + ".x" * executable)

    def _place(self, reader: Reader, file: api.StoredFile, target: Path, rehash: bool) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_empty_folder(file.path, file.size):
            return
        cached = self.blob(file.digest, file.executable)
        if file.damaged or not self._is_good(cached, file, rehash):
            reader.save(file, cached, self.incoming, as_blob=True)
        try:
            link_or_copy(cached, target)
        except FileNotFoundError:  # Pruned, or replaced by the thread of a file with the same bytes, just now.
            reader.save(file, target, self.incoming, as_blob=True)

    def prune(self, days: float) -> int:
        """Remove the folders and blocks that were not asked for in ``days``, and the blobs that no folder holds."""
        before, removed = time.time() - days * 86400, 0
        for lock in self._views.glob("*.lock"):
            with locked(lock):
                if lock.stat().st_mtime < before:
                    removed += lock.with_suffix("").exists()
                    remove_tree(lock.with_suffix(""))
                    remove_tree(lock.with_suffix(".draft"))
        for path in (*self.incoming.glob("*"), *self.folder.glob("blobs/*/*/*")):
            with suppress(FileNotFoundError):
                status = path.stat()
                if status.st_nlink == 1 and (path.parent != self.incoming or status.st_ctime < before):
                    path.unlink()
        for block in self.blocks.glob("??/*"):
            with suppress(FileNotFoundError):
                if block.stat().st_mtime < before:
                    block.unlink()
        return removed
