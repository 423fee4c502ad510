"""Takes the lab away, from any state."""

import os
import shutil

from rackwright.base.errors import UsageError
from rackwright.base.files import exclusively
from rackwright.lab import cgroups, home, hub, nodes


def tear_down() -> None:
    """Its namespaces, mounts and links live only in its processes, so they end with them."""
    home.require_root()
    if os.getpid() in cgroups.members():
        raise UsageError("`lab down` cannot run under `lab exec`, which it would end")
    with exclusively(home.LOCK):
        hub.stop()
        for folder in home.HOME.glob("nodes/*"):
            nodes.release_drives(folder)
        if home.HOME.exists():
            shutil.rmtree(home.HOME)
