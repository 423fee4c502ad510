"""Watches the static pods of a control plane stop and start."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from . import kubeadm_files as given
from .node import RefusalError, run
from .waiting import wait_for

MANIFESTS = Path("/etc/kubernetes/manifests")
_TIMEOUT_S = 240


def processes(programs: Collection[str]) -> list[int]:
    """Return the ids of these programs' processes that are in pods."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            program = (folder / "exe").readlink().name
            if program in programs and "kubepods" in (folder / "cgroup").read_text():
                found.append(int(folder.name))
    return found


def wait(condition: Callable[[], object], complaint: str) -> None:
    if not wait_for(condition, _TIMEOUT_S):
        raise RefusalError(f"{complaint} after {_TIMEOUT_S} s. See `journalctl -u kubelet`, and run this again.")


def is_ready() -> bool:
    ready = ["kubectl", *given.OWN_API, "--request-timeout=5s", "get", "--raw=/readyz"]
    return not run(ready, check=False).returncode


def wait_until_ready() -> None:
    wait(is_ready, "The API server is not ready")
