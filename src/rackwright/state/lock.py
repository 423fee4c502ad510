"""The site's lock: a lease that a process of its own renews for as long as the run lives."""

import getpass
import json
import socket
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from datetime import datetime, timezone

from rackwright.base.errors import RackwrightError
from rackwright.base.processes import Process
from rackwright.state.store import StateError, Store, open_store

KEY = "lock.json"
LEASE_SECONDS = 45


class LockedError(RackwrightError):
    """Another run holds the lock."""


@dataclass(frozen=True)
class Lease:
    holder: str
    process: Process
    since: float
    expires: float

    def alive(self) -> bool:
        """A run on this machine can be seen to have ended. One elsewhere is believed until its lease runs out."""
        return self.process.running() if self.process.visible() else time.time() < self.expires

    def __str__(self) -> str:
        since = datetime.fromtimestamp(self.since, timezone.utc)
        return f"{self.holder} (process {self.process.pid}) since {since:%Y-%m-%d %H:%M:%S} UTC"


def _decode(content: bytes | None) -> Lease | None:
    try:
        lease = json.loads(content)["lease"] if content else None
        return lease and Lease(**{**lease, "process": Process(**lease["process"])})
    except (ValueError, KeyError, TypeError) as error:
        raise StateError(f"{KEY} in the site's state is damaged. If no run is going on, delete it.") from error


def _encode(lease: Lease | None) -> bytes:
    return json.dumps({"format": 1, "lease": lease and asdict(lease)}).encode()


def holder(store: Store) -> Lease | None:
    lease = _decode(store.read(KEY))
    return lease if lease and lease.alive() else None


def take(store: Store, run: Process) -> None:
    """Take the lock for ``run``, or renew its lease."""

    def change(content: bytes | None) -> bytes:
        lease, now = _decode(content), time.time()
        if lease and lease.process != run and lease.alive():
            raise LockedError(
                f"the site is locked by {lease}. Wait for that run to end. "
                f"If it has died, the lock frees itself within {LEASE_SECONDS} s."
            )
        since = lease.since if lease and lease.process == run else now
        return _encode(Lease(f"{getpass.getuser()}@{socket.gethostname()}", run, since, now + LEASE_SECONDS))

    store.update(KEY, change)


def release(store: Store, run: Process) -> None:
    def change(content: bytes | None) -> bytes:
        lease = _decode(content)
        return _encode(None if lease and lease.process == run else lease)

    store.update(KEY, change)


def hold(state_url: str, run: Process) -> None:
    """Take the lock and keep it until ``run`` ends, however it ends."""
    store = open_store(state_url)
    if (lease := holder(store)) and lease.process == run:
        return
    take(store, run)
    subprocess.Popen(
        [sys.executable, "-m", "rackwright.state.lease_renewer", state_url, json.dumps(asdict(run))],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
