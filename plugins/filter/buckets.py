"""What follows from the ingest role's buckets."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

Entry = dict[str, Any]


def _staging(bucket: Entry) -> str:
    """Beside the target, so in the same fileset, where a rename is whole."""
    path = PurePosixPath(bucket["path"])
    return str(path.with_name(f".{path.name}.rackwright"))


def folders(buckets: list[Entry]) -> list[Entry]:
    """A team's gid is no user's uid, so it serves as the files' owner too."""
    return [
        {"path": path, "uid": bucket["gid"], "gid": bucket["gid"], "mode": mode}
        for bucket in buckets
        for path, mode in ((bucket["path"], "2770"), (_staging(bucket), "2700"))
    ]


def jobs(buckets: list[Entry], keys: dict[str, str]) -> list[Entry]:
    return [{**bucket, "staging": _staging(bucket), "key": keys[bucket["name"]]} for bucket in buckets]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., list[Entry]]]:
        return {"ingest_folders": folders, "ingest_jobs": jobs}
