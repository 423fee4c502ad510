"""Reads the objects under an S3 prefix for an upload. One that an earlier import has read is not fetched again."""

import os
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import boto3
import botocore.config
import botocore.exceptions

from rwmeta import api, limits
from rwmeta.client.connection import THREADS
from rwmeta.client.digests import CHUNK, Digests, digest_and_size
from rwmeta.client.upload import Batch, Uploader, in_batches, workers
from rwmeta.errors import Invalid, RwmetaError
from rwmeta.manifest import as_prefix, check_count, check_path

_BAD_INPUT = ("NoSuchBucket", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch")


class _Object(NamedTuple):
    path: str  # In the manifest.
    key: str
    size: int
    etag: str
    changed: str


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    try:
        yield
    except botocore.exceptions.ClientError as error:
        code = error.response["Error"].get("Code")
        if code == "PreconditionFailed":
            raise RwmetaError(f"{url} changed during the import") from None
        raise (Invalid if code in _BAD_INPUT else RwmetaError)(f"{url}: {error}") from None
    except (botocore.exceptions.NoCredentialsError, botocore.exceptions.ParamValidationError, ValueError) as error:
        raise Invalid(f"{url}: {error}") from None
    except botocore.exceptions.BotoCoreError as error:
        raise RwmetaError(f"{url}: {error}") from None


class Prefix:
    """An object waits in the folder ``scratch`` from when it is hashed until its batch is sent."""

    def __init__(self, url: str, to: str, scratch: Path) -> None:
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        if not (url.startswith("s3://") and self._bucket):
            raise Invalid(f"{url!r} is not like s3://BUCKET/PREFIX")
        self._url, self._scratch = url, scratch
        self._prefix, self._to = prefix and f"{prefix.removesuffix('/')}/", as_prefix(to)
        self._waiting: dict[str, _Object] = {}
        with _reaching(url):
            self._s3 = boto3.Session().client("s3", config=botocore.config.Config(max_pool_connections=2 * THREADS))
        objects = self._list()
        if not (first := next(objects, None)):
            raise Invalid(f"there is no object in the folder s3://{self._bucket}/{self._prefix}")
        self._objects = chain([first], objects)

    def _list(self) -> Iterator[_Object]:
        """S3 lists in the order of a manifest. Consoles make an empty object for each folder, which is no file."""
        pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=self._prefix)
        listed = (item for page in pages for item in page.get("Contents", ()))
        with _reaching(self._url):
            for count, item in enumerate((one for one in listed if one["Size"] or one["Key"][-1] != "/"), 1):
                check_count(count, self._url)
                if item["Size"] > limits.FILE_BYTES:
                    raise ValueError(f"{item['Key']} is larger than {limits.FILE_BYTES} bytes")
                path = check_path(self._to + item["Key"].removeprefix(self._prefix))
                yield _Object(path, item["Key"], item["Size"], item["ETag"], str(item["LastModified"]))

    def fetch(self, source: str) -> str:
        found, copy = self._waiting[source], Path(source)
        if not copy.exists():
            with _reaching(f"s3://{self._bucket}/{found.key}"), copy.open("wb") as out:
                reply = self._s3.get_object(Bucket=self._bucket, Key=found.key, IfMatch=found.etag)
                out.writelines(reply["Body"].iter_chunks(CHUNK))
        return source

    def drop(self, source: str) -> None:
        del self._waiting[source]
        Path(source).unlink(missing_ok=True)

    def batches(self, home: Path) -> Iterator[Batch]:
        place = f"{self._s3.meta.endpoint_url}/{self._bucket}"
        with closing(Digests(home)) as digests, workers() as pool:
            for batch in in_batches(self._objects, lambda found: found.size):
                sources = [f"{self._scratch}{os.sep}{secrets.token_hex(16)}" for _ in batch]
                self._waiting |= zip(sources, batch, strict=True)
                marks = [(f"{place}/{one.key}".encode(), f"{one.etag} {one.size} {one.changed}") for one in batch]
                known = digests.known([key for key, _ in marks])
                new = {mark: source for mark, source in zip(marks, sources, strict=True) if mark not in known}
                read = pool.map(lambda source: digest_and_size(self.fetch(source))[0], new.values())
                known |= zip(new, read, strict=True)
                digests.learn([(*mark, known[mark]) for mark in new])
                yield [
                    (source, api.File(path=one.path, digest=known[mark], size=one.size))
                    for source, one, mark in zip(sources, batch, marks, strict=True)
                ]


class Importer(Uploader):
    def __init__(self, prefix: Prefix, *others: Any) -> None:
        super().__init__(*others)
        self._prefix = prefix

    def _send(self, batch: Batch, movers: ThreadPoolExecutor) -> None:
        super()._send(batch, movers)
        for source, _ in batch:
            self._prefix.drop(source)

    def _move(self, source: str, file: api.File, location: str | None) -> None:
        super()._move(self._prefix.fetch(source), file, location)
