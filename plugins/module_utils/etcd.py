"""This control plane's own etcd."""

from typing import Any

from . import kubeadm_files as given
from .https import Client

_CLIENT = Client(given.PKI / "etcd/ca.crt", given.PKI / "etcd/healthcheck-client.crt")


def call(path: str, **request: object) -> Any:
    """Through etcd's JSON gateway, which needs no client of the server's version."""
    return _CLIENT.call(f"https://127.0.0.1:2379/v3/{path}", request)
