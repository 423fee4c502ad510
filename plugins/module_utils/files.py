"""Files as values: what is there, what should be, and an atomic way from one to the other."""

import grp
import pwd
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import atomic
from .node import Work


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = 0o644
    owner: str = "root"
    group: str = "root"

    def access(self) -> str:
        return f"{self.mode:04o} {self.owner}:{self.group}"


def read(path: Path) -> File | None:
    try:
        info = path.stat()
    except FileNotFoundError:
        return None
    owner, group = str(info.st_uid), str(info.st_gid)
    with suppress(KeyError):
        owner = pwd.getpwuid(info.st_uid).pw_name
    with suppress(KeyError):
        group = grp.getgrgid(info.st_gid).gr_name
    return File(path.read_bytes(), stat.S_IMODE(info.st_mode), owner, group)


def write(path: Path, file: File | None) -> None:
    """Make ``path`` be ``file``, or be absent."""
    if file is None:
        path.unlink(missing_ok=True)
        return
    uid = int(file.owner) if file.owner.isdecimal() else pwd.getpwnam(file.owner).pw_uid
    gid = int(file.group) if file.group.isdecimal() else grp.getgrnam(file.group).gr_gid
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write(path, file.content, file.mode, uid, gid)


def differs(work: Work, path: Path, wanted: File | None, *, secret: bool = False) -> bool:
    """Record how ``path`` differs from what is wanted, and return whether it does."""
    found = read(path)
    if found == wanted:
        return False
    if found and wanted and found.access() != wanted.access():
        work.change(f"{path} (mode and owner)", found.access(), wanted.access())
    if not (found and wanted and found.content == wanted.content):
        before, after = (file.content.decode(errors="replace") if file else "" for file in (found, wanted))
        if secret:
            before, after = "(the old secret)" if found else "", "(the site's secret)" if wanted else ""
        work.change(path, before, after)
    return True


def ensure(work: Work, path: Path, wanted: File | None, *, secret: bool = False) -> bool:
    changed = differs(work, path, wanted, secret=secret)
    if changed and not work.check_mode:
        write(path, wanted)
    return changed
