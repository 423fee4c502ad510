"""The processes that use a node's GPUs."""

from typing import Any

from rackwright.node.probes import facts


def main() -> dict[str, Any]:
    return facts.gather({"gpu_processes": facts.gpu_processes})
