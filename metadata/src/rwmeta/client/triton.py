"""Keeps a model's production version in a repository that Triton polls.

Triton loads a changed model beside the one that it serves, and switches only when that has succeeded. The new
version's folder arrives first. Then one rename brings its config.pbtxt, which names the only version to load. So
Triton never sees half a model, and a lower number can follow a higher one.
"""

import os
import re
import time
from pathlib import Path

from rwmeta import api
from rwmeta.client.cache import remove_tree
from rwmeta.client.core import Client
from rwmeta.errors import Invalid, NotFound

_CONFIG = "config.pbtxt"
_OWN_POLICY = re.compile(rb"^[^#\"\n]*\bversion_policy\b", re.MULTILINE)
_MARK = re.compile(rb"\n# Written by rwmeta: version (\d+), (\w+)\n[^\n]*\n\Z")


def _numbered(model: Path) -> list[Path]:
    return [entry for entry in model.iterdir() if entry.name.isdecimal() and entry.is_dir()]


class Repository:
    """Triton reads ``folder``/repository. Files are fetched beside that, so that a rename brings them in."""

    def __init__(self, client: Client, volume: str, folder: Path) -> None:
        self._client, self._volume = client, volume
        self._model = folder / "repository" / volume.rpartition("/")[2]
        self._incoming, self._outgoing = folder / "incoming", folder / "outgoing"
        self._refused: dict[tuple[int, str], str] = {}  # So that a large model is not fetched again and again.
        self._model.parent.mkdir(parents=True, exist_ok=True)

    def _held(self) -> tuple[int, str] | None:
        config = self._model / _CONFIG
        found = _MARK.search(config.read_bytes()) if config.exists() else None
        return (int(found[1]), found[2].decode()) if found else None

    def _remove(self, entry: Path) -> None:
        if entry.exists():
            remove_tree(self._outgoing)
            self._outgoing.mkdir()
            entry.rename(self._outgoing / entry.name)
            remove_tree(self._outgoing)

    def _fetch(self, version: api.Version) -> Path:
        """Return a model's folder, with the volume's number for its version."""
        fetched = self._incoming / version.digest
        for other in (entry for entry in self._incoming.glob("*") if version.digest[:16] not in entry.name):
            remove_tree(other)
        remove_tree(fetched)  # A download that was cut off is hidden beside it, and goes on.
        self._client.get(self._volume, fetched, version.version)
        config, numbered = fetched / _CONFIG, _numbered(fetched)
        if not config.is_file() or len(numbered) != 1:
            cause = f"it must have a {_CONFIG} and one numbered folder, such as 1/model.onnx"
        elif _OWN_POLICY.search(config.read_bytes()):
            cause = f"its {_CONFIG} must have no version_policy, since its stage decides what is served"
        else:
            numbered[0].rename(fetched / str(version.version))
            with config.open("a") as file:
                file.write(f"\n# Written by rwmeta: version {version.version}, {version.digest}\n")
                file.write(f"version_policy {{ specific {{ versions: {version.version} }} }}\n")
            return fetched
        remove_tree(fetched)
        message = f"{version.volume} version {version.version} is no model for Triton: {cause}"
        self._refused[version.version, version.digest] = message
        raise Invalid(message)

    def _install(self, fetched: Path, before: int | None) -> None:
        self._model.mkdir(exist_ok=True)
        names = {entry.name for entry in fetched.iterdir()}
        for name in names - {_CONFIG}:
            self._remove(self._model / name)
            (fetched / name).rename(self._model / name)
        (fetched / _CONFIG).replace(self._model / _CONFIG)
        os.utime(self._model / _CONFIG, ns=(time.time_ns(),) * 2)  # Triton looks for a later time than all before.
        # The version before answers until the new one is loaded, and may read its files meanwhile.
        for entry in [entry for entry in self._model.iterdir() if entry.name not in (*names, str(before))]:
            self._remove(entry)
        fetched.rmdir()

    def update(self) -> api.Version | None:
        """Return the production version, which the repository now holds. After an error it holds what it did."""
        try:
            version = self._client.version(self._volume, "production")
        except NotFound:
            next(self._client.versions(self._volume), None)  # A volume that cannot be found is no demotion.
            self._remove(self._model)
            return None
        held, wanted = self._held(), (version.version, version.digest)
        if wanted in self._refused:
            raise Invalid(self._refused[wanted])
        if held != wanted:
            self._install(self._fetch(version), held[0] if held else None)
        return version
