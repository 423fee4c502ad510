"""What validation runs as a job of Slurm: it tells what the job may use."""

import json
import os
import re
import resource
from pathlib import Path


def _may_open(device: Path) -> bool:
    try:
        os.close(os.open(device, os.O_RDWR))
    except OSError as error:  # Any other error comes from the driver, which so was reached.
        return not isinstance(error, PermissionError)
    return True


def _memory_limit_bytes() -> int | None:
    """Return the least limit of the job's cgroup and of those above it, in either version of cgroups."""
    limits = []
    for controllers, path in re.findall(r"^\d+:(memory|):/(.*)", Path("/proc/self/cgroup").read_text(), re.MULTILINE):
        own = Path("/sys/fs/cgroup", controllers, path)
        files = (folder / name for folder in (own, *own.parents) for name in ("memory.max", "memory.limit_in_bytes"))
        limits += [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdecimal()]
    return min(limits, default=None)


if __name__ == "__main__":
    found = {
        "gpus": sum(map(_may_open, Path("/dev").glob("nvidia[0-9]*"))),
        "cpus": len(os.sched_getaffinity(0)),
        "memory_bytes": _memory_limit_bytes(),
        "locked_bytes": resource.getrlimit(resource.RLIMIT_MEMLOCK)[0],
    }
    print(json.dumps(found))
