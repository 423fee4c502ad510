"""Where the product's files are. Standard library only: the toolchain's bootstrap imports this."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
COLLECTION = PACKAGE.with_name("ansible_collections") / "rackwright/cluster"
"""Where Ansible finds rackwright.cluster. In a checkout, this folder holds links to the root."""


def content_root() -> Path:
    """The folder that holds site.yml, the roles and the suite: the collection of a wheel, or the checkout."""
    return COLLECTION if (COLLECTION / "site.yml").is_file() else PACKAGE.parents[1]


def cache_root() -> Path:
    """The user's cache, shared by every clone."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rackwright"
