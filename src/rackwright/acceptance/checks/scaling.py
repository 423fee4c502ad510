"""Data-parallel training on all nodes, against the same nodes each training by itself."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

from rackwright.acceptance.checks import jobs
from rackwright.acceptance.checks.check import Evidence, Result, against, failed, left_out, shaped
from rackwright.acceptance.checks.peers import among_peers
from rackwright.acceptance.checks.shapes import Positive
from rackwright.node.readers.reading import split_json
from rackwright.plan import Plan

_CRASH = re.compile(r"Traceback \(most recent call last\)|CUDA error:")


@cache
def _figures(output: str) -> dict[str, Any] | None:
    documents, _, _ = split_json(output, "the training run")
    return next((document for document in documents if "together_samples_s" in document), None)


def _speeds(plan: Plan, evidence: Evidence, part: str) -> tuple[dict[str, float], dict[str, Any]] | Result:
    entry = jobs.together(evidence, "scaling", part)
    figures = _figures(entry["outputs"][entry["hosts"][0]])
    if not figures or len(figures["alone_samples_s"]) != len(entry["hosts"]):
        # The others only say that they lost a peer, and do so later.
        host = entry["first_to_end"]
        return failed(
            "training.failed", f"it did not finish. {host} ended first: {entry['outputs'][host].strip()[-300:]}"
        )
    for host, output in entry["outputs"].items():
        if _CRASH.search(output):
            return failed("training.failed", f"it gave its figures, but crashed on {host}: {output.strip()[-300:]}")
    rates = [*figures["alone_samples_s"], figures["apart_samples_s"], figures["together_samples_s"]]
    shaped(rates, list[Positive], "the training's speed")
    if plan.cluster.validation.training_device == "gpu" and figures.get("device") == "cpu":
        return left_out("it trained on CPUs, and the description asks for GPUs")
    return dict(zip(entry["hosts"], figures["alone_samples_s"], strict=True)), figures


def stragglers(plan: Plan, evidence: Evidence, part: str) -> Result:
    if isinstance(speeds := _speeds(plan, evidence, part), Result):
        return speeds
    floor = among_peers(speeds[0].values(), plan.cluster.targets.under_peers, None, "samples_s")
    results = {
        host: against(floor, "by itself it trains on", rate, "samples_s", "training.slow_node")
        for host, rate in speeds[0].items()
    }
    slowest = min(speeds[0], key=speeds[0].__getitem__)
    causes = tuple(replace(result, part=host) for host, result in results.items() if result.code)
    return replace(results[slowest], message=f"the slowest is {slowest}: {results[slowest].message}", causes=causes)


def efficiency(plan: Plan, evidence: Evidence, part: str) -> Result:
    if isinstance(speeds := _speeds(plan, evidence, part), Result):
        return speeds
    alone, joint = speeds[0], speeds[1]["together_samples_s"]
    what = f"{len(alone)} nodes train on {joint:.4g} samples/s, which of their speed apart is"
    share = 100 * joint / speeds[1]["apart_samples_s"]
    return against(plan.targets["scaling"], what, share, "percent", "training.scaling")


CHECKS = [
    jobs.on_each_fleet("training-speed", "scaling", stragglers),
    jobs.on_each_fleet("scaling", "scaling", efficiency),
]
