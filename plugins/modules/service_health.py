#!/usr/bin/python
"""Fails unless this node does its share of a service. It changes nothing."""

import http.client
from contextlib import closing
from typing import Any

from ..module_utils import database
from ..module_utils.kubectl import kubectl
from ..module_utils.node import RefusalError, Work, main, retry, run

DOCUMENTATION = """
module: service_health
short_description: Wait until this node does its share of a service
description:
  - It runs on the node, as root.
options:
  service: {description: C(kubernetes) or C(postgresql) or C(scale) or a systemd unit., type: str, required: true}
  minio: {description: This node's MinIO server as HOST:PORT., type: str}
  timeout_s: {description: How long to wait., type: int, default: 60}
"""
EXAMPLES = """
- name: See that this control plane serves
  rackwright.cluster.service_health:
    service: kubernetes
"""

ARGUMENTS = {
    "service": {"type": "str", "required": True},
    "minio": {"type": "str"},
    "timeout_s": {"type": "int", "default": 60},
}


def _minio(address: str) -> None:
    """Asked so, a server says whether the pool could write without it, and that no drive is healing."""
    with closing(http.client.HTTPSConnection(address, timeout=20)) as server:
        try:
            server.request("GET", "/minio/health/cluster?maintenance=true")
            status = server.getresponse().status
        except http.client.HTTPException as error:
            raise RefusalError(f"its answer is cut short: {error}") from error
        if status != 200:
            raise RefusalError(f"it has no server to spare (HTTP {status}). A drive or server is down, or heals")


def ask(service: str, minio: str | None) -> None:
    if service == "kubernetes":  # The API server's readiness includes its own etcd's.
        kubectl("get", "--raw=/readyz", request_s=10)
    elif service == "postgresql":
        run(["systemctl", "is-active", "rackwright-etcd"])
        database.require_replicated()
    elif service == "scale":
        if ":active:" not in run(["/usr/lpp/mmfs/bin/mmgetstate", "-Y"], timeout=60).stdout:
            raise RefusalError("its daemon is not active")
    else:
        run(["systemctl", "is-active", service])
    if service == "minio.service" and minio:
        _minio(minio)


def converge(params: dict[str, Any], work: Work) -> None:
    service = params["service"]
    retry(lambda: ask(service, params["minio"]), params["timeout_s"], f"{service} does not serve here")


if __name__ == "__main__":
    main(ARGUMENTS, converge)
