"""Where the product's files are. Standard library only: the toolchain's bootstrap imports this."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def content_root() -> Path:
    """The folder that holds site.yml, the roles and the suite: inside a wheel, or the checkout."""
    packaged = PACKAGE / "content"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def cache_root() -> Path:
    """The user's cache, shared by every clone."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rackwright"
