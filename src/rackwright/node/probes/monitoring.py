"""Whether monitoring's own services run on a node, and answer."""

import subprocess
import urllib.request
from typing import Any

from rackwright.base.waiting import polls

_TIMEOUT_S = 45


def _trouble(unit: str, url: str) -> str | None:
    """One that runs may be starting yet, as Prometheus does for long."""
    for _ in polls(_TIMEOUT_S, every=1):
        state = subprocess.run(["systemctl", "is-active", unit], capture_output=True, text=True, check=False).stdout
        trouble = None if state.strip() == "active" else f"{unit} is {state.strip()}"
        if url and not trouble:
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=15).close()
            except OSError as error:
                trouble = f"{unit} does not answer: {error}"
        if not trouble or state.strip() in ("inactive", "failed"):
            break
    return trouble


def main(**kinds: dict[str, str]) -> dict[str, Any]:
    """Each kind has units, each with an address to ask, or an empty one."""
    return {kind: list(filter(None, map(_trouble, units, units.values()))) for kind, units in kinds.items()}
