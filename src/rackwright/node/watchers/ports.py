"""The state and counters of a node's planned InfiniBand ports. It runs on nodes.

The node exporter cannot tell these ports from Ethernet ones, and reports none at all if one device of the node has a
counter that cannot be read, as the NVSwitch ports of a B200 do.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rackwright.node.watchers.textfile import Sample

# Each metric's file, and its factor: InfiniBand counts data in words of four bytes.
_COUNTERS = {
    "link_downed": ("link_downed", 1),
    "link_error_recovery": ("link_error_recovery", 1),
    "errors_received": ("port_rcv_errors", 1),
    "sent_bytes": ("port_xmit_data", 4),
}


def samples(planned: dict[str, dict[str, Any] | None], devices: Path) -> Iterator[Sample]:
    """``planned`` has each port as it was found, or None, by its name in the plan."""
    for name, port in planned.items():
        labels = {"device": name}
        yield "port_active", labels, bool(port and port["active"] and port["link_layer"] == "InfiniBand")
        for metric, (file, factor) in _COUNTERS.items():
            if port:
                with suppress(OSError, ValueError):  # The driver may refuse a counter, or answer N/A.
                    count = int((devices / f"{port['device']}/ports/{port['port']}/counters/{file}").read_text())
                    yield f"port_{metric}_total", labels, factor * count
