#!/usr/bin/python
"""Kubernetes' objects or a database, to an encrypted file and back."""

import os
import re
import subprocess
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..module_utils import accounting, backups, database, objects
from ..module_utils import daily_backups as daily
from ..module_utils.node import RefusalError, Work, main

DOCUMENTATION = """
module: backup_part
short_description: Save one part of a backup to a file, or load it from one
description:
  - A database of PostgreSQL is loaded beside the one in use, and takes its place only when it is whole.
options:
  step:
    description:
      - C(status) returns C(primary), and the C(daily) backups under the mount.
      - C(save) and C(encrypt) write the file, which gets its folder's owner.
      - C(decrypt) verifies the source and writes the file. C(load) loads the file and removes it.
      - C(retain) keeps the metadata service from collecting the files of the backups in the state.
    type: str
    required: true
    choices: [status, save, encrypt, decrypt, load, retain]
  part: {description: C(kubernetes) or C(slurm) or a database of PostgreSQL., type: str}
  file: {description: A file on this node., type: path}
  source: {description: The file to encrypt or decrypt., type: path}
  sha256: {description: The checksum of a source that is to be decrypted., type: str}
  key: {description: An SSH key. Only C(decrypt) needs the private one., type: str}
  mount: {description: The shared file system., type: path}
  kept: {description: The names of the metadata backups in the state., type: list, elements: str, default: []}
  namespaces: {description: The users' namespaces that may be loaded., type: list, elements: str, default: []}
  accounts: {description: The users' service accounts that may be loaded., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Find PostgreSQL's primary and the daily backups
  rackwright.cluster.backup_part:
    step: status
    mount: /shared
  register: found
"""

ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ["status", "save", "encrypt", "decrypt", "load", "retain"]},
    "part": {"type": "str"},
    "file": {"type": "path"},
    "source": {"type": "path"},
    "sha256": {"type": "str"},
    "key": {"type": "str", "no_log": True},
    "mount": {"type": "path"},
    "kept": {"type": "list", "elements": "str", "default": []},
    "namespaces": {"type": "list", "elements": "str", "default": []},
    "accounts": {"type": "list", "elements": "str", "default": []},
}


def status(params: dict[str, Any], work: Work) -> None:
    folder = Path(params["mount"], daily.FOLDER) if params["mount"] else None
    found = daily.listed(folder) if folder else []
    work.results["daily"] = [entry | {"path": f"{folder}/{entry['backup']}.{entry['name']}.age"} for entry in found]
    work.results["primary"] = database.is_primary()


def save(params: dict[str, Any], work: Work) -> None:
    if work.change(f"backup of {params['part']}", "", "saved"):
        file = Path(params["file"])
        if params["step"] == "encrypt":
            backups.encrypt(Path(params["source"]), file, params["key"])
        else:
            backups.save(params["part"], file, params["key"])
        os.chown(file, file.parent.stat().st_uid, -1)


def decrypt(params: dict[str, Any], work: Work) -> None:
    source, file = Path(params["source"]), Path(params["file"])
    if params["sha256"] and daily.digest(source) != params["sha256"]:
        raise RefusalError(f"{source} is damaged: its checksum differs. Take another backup.")
    if work.change(f"backup of {params['part']}", "encrypted", "decrypted"):
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        try:
            backups.decrypt(source, file, params["key"])
        except OSError as error:
            raise RefusalError(f"The secret backup_key does not open this backup: {error}") from error
        if source.parent == file.parent:
            source.unlink()


def _load_database(name: str, file: Path, kept_daily: list[str]) -> None:
    new = f"{name}_restoring"
    database.sql(f'DROP DATABASE IF EXISTS "{new}" WITH (FORCE)', database.creation(new, name))
    command = [*database.AS_POSTGRES, "pg_restore", "--single-transaction", "--no-owner", f"--role={name}", f"-d{new}"]
    with file.open("rb") as content:
        done = subprocess.run(command, stdin=content, stderr=subprocess.PIPE, text=True, cwd="/", check=False)
    if done.returncode:
        raise RefusalError(f"pg_restore failed: {done.stderr.strip()[-2000:]}")
    if name == backups.METADATA:
        database.sql(f"ALTER ROLE {name} SET rwmeta.restored_at = '{datetime.now(timezone.utc).isoformat()}'")
        if kept_daily:
            backups.retain("daily", kept_daily)
    database.sql(f'DROP DATABASE IF EXISTS "{name}" WITH (FORCE)', f'ALTER DATABASE "{new}" RENAME TO "{name}"')


def load(params: dict[str, Any], work: Work) -> None:
    part, file = params["part"], Path(params["file"])
    if work.change(part, "as it is now", "as the backup has it"):
        if part == backups.KUBERNETES:
            objects.load(file, set(params["namespaces"]), set(params["accounts"]))
        elif part == backups.SLURM:
            accounting.load(file)
        else:
            _load_database(part, file, daily.names(Path(params["mount"], daily.FOLDER), part))
        file.unlink()


def retain(params: dict[str, Any], work: Work) -> None:
    changes = backups.retention_changes("state", params["kept"]) if database.is_primary() else []
    if changes and work.change("the oldest backup whose files are kept", "", "\n".join(changes)):
        database.sql(*changes)


def converge(params: dict[str, Any], work: Work) -> None:
    if params["part"] and not re.fullmatch(r"[a-z][a-z0-9_]*", params["part"]):
        raise RefusalError(f"{params['part']!r} is no name for a database")
    steps = {"status": status, "save": save, "encrypt": save, "decrypt": decrypt, "load": load, "retain": retain}
    steps[params["step"]](params, work)


if __name__ == "__main__":
    NEEDS = {"save": ["key"], "encrypt": ["source", "key"], "decrypt": ["source", "key"], "load": ["mount"]}
    main(ARGUMENTS, converge, required_if=[("step", step, ["part", "file", *more]) for step, more in NEEDS.items()])
