"""Runs in MLflow's image, around its application: a request needs a token, and sees only its team's workspace."""

import asyncio
import base64
import hashlib
import json
import os
import re
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]
_HEADER = b"x-mlflow-workspace"
_WORKSPACES = "/api/3.0/mlflow/workspaces"
# These manage all workspaces, or have the server fetch what the caller names, with the server's own key.
_CLOSED = re.compile(
    r"/+((ajax-)?api/+[\d.]+/+)?(mlflow/+)?(workspaces|webhooks|gateway|assistant|model-versions/+get-artifact)"
)


def _token(headers: list[tuple[bytes, bytes]]) -> bytes:
    """A browser sends it as the password."""
    scheme, _, value = dict(headers).get(b"authorization", b"").partition(b" ")
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == b"basic" else value
    except ValueError:
        return b""


async def _answer(send: Send, status: int, body: Message) -> None:
    headers = [
        (b"content-type", b"application/json"),
        *[(b"www-authenticate", b"Basic realm=rackwright")] * (status == 401),
    ]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(body).encode()})


class Gate:
    def __init__(self, inner: Application, holders: dict[str, dict[str, str]]) -> None:
        self._inner, self._holders = inner, holders
        self._made: set[str] = set()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == "/health":
            return await self._inner(scope, receive, send)
        holder = self._holders.get(hashlib.sha256(_token(scope["headers"])).hexdigest())
        if not holder:
            message = "the token is missing, unknown or revoked: set MLFLOW_TRACKING_TOKEN"
            return await _answer(send, 401, {"error_code": "UNAUTHENTICATED", "message": message})
        workspace = f"team-{holder['team']}"
        if scope["method"] == "GET" and scope["path"].endswith(_WORKSPACES[1:]):
            return await _answer(send, 200, {"workspaces": [{"name": workspace}]})
        if _CLOSED.match(scope["path"]) and not (
            scope["method"] == "GET" and scope["path"].endswith(f"{_WORKSPACES[1:]}/{workspace}")
        ):
            return await _answer(send, 403, {"error_code": "PERMISSION_DENIED", "message": "this site has that closed"})
        if workspace not in self._made:
            await self._make(scope, workspace)
        # WSGI takes an underscore for a hyphen.
        headers = [pair for pair in scope["headers"] if pair[0].replace(b"_", b"-") != _HEADER]
        return await self._inner(scope | {"headers": [*headers, (_HEADER, workspace.encode())]}, receive, send)

    async def _make(self, scope: Message, workspace: str) -> None:
        """One that exists already is refused, which does no harm."""
        body, replies = json.dumps({"name": workspace}).encode(), []
        sent: asyncio.Queue[Message] = asyncio.Queue()
        sent.put_nowait({"type": "http.request", "body": body})

        async def keep(message: Message) -> None:
            replies.append(message)

        headers = [(b"host", b"localhost:5000"), (b"content-type", b"application/json")]
        headers.append((b"content-length", str(len(body)).encode()))
        request = {"method": "POST", "path": _WORKSPACES, "raw_path": _WORKSPACES.encode(), "query_string": b""}
        await self._inner(scope | request | {"headers": headers}, sent.get, keep)
        if replies[0]["status"] < 500:
            self._made.add(workspace)


def create() -> Gate:
    from mlflow.server.fastapi_app import app

    return Gate(app, json.loads(Path(os.environ["RACKWRIGHT_TOKENS_FILE"]).read_text()))


def _unlock_when_serving(connection: Any) -> None:
    while True:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", 5000)):
                connection.close()
                return
        time.sleep(1)


def serve() -> None:
    """Run `mlflow`, but not beside another pod that is starting: both would make the tables of an empty database."""
    import psycopg2
    from mlflow.cli import cli

    connection = psycopg2.connect(os.environ["MLFLOW_BACKEND_STORE_URI"])
    connection.autocommit = True
    connection.cursor().execute("SELECT pg_advisory_lock(5000)")
    threading.Thread(target=_unlock_when_serving, args=[connection], daemon=True).start()
    cli()


if __name__ == "__main__":
    serve()
