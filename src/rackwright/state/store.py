"""The store behind a site's ``state_url``: a folder or S3, with one operation that cannot race."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import parse_qs, urlsplit

from rackwright.base.errors import RackwrightError
from rackwright.base.files import exclusively, replacing, write_atomically

Change = Callable[[bytes | None], bytes]
_ATTEMPTS = 20


class StateError(RackwrightError):
    """The store could not be read or written."""


class Store(Protocol):
    def read(self, key: str) -> bytes | None:
        """The content, or None if there is none."""

    def update(self, key: str, change: Change) -> None:
        """Replace the content by ``change(content)``, with no other write in between."""

    def upload(self, key: str, source: Path) -> None:
        """Store a private file of any size."""

    def download(self, key: str, target: Path) -> None:
        """Fetch a file that must be there."""

    def delete(self, key: str) -> None:
        """Remove the content, if there is any."""


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def _trying(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StateError(f"cannot {verb} the site's state in {self.folder}: {error}") from error

    def read(self, key: str) -> bytes | None:
        with self._trying("read"):
            try:
                return (self.folder / key).read_bytes()
            except FileNotFoundError:
                return None

    def update(self, key: str, change: Change) -> None:
        with self._trying("write"), exclusively(self.folder / ".updating"):
            write_atomically(self.folder / key, change(self.read(key)))

    def upload(self, key: str, source: Path) -> None:
        with self._trying("write"), source.open("rb") as content, replacing(self.folder / key, 0o640) as draft:
            shutil.copyfileobj(content, draft)

    def download(self, key: str, target: Path) -> None:
        with self._trying("read"):
            shutil.copyfile(self.folder / key, target)

    def delete(self, key: str) -> None:
        with self._trying("write"):
            (self.folder / key).unlink(missing_ok=True)


class S3Store:
    """Needs conditional writes. The keys come from the usual AWS_* variables or files."""

    def __init__(self, url: str) -> None:
        import boto3
        from botocore.config import Config

        parts = urlsplit(url)
        self.url, self.bucket, self.prefix = url, parts.netloc, parts.path.strip("/")
        config = Config(connect_timeout=5, read_timeout=5, retries={"max_attempts": 1})
        self.client = boto3.client("s3", endpoint_url=parse_qs(parts.query).get("endpoint", [None])[0], config=config)

    def _call(self, method: str, key: str, tolerate: tuple[str, ...], **arguments: Any) -> Any:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            return getattr(self.client, method)(Bucket=self.bucket, Key=f"{self.prefix}/{key}".lstrip("/"), **arguments)
        except (Boto3Error, BotoCoreError, ClientError) as error:
            if isinstance(error, ClientError) and error.response["Error"]["Code"] in tolerate:
                return None
            raise StateError(f"cannot use the site's state at {self.url}: {error}") from error

    def read(self, key: str) -> bytes | None:
        found = self._call("get_object", key, ("NoSuchKey",))
        return found["Body"].read() if found else None

    def update(self, key: str, change: Change) -> None:
        for _ in range(_ATTEMPTS):
            found = self._call("get_object", key, ("NoSuchKey",))
            unchanged = {"IfMatch": found["ETag"]} if found else {"IfNoneMatch": "*"}
            body = change(found["Body"].read() if found else None)
            if self._call(
                "put_object", key, ("PreconditionFailed", "ConditionalRequestConflict"), Body=body, **unchanged
            ):
                return
        raise StateError(f"{key} at {self.url} changed under each of {_ATTEMPTS} attempts to write it")

    def upload(self, key: str, source: Path) -> None:
        self._call("upload_file", key, (), Filename=str(source))

    def download(self, key: str, target: Path) -> None:
        self._call("download_file", key, (), Filename=str(target))

    def delete(self, key: str) -> None:
        self._call("delete_object", key, ())


def state_folder(url: str) -> Path | None:
    """The folder that a state_url names, or None for S3."""
    return None if url.startswith("s3://") else Path(url.removeprefix("file://")).expanduser()


def open_store(url: str) -> Store:
    folder = state_folder(url)
    return FolderStore(folder) if folder else S3Store(url)
