#!/usr/bin/python
"""A node's own steps in a rolling upgrade."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils import deferred, gpus, pending
from ..module_utils import kubernetes_version as versions
from ..module_utils.node import STATE, Work, main
from ..module_utils.waiting import wait_for

DOCUMENTATION = """
module: upgrade_step
short_description: Tell what is pending, wait for idle GPUs, install deferred packages, or mark a step as begun or ended
description:
  - It runs on the node, as root.
options:
  step:
    description: >-
      C(status) returns C(pending), C(deferred), C(unfinished) and C(kubernetes).
      C(idle) waits for a minute, and returns C(busy).
    type: str
    required: true
    choices: [status, idle, install, begin, end]
  cause: {description: What begins or ends., type: str, choices: [reboot, restart]}
"""
EXAMPLES = """
- name: See what is pending
  rackwright.cluster.upgrade_step:
    step: status
  register: found
"""

ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ["status", "idle", "install", "begin", "end"]},
    "cause": {"type": "str", "choices": ["reboot", "restart"]},
}
_GPU_DAEMONS = ("nv-hostengine", "dcgm-exporter", "nvidia-cuda-mps")  # The kernel keeps 15 characters of a name.
MARKS = STATE / "upgrading"
"""A pending change lapses before its node is validated. By these the next run knows what is left to do."""


def status(params: dict[str, Any], work: Work) -> None:
    work.results.update(pending=pending.outstanding(), unfinished=sorted(path.name for path in MARKS.glob("*")))
    work.results["deferred"] = deferred.names()
    work.results["kubernetes"] = {"running": versions.running(), "next": versions.next_version()}


def _uses_cuda(process: Path) -> bool:
    """Every CUDA context maps this device."""
    with suppress(FileNotFoundError, ProcessLookupError):
        is_daemon = (process / "comm").read_text(errors="replace").strip() in _GPU_DAEMONS
        return not is_daemon and b" /dev/nvidia-uvm\n" in (process / "maps").read_bytes()
    return False


def is_busy(processes: Path = Path("/proc")) -> bool:
    """A node whose nvidia-smi fails is the one that most needs its reboot or retirement, so the kernel is asked."""
    try:
        return bool(gpus.is_busy())
    except gpus.GpuError:
        return any(map(_uses_cuda, processes.glob("[0-9]*")))


def idle(params: dict[str, Any], work: Work) -> None:
    """Kubernetes does not know of a job that was started over SSH or by another scheduler."""
    can_be_busy = Path("/sys/module/nvidia").exists() and not work.check_mode
    busy = can_be_busy and not wait_for(lambda: not is_busy(), 60, 5)
    work.results.update(busy=busy, msg="A process still uses a GPU." if busy else "")


def install(params: dict[str, Any], work: Work) -> None:
    """The kernel comes last, so that DKMS builds the new OFED for it."""
    for name in sorted(deferred.names(), key=lambda name: name == "kernel"):
        deferred.install(name, work)


def begin(params: dict[str, Any], work: Work) -> None:
    mark = MARKS / params["cause"]
    if not mark.exists() and work.change(mark, "", "begun"):
        MARKS.mkdir(parents=True, exist_ok=True)
        mark.touch()


def end(params: dict[str, Any], work: Work) -> None:
    mark = MARKS / params["cause"]
    if mark.exists() and work.change(mark, "begun", ""):
        mark.unlink()


def converge(params: dict[str, Any], work: Work) -> None:
    {"status": status, "idle": idle, "install": install, "begin": begin, "end": end}[params["step"]](params, work)


if __name__ == "__main__":
    main(ARGUMENTS, converge, required_if=[("step", "begin", ["cause"]), ("step", "end", ["cause"])])
