"""This terminal, or a local port, joined to a pod through the API."""

import json
import os
import select
import signal
import socket
import socketserver
import sys
import termios
import tty
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import Any

from kubernetes import client, stream
from kubernetes.stream.ws_client import ERROR_CHANNEL, RESIZE_CHANNEL, STDERR_CHANNEL, STDIN_CHANNEL, STDOUT_CHANNEL
from websocket import WebSocketException

from rwmeta.errors import RwmetaError
from rwmeta.jobs.cluster import Cluster, asking


def _api(cluster: Cluster) -> Any:
    """A stream changes the client that it is opened with, so each gets its own."""
    return client.CoreV1Api(client.ApiClient(cluster.settings))


@contextmanager
def _raw_terminal(resized: list[bool]) -> Iterator[None]:
    before = termios.tcgetattr(0)
    signal.signal(signal.SIGWINCH, lambda *_: resized.append(True))
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, before)


def execute(cluster: Cluster, pod: str, command: Sequence[str]) -> int | None:
    """Return the command's status, or None if the connection broke before it ended."""
    is_terminal = os.isatty(0) and os.isatty(1)
    channels = {"stdin": True, "stdout": True, "stderr": not is_terminal, "tty": is_terminal, "binary": True}
    with asking():
        call = _api(cluster).connect_get_namespaced_pod_exec
        link = stream.stream(call, pod, cluster.namespace, command=list(command), _preload_content=False, **channels)
    inputs, resized, outcome = [0], [True] * is_terminal, b""
    with _raw_terminal(resized) if is_terminal else nullcontext(), suppress(WebSocketException, ConnectionError):
        while link.is_open():
            if resized and resized.pop():
                width, height = os.get_terminal_size(1)
                link.write_channel(RESIZE_CHANNEL, json.dumps({"Width": width, "Height": height}))
            if 0 in select.select([*inputs, link.sock], [], [], 0.2)[0]:
                if typed := os.read(0, 1 << 16):
                    link.write_stdin(typed)
                else:
                    inputs.clear()
                    link.close_channel(STDIN_CHANNEL)
            link.update()
            # Each read takes in more of every channel, so it goes on until all are empty.
            while any(parts := [link.read_channel(n) for n in (STDOUT_CHANNEL, STDERR_CHANNEL, ERROR_CHANNEL)]):
                for target, part in zip((sys.stdout.buffer, sys.stderr.buffer), parts, strict=False):
                    target.write(part)
                    target.flush()
                outcome += parts[2]
    return _status(json.loads(outcome)) if outcome else None


def _status(outcome: dict[str, Any]) -> int:
    if outcome["status"] == "Success":
        return 0
    if outcome.get("reason") != "NonZeroExitCode":
        raise RwmetaError(f"the command did not start: {outcome.get('message')}")
    return int(outcome["details"]["causes"][0]["message"])


def forwarder(cluster: Cluster, pod: str, port: int, local_port: int) -> socketserver.ThreadingTCPServer:
    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(RwmetaError, OSError), asking():
                call = _api(cluster).connect_get_namespaced_pod_portforward
                with closing(stream.portforward(call, pod, cluster.namespace, ports=str(port))) as link:
                    _pump(self.request, link.socket(port))

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    try:
        return Server(("127.0.0.1", local_port), Relay)
    except OSError as error:
        raise RwmetaError(f"cannot listen on port {local_port}: {error.strerror}. Give another with --port.") from None


def _pump(near: socket.socket, far: socket.socket) -> None:
    while True:
        for source in select.select([near, far], [], [])[0]:
            if not (data := source.recv(1 << 16)):
                return
            (far if source is near else near).sendall(data)
