"""Runs a workflow in a process that outlives the terminal, as on a login node."""

import json
import subprocess
import tempfile
from collections.abc import Sequence

from rwmeta import itself
from rwmeta.client.core import Client
from rwmeta.workflow.recipe import Recipe
from rwmeta.workflow.record import add_run


def detach(client: Client, recipes: Sequence[Recipe], options: Sequence[str]) -> int:
    """Start `rwmeta workflows run-prepared` with some options, and return the id of its run."""
    run = add_run(client, recipes)
    command = itself.in_background(["workflows", "run-prepared", "/dev/stdin", f"--run={run}", *options])
    with tempfile.TemporaryFile("w") as prepared:
        json.dump([recipe.stored() for recipe in recipes], prepared)
        prepared.seek(0)
        none = subprocess.DEVNULL  # The run's record has all output.
        subprocess.run(command, stdin=prepared, stdout=none, stderr=none, start_new_session=True, check=True)
    return run
