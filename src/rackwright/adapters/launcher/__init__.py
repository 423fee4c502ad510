"""Runs a benchmark's ranks on named nodes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

Group = tuple[str, ...]
"""The nodes of one job."""
HostSettings = Callable[[str], dict[str, str]]
"""Gives the variables that lead NCCL, UCX and MPI to a node's own ports, where no converge has set them."""


class Launcher(Protocol):
    addresses: dict[str, str]
    """Where other ranks reach each node that has started."""
    lacking: dict[str, list[str]]
    """For each node that has to use its own programs, those that it does not have."""
    remote_shell: str
    """The program that MPI uses in place of ssh."""

    def start(self, hosts: Sequence[str], wait_s: int = 0) -> dict[str, str]:
        """Take the nodes' GPUs, as soon as their jobs end within ``wait_s``. Return each failure, by node."""

    def run(self, commands: Mapping[str, str]) -> dict[str, str]:
        """Run a shell command on each node, all at once. Return the outputs in the order in which they ended."""

    def stop(self) -> None:
        """Give the nodes back."""
