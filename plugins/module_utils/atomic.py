"""Writes a file so that a crash leaves the old one or the new one. It needs no Ansible, so services use it too."""

import os
import tempfile
from pathlib import Path


def write(path: Path, content: bytes, mode: int = 0o644, uid: int = -1, gid: int = -1) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", suffix="~", delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fchown(draft.fileno(), uid, gid)
        os.fchmod(draft.fileno(), mode)
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
