"""What a run left out. Only a run that left out nothing can accept a site."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import SITE, Evidence, Result, is_older
from rackwright.acceptance.levels import LEVELS, runs
from rackwright.fabric.audit import listing
from rackwright.plan import Plan, recabling

Omission = dict[str, Any]
"""Its ``checks`` and ``parts``, either of which may be empty, and its ``reason``."""


def omission(reason: str, checks: Iterable[str] = (), parts: Iterable[str] = ()) -> Omission:
    return {"checks": list(dict.fromkeys(checks)), "parts": list(dict.fromkeys(parts)), "reason": reason}


def describe(entry: Omission) -> str:
    what = " on ".join(filter(None, (", ".join(entry["checks"]), listing(entry["parts"]))))
    return f"{what}: {entry['reason']}" if what else str(entry["reason"])


def required(plan: Plan, level: str) -> list[tuple[str, str]]:
    """Each check and part that a run on the whole site judges."""
    return [(name, part) for name, check in CHECKS.items() if runs(check, level) for part in check.parts(plan)]


def of_results(results: Sequence[Result]) -> list[Omission]:
    by_reason = defaultdict(list)
    for result in (result for result in results if result.left_out):
        by_reason[result.left_out].append(result)
    return [omission(why, (r.check for r in some), (r.part for r in some)) for why, some in by_reason.items()]


def _unselected(plan: Plan, level: str, results: Sequence[Result]) -> list[Omission]:
    """Whole checks first, then whole parts, and then what remains."""
    judged = {(result.check, result.part) for result in results}
    checks, parts = {check for check, _ in judged}, {part for _, part in judged}
    missing = [(check, part) for check, part in required(plan, level) if (check, part) not in judged and part != SITE]
    some = [(check, part) for check, part in missing if check in checks and part in parts]
    entries = [
        omission("not selected", checks=(check for check, _ in missing if check not in checks)),
        omission("not selected", parts=(part for check, part in missing if check in checks and part not in parts)),
        omission("not selected", (check for check, _ in some), (part for _, part in some)),
    ]
    return [entry for entry in entries if entry["checks"] or entry["parts"]]


def _turned_off(plan: Plan) -> list[Omission]:
    """Hardware that the description has, and at which no check looks."""
    hosts = plan.in_service()
    owners = {
        ("gpu", "GPUs"): [host.name for host in hosts if host.hardware.gpus],
        ("infiniband", "InfiniBand ports"): [host.name for host in hosts if host.hardware.fabric_ports()],
    }
    return [
        omission(f"their {what}, since the {layer} layer is off", parts=names)
        for (layer, what), names in owners.items()
        if names and plan.mode(layer) == "off"
    ]


def of_run(
    plan: Plan, level: str, results: Sequence[Result], evidence: Evidence, is_completion: bool = False
) -> list[Omission]:
    """What the selection, the evidence's own level and nodes, and running jobs kept from a run at this level.

    In a run that completes another, a node without load has that run's passes, or results that are left out.
    """
    entries, manifest, excluded = _unselected(plan, level, results), evidence["manifest"], evidence.get("resting", {})
    if is_older(evidence):
        if level == "burn-in":
            entries.append(omission("the loads of a burn-in: the evidence, from an older release, records no level"))
    elif LEVELS.index(manifest["level"]) < LEVELS.index(level):
        entries.append(omission(f"the loads of the level {level}: the evidence is of the level {manifest['level']}"))
    elif level != "quick" and manifest.get("seconds", wanted := plan.cluster.validation.seconds) < wanted:
        entries.append(omission(f"loads of {wanted} s: those in the evidence ran for {manifest['seconds']} s"))
    if manifest.get("nodes") and level != "quick" and not is_completion:
        entries.append(omission(f"the loads on other nodes than {listing(manifest['nodes'])} and their partners"))
    if uncabled := recabling.uncabled(plan):
        entries.append(omission("their InfiniBand, since the cable list has no cable for them", parts=uncabled))
    if undescribed := plan.cluster.validation.undescribed_hosts:
        entries.append(omission("they are in validation.undescribed_hosts, and not in the site", parts=undescribed))
    entries += _turned_off(plan)
    if level != "quick":
        if busy := [host for host in excluded.get("busy", {}) if host in excluded["hosts"] and not is_completion]:
            entries.append(omission("busy, so left without load", parts=busy))
        if plan.mode("benchmarks") == "off":
            entries.append(omission("the benchmarks: their layer is off"))
    return entries
