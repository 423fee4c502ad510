"""Asks the lab's Prometheus and Alertmanager, which listen on loopback."""

import json
import shlex
from urllib.parse import urlencode

from lab_tools import MANAGEMENT, kubectl, on


def get(port, path, server="mgmt01", **arguments):
    return json.loads(on(server, "wget -qO- " + shlex.quote(f"http://127.0.0.1:{port}/{path}?{urlencode(arguments)}")))


def query(expression, server="mgmt01"):
    return get(9090, "api/v1/query", server, query=expression)["data"]["result"]


def alerts():
    """Those that are pending or fire, in any Prometheus."""
    return [alert for server in MANAGEMENT for alert in get(9090, "api/v1/alerts", server)["data"]["alerts"]]


def announced(server="mgmt01"):
    """What Alertmanager holds, as (alert, node)."""
    return {(alert["labels"]["alertname"], alert["labels"]["instance"]) for alert in get(9093, "api/v2/alerts", server)}


def cordoned():
    return kubectl(
        "get", "nodes", "--field-selector=spec.unschedulable=true", "-ojsonpath={.items[*].metadata.name}"
    ).stdout.split()
