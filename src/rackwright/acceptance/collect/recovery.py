"""Evidence of the databases' standbys and of the daily backups."""

from typing import Any

from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel


def collect(collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    servers, savers = ([host.name for host in plan.managed(layer)] for layer in ("postgresql", "backups"))

    def probe(name: str) -> dict[str, Any]:
        wanted = {"servers": len(plan.database_nodes) if name in servers else 0, "backups": name in savers}
        return collector.obstacle(name) or collector.remote.probe(name, "recovery", 150, **wanted)

    return {f"recovery/{host}": answer for host, answer in in_parallel(probe, dict.fromkeys(servers + savers)).items()}
