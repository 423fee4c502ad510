"""Evidence that the cluster is watched."""

from typing import Any

from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel
from rackwright.plan import monitoring, repair

_SERVERS = {
    "prometheus": "http://127.0.0.1:9090/-/ready",
    "prometheus-alertmanager": "http://127.0.0.1:9093/-/ready",
    "prometheus-blackbox-exporter": "http://127.0.0.1:9115/-/healthy",
}


def collect(collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    exporters, servers = monitoring.targets(plan)["node"], {host.name for host in monitoring.servers(plan)}
    watchers, repairers = monitoring.slurm_watchers(plan), {host.name for host in repair.servers(plan)}
    serving = _SERVERS | ({"rackwright-cordon": ""} if plan.deploys else {})

    def probe(name: str) -> dict[str, Any]:
        metrics = {"prometheus-node-exporter": f"http://{exporters[name]}/metrics", "rackwright-watch": ""}
        drains = {"rackwright-drain": ""} if name in watchers else {}
        wanted = {"metrics": metrics, "servers": serving | drains if name in servers else {}}
        wanted["repair"] = {"rackwright-repair": ""} if name in repairers else {}
        return collector.obstacle(name) or collector.remote.probe(name, "monitoring", 300, **wanted)

    return {
        f"monitoring/{host}": answer
        for host, answer in in_parallel(probe, [host.name for host in plan.in_service()]).items()
    }
