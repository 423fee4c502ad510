"""Reads from Kubernetes' API with the kubelet's credentials."""

import http.client
import json
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

Object = dict[str, Any]


def lines(path: str, timeout: float) -> Iterator[Object]:
    """Yield each line of the answer. A watch has many. Every failure is an OSError."""
    server = re.search(r"server: https://(\S+)", Path("/etc/kubernetes/kubelet.conf").read_text())
    if not server:
        raise OSError("/etc/kubernetes/kubelet.conf names no server")
    trust = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
    trust.load_cert_chain("/var/lib/kubelet/pki/kubelet-client-current.pem")
    with closing(http.client.HTTPSConnection(server[1], timeout=10, context=trust)) as connection:
        try:
            connection.connect()
            connection.sock.settimeout(timeout)
            # A watch is silent while nothing changes, and also when its server has died.
            connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT):
                connection.sock.setsockopt(socket.IPPROTO_TCP, option, 3)
            connection.request("GET", path)
            reply = connection.getresponse()
            if reply.status != 200:
                raise OSError(f"the API answers {reply.status} to {path}: {reply.read(300)!r}")
            yield from map(json.loads, reply)
        except (http.client.HTTPException, ValueError) as error:
            raise OSError(f"the API's answer to {path} is cut short: {error}") from error


def get(path: str) -> Object:
    for found in lines(path, 60):
        return found
    raise OSError(f"the API's answer to {path} is empty")
