"""S3 requests from a node. It gets short-lived signed requests, and never a key."""

import os
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from typing import Any

OBJECT_BYTES = 8 * 2**20
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(method: str, url: str, body: bytes | None = None, signed: dict[str, str] | None = None) -> bytes:
    headers = {"Content-Type": "application/octet-stream", **(signed or {})} if body else {}
    with _OPENER.open(urllib.request.Request(url, body, headers, method=method), timeout=30) as reply:
        return bytes(reply.read())


def _round_trip(urls: dict[str, str]) -> dict[str, Any]:
    body, method = os.urandom(2**20), "PUT"
    try:
        request(method, urls[method], body)
        method = "GET"
        same = request(method, urls[method]) == body
        method = "DELETE"
        request(method, urls[method])
    except OSError as error:
        return {"failure": f"{method} failed: {error}"}
    return {"failure": None if same else "the object came back changed"}


def _load(method: str, urls: list[str], seconds: int, start_at: float) -> dict[str, Any]:
    body = os.urandom(OBJECT_BYTES) if method == "PUT" else None
    time.sleep(min(max(start_at - time.time(), 0), 60))
    started = time.time()

    def stream(url: str) -> int:
        moved = 0
        while not moved or time.time() < started + seconds:
            moved += len(request(method, url, body)) + len(body or b"")
        return moved

    with ThreadPoolExecutor(len(urls)) as pool:
        moved = sum(pool.map(stream, urls))
    return {"started": started, "seconds": time.time() - started, "bytes": moved}


def _status(method: str, url: str, body: str = "", headers: dict[str, str] | None = None) -> int | str:
    try:
        request(method, url, body.encode() or None, headers)
    except urllib.error.HTTPError as error:
        return error.code
    except OSError as error:
        return str(error)
    return 200


def _uploads(uploads: dict[str, dict[str, Any]], delete: str) -> dict[str, Any]:
    endpoints = {
        endpoint: {name: _status("PUT", **upload) for name, upload in tries.items()}
        for endpoint, tries in uploads.items()
    }
    _status("DELETE", delete)
    return {"endpoints": endpoints}


def main(step: str, **arguments: Any) -> dict[str, Any]:
    if step == "uploads":
        return _uploads(**arguments)
    if step == "statuses":
        return {"statuses": {name: _status(arguments["method"], url) for name, url in arguments["urls"].items()}}
    return _round_trip(**arguments) if step == "round_trip" else _load(**arguments)
