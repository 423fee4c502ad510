#!/usr/bin/python
"""Hands the distribution's PostgreSQL cluster to Patroni."""

import shutil
import time
from pathlib import Path
from typing import Any

from ..module_utils import files
from ..module_utils.node import RefusalError, Work, main, run

DOCUMENTATION = """
module: postgresql_data
short_description: Tell what a server's PostgreSQL holds, or hand it to Patroni with or without its data
description:
  - It runs on the node, as root.
options:
  step:
    description: >-
      C(status) returns C(installed), C(version), C(adopted), C(has_databases), C(standby) and C(in_etcd).
      C(clear) deletes an empty cluster's data, and renames one that has databases.
    type: str
    required: true
    choices: [status, keep, clear]
"""
EXAMPLES = """
- name: See what the server holds
  rackwright.cluster.postgresql_data:
    step: status
  register: found
"""

ARGUMENTS = {"step": {"type": "str", "required": True, "choices": ["status", "keep", "clear"]}}
_OF_INITDB = 3  # postgres and the two templates.
_ADOPTED = files.File(b"# Patroni starts this cluster.\ndisabled\n", 0o644, "postgres", "postgres")


def _has_databases(data: Path) -> bool:
    return len(list(data.glob("base/[0-9]*"))) > _OF_INITDB


def _clear(version: str, data: Path, work: Work) -> None:
    aside = data.with_name(f"main.{time.strftime('%Y-%m-%d-%H%M%S')}") if _has_databases(data) else None
    if aside:
        work.warnings.append(f"This server holds databases that are not the cluster's. They go to {aside}.")
    if data.exists() and work.change(data, "the server's own data", "a copy of the primary's"):
        run(["systemctl", "stop", f"postgresql@{version}-main.service"])
        if aside:
            data.rename(aside)
        else:
            shutil.rmtree(data)


def converge(params: dict[str, Any], work: Work) -> None:
    folders = sorted(Path("/etc/postgresql").glob("*/main"))
    if len(folders) != 1 and (folders or not work.check_mode):
        raise RefusalError(f"there must be one cluster named main in /etc/postgresql, and there are {len(folders)}")
    version = folders[0].parent.name if folders else "VERSION"
    settings, data = Path("/etc/postgresql", version, "main"), Path("/var/lib/postgresql", version, "main")
    if params["step"] == "status":
        work.results.update(installed=bool(folders), version=version, has_databases=_has_databases(data))
        work.results["adopted"] = files.read(settings / "start.conf") == _ADOPTED
        work.results["standby"] = (data / "standby.signal").exists()
        work.results["in_etcd"] = Path("/var/lib/rackwright-etcd/member/wal").exists()
        return
    if params["step"] == "clear":
        _clear(version, data, work)
    elif folders and not (data / "PG_VERSION").exists():
        raise RefusalError(
            f"{data} holds no data. To start empty, delete it and {settings}, and run `pg_createcluster`."
        )
    files.ensure(work, settings / "start.conf", _ADOPTED)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
