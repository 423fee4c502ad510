"""The daily backups on the shared file system. A timer runs this on each management node.

Each part is a file NAME.PART.age, and counts once NAME.PART.json is beside it.
"""

import fcntl
import hashlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from . import atomic, backups, database
from . import kubeadm_files as given

Entry = dict[str, Any]
FOLDER = "rackwright-backups"
NEWEST = Path("/var/lib/rackwright/newest-backups.json")
"""Validation reads it, so that it does not depend on the shared file system."""
DAY_S, TAKEOVER_S = 24 * 3600, 25 * 3600


def digest(file: Path) -> str:
    found = hashlib.sha256()
    with file.open("rb") as content:
        for block in iter(lambda: content.read(2**20), b""):
            found.update(block)
    return found.hexdigest()


def listed(folder: Path) -> list[Entry]:
    """Return the whole parts, oldest first."""
    return [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]


def names(folder: Path, part: str) -> list[str]:
    return [entry["backup"] for entry in listed(folder) if entry["name"] == part]


def newest(folder: Path, parts: list[str]) -> dict[str, float]:
    """Return when each part's last backup began, or 0."""
    return {part: max((backups.time_of(n).timestamp() for n in names(folder, part)), default=0) for part in parts}


def due(times: dict[str, float], is_primary: bool, now: float, has_slurm: bool = False) -> list[str]:
    """PostgreSQL's primary saves all parts under one name. Another node saves Kubernetes' if that stays undone.

    But Slurm's is saved by the node that has its database.
    """
    own = [backups.SLURM] if has_slurm and now - times[backups.SLURM] >= DAY_S else []
    times = {part: seconds for part, seconds in times.items() if part != backups.SLURM}
    if is_primary or list(times) == [backups.KUBERNETES]:
        return [*times, *own] if now - min(times.values(), default=now) >= DAY_S else own
    return [backups.KUBERNETES, *own] if 0 < times.get(backups.KUBERNETES, 0) <= now - TAKEOVER_S else own


def add(folder: Path, name: str, part: str, settings: dict[str, Any]) -> None:
    file = folder / f"{name}.{part}.age"
    if part == backups.METADATA:
        backups.retain("daily", [*names(folder, part), name])
    try:
        backups.save(part, file, settings["public_key"])
    except OSError:
        file.unlink(missing_ok=True)
        raise
    with file.open("rb") as content:
        os.fsync(content.fileno())
    joined = given.OURS / "joined.json"
    entry = {"backup": name, "name": part, "size_bytes": file.stat().st_size, "sha256": digest(file)}
    entry["kubernetes_version"] = json.loads(joined.read_text())["version"] if part == backups.KUBERNETES else ""
    atomic.write(file.with_suffix(".json"), json.dumps(entry).encode())


def expire(folder: Path, part: str, keep: int) -> None:
    """Keep one backup for each of the last ``keep`` days that have any. A part that fails must not push others out."""
    last_of_day = {name[:10]: name for name in names(folder, part)}
    kept = sorted(last_of_day.values())[-keep:]
    for file in sorted(folder.glob(f"*.{part}.*"), reverse=True):  # The .json goes first.
        if kept and (name := file.name.partition(".")[0]) not in kept and name < kept[-1]:
            file.unlink(missing_ok=True)


def run(settings: dict[str, Any]) -> list[str]:
    """Make the backups that are due, and return what failed."""
    if not os.path.ismount(settings["mount"]):
        return [f"{settings['mount']} is not mounted"]
    folder, parts, problems = Path(settings["mount"], FOLDER), settings["parts"], []
    folder.mkdir(0o700, exist_ok=True)
    is_primary, now = not {backups.KUBERNETES, backups.SLURM}.issuperset(parts) and database.is_primary(), time.time()
    for part in due(newest(folder, parts), is_primary, now, settings["has_slurm"]):
        try:
            add(folder, time.strftime(backups.NAME, time.gmtime(now)), part, settings)
            expire(folder, part, settings["keep"])
        except OSError as error:
            problems.append(f"No backup of {part}: {error}")
    if is_primary and backups.METADATA in parts:
        backups.retain("daily", names(folder, backups.METADATA))
    times = newest(folder, parts)
    atomic.write(NEWEST, json.dumps(times).encode())
    lines = (f'rackwright_backup_time_seconds{{part="{part}"}} {seconds:.0f}\n' for part, seconds in times.items())
    atomic.write(Path(settings["metrics"]), "".join(lines).encode())
    return problems


if __name__ == "__main__":
    # The modules take this lock too, so no restore runs here meanwhile.
    fcntl.flock(os.open("/run/rackwright.lock", os.O_CREAT | os.O_RDWR, 0o600), fcntl.LOCK_EX)
    sys.exit("\n".join(run(json.loads(Path(sys.argv[1]).read_text()))) or 0)
