"""Every stand-in command, by its name."""

import copy
from collections.abc import Sequence

from . import cluster, daemon, filesets, protocols, remote  # noqa: F401  # They fill TOOLS.
from .world import TOOLS, Machine, RefusalError, State, World

NAMES = sorted(TOOLS)


def call(state: State, machine: Machine, words: Sequence[str]) -> tuple[int, str]:
    """A command that is refused leaves the state as it was."""
    draft = copy.deepcopy(state)
    try:
        output = TOOLS[words[0]](World(draft, machine), words[1:])
    except RefusalError as refusal:
        return (
            1,
            f"{words[0]}: {refusal}\n{words[0]}: Command failed. Examine previous error messages to determine cause.\n",
        )
    state.update(draft)
    return 0, output
