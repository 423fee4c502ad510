"""Whether a management node's PostgreSQL is replicated, and how old the daily backups are."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

from rackwright.base.waiting import polls

TIMEOUT_S = 45
"""After a node is lost, Patroni needs this long to choose another primary or synchronous standby."""
_REPLICATION = """SELECT json_build_object(
  'primary', NOT pg_is_in_recovery(),
  'streams', EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming'),
  'synchronous', (SELECT coalesce(json_agg(application_name), '[]') FROM pg_stat_replication WHERE sync_state = 'sync'))
"""
_NEWEST = Path("/var/lib/rackwright/newest-backups.json")


def _is_active(unit: str) -> bool:
    return not subprocess.run(["systemctl", "is-active", "--quiet", unit], timeout=30, check=False).returncode


def _replication(alone: bool) -> dict[str, Any]:
    psql = ["runuser", "--user=postgres", "--", "psql", "-XAtc", _REPLICATION]
    for _ in polls(TIMEOUT_S, every=1):
        done = subprocess.run(psql, capture_output=True, text=True, cwd="/", timeout=30, check=False)
        state = {"failure": done.stderr.strip()[:300] or "psql failed"} if done.returncode else json.loads(done.stdout)
        is_healthy = state.get("streams") or (state.get("primary") and (alone or state["synchronous"]))
        if is_healthy or not _is_active("patroni"):
            break
    return {"failure": None, **state, "etcd": _is_active("rackwright-etcd")}


def _backups() -> dict[str, Any]:
    times = json.loads(_NEWEST.read_text()) if _NEWEST.exists() else {}
    hours = {part: (time.time() - seconds) / 3600 for part, seconds in times.items() if seconds}
    return {"timer": _is_active("rackwright-backup.timer"), "age_hours": hours}


def main(servers: int, backups: bool) -> dict[str, Any]:
    return {"replication": _replication(servers == 1) if servers else None, "backups": _backups() if backups else None}
