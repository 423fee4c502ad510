"""The evidence folder: one JSON file for each thing that a probe found."""

import hashlib
import json
from pathlib import Path
from typing import Any

from rackwright.acceptance.checks.burn_in import ROUNDS
from rackwright.acceptance.checks.check import Evidence
from rackwright.base.errors import UsageError
from rackwright.base.files import write_atomically
from rackwright.base.manifest import entry_of
from rackwright.site import Site

_MANIFEST, BUG_REPORTS = "manifest", "bug-reports"
_OPTIONS = {"description_sha256": "the site's description", "steps": "the choice of checks", "site": "the site"}


def save(folder: Path, entries: Evidence, is_durable: bool = False) -> None:
    """A durable file is whole or absent, even after the loss of power."""
    for key, value in entries.items():
        path, text = folder / f"{key}.json", json.dumps(value, indent=1)
        if is_durable:
            write_atomically(path, text.encode())
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def bug_report(folder: Path, host: str) -> Path:
    return folder / BUG_REPORTS / f"{host}.log.gz"


def begin(folder: Path, manifest: dict[str, Any]) -> None:
    if (folder / f"{_MANIFEST}.json").exists():
        for stale in (*folder.rglob("*.json"), *folder.glob(f"{BUG_REPORTS}/*.log.gz")):
            stale.unlink()
    save(folder, {_MANIFEST: {"format": 1, **manifest, "finished": False}}, is_durable=True)


def finish(folder: Path) -> None:
    save(folder, {_MANIFEST: manifest_of(folder) | {"finished": True}}, is_durable=True)


def manifest_of(folder: Path) -> dict[str, Any]:
    """Return how saved evidence was collected. Older releases recorded less of it, and ``load`` names damage."""
    try:
        return dict(json.loads((folder / f"{_MANIFEST}.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def is_cut_off_burn_in(folder: Path) -> bool:
    return manifest_of(folder).get("finished") is False and any(folder.glob(f"{ROUNDS}/*.json"))


def require_same(folder: Path, asked: dict[str, Any]) -> None:
    manifest = manifest_of(folder)
    for key in (key for key in asked if manifest.get(key) != asked[key]):
        what = _OPTIONS.get(key) or f"its {key}, which was {manifest.get(key)}"
        raise UsageError(
            f"{folder} holds a burn-in that was cut off, and this run differs from it in {what}. "
            "To resume it, give the same options. To start anew, give another --report-dir."
        )


def _within(folder: Path, path: Path) -> str:
    """``relative_to`` takes longer than reading the file."""
    return "/".join(path.parts[len(folder.parts) :])


def checksum(folder: Path) -> str:
    """Return what `find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum` prints there."""
    names = sorted(f"./{_within(folder, path)}" for path in folder.rglob("*") if path.is_file())
    lines = (f"{entry_of(folder / name).sha256}  {name}\n" for name in names)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def description_checksum(site: Site) -> str:
    """It leaves out serials, MACs and GUIDs, which a repair changes, and how the files are laid out."""
    cables = sorted(f"{a} {b} {rate}" for a, b, rate in site.cable_list.cables) if site.cable_list else []
    described = site.cluster.model_dump(mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps([described, cables], sort_keys=True).encode()).hexdigest()


def load(folder: Path, site: str) -> Evidence:
    entries: dict[str, Any] = {}
    if manifest_of(folder / "evidence") and not manifest_of(folder):
        raise UsageError(f"{folder} is a run's folder. Its evidence is {folder / 'evidence'}")
    for path in folder.rglob("*.json"):
        key = _within(folder, path).removesuffix(".json")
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
