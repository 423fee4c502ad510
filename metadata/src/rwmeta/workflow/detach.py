"""Runs a workflow in a process that outlives the terminal, as on a login node."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from rwmeta.client.core import Client
from rwmeta.workflow.recipe import Recipe
from rwmeta.workflow.record import add_run


def detach(client: Client, recipes: Sequence[Recipe], options: Sequence[str]) -> int:
    """Start `rwmeta workflows run-prepared` with some options, and return the id of its run."""
    run = add_run(client, recipes)
    python = [sys.executable, "-I", f"-Xutf8={sys.flags.utf8_mode}", *["-B"] * sys.dont_write_bytecode]
    python += [f"-Xpycache_prefix={sys.pycache_prefix}"] if sys.pycache_prefix else []
    start = f"import sys; sys.path[:] = {sys.path!r}; import rwmeta.__main__"
    command = [*python, "-c", start, "workflows", "run-prepared", "/dev/stdin", f"--run={run}", *options]
    with tempfile.TemporaryFile("w") as prepared:
        json.dump([recipe.stored() for recipe in recipes], prepared)
        prepared.seek(0)
        # The shell ends at once, so that this process has no child to wait for. The run's record has all output.
        background = ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- >/dev/null 2>&1 &', "rwmeta", *command]
        subprocess.run(background, stdin=prepared, start_new_session=True, check=True)
    return run
