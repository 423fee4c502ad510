"""The process that holds the lab's network namespace and serves its mirror, fabric, switches, BMCs and Foreman."""

import os
import signal
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from rackwright.adapters.images.oci import MANIFEST
from rackwright.base.errors import RackwrightError
from rackwright.lab import cgroups, fabric, fabric_faults, home, network, out_of_band, router, switches, timeouts
from rackwright.lab.machines import netboot, wiring

_READY = home.HUB / "ready"


def start() -> None:
    if home.running(home.HUB) and _READY.exists():
        return
    stop()  # Nodes that outlived their hub are wired to nothing.
    cgroups.choose()
    home.start(home.HUB, __name__)
    while not _READY.exists():
        if not home.running(home.HUB):
            raise RackwrightError(f"the lab's network did not start:\n{(home.HUB / 'log').read_text()}")
        time.sleep(0.05)


def stop() -> None:
    """End every process of the lab."""
    _READY.unlink(missing_ok=True)
    # A process that has only just started is recorded, but is not in its group yet.
    for folder in (home.HUB, *home.HOME.glob("nodes/*")):
        if process := home.running(folder):
            process.signal(signal.SIGKILL)
            process.wait(10)
    cgroups.destroy()


class _Mirror(SimpleHTTPRequestHandler):
    def guess_type(self, path: "str | os.PathLike[str]") -> str:
        return MANIFEST if "/manifests/" in str(path) else super().guess_type(path)

    def log_message(self, *_: object) -> None:
        """apt's probing would bury the hub's own errors in its log."""


def _serve() -> None:
    cgroups.join("hub")
    (wiring.cable if home.has_machines() else network.make_bridges)()
    address = urlsplit(home.plan().cluster.mirror.apt[0].url)
    handler = partial(_Mirror, directory=home.MIRROR)
    with ThreadingHTTPServer((str(address.hostname), address.port or 80), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (_serve_machines if home.has_machines() else _serve_containers)()


def _serve_containers() -> None:
    switches.serve()
    router.serve()
    out_of_band.serve()
    threading.Thread(target=timeouts.watch, args=["ibsim"], daemon=True).start()
    supervisor = fabric.Supervisor({name: fault.wire for name, fault in fabric_faults.FAULTS.items() if fault.wire})
    _READY.touch()
    supervisor.run()


def _serve_machines() -> None:
    out_of_band.serve(netboot.Proxy().publish)
    _READY.touch()
    signal.pause()


if __name__ == "__main__":
    _serve()
