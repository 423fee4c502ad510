"""Runs a benchmark's ranks on named nodes."""

from collections.abc import Mapping, Sequence
from typing import Protocol

Group = tuple[str, ...]
"""The nodes of one job."""


class Launcher(Protocol):
    addresses: dict[str, str]
    """Where other ranks reach each node that has started."""
    remote_shell: str
    """The program that MPI uses in place of ssh."""

    def start(self, hosts: Sequence[str]) -> dict[str, str]:
        """Take the nodes' GPUs. Return the nodes that could not be started, each with the cause."""

    def run(self, commands: Mapping[str, str]) -> dict[str, str]:
        """Run a shell command on each node, all at once. Return the outputs in the order in which they ended."""

    def stop(self) -> None:
        """Give the nodes back."""
