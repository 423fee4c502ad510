"""The OSU benchmarks: bandwidth and latency in pairs, and an all-reduce across all."""

from dataclasses import replace
from functools import cache
from typing import Any

from rackwright.acceptance.checks import jobs
from rackwright.acceptance.checks.check import Evidence, Result, Status, failed, left_out, once, within
from rackwright.acceptance.checks.pairs import Measurement
from rackwright.fabric.audit import listing
from rackwright.node.readers import osu
from rackwright.plan import Plan
from rackwright.plan.job_targets import for_small_all_reduce

SMALL, LARGE = 8, 2**20
_RUNS = ("there", "back", "latency")


@cache
def read_rows(output: str, column: str, last: int) -> dict[int, float] | str:
    """By size, or else what went wrong. OSU prints no last line, so the last size has to be there."""
    reading = osu.read(output)
    rows = {row["size_bytes"]: row.get(column) for run in reading.figures["runs"] for row in run["rows"]}
    if reading.errors or not rows.get(last):
        cause = reading.errors[0] if reading.errors else f"it is cut short before {last} bytes"
        return f"{cause}. Its last words: {output.strip()[-200:]}"
    return rows


def read_measurement(plan: Plan, entry: dict[str, Any]) -> Measurement:
    pair, outputs = (entry["pair"][0], entry["pair"][1]), entry["outputs"]
    figures = []
    for name in _RUNS:
        column, size = ("latency_us", SMALL) if name == "latency" else ("bandwidth_gbytes_s", LARGE)
        if isinstance(rows := read_rows(outputs[name], column, size), str):
            return Measurement(pair, 0, rows, "mpi.failed")
        figures.append(rows[size])
    late = within(plan.targets["mpi_latency"], "a small message takes", figures[2], "mpi.latency")
    return Measurement(pair, min(figures[:2]), late.message if late.code else None, late.code)


_whole = once(lambda _, entries: jobs.whole_pairs(entries, _RUNS))
_measurements = once(lambda plan, entries: [read_measurement(plan, entry) for entry in entries])


def pairs(plan: Plan, evidence: Evidence, host: str) -> Result:
    entries = jobs.entry_of(plan, evidence, "osu", host)["pairs"]
    jobs.require_own_pairs(entries, _RUNS, host)
    entries = _whole(plan, entries)
    measurements = _measurements(plan, entries)
    floor = jobs.floor_of(plan, measurements, plan.targets.get(f"mpi_{plan.hosts[host].profile}"))
    result = jobs.blame(evidence, host, measurements, floor, "mpi", "osu_bw reaches")
    if not result.measured:
        return result
    good = [
        (t.rate, e["outputs"]) for t, e in zip(measurements, entries, strict=True) if host in t.pair and not t.error
    ]
    outputs = max(good, key=lambda run: run[0])[1]
    latency = read_rows(outputs["latency"], "latency_us", SMALL)
    sweeps = [read_rows(outputs[way], "bandwidth_gbytes_s", LARGE) for way in ("there", "back")]
    sweep = min((rows for rows in sweeps if isinstance(rows, dict)), key=lambda rows: rows[LARGE])
    assert isinstance(latency, dict)
    return replace(
        result,
        message=f"{result.message}. A small message takes {latency[SMALL]:.4g} us",
        measured={**result.measured, "latency_us": latency[SMALL]},
        target={**result.target, "latency_us": plan.targets["mpi_latency"].value},
        curve=tuple(sweep.items()),
    )


def all_reduce(plan: Plan, evidence: Evidence, part: str) -> Result:
    entry = jobs.together(evidence, "osu", part)
    nodes, rows = len(entry["hosts"]), read_rows(entry["outputs"]["all_reduce"], "latency_us", SMALL)
    if isinstance(rows, str):
        return failed("mpi.failed", f"osu_allreduce on {nodes} nodes: {rows}")
    target = for_small_all_reduce(plan.targets["mpi_latency"], nodes)
    result = within(target, f"a small all-reduce on {nodes} nodes takes", rows[SMALL], "mpi.latency")
    others = [host for host in jobs.fleets(plan)[part.split()[0]] if host not in entry["hosts"]]
    if not result.code and (absent := [h for h in others if _PAIRS.run(plan, evidence, h).status is Status.PASS]):
        return left_out(f"{result.message}, but without {listing(absent)}, which passed in pairs")
    return result


_PAIRS = jobs.on_each_node("osu-pairs", "osu", pairs, least=2)
CHECKS = [_PAIRS, jobs.on_each_fleet("osu-all", "osu", all_reduce)]
