"""Asks a management node's registry, PostgreSQL, control plane and ingress proxy, and reads their certificates."""

import json
import re
import socket
import ssl
import struct
import subprocess
import time
from datetime import datetime
from typing import Any

from rackwright.base.waiting import polls

TIMEOUT_S = 25
_POSTGRESQL_STARTS_TLS = struct.pack("!II", 8, 80877103)


def _days_until(seconds: float) -> float:
    return (seconds - time.time()) / 86400


def days_left(certificate: Any) -> float:
    """Of a peer's certificate."""
    return _days_until(ssl.cert_time_to_seconds(certificate["notAfter"]))


def _tls(name: str, port: int, greeting: bytes = b"") -> dict[str, Any]:
    try:
        with socket.create_connection((name, port), timeout=10) as plain:
            if greeting:
                plain.sendall(greeting)
                plain.recv(1)
            with ssl.create_default_context().wrap_socket(plain, server_hostname=name) as secure:
                certificate: Any = secure.getpeercert()
    except OSError as error:
        return {"failure": str(error)}
    return {"failure": None, "certificate_days": days_left(certificate)}


def _door(name: str, services: list[str], port: int, ca: str) -> dict[str, Any]:
    """Each service's status for a request with no credentials."""
    context, statuses = ssl.create_default_context(), {}
    if ca:
        context.load_verify_locations(cadata=ca)
    try:
        for service in services:
            with (
                socket.create_connection((name, port), timeout=10) as plain,
                context.wrap_socket(plain, server_hostname=service) as secure,
                secure.makefile("rb") as replies,
            ):
                certificate: Any = secure.getpeercert()
                secure.sendall(f"GET / HTTP/1.1\r\nHost: {service}\r\nConnection: close\r\n\r\n".encode())
                statuses[service] = int(replies.readline()[9:12])
    except (OSError, ValueError) as error:
        return {"failure": str(error)}
    days = days_left(certificate)
    return {"failure": None, "certificate_days": days, "statuses": statuses}


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, timeout=50, check=True).stdout


def _wait_until_ready(url: str) -> None:
    """A busy etcd makes every API server unready for moments."""
    command = ("kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", f"--server={url}", "get", "--raw=/readyz")
    for _ in polls(TIMEOUT_S, every=1):
        try:
            _output(*command)
            return
        except subprocess.CalledProcessError as error:
            failure = error
    raise failure


def _control_plane(url: str) -> dict[str, Any]:
    try:
        _wait_until_ready(url)
        listed = json.loads(_output("kubeadm", "certs", "check-expiration", "--output=json"))
    except subprocess.CalledProcessError as error:
        unready = ", ".join(re.findall(r"\[-\](\S+ failed)", error.stderr))
        return {"failure": unready or error.stderr.strip().rpartition("\n")[2][-300:]}
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"failure": str(error)}
    ends = {
        entry["name"]: datetime.fromisoformat(entry["expirationDate"].replace("Z", "+00:00")).timestamp()
        for entry in listed["certificates"] + listed["certificateAuthorities"]
        if not entry["missing"]
    }
    first = min(ends, key=ends.__getitem__)
    return {"failure": None, "certificate": first, "certificate_days": _days_until(ends[first])}


def main(
    name: str, registry: int | None, postgresql: int | None, kubernetes: str | None, door: dict[str, Any] | None = None
) -> dict[str, Any]:
    return {
        "door": door and _door(name, **door),
        "registry": registry and _tls(name, registry),
        "postgresql": postgresql and _tls(name, postgresql, _POSTGRESQL_STARTS_TLS),
        "kubernetes": kubernetes and _control_plane(kubernetes),
    }
