"""The backups in a site's state. A part is listed only once it is stored whole."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from rackwright.base.errors import UsageError
from rackwright.base.versions import numbers
from rackwright.plan import Plan, kubernetes
from rackwright.plan.core import SLURM
from rackwright.site.problems import suggest
from rackwright.state.store import StateError, Store

INDEX = "backups/index.json"
KUBERNETES, METADATA = "kubernetes", "metadata"


@dataclass(frozen=True)
class Part:
    backup: str
    name: str
    size_bytes: int
    sha256: str
    kubernetes_version: str
    before_restore: bool = False
    encrypted: bool = False
    """Those of format 1 are in clear, until the next backup encrypts them."""
    path: str = ""
    """Where a daily backup is on the management nodes. It is not in the state."""

    @property
    def key(self) -> str:
        return f"backups/{self.backup}.{self.name}" + (".age" if self.encrypted else "")


def holders(plan: Plan) -> dict[str, list[str]]:
    """Each part that is ours to back up, with the hosts in service that hold it."""
    planes = [host.name for host in kubernetes.control_planes(plan) if host.state == "active"]
    slurm = {SLURM: [plan.slurm_database.name]} if plan.slurm_database else {}
    return dict.fromkeys(plan.backup_parts, planes) | slurm


def _parsed(content: bytes | None) -> list[Part]:
    try:
        stored = json.loads(content or b'{"format": 2, "parts": []}')
        if stored["format"] not in (1, 2):
            raise ValueError("it is from a later release")
        return [Part(**entry) for entry in stored["parts"]]
    except (ValueError, KeyError, TypeError) as error:
        raise StateError(f"cannot read {INDEX} of the site's state: {error}") from None


def _rewrite(store: Store, change: Callable[[list[Part]], list[Part]]) -> None:
    """Change the index, and then delete the files that it no longer lists."""
    gone: set[str] = set()

    def changed(content: bytes | None) -> bytes:
        before = _parsed(content)
        after = change(before)
        gone.clear()
        gone.update({part.key for part in before} - {part.key for part in after})
        return json.dumps({"format": 2, "parts": list(map(asdict, after))}, indent=1).encode()

    store.update(INDEX, changed)
    for key in gone:
        store.delete(key)


def listed(store: Store) -> list[Part]:
    return _parsed(store.read(INDEX))


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def add(store: Store, plan: Plan, backup: str, name: str, file: Path, keep: int | None) -> Part:
    """Store an encrypted part, and remove all but the newest ``keep`` of its name. Before a restore that is None.

    Each name is counted by itself, so a database that has been down for weeks keeps its last backups.
    """
    version = str(plan.cluster.versions.kubernetes)
    part = Part(backup, name, file.stat().st_size, _digest(file), version, before_restore=keep is None, encrypted=True)
    store.upload(part.key, file)

    def change(before: list[Part]) -> list[Part]:
        parts = [*(other for other in before if other.key != part.key), part]
        old = [other for other in parts if other.name == name][:-keep] if keep else []
        return [other for other in parts if other not in old]

    _rewrite(store, change)
    return part


def replace_by_encrypted(store: Store, clear: Part, file: Path) -> None:
    part = replace(clear, size_bytes=file.stat().st_size, sha256=_digest(file), encrypted=True)
    store.upload(part.key, file)
    _rewrite(store, lambda parts: [part if other == clear else other for other in parts])


def remove(store: Store, backup: str) -> None:
    if backup not in (known := dict.fromkeys(part.backup for part in listed(store))):
        raise UsageError(
            f"the site's state has no backup {backup!r}. {suggest(backup, known) if known else ''}".strip()
        )
    _rewrite(store, lambda parts: [part for part in parts if part.backup != backup])


def of_metadata(store: Store) -> list[str]:
    """Return the names of the backups that list files of the metadata service."""
    return [part.backup for part in listed(store) if part.name == METADATA]


def choose(store: Store, plan: Plan, backup: str, names: Sequence[str], daily: Sequence[Part] = ()) -> list[Part]:
    """The parts that a restore is asked for: with no names, all that the site has."""
    parts, ours = sorted([*daily, *listed(store)], key=lambda part: part.backup), holders(plan)
    if not (found := {part.name: part for part in parts if part.backup == backup.strip()}):
        newest = ", ".join(list(dict.fromkeys(part.backup for part in parts))[-5:]) or "none"
        raise UsageError(f"there is no backup {backup!r}. Set restore_backup to one. The newest are: {newest}.")
    wanted = list(dict.fromkeys(name.strip().lower() for name in names if name.strip())) or list(ours)
    for name in wanted:
        if name not in ours:
            raise UsageError(f"restore_parts: the site manages no {name!r}. {suggest(name, ours)}")
        if name not in found:
            raise UsageError(f"{backup} holds no {name}. Take another, or set restore_parts={','.join(found)}.")
    if KUBERNETES in wanted:
        then, now = found[KUBERNETES].kubernetes_version, str(plan.cluster.versions.kubernetes)
        if numbers(then)[:2] != numbers(now)[:2]:
            raise UsageError(f"{backup} is of Kubernetes {then}, and cannot be restored into {now}.")
    return [found[name] for name in wanted]


def fetch(store: Store, part: Part, target: Path) -> None:
    store.download(part.key, target)
    if _digest(target) != part.sha256:
        raise StateError(f"{part.key} in the site's state is damaged: its checksum differs. Take another backup.")
