"""The service in a thread, so that a laptop runs the same code as a cluster with nothing to start."""

import os
import secrets
import socket
import threading
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from rwmeta.api import Identity
from rwmeta.errors import Denied
from rwmeta.service.app import create_app
from rwmeta.service.backend import laptop_backend


class Embedded:
    """Serves an application on a free loopback port."""

    def __init__(self, app: FastAPI) -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        threading.Thread(target=self._server.run, args=([listener],), daemon=True).start()

    def stop(self) -> None:
        self._server.should_exit = True


def serve_laptop(home: Path) -> tuple[Embedded, str]:
    """Return the service and its only token, which other users of the machine cannot learn."""
    token = secrets.token_hex(32)

    def identify(given: str) -> Identity:
        if not secrets.compare_digest(given.encode(), token.encode()):
            raise Denied("this service belongs to one rwmeta process")
        return Identity(team="local", name=os.environ.get("USER") or f"uid-{os.getuid()}")

    return Embedded(create_app(laptop_backend(home), identify, private=True)), token
