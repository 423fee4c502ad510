"""Where rwmeta keeps its files on this machine."""

import os
from pathlib import Path

RECORDS = "_records"
"""The service's own folder in a store. No team's name can start with an underscore."""


def home() -> Path:
    """The laptop's database and blobs, and any client's working files."""
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    return Path(os.environ.get("RWMETA_HOME") or data / "rwmeta").expanduser().absolute()


def blob_name(team: str, digest: str) -> str:
    """A blob's place under a store or a cache. Two levels keep a folder small among a billion blobs."""
    return f"{team}/blobs/{digest[:2]}/{digest[2:4]}/{digest}"
