"""What the checks of NCCL, MPI and training share. Nodes are measured and compared within their profile."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    LeftAloneError,
    Result,
    against,
    failed,
    found,
    too_few,
)
from rackwright.acceptance.checks.pairs import Measurement, cleared
from rackwright.acceptance.checks.peers import among_peers
from rackwright.plan import Plan, kubernetes, launchers
from rackwright.plan.benchmark_programs import advice
from rackwright.plan.target import Target
from rackwright.site.roster import Node

Judge = Callable[[Plan, Evidence, str], Result]
PODS = ("services", "kubernetes", "pod-traffic", "job-pods")


def fleet_of(plan: Plan, host: Node) -> str:
    """A benchmark's ranks are under one launcher, so in a site with several, a profile can have several fleets."""
    own, usual = launchers.launcher_of(plan, host), plan.cluster.validation.launcher or launchers.available(plan)[0]
    return host.profile if own == usual else f"{host.profile}_{own}"


def fleets(plan: Plan) -> dict[str, list[str]]:
    """By profile, with the nodes under one leaf side by side. One with a split GPU takes no part."""
    grouped: dict[str, list[str]] = {}
    hosts = [host for host in plan.in_service() if host.role == "gpu" and host.hardware.gpus]
    for host in sorted(hosts, key=lambda host: kubernetes.labels(plan, host)[kubernetes.LEAF]):
        if host.hardware.gpus and kubernetes.devices(plan, host)[kubernetes.GPU] == host.hardware.gpus.count:
            grouped.setdefault(fleet_of(plan, host), []).append(host.name)
    return grouped


def gpus_of(plan: Plan, host: str) -> int:
    gpus = plan.hosts[host].hardware.gpus
    return gpus.count if gpus else 0


def entry_of(plan: Plan, evidence: Evidence, step: str, host: str) -> Any:
    found(evidence, f"facts/{host}")
    if remedy := advice(plan, step, found(evidence, f"job-pods/{host}").get("lacks", ())):
        raise LeftAloneError(remedy)
    return found(evidence, f"{step}/{fleet_of(plan, plan.hosts[host])}")


def lacking(outputs: Any, names: Iterable[str]) -> list[str]:
    """The runs of which the evidence has no output."""
    return [name for name in names if not (isinstance(outputs, dict) and isinstance(outputs.get(name), str))]


def whole_pairs(entries: list[dict[str, Any]], names: Iterable[str]) -> list[dict[str, Any]]:
    return [entry for entry in entries if not lacking(entry.get("outputs"), names)]


def require_own_pairs(entries: list[dict[str, Any]], names: Iterable[str], host: str) -> None:
    """Raise an error if one of this node's pairs lacks an output. Another pair's damage does not count for it."""
    for entry in entries:
        if host in entry["pair"] and (absent := lacking(entry.get("outputs"), names)):
            raise CannotCheckError(f"the evidence of {' with '.join(entry['pair'])} has no output of {absent[0]}")


def floor_of(plan: Plan, measurements: list[Measurement], target: Target | None) -> Target | None:
    return among_peers(
        (measurement.rate for measurement in measurements), plan.cluster.targets.under_peers, target, "gbytes_s"
    )


def blame(
    evidence: Evidence, host: str, measurements: list[Measurement], floor: Target | None, family: str, what: str
) -> Result:
    """One node's result, from all its fleet's pairs."""
    own = [measurement for measurement in measurements if host in measurement.pair]
    if not own:
        raise too_few(evidence, "there is no healthy node to measure it against")
    best, healthy = (
        max(own, key=lambda measurement: (not measurement.error, measurement.rate)),
        cleared(measurements, floor.value if floor else 0),
    )
    tried = f"tried with {', '.join(sorted({measurement.partner(host) for measurement in own}))}"
    if best.error:
        result = failed(best.code or f"{family}.failed", f"{tried}: {best.error}")
    else:
        result = against(floor, f"{tried}, {what} at best", best.rate, "gbytes_s", f"{family}.slow")
    if result.code and not healthy:  # It is one finding, and no node's.
        code = f"{family}.all_slow" if result.code == f"{family}.slow" else result.code
        result = replace(result, code=code, causes=(replace(result, code=code, part="every pair of nodes"),))
    return replace(result, pairs=tuple((*measurement.pair, measurement.rate) for measurement in own))


def together(evidence: Evidence, step: str, part: str) -> dict[str, Any]:
    """The run on all nodes that were healthy alone and in pairs. The others are named by those checks."""
    run = found(evidence, f"{step}/{part.split()[0]}").get("all")
    if not run:
        raise LeftAloneError("fewer than two nodes are healthy and free, and have its programs")
    return dict(run)


def on_each_node(name: str, step: str, judge: Judge, *layers: str, least: int = 1) -> Check:
    def parts(plan: Plan) -> list[str]:
        return [host for hosts in fleets(plan).values() if len(hosts) >= least for host in hosts]

    return Check(name, ("benchmarks", *layers), (*PODS, step), parts, judge)


def on_each_fleet(name: str, step: str, judge: Judge, *layers: str, kinds: tuple[str, ...] = ("nodes",)) -> Check:
    """A part is the profile and one more word."""

    def parts(plan: Plan) -> list[str]:
        return [f"{profile} {kind}" for profile, hosts in fleets(plan).items() if len(hosts) > 1 for kind in kinds]

    return Check(name, ("benchmarks", *layers), (*PODS, step), parts, judge, needs_all=True)
