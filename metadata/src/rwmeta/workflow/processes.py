"""Waits for and ends a local task's processes. Each completion leads a process group."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

GRACE_SECONDS = 10.0  # Between SIGTERM and SIGKILL.
Leaders = Sequence[subprocess.Popen[bytes]]


def pause(process: subprocess.Popen[bytes], seconds: float) -> None:
    """Wait for a process's end, or for some time."""
    try:
        descriptor = os.pidfd_open(process.pid)
    except (AttributeError, OSError):  # Only Linux has it. This polls, and so is late by up to the process's own time.
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        return
    try:
        (poll := select.poll()).register(descriptor)
        poll.poll(seconds * 1000)
    finally:
        os.close(descriptor)


def _members(groups: set[int], variable: str | None) -> set[int]:
    """Return the living processes of some groups, and those that have a variable. Only Linux lists them so."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, _, group = (process / "stat").read_bytes().rpartition(b")")[2].split()[:3]
            if state != b"Z" and (int(group) in groups or (variable and _has(process, variable))):
                found.add(int(process.name))
    return found


def _has(process: Path, variable: str) -> bool:
    return os.fsencode(variable) in (process / "environ").read_bytes().split(b"\0")


def _send(target: int, number: int) -> bool:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)
        return True
    return False


def _left(leaders: Leaders, variable: str | None) -> set[int]:
    """Return what to signal: processes, or where they cannot be listed, groups."""
    for leader in leaders:
        leader.poll()
    groups = {leader.pid for leader in leaders if _send(-leader.pid, 0)}
    if not Path("/proc/self/stat").exists():
        return {-group for group in groups}
    return _members(groups, variable) if groups or variable else set()


def _wait(left: Callable[[], set[int]]) -> set[int]:
    deadline = time.monotonic() + GRACE_SECONDS
    while (found := left()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found


def end(leaders: Leaders, variable: str | None = None) -> None:
    """End the groups. They get some time to write a checkpoint.

    ``variable`` is a NAME=VALUE that only this task has. It finds what has left the groups, as torchrun's workers do.
    """
    groups = {leader.pid for leader in leaders}
    outside = _members(set(), variable) - _members(groups, None)
    # A group gets its signal at once. A shell whose child got it first would go on to its next command.
    for target in (*(-group for group in groups), *outside):
        _send(target, signal.SIGTERM)
    killed = set[int]()
    left = _wait(lambda: _left(leaders, variable))
    while left - killed:  # One may have started another just now.
        for target in left:
            _send(target, signal.SIGKILL)
        killed, left = killed | left, _left(leaders, variable)
    for leader in leaders:
        leader.wait()


def end_leftovers(leaders: Leaders) -> None:
    """End what a task that has succeeded left in the background. A `tee` gets some time to finish its writing."""
    if _wait(lambda: _left(leaders, None)):
        end(leaders)
