"""A recorded process. Unlike a bare id, it is never mistaken for a later process with the same number."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rackwright.base.waiting import polls


def _id_space() -> str:
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot} {Path('/proc/self/ns/pid').readlink()}"


def _start_time(pid: int) -> int | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] in "ZX" else int(fields[19])


@dataclass(frozen=True)
class Process:
    pid: int
    start_time: int | None
    id_space: str
    """The boot and the PID namespace in which the id has a meaning."""

    @classmethod
    def of(cls, pid: int) -> "Process":
        return cls(pid, _start_time(pid), _id_space())

    def visible(self) -> bool:
        return self.id_space == _id_space()

    def running(self) -> bool:
        return self.start_time is not None and self.visible() and _start_time(self.pid) == self.start_time

    def signal(self, number: int) -> None:
        if self.running():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def wait(self, seconds: float) -> bool:
        """Whether the process ended in time."""
        return any(not self.running() for _ in polls(seconds, every=0.05))
