"""Where blobs live, and the records that outlive the database. Clients move the blobs' bytes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Protocol

from rwmeta.client.blobs import STORED_NS, stored_unchanged, write
from rwmeta.client.digests import digest_and_size
from rwmeta.errors import needs_extra
from rwmeta.places import RECORDS


class Store(Protocol):
    def read_locations(self, names: Sequence[str]) -> Sequence[str]: ...

    def write_locations(self, sizes: Mapping[str, int]) -> Sequence[str | None]:
        """None for a blob that must come in parts."""

    def sizes(self, names: Sequence[str]) -> list[int | None]:
        """None for a blob that is not there."""

    def sound(self, sizes: Mapping[str, int]) -> list[bool]:
        """Whether each blob is there, with no sign of damage that can be seen without reading them all."""

    def delete(self, names: Sequence[str]) -> None: ...

    def sweep(self, before: datetime) -> None:
        """Remove the pieces that killed writers left."""

    def write_record(self, kind: str, name: str, content: bytes) -> None:
        """Keep a fact that must outlive a restore of the database."""

    def records(self, kind: str) -> list[str]:
        """The names of the records of one kind."""

    def read_record(self, kind: str, name: str) -> bytes: ...


class FolderStore:
    """A folder that the service and its clients see at the same path."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def read_locations(self, names: Sequence[str]) -> Sequence[str]:
        return [f"{self.root}/{name}" for name in names]

    def write_locations(self, sizes: Mapping[str, int]) -> Sequence[str]:
        return self.read_locations(list(sizes))

    def sizes(self, names: Sequence[str]) -> list[int | None]:
        return [path.stat().st_size if path.is_file() else None for path in map(self.root.joinpath, names)]

    def sound(self, sizes: Mapping[str, int]) -> list[bool]:
        return [
            stored_unchanged(path := self.root / name, size)
            or (path.is_file() and digest_and_size(path)[0] == path.name)
            for name, size in sizes.items()
        ]

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            (self.root / name).unlink(missing_ok=True)

    def sweep(self, before: datetime) -> None:
        for piece in self.root.glob("*/incoming/*"):
            with suppress(FileNotFoundError):
                if piece.stat().st_ctime < before.timestamp():
                    piece.unlink()

    def write_record(self, kind: str, name: str, content: bytes) -> None:
        write([content], self.root / RECORDS / kind / name, self.root / RECORDS / "incoming", 0o444, STORED_NS)

    def records(self, kind: str) -> list[str]:
        try:
            return [path.name for path in (self.root / RECORDS / kind).iterdir()]
        except FileNotFoundError:
            return []

    def read_record(self, kind: str, name: str) -> bytes:
        return (self.root / RECORDS / kind / name).read_bytes()


def open_store(place: str, clients_url: str | None = None) -> Store:
    """``s3://BUCKET/PREFIX``, or a folder. ``clients_url`` is where clients reach that S3, if not where we do."""
    if place.startswith("s3://"):
        with needs_extra("server", "an S3 store"):
            from rwmeta.service.s3 import S3Store
        return S3Store(place, clients_url)
    return FolderStore(Path(place).expanduser().absolute())
