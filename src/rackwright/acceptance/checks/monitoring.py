"""Is the cluster watched, and which of the nodes that monitoring has cordoned may return?"""

from collections.abc import Collection
from functools import partial

from ansible_collections.rackwright.cluster.plugins.module_utils import slurm

from rackwright.acceptance.checks.check import Check, Evidence, Result, failed, found, passed, shaped
from rackwright.acceptance.checks.shapes import Texts
from rackwright.plan import Plan, monitoring, repair


def _units(kind: str, code: str, healthy: str, plan: Plan, evidence: Evidence, host: str) -> Result:
    troubles = shaped(found(evidence, f"monitoring/{host}")[kind], Texts, "its services")
    return failed(code, "; ".join(troubles)) if troubles else passed(healthy)


def _marked(evidence: Evidence, mark: str) -> list[str]:
    """Return the nodes that a scheduler holds back: `cordoned_for` a fault, or as `arriving`."""
    in_kubernetes, in_slurm = (evidence.get(name, {}).get("nodes", {}) for name in ("kubernetes", "slurm"))
    start = {"cordoned_for": slurm.FAULT, "arriving": slurm.ARRIVAL}[mark]
    drained = [name for name, node in in_slurm.items() if node["reason"].startswith(start)]
    return [*drained, *(name for name, node in in_kubernetes.items() if node.get(mark))]


def cleared(
    evidence: Evidence, required: Collection[tuple[str, str]], results: Collection[Result], mark: str = "cordoned_for"
) -> list[str]:
    """Of a run that passed: the nodes with this mark, if they got its loads and none of their checks was left out."""
    left_out = {part for _, part in set(required) - {(result.check, result.part) for result in results}}
    judged = {result.part for result in results} - left_out - evidence.get("resting", {}).get("hosts", {}).keys()
    return sorted(judged.intersection(_marked(evidence, mark)))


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
    Check(
        "repair",
        ("repair",),
        ("monitoring",),
        lambda plan: [host.name for host in repair.servers(plan)],
        partial(_units, "repair", "repair.down", "the repair service runs"),
    ),
]
