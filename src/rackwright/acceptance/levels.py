"""How hard a validation tries."""

from dataclasses import replace

from rackwright.acceptance.checks.check import Check
from rackwright.site import Site

LEVELS = ("quick", "standard", "burn-in")
BURN_IN_SECONDS, BURN_IN_DIAG = 600, 3


def runs(check: Check, level: str) -> bool:
    return level != "quick" or "benchmarks" not in check.layers


def adjusted(site: Site, level: str) -> Site:
    """DCGM's first level only looks at the software. The others load the GPUs."""
    cluster = site.cluster
    standard = cluster.gpu.diag_level
    # Outside a managed scheduler the nodes may lack the benchmarks' programs, and then only DCGM loads the GPUs.
    schedulers = {node.scheduler for node in site.nodes if node.role == "gpu"}
    has_jobs = all(name and getattr(cluster.layers, name) == "managed" for name in schedulers)
    if not (has_jobs or cluster.layers.benchmarks == "off" or "diag_level" in cluster.gpu.model_fields_set):
        standard = 2
    diag = {"quick": 1, "standard": standard, "burn-in": max(standard, BURN_IN_DIAG)}[level]
    seconds = BURN_IN_SECONDS if level == "burn-in" else cluster.validation.seconds
    sections = {
        "gpu": cluster.gpu.model_copy(update={"diag_level": diag}),
        "validation": cluster.validation.model_copy(update={"seconds": seconds}),
    }
    return replace(site, cluster=cluster.model_copy(update=sections))
