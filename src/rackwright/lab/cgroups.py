"""The lab's control groups. They record every process that it started, however far down."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from rackwright.base.errors import RackwrightError
from rackwright.base.files import write_atomically
from rackwright.base.waiting import polls
from rackwright.lab.home import HOME

NAME = "rackwright-lab"
_RECORD = HOME / "cgroups"
_MOUNT = Path("/sys/fs/cgroup")


def unified() -> bool:
    return (_MOUNT / "cgroup.controllers").exists()


def own_groups(membership: str, is_unified: bool) -> list[Path]:
    """The caller's group in each hierarchy, from the text of /proc/self/cgroup."""
    groups = []
    for line in membership.splitlines():
        _, controllers, path = line.split(":", 2)
        if not is_unified:
            groups.append(_MOUNT / (controllers.removeprefix("name=") or "unified") / path.lstrip("/"))
        elif not controllers:
            groups.append(_MOUNT / path.lstrip("/"))
    return groups


def choose() -> None:
    """Put the lab below the caller's own groups, so that the caller's limits hold for it."""
    groups = own_groups(Path("/proc/self/cgroup").read_text(), unified())
    write_atomically(_RECORD, "".join(f"{group / NAME}\n" for group in groups if group.is_dir()).encode())


def _bases() -> list[Path]:
    return [Path(line) for line in _RECORD.read_text().splitlines()] if _RECORD.exists() else []


def join(name: str) -> None:
    for base in _bases():
        if not base.parent.is_dir():  # It was pruned while the lab had no process in this hierarchy.
            continue
        for group in (base, base / name):
            group.mkdir(exist_ok=True)
            if not unified() and (group / "cpuset.cpus").exists():  # A new v1 cpuset has no CPU and no memory.
                for setting in ("cpuset.cpus", "cpuset.mems"):
                    (group / setting).write_text((group.parent / setting).read_text())
        (base / name / "cgroup.procs").write_text(str(os.getpid()))


def _tree(name: str) -> list[Path]:
    """Every group at or below ``name``, the deepest first."""
    return [Path(folder) for base in _bases() for folder, _, _ in os.walk(base / name, topdown=False)]


def members(name: str = "") -> set[int]:
    found: set[int] = set()
    for group in _tree(name):
        with suppress(OSError):
            found.update(map(int, (group / "cgroup.procs").read_text().split()))
    return found - {0}


def prune(name: str) -> None:
    """Remove the empty groups below ``name``. Those of its last boot's pods would stall a kubelet."""
    for group in _tree(name):
        with suppress(OSError):
            group.rmdir()


def destroy(name: str = "") -> None:
    """Kill what runs at or below ``name``, and remove those groups."""
    for _ in polls(60, every=0.05):
        if not (groups := _tree(name)):
            return
        for pid in members(name):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for group in groups:
            with suppress(OSError):  # It is busy until its processes are gone.
                group.rmdir()
    if groups := _tree(name):
        raise RackwrightError(f"processes {sorted(members(name))} in {groups[-1]} do not end")
