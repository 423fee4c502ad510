"""What validation runs inside pods: ``python -c THIS ACTION JSON``."""

import http.client
import json
import os
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any


def _failure(attempt: Callable[[], object]) -> str | None:
    try:
        attempt()
    except OSError as error:
        return str(error)
    return None


def _echo(address: str, port: int) -> None:
    """Many full packets, so that a wrong MTU shows."""
    sent = os.urandom(2**16)
    with socket.create_connection((address, port), timeout=3) as link, link.makefile("rb") as replies:
        link.sendall(sent)
        if replies.read() != sent:
            raise OSError("what came back is not what was sent")


def traffic(peers: dict[str, str], port: int, firewalled: dict[str, tuple[str, int]]) -> dict[str, Any]:
    def is_open(place: str) -> bool:
        address, number = firewalled[place]
        return not _failure(lambda: socket.create_connection((address, number), timeout=3).close())

    def api_by_name() -> None:
        socket.create_connection(("kubernetes.default.svc.cluster.local.", 443), timeout=3).close()

    with ThreadPoolExecutor() as pool:
        failures = dict(zip(peers, pool.map(lambda a: _failure(lambda: _echo(a, port)), peers.values()), strict=True))
        reached = [place for place, answers in zip(firewalled, pool.map(is_open, firewalled), strict=True) if answers]
    cut_off = peers and all(failures.values())
    return {"peers": failures, "unfenced": reached, "service": None if cut_off else _failure(api_by_name)}


def gang(ranks: list[str], port: int) -> None:
    """It ends only if all ranks run at the same time, and find the first by name."""
    if os.environ["JOB_COMPLETION_INDEX"] == "0":
        with socket.create_server(("", port)) as server:
            for _ in ranks[1:]:
                server.accept()[0].close()
    else:
        while _failure(lambda: socket.create_connection((ranks[0], port), timeout=3).close()):
            time.sleep(0.2)


def _client(service: str, times: list[float], done: Callable[[], bool]) -> None:
    body = json.dumps({"inputs": [{"name": "INPUT", "datatype": "FP32", "shape": [1, 16], "data": [0.5] * 16}]})
    with closing(http.client.HTTPConnection(service, timeout=30)) as connection:
        connection.connect()
        while not done():
            started = time.monotonic()
            connection.request("POST", "/v2/models/probe/infer", body.encode())
            reply = connection.getresponse()
            if b'"OUTPUT"' not in (text := reply.read()) or reply.status != 200:
                raise OSError(f"HTTP {reply.status}: {text[:200]!r}")
            times.append(1000 * (time.monotonic() - started))


def _level(service: str, clients: int, seconds: float, answers: int, extra_s: float) -> dict[str, float]:
    times: list[float] = []
    started = time.monotonic()

    def done() -> bool:
        return bool(times) and time.monotonic() - started >= seconds + extra_s * (len(times) < answers)

    with ThreadPoolExecutor(clients) as pool:
        for run in [pool.submit(_client, service, times, done) for _ in range(clients)]:
            run.result()
    rate = len(times) / (time.monotonic() - started)
    percentiles = {f"p{n}_ms": sorted(times)[len(times) * n // 100] for n in (50, 95)}
    return {"clients": clients, "requests_s": rate, **percentiles}


def inference(service: str, clients: list[int], seconds: float, answers: int = 0, extra_s: float = 0) -> dict[str, Any]:
    """Each client sends its next request when it has the answer to its last. A load lasts ``seconds``, and up to
    ``extra_s`` more while it has fewer than ``answers``."""
    try:
        _level(service, 1, 0.2, 0, 0)  # The first request loads code.
        return {"failure": None, "levels": [_level(service, count, seconds, answers, extra_s) for count in clients]}
    except (OSError, http.client.HTTPException) as error:
        return {"failure": str(error)}


if __name__ == "__main__":
    actions: dict[str, Callable[..., object]] = {"traffic": traffic, "gang": gang, "inference": inference}
    print(json.dumps(actions[sys.argv[1]](**json.loads(sys.argv[2]))))
