"""Validates some nodes for the service, in a process of its own, so that it can be ended at any moment.

    python -m rackwright.operations.repair.trial FOLDER

FOLDER/asked.json says what to do. It gets the run's reports, and summary.json.
"""

import json
import sys
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from rackwright.acceptance import folder, levels
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Check, Status
from rackwright.acceptance.checks.parts import parts
from rackwright.acceptance.collect import bug_reports, collect
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.scope import Scope
from rackwright.acceptance.report import coverage, packet
from rackwright.acceptance.report.findings import devices
from rackwright.acceptance.run import PACKET, Run
from rackwright.base.cache import say
from rackwright.operations.repair import settings
from rackwright.plan import Plan, make_plan
from rackwright.site import Site

EVIDENCE, VALIDATION, TEST = "evidence", "validation", "test"
_OF_FABRICS = ("cabling", "link-rates", "link-errors", "rail-", "roce-")
_OF_TESTS = ("gpu-", "nccl-", "nvlink-", "pcie-", *_OF_FABRICS)
_GPU_LOADS = ("gpu-results", "nccl-node")
_NO_READING = {"evidence.missing", "benchmarks.left_out"}
_SETTLING = 6, 20
"""Mounts, pods and clocks come back some time after SSH does: the number of looks, and the seconds between them."""
_LASTING = {"gpu.ecc", "gpu.memory_failed", "gpu.remap_pending", "gpu.reset", "gpu.xid"}
"""No wait ends these."""


def narrowed(site: Site, hosts: Collection[str]) -> Site:
    """Leave the other workers out, as if they were in maintenance. A trial then costs the same at any size of site."""
    plan = make_plan(site)
    kept = {*hosts, *(host.name for host in plan.slurm_controllers)}
    kept |= {host.name for host in plan.hosts.values() if host.role == "management" or plan.manages_subnet(host)}
    others = {host.name for host in plan.in_service()} - kept
    nodes = [replace(node, state="maintenance") if node.name in others else node for node in site.nodes]
    layers = site.cluster.layers.model_copy(update={"bmc": "off"})
    return replace(site, nodes=nodes, cluster=site.cluster.model_copy(update={"layers": layers}))


def chosen(plan: Plan, level: str, nodes: Collection[str], is_test: bool) -> list[tuple[Check, str]]:
    """Return the nodes' own checks, and the fabrics'. DCGM's diagnostic could not be ended in time for a job."""
    scope, required = Scope(tuple(nodes)), [(CHECKS[name], part) for name, part in coverage.required(plan, level)]
    return [
        (check, part)
        for check, part in required
        if scope.has(plan, check, part) and (part in nodes or check.name.startswith(_OF_FABRICS))
        if not is_test or (check.name.startswith(_OF_TESTS) and check.name != "gpu-diag")
    ]


def _run(site: Site, level: str, nodes: list[str], is_test: bool, reports: Path) -> Run:
    plan, description = make_plan(levels.adjusted(site, level)), folder.description_checksum(site)
    run, checks = (
        Run(plan, level, description, reports, reports / "evidence", tuple(nodes)),
        chosen(plan, level, nodes, is_test),
    )
    collector = Collector(plan.site, plan, Scope(tuple(nodes)), remote=settings.remote(plan))
    collect(collector, {probe for check, _ in checks for probe in check.probes}, run.source, level, description)
    run.evidence = folder.load(run.source, plan.cluster.name)
    for check, part in checks:
        run.judge(check, part)
    return run


def _gaps(run: Run, built: dict[str, Any], node: str) -> list[str]:
    """Say why a node with no finding of its own has not shown that it is sound."""
    gaps = [f"{r.check}: {r.message}" for r in run.results if r.status is Status.ERROR and r.part not in run.plan.hosts]
    gaps += [f"{r.check}: {r.message}" for r in run.results if r.code and r.part == node]
    gaps += [s["message"] for finding in built["findings"] for s in finding["symptoms"] if s["part"] == node]
    if reason := run.evidence.get("resting", {}).get("hosts", {}).get(node):
        gaps.append(f"it got no load: {reason}")
    loads = (*_GPU_LOADS, "gpu-diag") if run.plan.cluster.gpu.diag_level > 1 else _GPU_LOADS
    is_loaded = any(r.check in loads and r.part == node and r.status is Status.PASS for r in run.results)
    needs_load = run.level != "quick" and run.plan.hosts[node].hardware.gpus
    return [*gaps, "no load has run on its GPUs"] if needs_load and not is_loaded else gaps


def summary(run: Run, built: dict[str, Any], node: str, known: dict[str, str]) -> dict[str, Any]:
    """``known`` has the serials that the node's parts had last. A lost GPU gives none, so its finding gets that one."""
    own = [f for f in built["findings"] if node in devices(f) and f["code"] not in _NO_READING]
    found = parts(run.evidence, node)
    serials = set()
    for finding in own:
        for part in packet.meant(finding, node, found):
            if not part["serial"] and (serial := known.get(part["place"])):
                finding["message"] += f". When it last answered, {part['place']} had the serial {serial}"
            serials.add(part["serial"] or known.get(part["place"]))
    gaps, results = _gaps(run, built, node), [r for r in run.results if r.part == node]
    left_out = ", ".join(dict.fromkeys(r.check for r in results if r.left_out))
    passed = "it has passed" + (f", without {left_out}" if left_out else "")
    return {
        "kind": "failed" if own else "unknown" if gaps else "done",
        "note": "; ".join(finding["message"] for finding in own) or next(iter(gaps), passed),
        "codes": sorted({finding["code"] for finding in own}),
        "serials": sorted(filter(None, serials)),
        "parts": known | {part["place"]: part["serial"] for part in found if part["serial"]},
        "rates": {
            f"{result.check} {key}": value
            for result in results
            for key, value in result.measured.items()
            if result.status is Status.PASS and key.endswith(("gbytes_s", "gbits_s", "tflops_s")) and value
        },
    }


def main(reports: Path) -> None:
    asked = json.loads((reports / "asked.json").read_text())
    kind, nodes = asked["kind"], asked["nodes"]
    site = narrowed(settings.own_site(), [*nodes, *asked["partners"]])

    def look(level: str) -> tuple[Run, dict[str, Any], dict[str, Any]]:
        built = (run := _run(site, level, nodes, kind == TEST, reports)).report(is_broken=False)
        return run, built, {node: summary(run, built, node, asked["parts"][node]) for node in nodes}

    run, built, found = look("standard" if kind == TEST else "quick")
    for _ in range(_SETTLING[0] - 1) if kind == VALIDATION else ():
        if found[nodes[0]]["kind"] != "done" and _LASTING.isdisjoint(found[nodes[0]]["codes"]):
            time.sleep(_SETTLING[1])
            run, built, found = look("quick")
    if kind == VALIDATION and found[nodes[0]]["kind"] == "done":
        run, built, found = look("standard")  # Only once, or a GPU that fails now and then would pass at a later try.
    own = [finding for finding in built["findings"] if devices(finding).intersection(nodes)]
    bug_reports.collect(run.plan, own, run.source, say, settings.remote(run.plan))
    run.write(built)
    (reports / PACKET).write_text(packet.html(built | {"findings": own}, run.plan, run.evidence, run.source), "utf-8")
    (reports / "summary.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
