"""Starts and ends the process that serves a lazy mount."""

import logging
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rwmeta import itself, places
from rwmeta.client.core import Client, Which
from rwmeta.errors import Invalid, RwmetaError, needs_extra

KIND = "rwmeta"  # /proc/mounts shows fuse.KIND.
_MOUNTED = "mounted"
_INSTALL = "a lazy mount needs Linux with the package fuse3. Without it, read the version through fsspec"


def _absolute(folder: Path) -> Path:
    """Links are followed, and nothing is asked of a mount whose process is gone."""
    return Path(os.path.realpath(folder))


def is_mounted(folder: Path) -> bool:
    table = Path("/proc/self/mounts")
    for line in table.read_bytes().splitlines() if table.exists() else ():
        _, place, kind = line.split(b" ")[:3]
        place = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), place)
        if kind == f"fuse.{KIND}".encode() and place == os.fsencode(_absolute(folder)):
            return True
    return False


def log_file(home: Path) -> Path:
    return home / "lazy-mounts.log"


def serve(client: Client, volume: str, version: Which, to: Path, cache_bytes: int, detach: bool) -> None:
    """Serve until it is unmounted. With ``detach``, say when it is ready, and write all else to the log."""
    with needs_extra("lazy", "a lazy mount"):
        from rwmeta.lazy.tree import Tree

        try:
            from rwmeta.lazy import operations
        except OSError as error:
            raise Invalid(f"{error}: {_INSTALL}") from None
    to = _absolute(to)
    if is_mounted(to):
        raise Invalid(f"a version is mounted at {to} already: end that with `rwmeta volumes unmount`")
    files = Tree(client, volume, version, cache_bytes)
    to.mkdir(parents=True, exist_ok=True)
    if any(to.iterdir()):
        raise Invalid(f"{to} is not an empty folder. Name a new one")

    was_ready = threading.Event()

    def ready() -> None:
        was_ready.set()
        if detach:
            os.chdir("/")
            os.write(1, f"\n{_MOUNTED}".encode())
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)

    logging.basicConfig(format=f"%(asctime)s {str(to).replace('%', '%%')}: %(message)s")
    client.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with log_file(client.home).open("a") as log:
        try:
            operations.serve(files, to, ready)
        except RuntimeError:  # libfuse has printed the cause. An end by a signal is an error to it too.
            if not was_ready.is_set():
                raise RwmetaError(f"{to} cannot be mounted: {_INSTALL}") from None


def start(options: Sequence[str]) -> None:
    """Run `rwmeta volumes mount` in a process that outlives this one, and return when its mount is ready."""
    command = itself.in_background(["volumes", "mount", "--lazy", "--foreground", "--detach", *options])
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    said = subprocess.run(command, **streams, start_new_session=True, check=True, errors="replace").stdout
    if not said.endswith(f"\n{_MOUNTED}"):
        raise Invalid(
            said.strip().removeprefix("rwmeta: ") or f"the mount's process ended: see {log_file(places.home())}"
        )


def unmount(folder: Path) -> None:
    """It also clears away a mount whose process was killed."""
    if not is_mounted(folder):
        raise Invalid(f"no version is mounted at {folder}")
    if not (program := shutil.which("fusermount3") or shutil.which("fusermount")):
        raise Invalid(_INSTALL)
    done = subprocess.run([program, "-u", _absolute(folder)], capture_output=True, errors="replace", check=False)
    if done.returncode:
        raise RwmetaError(f"{done.stderr.strip()}. End the programs that use it, and leave it with cd")
