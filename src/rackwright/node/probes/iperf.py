"""One end of an iperf3 test, first in one direction and then in the other."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from rackwright.base.waiting import polls

FIRST_PORT = 5201
_TIMEOUT_S = 10
"""Seconds that each end waits for the other."""


def _iperf(arguments: list[str], seconds: int) -> str:
    try:
        done = subprocess.run(["iperf3", *arguments], capture_output=True, text=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        return f"iperf3: no result within {seconds} s\n"
    return done.stdout + done.stderr


def _serve(address: str, seconds: int, port: int) -> str:
    return _iperf(["--server", "--one-off", f"--bind={address}", f"--port={port}"], seconds + _TIMEOUT_S)


def _send(address: str, seconds: int, reverse: bool, port: int) -> str:
    arguments = [f"--client={address}", f"--port={port}", f"--time={seconds}", "--json", "--connect-timeout=4000"]
    for _ in polls(_TIMEOUT_S, every=0.1):
        output = _iperf(arguments + (["--reverse"] if reverse else []), seconds + _TIMEOUT_S)
        # The server may not listen yet, or may still be closing its last test.
        if not any(cause in output for cause in ("refused", "reset by peer")):
            break
    return output


def main(serve: bool, address: str, seconds: int, processes: int) -> dict[str, Any]:
    ports, outputs = range(FIRST_PORT, FIRST_PORT + processes), []
    with ThreadPoolExecutor(processes) as pool:
        for reverse in (False, True):
            end = partial(_serve, address, seconds) if serve else partial(_send, address, seconds, reverse)
            outputs.append("".join(pool.map(end, ports)))
    return {"outputs": outputs}
