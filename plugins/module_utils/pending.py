"""Pending changes: what a converge has prepared but may not do under a running job.

Each is one JSON file in FOLDER. It lapses by itself once its unit has restarted or the node has
rebooted. Validation sends this file to the nodes too, so it imports only the standard library.
"""

import json
import subprocess
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

FOLDER = Path("/var/lib/rackwright/pending")


def _life(unit: str | None) -> str:
    """An id that changes when the change takes effect."""
    if unit is None:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    show = ["systemctl", "show", "--value", "--property=InvocationID", unit]
    return subprocess.run(show, capture_output=True, text=True, timeout=30, check=True).stdout.strip()


def record(name: str, reason: str, unit: str | None = None) -> None:
    """Note that ``unit`` must restart or, with no unit, that the node must reboot."""
    entry = {
        "format": 1,
        "name": name,
        "action": "restart" if unit else "reboot",
        "unit": unit,
        "reason": reason,
        "since": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "life": _life(unit),
    }
    FOLDER.mkdir(parents=True, exist_ok=True)
    draft = FOLDER / f"{name}.new"
    draft.write_text(json.dumps(entry))
    draft.replace(FOLDER / f"{name}.json")


def outstanding() -> list[dict[str, Any]]:
    entries = [json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))]
    return [entry for entry in entries if entry["life"] == _life(entry["unit"])]


def ensure(work: Any, name: str, reason: str | None) -> None:
    """Have a reboot be pending for this reason, or, with none, be pending no longer. ``work`` is the module's."""
    before = next((entry["reason"] for entry in outstanding() if entry["name"] == name), None)
    if before == reason:
        return
    if reason:
        work.warnings.append(f"The node {'would need' if work.check_mode else 'needs'} a reboot, because {reason}")
    if work.change(f"pending reboot for {name}", before or "", reason or ""):
        if reason:
            record(name, reason)
        else:
            (FOLDER / f"{name}.json").unlink()


def describe(entry: dict[str, Any]) -> str:
    return f"{entry['action']} {entry['unit'] or 'the node'}, because {entry['reason']}"
