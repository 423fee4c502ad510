"""The evidence folder: one JSON file for each thing that a probe found."""

import json
from pathlib import Path
from typing import Any

from rackwright.acceptance.checks.check import Evidence
from rackwright.base.errors import UsageError

_MANIFEST = "manifest"


def save(folder: Path, entries: Evidence) -> None:
    for key, value in entries.items():
        path = folder / f"{key}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value, indent=1))


def begin(folder: Path, manifest: dict[str, Any]) -> None:
    for stale in folder.rglob("*.json") if (folder / f"{_MANIFEST}.json").exists() else ():
        stale.unlink()
    save(folder, {_MANIFEST: {"format": 1, **manifest}})


def level_of(folder: Path) -> str | None:
    """The level at which saved evidence was collected. Older releases did not record it, and ``load`` names damage."""
    try:
        return str(json.loads((folder / f"{_MANIFEST}.json").read_bytes())["level"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def load(folder: Path, site: str) -> Evidence:
    entries: dict[str, Any] = {}
    for path in folder.rglob("*.json"):
        key = str(path.relative_to(folder).with_suffix(""))
        try:
            entries[key] = json.loads(path.read_bytes())
        except ValueError as error:
            raise UsageError(f"{path} is damaged: {error}") from error
        if not isinstance(entries[key], dict) and key != "accepted":
            raise UsageError(f"{path} is damaged: it holds no JSON object")
    if entries.get(_MANIFEST, {}).get("site") != site:
        raise UsageError(f"{folder} holds no evidence from the site {site}")
    if "steps" in (manifest := entries[_MANIFEST]) and not (
        isinstance(manifest["steps"], list) and manifest.get("level")
    ):
        raise UsageError(f"{folder / _MANIFEST}.json is damaged: it has no level or no list of steps")
    return entries
