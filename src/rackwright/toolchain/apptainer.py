"""Apptainer and all that it needs, as one archive for the nodes. Debian 13 and Ubuntu 24.04 have no package of it."""

import hashlib
import shutil
import tarfile
from pathlib import Path

from rackwright.base.cache import cached
from rackwright.toolchain.downloads import fetch, pinned
from rackwright.toolchain.install import install_conda

WHOLE = "whole"
"""The archive's last file. A node that has it has all the others."""
_UNUSED = ("bin/cnitool", "conda-meta", "include", "libexec/cni", "man", "share/doc", "share/man")


def prefix() -> str:
    """Return its folder on a node. Another release has another, so running containers keep theirs."""
    return f"/opt/rackwright/apptainer-{hashlib.sha256(repr(pinned()['apptainer']).encode()).hexdigest()[:12]}"


def archive(mirror: str | None = None) -> Path:
    def build(folder: Path) -> None:
        root, downloads = folder / "root", pinned()["apptainer"]
        for download in downloads:
            fetch(download, mirror)
        install_conda(downloads, root, runs_at=prefix())
        inside = prefix().lstrip("/")

        def as_shipped(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
            mode = 0o755 if member.mode & 0o100 else 0o644
            is_unused = member.name.removeprefix(f"{inside}/") in _UNUSED
            return (
                None if is_unused else member.replace(uid=0, gid=0, uname="root", gname="root", mode=mode, deep=False)
            )

        with tarfile.open(folder / "apptainer.tar.gz", "w:gz", compresslevel=1) as packed:
            packed.add(root, inside, filter=as_shipped)
            packed.addfile(tarfile.TarInfo(f"{inside}/{WHOLE}"))
        shutil.rmtree(root)

    return cached("programs", repr((prefix(), _UNUSED)), build) / "apptainer.tar.gz"
