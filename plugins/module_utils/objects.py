"""Kubernetes' objects as a file: gzip of JSON lines, each with a key and its value in base64, as etcd holds them.

It is no snapshot of etcd, since only etcdutl can restore one, and the vendor's image does not hold that program.
"""

import base64
import gzip
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from . import etcd

_PAGE = 200
# etcd takes 128 operations and 1.5 MiB in a request.
_BATCH, _BATCH_BYTES = 100, 2**20


def _coded(key: bytes) -> str:
    return base64.b64encode(key).decode()


_FIRST, _END = _coded(b"/registry/"), _coded(b"/registry0")


def dump(stream: IO[bytes]) -> None:
    """All pages are of one revision. What has a lease, such as an event, would outlive it."""
    start, revision = _FIRST, 0
    with gzip.open(stream, "wt") as lines:
        while True:
            page = etcd.call("kv/range", key=start, range_end=_END, limit=_PAGE, revision=revision)
            revision = revision or page["header"]["revision"]
            for entry in page.get("kvs", ()):
                if not int(entry.get("lease", 0)):
                    print(json.dumps({"key": entry["key"], "value": entry.get("value", "")}), file=lines)
            if not page.get("more"):
                return
            start = _coded(base64.b64decode(page["kvs"][-1]["key"]) + b"\0")


def has_lapsed(key: str, namespaces: Collection[str], accounts: Collection[str]) -> bool:
    """Whether it is of a person who has left, or a revoked account. Pulumi would not remove those again."""
    *_, outer, name = key.split("/")
    namespace = name if key == f"/registry/namespaces/{name}" else outer
    if not re.fullmatch(r"user-\d+-.+", namespace):
        return False
    is_account = key.startswith("/registry/serviceaccounts/") and bool(re.fullmatch(r"person-\w{8}-\d+", name))
    return namespace not in namespaces or (is_account and name not in accounts)


def _batches(entries: Iterator[dict[str, str]]) -> Iterator[list[dict[str, str]]]:
    batch: list[dict[str, str]] = []
    for entry in entries:
        if batch and (len(batch) == _BATCH or sum(len(one["value"]) for one in (*batch, entry)) > _BATCH_BYTES):
            yield batch
            batch = []
        batch.append(entry)
    yield batch


def load(file: Path, namespaces: Collection[str], accounts: Collection[str]) -> None:
    """Replace every object. No API server may run meanwhile."""
    with gzip.open(file, "rt") as lines:
        entries = map(json.loads, lines)
        kept = (e for e in entries if not has_lapsed(base64.b64decode(e["key"]).decode(), namespaces, accounts))
        etcd.call("kv/deleterange", key=_FIRST, range_end=_END)
        for batch in _batches(kept):
            etcd.call("kv/txn", success=[{"request_put": entry} for entry in batch])
