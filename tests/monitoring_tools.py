"""Asks the lab's Prometheus and Alertmanager, which listen on loopback."""

import json
import shlex
import time
from datetime import datetime
from urllib.parse import urlencode

from lab_tools import MANAGEMENT, kubectl, on, until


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


def next_pass():
    def written():
        return [on(server, "stat --format=%Y /run/rackwright-metrics/cordon/kubernetes.prom") for server in MANAGEMENT]

    before = written()
    until(lambda: all(now != then for now, then in zip(written(), before, strict=True)), every=2)


def rule_groups(server="mgmt01"):
    return get(9090, "api/v1/rules", server)["data"]["groups"]


def cordoning_codes():
    labels = [rule.get("labels", {}) for group in rule_groups() for rule in group["rules"]]
    return {each["code"] for each in labels if each.get("cordon")}


def wait_for_fresh_alerts():
    """A fault that has ended is still in a node's last metrics, and can raise its alert only now."""

    def has_newer(server, moment):
        return query(f'min(node_textfile_mtime_seconds{{file=~".*/gpus.prom"}}) > {moment}', server)

    def has_judged(server, moment):
        return all(datetime.fromisoformat(g["lastEvaluation"]).timestamp() > moment for g in rule_groups(server))

    # The first file that a node writes may hold what it read before.
    for condition in (has_newer, has_newer, has_judged):
        now = time.time()
        until(lambda holds=condition, now=now: all(holds(server, now) for server in MANAGEMENT), 180, 2)
