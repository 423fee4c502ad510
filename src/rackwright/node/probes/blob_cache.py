"""Reads a made-up blob through a rack's cache. The node gets short-lived signed requests, and never a key."""

import http.client
import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rackwright.node.probes import s3, services

_BYTES = 2**16


def _through(cache: str, url: str, body: bytes) -> dict[str, Any]:
    signed = urlsplit(url)
    connection = http.client.HTTPSConnection(urlsplit(cache).netloc, timeout=30, context=ssl.create_default_context())
    try:
        headers = {"Host": signed.netloc, "Range": f"bytes=0-{_BYTES - 1}"}
        connection.request("GET", f"{signed.path}?{signed.query}", headers=headers)
        days = services.days_left(connection.sock.getpeercert())
        reply = connection.getresponse()
        hit = reply.headers.get("X-Cache") == "HIT"
        return {"status": reply.status, "same": reply.read() == body, "hit": hit, "certificate_days": days}
    finally:
        connection.close()


def _try(cache: str, urls: dict[str, str]) -> dict[str, Any]:
    body = os.urandom(_BYTES)
    try:
        s3.request("PUT", urls["PUT"], body)
    except OSError as error:
        return {"error": f"the store took no object, so the cache was not tried: {error}"}
    try:
        try:
            reads = {name: _through(cache, urls["GET"], body) for name in ("first", "second")}
            reads["forged"] = _through(cache, urls["forged"], body)
        except (OSError, http.client.HTTPException) as error:
            return {"failure": str(error)}
    finally:
        s3.request("DELETE", urls["DELETE"])
    return {"failure": None, **reads, "erased": _through(cache, urls["GET"], body)}


def main(step: str, **arguments: Any) -> dict[str, Any]:
    if step == "readers":
        return {"urls": file.read_text().split() if (file := Path(arguments["file"])).exists() else []}
    return _try(**arguments)
