"""What a manifest may hold, and its digest. A later release must compute the same digest."""

from typing import Protocol

from blake3 import blake3

from rwmeta import limits
from rwmeta.errors import Invalid

EMPTY_FOLDER = ".rwmeta-empty-folder"
"""A manifest has only files, so an empty one of this name stands for the folder that it is in."""


class Line(Protocol):
    path: str
    digest: str
    size: int
    executable: bool


def is_empty_folder(path: str, size: int) -> bool:
    return not size and path.endswith(f"/{EMPTY_FOLDER}")


def check_path(path: str) -> str:
    """Accept only a relative path that stays inside its folder."""
    try:
        encoded = path.encode()
    except UnicodeEncodeError:
        raise ValueError(f"the name {path!a} is not UTF-8: rename it") from None
    if len(encoded) > limits.PATH_BYTES:
        raise ValueError(f"the path {path[:60]!r}... is longer than {limits.PATH_BYTES} bytes")
    if b"\0" in encoded or any(part in (b"", b".", b"..") or len(part) > 255 for part in encoded.split(b"/")):
        raise ValueError(f"{path!r} is not a plain relative path")
    return path


def check_path_or_all(path: str) -> str:
    return path if path == "." else check_path(path)


def as_prefix(folder: str) -> str:
    return "" if folder == "." else f"{folder}/"


def check_count(files: int, what: str) -> None:
    if files > limits.VERSION_FILES:
        raise Invalid(f"{what} has more than {limits.VERSION_FILES:,} files, the limit of a version: divide it")


class Manifest:
    """Takes a version's files in the order of their paths, in constant memory."""

    def __init__(self) -> None:
        self.files = self.size = 0
        self._hash = blake3(b"rwmeta manifest 1\0")
        self._prefixes: list[str] = []  # The earlier paths with which the last one starts, and itself.

    def add(self, line: Line) -> None:
        self.add_line(line.path, line.digest, line.size, line.executable)

    def add_line(self, path: str, digest: str, size: int, executable: bool) -> None:
        if self._prefixes and path <= self._prefixes[-1]:
            raise Invalid(f"the manifest has {path!r} twice or out of order")
        while self._prefixes and not path.startswith(self._prefixes[-1]):
            self._prefixes.pop()
        if self._prefixes and path[len(self._prefixes[-1])] == "/":
            raise Invalid(f"a version cannot have {self._prefixes[-1]!r} both as a file and as a folder: leave one out")
        self._prefixes.append(path)
        self._hash.update(f"{digest} {size} {executable:d} {path}\0".encode())
        self.files += 1
        self.size += size

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()
