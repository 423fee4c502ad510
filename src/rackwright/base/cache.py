"""A cache of folders, each named by the digest of all that went into it."""

import hashlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from rackwright.base.files import exclusively
from rackwright.base.paths import cache_root


def say(message: str) -> None:
    """Progress goes to standard error, so that ``--json`` output stays clean."""
    print(message, file=sys.stderr, flush=True)


def cached(kind: str, inputs: str, build: Callable[[Path], object]) -> Path:
    """Return the folder that ``build`` fills for these inputs, building it at most once.

    The folder is built in place, because Python environments record their own path. A marker
    beside it says that it is whole, so a build that was killed starts again from nothing.
    """
    folder = cache_root() / kind / hashlib.sha256(inputs.encode()).hexdigest()[:16]
    whole = folder.with_suffix(".whole")
    if whole.exists() and folder.is_dir():
        return folder
    with exclusively(folder.with_suffix(".lock")):
        if not (whole.exists() and folder.is_dir()):
            whole.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            whole.touch()
    return folder
