"""The hard faults that Prometheus sees.

Nobody can write to Prometheus. Anyone with a login on the node could post to Alertmanager, so that is not asked.
"""

import http.client
import json
from contextlib import closing
from typing import Any

POLL_S = 2


def hard_faults(alerts: list[dict[str, Any]]) -> dict[str, str]:
    """Return the fault codes of each node."""
    codes: dict[str, set[str]] = {}
    for labels in (alert["labels"] for alert in alerts if alert["state"] == "firing"):
        if labels.get("cordon") == "true":
            codes.setdefault(labels["instance"], set()).add(labels["code"])
    return {name: ",".join(sorted(found)) for name, found in codes.items()}


def present_alerts() -> list[dict[str, Any]]:
    with closing(http.client.HTTPConnection("127.0.0.1", 9090, timeout=10)) as prometheus:
        prometheus.request("GET", "/api/v1/alerts")
        return list(json.load(prometheus.getresponse())["data"]["alerts"])
