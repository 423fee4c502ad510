"""rwmeta sync-triton."""

import signal
import sys
import time
from pathlib import Path

from rwmeta import api
from rwmeta.cli.common import NAME, Group, Run, bounded, option, say
from rwmeta.errors import RwmetaError

top = Group()


def _state(name: str, version: api.Version | None) -> str:
    return f"The repository has version {version.version} of {name}." if version else f"No {name} is in production."


@top.command(
    "sync-triton",
    NAME,
    option("--to", "a folder of its own. Triton's model repository is TO/repository", type=Path, required=True),
    option("--every", "go on, and look again after so many seconds", type=bounded(float, 0.1, 86400)),
)
def sync_triton(run: Run) -> int:
    """Put a model's production version where Triton finds it. Exit 1 if it has none. The inference chart runs this."""
    from rwmeta.client.triton import Repository

    repository = Repository(run.client, run.name, run.to)
    if not run.every:
        version = repository.update()
        run.show(version, _state(run.name, version))
        return int(not version)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # A container's first process has no default for it.
    said = None
    while True:
        # It never ends for an error: Kubernetes would take the pod, whose model still answers, out of its Service.
        try:
            news = _state(run.name, repository.update())
        except (RwmetaError, OSError) as error:
            news = f"The repository stays as it is: {error}"
        if news != said:
            say(said := news)
        time.sleep(run.every)
