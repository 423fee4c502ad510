"""Renews a run's lease while the run lives, frees it afterwards, and stops a run that loses it."""

import json
import signal
import sys
import time

from rackwright.base.processes import Process
from rackwright.state import lock
from rackwright.state.store import StateError, Store, open_store

RENEW_SECONDS = 5.0
# A renewal can hang for two time-outs before it fails, and the run must stop before its lease ends.
GIVE_UP_SECONDS = 20.0


def keep(store: Store, run: Process) -> None:
    renewed = time.monotonic()
    while not run.wait(RENEW_SECONDS):
        try:
            lock.take(store, run)
            renewed = time.monotonic()
        except (lock.LockedError, StateError) as error:
            if isinstance(error, lock.LockedError) or time.monotonic() - renewed > GIVE_UP_SECONDS:
                run.signal(signal.SIGTERM)
                return
    lock.release(store, run)


if __name__ == "__main__":
    keep(open_store(sys.argv[1]), Process(**json.loads(sys.argv[2])))
