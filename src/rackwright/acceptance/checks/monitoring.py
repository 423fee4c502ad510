"""Is the cluster watched, and which of the nodes that monitoring has cordoned may return?"""

from collections.abc import Collection
from functools import partial

from rackwright.acceptance.checks.check import Check, Evidence, Result, failed, found, passed, shaped
from rackwright.acceptance.checks.shapes import Texts
from rackwright.plan import Plan, monitoring


def _units(kind: str, code: str, healthy: str, plan: Plan, evidence: Evidence, host: str) -> Result:
    troubles = shaped(found(evidence, f"monitoring/{host}")[kind], Texts, "its services")
    return failed(code, "; ".join(troubles)) if troubles else passed(healthy)


def cleared(
    evidence: Evidence, required: Collection[tuple[str, str]], results: Collection[Result], mark: str = "cordoned_for"
) -> list[str]:
    """Of a run that passed: the nodes with this mark, if none of their required (check, part) was left out."""
    left_out = {part for _, part in set(required) - {(result.check, result.part) for result in results}}
    nodes = evidence.get("kubernetes", {}).get("nodes", {})
    judged = {result.part for result in results} - left_out
    return sorted(name for name, node in nodes.items() if node.get(mark) and name in judged)


CHECKS = [
    Check(
        "metrics",
        ("monitoring",),
        ("monitoring",),
        lambda plan: [host.name for host in plan.in_service()],
        partial(_units, "metrics", "monitoring.no_metrics", "gives its metrics"),
    ),
    Check(
        "monitoring",
        ("monitoring",),
        ("monitoring",),
        lambda plan: [host.name for host in monitoring.servers(plan)],
        partial(_units, "servers", "monitoring.down", "Prometheus and Alertmanager answer"),
    ),
]
