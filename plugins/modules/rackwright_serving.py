#!/usr/bin/python
"""Fails unless this node does its share of a service. It changes nothing."""

import http.client
import time
from contextlib import closing
from typing import Any

from ansible.module_utils import rackwright_kubeadm_files as given
from ansible.module_utils.rackwright_node import RefusalError, Work, main, run

DOCUMENTATION = """
module: rackwright_serving
short_description: Wait until this node does its share of a service
options:
  service: {description: C(kubernetes) or C(scale) or a systemd unit., type: str, required: true}
  minio: {description: This node's MinIO server as HOST:PORT., type: str}
  patience_s: {description: How long to wait., type: int, default: 60}
"""

ARGUMENTS = {
    "service": {"type": "str", "required": True},
    "minio": {"type": "str"},
    "patience_s": {"type": "int", "default": 60},
}


def _minio(address: str) -> None:
    """Asked so, a server says whether the pool could write without it, and that no drive is healing."""
    with closing(http.client.HTTPSConnection(address, timeout=20)) as server:
        server.request("GET", "/minio/health/cluster?maintenance=true")
        if (status := server.getresponse().status) != 200:
            raise RefusalError(f"it has no server to spare (HTTP {status}). A drive or server is down, or heals")


def ask(service: str, minio: str | None) -> None:
    if service == "kubernetes":  # The API server's readiness includes its own etcd's.
        run(["kubectl", *given.OWN_API, "--request-timeout=10s", "get", "--raw=/readyz"])
    elif service == "scale":
        if ":active:" not in run(["/usr/lpp/mmfs/bin/mmgetstate", "-Y"], timeout=60).stdout:
            raise RefusalError("its daemon is not active")
    else:
        run(["systemctl", "is-active", service])
    if service == "minio.service" and minio:
        _minio(minio)


def converge(params: dict[str, Any], work: Work) -> None:
    deadline = time.monotonic() + params["patience_s"]
    while True:
        try:
            return ask(params["service"], params["minio"])
        except (RefusalError, OSError, http.client.HTTPException) as error:
            if time.monotonic() > deadline:
                raise RefusalError(f"{params['service']} does not serve here: {error}") from error
        time.sleep(3)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
