"""`rackwright-repair serve`, or `rackwright-repair ACTION` with JSON in and out, as the controller calls it."""

import base64
import json
import os
import socket
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psycopg

from rackwright.base.waiting import polls
from rackwright.operations.repair.store import Store

_URL = Path("/etc/rackwright/repair/secrets/database_url")


def hold(
    store: Store,
    name: str,
    reason: str,
    seconds: float | None,
    out_of_service: list[str] | None = None,
    wait_s: int = 0,
) -> dict[str, Any]:
    """Return what is still under way after ``wait_s``."""
    store.add_hold(name, reason, seconds)
    if out_of_service is not None:
        store.note("out_of_service", out_of_service)
    for _ in polls(wait_s, every=1):
        if not (loaded := store.loaded()):
            break
    return {"loaded": loaded, "remedies": {name: r.task for name, r in store.records().items() if r.is_sent}}


def release(store: Store, name: str) -> dict[str, Any]:
    store.remove_hold(name)
    return {}


def status(store: Store) -> dict[str, Any]:
    records = {name: asdict(record) for name, record in store.records().items()}
    return {
        "records": records,
        "holds": store.holds(),
        **{key: store.noted(key) for key in ("round", "active", "loaded")},
    }


def history(store: Store) -> dict[str, Any]:
    events = [{"time": time, "node": node, **asdict(record)} for time, node, record in store.events()]
    return {"began": store.noted("began"), "events": events}


def runs(store: Store, node: str) -> dict[str, Any]:
    """Return the runs that were saved since the node was last taken out of service."""
    since = max((record.since for _, name, record in store.events() if name == node), default=0)
    files = ("page", "archive")
    return {
        "runs": [run | {key: base64.b64encode(run[key]).decode() for key in files} for run in store.runs(node, since)]
    }


def main(action: str) -> int:
    actions: list[Callable[..., dict[str, Any]]] = [hold, release, status, history, runs]
    try:
        store = Store(_URL.read_text().strip())
        if action == "serve":
            from rackwright.operations.repair.service import serve  # It takes seconds to import.

            serve(store, socket.gethostname().partition(".")[0])
        answer = {each.__name__: each for each in actions}[action](store, **json.load(sys.stdin))
    except psycopg.Error as error:
        print(f"PostgreSQL: {' '.join(str(error).split())}", file=sys.stderr, flush=True)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    print(json.dumps(answer), flush=True)
    return 0


if __name__ == "__main__":
    os._exit(main(sys.argv[1]))  # The threads that wait for a boot must not keep a failed service alive.
