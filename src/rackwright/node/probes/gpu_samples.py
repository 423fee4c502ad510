"""Samples a node's GPUs while another probe loads them."""

import select
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from rackwright.node.probes import gpus

RUN = Path("/run")
EVERY_MS = 1000
# Drivers from 535 on call the last one clocks_event_reasons.active, and take both names.
QUERY = "--query-gpu=pci.bus_id,utilization.gpu,temperature.gpu,clocks_throttle_reasons.active"


def main(token: str, stop: bool = False) -> dict[str, Any]:
    """Count each line of nvidia-smi's until a second call with the same token says stop, or the caller has gone."""
    signal = RUN / f"rackwright-samples-{token}"
    if stop:
        signal.touch()
        return {}
    caller, lines = select.poll(), Counter[str]()
    caller.register(sys.stdout, select.POLLHUP)
    while True:
        output = gpus.run("nvidia-smi", QUERY, "--format=csv,noheader,nounits")
        lines.update(filter(None, map(str.strip, output["text"].splitlines())))
        if signal.exists() or caller.poll(EVERY_MS):
            signal.unlink(missing_ok=True)
            return {"lines": lines}
