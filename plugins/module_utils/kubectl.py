"""Runs kubectl on a control plane, against its own API server."""

from . import kubeadm_files as given
from .node import run


def kubectl(*arguments: str, stdin: str = "", request_s: int = 60) -> str:
    command = ["kubectl", *given.OWN_API, f"--request-timeout={request_s}s", *arguments]
    return str(run(command, stdin=stdin, timeout=900).stdout)
