"""Which Kubernetes a node runs, and which a converge has laid beside it for the rolling upgrade.

A kubelet must never be newer than an API server, so each version's programs bear its number, and links choose one.
"""

import json
from pathlib import Path

from . import kubeadm_files as given
from .node import Work
from .versions import numbers

JOINED, NEXT = given.OURS / "joined.json", given.OURS / "next-version"
BIN, PROGRAMS = Path("/usr/local/bin"), ("kubeadm", "kubelet")


def is_one_step_up(old: str, new: str) -> bool:
    """kubeadm goes forward only, and skips no minor version."""
    return numbers(old) < numbers(new) and numbers(new)[1] - numbers(old)[1] <= 1


def running() -> str:
    return str(json.loads(JOINED.read_text()).get("version", "")) if JOINED.exists() else ""


def next_version() -> str:
    return NEXT.read_text() if NEXT.exists() else ""


def link(version: str, work: Work) -> None:
    for path in (BIN / name for name in PROGRAMS):
        before, wanted = str(path.readlink()) if path.is_symlink() else "", f"{path.name}-{version}"
        if before != wanted and work.change(path, before, wanted):
            draft = path.with_name(f".{path.name}~")
            draft.unlink(missing_ok=True)
            draft.symlink_to(wanted)
            draft.replace(path)
