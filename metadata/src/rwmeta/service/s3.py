"""Blobs in a bucket. Clients get signed URLs, and never the bucket's key.

obstore does what is done for every blob, at a tenth of boto3's cost. boto3 finds the key, and does the uploads in
parts, which obstore cannot sign.
"""

import asyncio
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import boto3
import obstore
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from obstore.exceptions import BaseError

from rwmeta import limits
from rwmeta.errors import Invalid, RwmetaError
from rwmeta.places import RECORDS

URL_LIFE = timedelta(minutes=10)
"""So long can a client go on after its token has ended. S3 checks it only as a request starts."""


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError, BaseError) as error:
        raise RwmetaError(f"the S3 store failed: {str(error).splitlines()[0]}") from error


class S3Store:
    def __init__(self, place: str, clients_url: str | None = None) -> None:
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
        self._bucket, _, prefix = place.removeprefix("s3://").strip("/").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        session = boto3.Session()
        self._credentials = session.get_credentials()
        if self._credentials is None:
            raise Invalid(f"{place} needs a key: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        self._client = session.client("s3", config=Config(signature_version="s3v4"))
        with _reaching():
            self._client.head_bucket(Bucket=self._bucket)
        self._signer = session.client("s3", endpoint_url=clients_url, config=Config(signature_version="s3v4"))
        self._objects, self._signed = self._open(self._client), self._open(self._signer)

    def _open(self, client: Any) -> obstore.store.S3Store:
        return obstore.store.S3Store(
            self._bucket,
            endpoint=client.meta.endpoint_url.rstrip("/"),
            region=client.meta.region_name,
            credential_provider=self._key,
            client_options={"allow_http": True},
            retry_config={"max_retries": 3},
        )

    def _key(self) -> Any:
        key = self._credentials.get_frozen_credentials()
        again = datetime.now(UTC) + timedelta(minutes=10)
        return {
            "access_key_id": key.access_key,
            "secret_access_key": key.secret_key,
            "token": key.token,
            "expires_at": again,
        }

    def read_locations(self, names: Sequence[str]) -> Sequence[str]:
        return obstore.sign(self._signed, "GET", [self._prefix + name for name in names], URL_LIFE)

    def write_locations(self, sizes: Mapping[str, int]) -> Sequence[str | None]:
        urls = obstore.sign(self._signed, "PUT", [self._prefix + name for name in sizes], URL_LIFE)
        return [url if size <= limits.WHOLE_BYTES else None for url, size in zip(urls, sizes.values(), strict=True)]

    def start_parts(self, name: str) -> str:
        with _reaching():
            return str(self._client.create_multipart_upload(Bucket=self._bucket, Key=self._prefix + name)["UploadId"])

    def part_location(self, name: str, handle: str, number: int) -> str:
        part = {"Bucket": self._bucket, "Key": self._prefix + name, "UploadId": handle, "PartNumber": number}
        return str(self._signer.generate_presigned_url("upload_part", part, int(URL_LIFE.total_seconds())))

    def join_parts(self, name: str, handle: str, etags: Sequence[str]) -> None:
        parts = {"Parts": [{"PartNumber": number, "ETag": etag} for number, etag in enumerate(etags, 1)]}
        with _reaching():
            try:
                self._client.complete_multipart_upload(
                    Bucket=self._bucket, Key=self._prefix + name, UploadId=handle, MultipartUpload=parts
                )
            except self._client.exceptions.ClientError as error:
                # A repeated request finds the parts joined. The client's confirmation checks that they are.
                if error.response["Error"]["Code"] != "NoSuchUpload":
                    raise

    def sizes(self, names: Sequence[str]) -> list[int | None]:
        async def size(name: str, turn: asyncio.Semaphore) -> int | None:
            async with turn:
                try:
                    return (await obstore.head_async(self._objects, self._prefix + name))["size"]
                except FileNotFoundError:
                    return None

        async def every() -> list[int | None]:
            turn = asyncio.Semaphore(16)
            return await asyncio.gather(*(size(name, turn) for name in names))

        with _reaching():
            return asyncio.run(every())

    def sound(self, sizes: Mapping[str, int]) -> list[bool]:
        return [found == size for found, size in zip(self.sizes(list(sizes)), sizes.values(), strict=True)]

    def delete(self, names: Sequence[str]) -> None:
        with _reaching():
            obstore.delete(self._objects, [self._prefix + name for name in names])

    def sweep(self, before: datetime) -> None:
        with _reaching():
            pages = self._client.get_paginator("list_multipart_uploads")
            for upload in pages.paginate(Bucket=self._bucket, Prefix=self._prefix).search("Uploads[]"):
                if upload and upload["Initiated"] < before:
                    self._client.abort_multipart_upload(
                        Bucket=self._bucket, Key=upload["Key"], UploadId=upload["UploadId"]
                    )

    def write_record(self, kind: str, name: str, content: bytes) -> None:
        with _reaching():
            obstore.put(self._objects, f"{self._prefix}{RECORDS}/{kind}/{name}", content, use_multipart=False)

    def records(self, kind: str) -> list[str]:
        with _reaching():
            found = obstore.list(self._objects, f"{self._prefix}{RECORDS}/{kind}/").collect()
        return [record["path"].rpartition("/")[2] for record in found]

    def read_record(self, kind: str, name: str) -> bytes:
        with _reaching():
            return bytes(obstore.get(self._objects, f"{self._prefix}{RECORDS}/{kind}/{name}").bytes())
