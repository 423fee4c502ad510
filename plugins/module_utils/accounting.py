"""Slurm's accounting database in this node's MariaDB, as its superuser."""

import subprocess
from pathlib import Path
from typing import IO

NAME = "slurm_acct_db"
DUMP = ("mariadb-dump", "--single-transaction", "--databases", "--add-drop-database", NAME)


def _must(*command: str, stdin: IO[bytes] | None = None) -> None:
    if (done := subprocess.run(command, stdin=stdin, capture_output=True, text=True, check=False)).returncode:
        raise OSError(f"{command[0]} failed: {done.stderr.strip()[-2000:]}")


def load(file: Path) -> None:
    """Replace the database. Jobs go on meanwhile. After a failure slurmdbd stays stopped, so it sees no half of it."""
    _must("systemctl", "stop", "slurmdbd.service")
    with file.open("rb") as content:
        _must("mariadb", stdin=content)
    _must("systemctl", "start", "slurmdbd.service")
