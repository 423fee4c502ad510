"""A node's error counters, cables, drives, BMC log and firmware settings. It changes nothing, and causes no load."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

from rackwright.node.health import inventory, sysfs, tools

LIMIT_S = 240


def gather(readers: dict[str, Callable[[], Any]], limit_s: float) -> dict[str, Any]:
    """Run all at once. One that fails or hangs is listed under ``failed``, and hides no other."""
    answers: dict[str, Any] = {}
    failures: dict[str, str] = {}

    def read(name: str) -> None:
        try:
            answers[name] = readers[name]()
        except Exception as error:
            failures[name] = f"{type(error).__name__}: {error}"

    threads = [Thread(target=read, args=(name,), daemon=True) for name in readers]
    deadline = time.monotonic() + limit_s
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    found = dict(answers)
    late = f"it gave no answer within {limit_s:g} s"
    return {**found, "failed": {name: failures.get(name, late) for name in readers if name not in found}}


def main(with_inventory: bool = True) -> dict[str, Any]:
    """Without the inventory it leaves out the parts and the firmware's settings, which no load changes."""
    readers: dict[str, Callable[[], Any]] = {
        "boot_id": lambda: Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
        "monotonic_s": time.monotonic,
        "aer": sysfs.aer,
        "memory": sysfs.memory,
        "links": sysfs.links,
        "gpus": tools.gpus,
        "adapters": partial(tools.adapters, with_inventory),
        "drives": tools.drives,
        "bmc": tools.bmc,
    }
    if not with_inventory:
        return gather(readers, LIMIT_S)
    found = gather(readers | {"settings": sysfs.settings, "dmi": inventory.dmi}, LIMIT_S)
    return {**found, "parts": inventory.parts(found)}
