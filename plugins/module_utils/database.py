"""This node's PostgreSQL, as its superuser."""

import subprocess
from pathlib import Path

from .https import Client

AS_POSTGRES = ("runuser", "--user=postgres", "--")
_FOLDER = Path("/etc/rackwright/postgresql")
MEMBER = Client(_FOLDER / "members-ca.crt", _FOLDER / "member.crt")
"""For Patroni and its etcd."""


def sql(*statements: str) -> str:
    """Run each statement in a transaction of its own, and return the rows."""
    psql = [*AS_POSTGRES, "psql", "-XAtq", "--set=ON_ERROR_STOP=1"]
    try:
        script = ";\n".join(statements)
        done = subprocess.run(psql, input=script, capture_output=True, text=True, cwd="/", timeout=300, check=False)
    except subprocess.TimeoutExpired:
        raise OSError("PostgreSQL gave no answer in 300 s. A write waits until a standby has it.") from None
    if done.returncode:
        raise OSError(f"psql failed: {done.stderr.strip()[-2000:]}")
    return done.stdout.strip()


def creation(name: str, owner: str) -> str:
    return f"""CREATE DATABASE "{name}" OWNER "{owner}" TEMPLATE template0 ENCODING UTF8 LOCALE 'C.UTF-8'"""


def is_primary() -> bool:
    try:
        return sql("SELECT pg_is_in_recovery()") == "f"
    except OSError:
        return False


def require_replicated() -> None:
    """Fail unless this server is the primary or streams from it."""
    if (
        sql("SELECT NOT pg_is_in_recovery() OR EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')")
        != "t"
    ):
        raise OSError("this standby does not stream from the primary")
