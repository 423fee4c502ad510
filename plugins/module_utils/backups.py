"""Saves a part of a backup, encrypted with age, and tells the metadata service which backups are kept."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import IO

from . import accounting, database, objects
from . import kubeadm_files as given

KUBERNETES, METADATA, SLURM = "kubernetes", "metadata", "slurm"
NAME = "%Y-%m-%d-%H%M%SZ"
"""A backup's name is the time at which it began."""
_PLACES = ("state", "daily")


def time_of(name: str) -> datetime:
    return datetime.strptime(name, NAME).replace(tzinfo=timezone.utc)


@contextmanager
def _age(option: str, key: str, target: Path) -> Iterator[IO[bytes]]:
    """Yield the input of age. The key goes in a file, since every user can read a command line."""
    target.touch(0o600)
    with tempfile.NamedTemporaryFile("w", dir="/dev/shm") as key_file, target.open("wb") as output:
        print(key.strip(), file=key_file, flush=True)
        command = ["age", *option.split(), key_file.name]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.PIPE, bufsize=0) as age:
            assert age.stdin
            with suppress(BrokenPipeError):  # Its own message says why it ended.
                yield age.stdin
            complaint = age.communicate()[1].decode(errors="replace").partition("\n")[0]
    if age.returncode:
        target.unlink()
        raise OSError(complaint or f"age ended with status {age.returncode}")


def encrypt(source: Path, target: Path, public_key: str) -> None:
    with source.open("rb") as content, _age("--recipients-file", public_key, target) as stream:
        shutil.copyfileobj(content, stream)


def decrypt(source: Path, target: Path, key: str) -> None:
    with source.open("rb") as content, _age("--decrypt --identity", key, target) as stream:
        shutil.copyfileobj(content, stream)


def save(part: str, target: Path, public_key: str) -> None:
    """No byte of the part is written in clear."""
    if part == KUBERNETES and given.STOPPED.exists():
        raise OSError("A restore was cut off, so the objects are not whole. Run playbooks/restore.yml again.")
    with _age("--recipients-file", public_key, target) as stream:
        if part == KUBERNETES:
            objects.dump(stream)
            return
        command = accounting.DUMP if part == SLURM else (*database.AS_POSTGRES, "pg_dump", "--format=custom", part)
        done = subprocess.run(command, stdout=stream, stderr=subprocess.PIPE, text=True, cwd="/", check=False)
    if done.returncode:
        raise OSError(f"{'mariadb-dump' if part == SLURM else 'pg_dump'} failed: {done.stderr.strip()[-2000:]}")


def _settings() -> dict[str, str]:
    rows = database.sql(f"SELECT unnest(rolconfig) FROM pg_roles WHERE rolname = '{METADATA}'")
    return dict(row.split("=", 1) for row in rows.splitlines())


def retention_changes(place: str, names: list[str]) -> list[str]:
    """Return the SQL by which `rwmeta admin collect` spares the files that these backups, and the other place's, list.

    The settings are the role's, since a restore replaces the database.
    """
    found = _settings()
    oldest = {f"rackwright.oldest_{other}": found.get(f"rackwright.oldest_{other}", "") for other in _PLACES}
    oldest[f"rackwright.oldest_{place}"] = time_of(min(names)).isoformat() if names else ""
    wanted = {"rwmeta.oldest_backup": min(filter(None, oldest.values()), default=""), **oldest}
    return [
        f"ALTER ROLE {METADATA} " + (f"SET {key} = '{value}'" if value else f"RESET {key}")
        for key, value in wanted.items()
        if found.get(key, "") != value
    ]


def retain(place: str, names: list[str]) -> None:
    if changes := retention_changes(place, names):
        database.sql(*changes)
