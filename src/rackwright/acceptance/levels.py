"""How hard a validation tries."""

from dataclasses import replace

from rackwright.acceptance.checks.check import Check
from rackwright.base.errors import UsageError
from rackwright.plan import Plan, burn_in
from rackwright.site import Site
from rackwright.site.acceptance import MOST_HOURS

LEVELS = ("quick", "standard", "burn-in")
BURN_IN_HOURS, BURN_IN_DIAG = 4, 3
_DIAG_S = {3: 35 * 60, 4: 135 * 60}
"""What DCGM's manual gives for eight GPUs, at most."""
_SINGLE_LOADS = 100
"""About how many loads of `validation.seconds` a standard run has, with their starts."""


def runs(check: Check, level: str) -> bool:
    if check.name == "burn-in":
        return level == "burn-in"
    return level != "quick" or "benchmarks" not in check.layers


def adjusted(site: Site, level: str, hours: float | None = None, launcher: str | None = None) -> Site:
    """DCGM's first level only looks at the software. The others load the GPUs."""
    cluster = site.cluster
    standard = cluster.gpu.diag_level
    # Outside a managed scheduler the nodes may lack the benchmarks' programs, and then only DCGM loads the GPUs.
    schedulers = {node.scheduler for node in site.nodes if node.role == "gpu"}
    has_jobs = all(name and getattr(cluster.layers, name) == "managed" for name in schedulers)
    if not (has_jobs or cluster.layers.benchmarks == "off" or "diag_level" in cluster.gpu.model_fields_set):
        standard = 2
    diag = {"quick": 1, "standard": standard, "burn-in": max(standard, BURN_IN_DIAG)}[level]
    if hours is not None and not 1 / 3600 <= hours <= MOST_HOURS:
        raise UsageError(f"--hours must be above 0, and at most {MOST_HOURS}")
    own = {
        "burn_in_hours": (hours or cluster.validation.burn_in_hours or BURN_IN_HOURS) if level == "burn-in" else None,
        "launcher": launcher or cluster.validation.launcher,
    }
    sections = {
        "gpu": cluster.gpu.model_copy(update={"diag_level": diag}),
        "validation": cluster.validation.model_copy(update=own),
    }
    return replace(site, cluster=cluster.model_copy(update=sections))


def forecast(plan: Plan) -> str:
    """Say how long a burn-in takes."""
    settings, together_s = plan.cluster.gpu, burn_in.total_s(plan)
    single_s = _SINGLE_LOADS * plan.cluster.validation.seconds + (_DIAG_S[settings.diag_level] if settings.dcgm else 0)
    return (
        f"This burn-in takes about {burn_in.duration(single_s + together_s)}: about {burn_in.duration(single_s)} for "
        f"DCGM and each load alone, and then {burn_in.duration(together_s)} for all loads together."
    )
