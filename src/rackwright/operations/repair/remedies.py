"""What is tried for each fault, and in which order."""

from collections.abc import Collection

RESTART, RESET, REBOOT, POWER_CYCLE = ORDER = ("restart", "gpu-reset", "reboot", "power-cycle")
_FROM_RESET, _FROM_REBOOT = ORDER[1:], ORDER[2:]
REMEDIES: dict[str, tuple[str, ...]] = {
    "gpu.ecc": _FROM_RESET,
    "gpu.remap_pending": _FROM_RESET,
    "gpu.reset": _FROM_RESET,
    "gpu.fabric_health": _FROM_RESET,
    "gpu.nvlink": _FROM_RESET,
    "gpu.fabric_manager": ORDER,
    "gpu.xid": _FROM_REBOOT,  # The kernel's log keeps the Xid until then, so a reset could not pass validation.
    "gpu.missing": _FROM_REBOOT,
    "gpu.driver_down": _FROM_REBOOT,
    "gpu.memory_failed": (),
    "gpu.wrong_result": (),
    "fabric.missing": _FROM_REBOOT,
    "link.flaps": (REBOOT,),
    "storage.unmounted": (RESTART, REBOOT),
    "scale.down": (RESTART, REBOOT),
    "host.unreachable": (RESTART, REBOOT, POWER_CYCLE),
}
"""A code with no remedy needs a person, whatever else is wrong. One that is not listed has no say."""
SERVICES = {
    "gpu.fabric_manager": "fabric_manager",
    "storage.unmounted": "mounts",
    "scale.down": "mounts",
    "host.unreachable": "exporter",
}
"""What a restart restarts, as node/probes/remedy.py names it."""


def next_remedy(codes: Collection[str], tried: Collection[str], has_bmc: bool) -> str | None:
    """Return the mildest remedy that is stronger than all that were tried, and too mild for none of the faults."""
    lists = [REMEDIES[code] for code in codes if code in REMEDIES]
    if not (lists and all(lists)):
        return None
    first = max([*(ORDER.index(each[0]) for each in lists), *(ORDER.index(remedy) + 1 for remedy in tried)])
    usable = (remedy for remedy in ORDER[first:] if has_bmc or remedy != POWER_CYCLE)
    return next((remedy for remedy in usable if any(remedy in each for each in lists)), None)
