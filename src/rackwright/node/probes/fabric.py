"""Asks a fabric about itself, from one of its hosts."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_AT_ONCE = 4  # Switches answer management packets slowly, and drop what does not fit their queue.


def _table(text: str) -> str:
    """A byte for each LID, which holds its port. 255 is none."""
    ports = {int(lid, 16): int(port) for lid, port in re.findall(r"^0x([0-9a-f]{4}) (\d{3})", text, re.MULTILINE)}
    return bytes(ports.get(lid, 255) for lid in range(max(ports, default=-1) + 1)).hex()


def _ar_status(text: str) -> bool | None:
    """Whether a switch routes adaptively, by NVIDIA's ``smparquery ARInfo``. None if it does not say."""
    status = re.search(r"^AR Status\.+(Enabled|Disabled)\s*$", text, re.MULTILINE)
    return status[1] == "Enabled" if status else None


def main(
    port: dict[str, Any],
    counters: list[list[Any]] | None = None,
    pkeys: list[int] | None = None,
    managers: list[int] | None = None,
    tables: list[int] | None = None,
    adaptive: list[int] | None = None,
) -> dict[str, Any]:
    """Give the counters of each ``[LID, PORTS]``, what is asked of each LID, or an overview."""
    from ansible_collections.rackwright.cluster.plugins.module_utils import diags

    try:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            if counters is not None:
                started = time.time()
                outputs = pool.map(lambda target: diags.ask(port, "perfquery", *target).stdout, counters)
                return {"time": started, "output": re.sub(r"\.\.+", ".", "".join(outputs))}
            if pkeys is not None:
                keys = pool.map(lambda lid: diags.ask(port, "smpquery", "pkeys", lid).stdout, pkeys)
                return {"pkeys": {lid: text.replace(" 0x0000", "") for lid, text in zip(pkeys, keys, strict=True)}}
            if tables is not None:
                routes = pool.map(lambda lid: _table(diags.ask(port, "ibroute", "-n", lid, seconds=60).stdout), tables)
                return {"tables": dict(zip(tables, routes, strict=True))}
            if adaptive is not None:
                states = pool.map(lambda lid: _ar_status(diags.ask(port, "smparquery", "ARInfo", lid).stdout), adaptive)
                return {"adaptive": list(states)}
        if managers is not None:
            return {"managers": diags.managers(port, managers)}
        return {"dump": diags.dump(port), "managers": diags.managers(port)}
    except diags.FabricError as error:
        return {"error": str(error)}
