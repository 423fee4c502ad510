"""Evidence that the cluster is watched, and the word to monitoring that a node has passed."""

from collections.abc import Collection
from typing import Any

from rackwright.acceptance.collect import kubernetes
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.remote import in_parallel
from rackwright.plan import Plan, monitoring

_SERVERS = {"prometheus": "http://127.0.0.1:9090/-/ready", "prometheus-alertmanager": "http://127.0.0.1:9093/-/ready"}


def collect(collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    exporters, servers = monitoring.targets(plan)["node"], {host.name for host in monitoring.servers(plan)}
    serving = _SERVERS | ({"rackwright-cordon": ""} if plan.deploys else {})

    def probe(name: str) -> dict[str, Any]:
        metrics = {"prometheus-node-exporter": f"http://{exporters[name]}/metrics", "rackwright-watch": ""}
        wanted = {"metrics": metrics, "servers": serving if name in servers else {}}
        return collector.obstacle(name) or collector.remote.probe(name, "monitoring", 300, **wanted)

    return {
        f"monitoring/{host}": answer
        for host, answer in in_parallel(probe, [host.name for host in plan.in_service()]).items()
    }


def mark_validated(plan: Plan, nodes: Collection[str]) -> None:
    """The service that cordoned them returns them, once their alerts have ended."""
    kubernetes.tell(plan, monitoring.servers(plan), "mark_validated", nodes)
