"""Runs the hook that its argument names. Each imports only its own code, since one of them runs for every task."""

import json
import os
from pathlib import Path

SETTINGS = Path("/etc/rackwright/slurm/settings.json")
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def main(hook: str) -> str | None:
    """Return what has failed, if anything has."""
    settings = json.loads(SETTINGS.read_text())
    if hook == "task-prolog":
        from rackwright.node.slurm import environment

        environment.main(settings)
        return None
    os.environ["PATH"] = _PATH  # Slurm gives a prolog none.
    os.umask(0o077)  # A user who could open a lock could hold it.
    from rackwright.node.slurm import gres, jobs

    return {"gres": gres.main, "prolog": jobs.prolog, "epilog": jobs.epilog}[hook](settings)
