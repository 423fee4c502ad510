"""Reads ``fio --output-format=json``, from version 2.1 on."""

import math
import re
from typing import Any

from rackwright.node.readers.reading import Reading, split_json

_DIRECTIONS = ("read", "write", "trim")
_ERROR_LINE = re.compile(r"^.*(?:\berr= ?[1-9]|\berror\b|\bfailed\b|^verify: |terminating on signal).*$", re.MULTILINE)


def read(text: str) -> Reading:
    documents, around, errors = split_json(text, "fio")
    reading = Reading(errors=[line.strip() for line in _ERROR_LINE.findall(around)] + errors)
    if documents:
        try:
            # --status-interval prints running totals, so the last document is the result.
            _add_figures(documents[-1], reading)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            reading.errors.append(f"this is not fio's JSON: {error!r}")
    return reading


def _add_figures(document: dict[str, Any], reading: Reading) -> None:
    entries = document["client_stats"] if "client_stats" in document else document["jobs"]
    # In client mode fio appends a sum of the rest.
    jobs = [_job(entry) for entry in entries if entry["jobname"] != "All clients"]
    reading.figures = {"version": document["fio version"], "jobs": jobs}
    for direction in _DIRECTIONS:
        # The jobs of one group run together. Groups may run one after another, so they do not add up.
        groups: dict[int, list[dict[str, Any]]] = {}
        for job in jobs:
            groups.setdefault(job["group"], []).append(job[direction])
        for figure in ("gbytes_s", "iops"):
            sums = [sum(part[figure] for part in group) for group in groups.values()]
            reading.figures[f"{direction}_{figure}"] = max(sums, default=0)
    reading.errors += [f"job {job['name']} ended with error {job['error']}" for job in jobs if job["error"]]
    if not any(job[direction]["bytes"] for job in jobs for direction in _DIRECTIONS):
        reading.errors.append("no job moved any data")
    for job in jobs:
        for part in (job[direction] for direction in _DIRECTIONS if job[direction]["bytes"]):
            if not 0 < part["gbytes_s"] < math.inf:
                reading.errors.append(f"job {job['name']} moved data, but gives no rate")


def _job(entry: dict[str, Any]) -> dict[str, Any]:
    job = {"name": entry["jobname"], "host": entry.get("hostname"), "group": int(entry["groupid"])}
    return {**job, "error": int(entry["error"]), **{name: _direction(entry.get(name, {})) for name in _DIRECTIONS}}


def _direction(part: dict[str, Any]) -> dict[str, Any]:
    # fio 2 gives latency in microseconds, and puts KiB in io_bytes.
    latency, per_microsecond = (part["clat_ns"], 1000) if "clat_ns" in part else (part.get("clat", {}), 1)
    p99 = latency.get("percentile", {}).get("99.000000")
    return {
        "bytes": int(part.get("io_bytes", 0)) * (1 if "io_kbytes" in part else 1024),
        "bw_kibytes_s": float(part.get("bw", 0)),
        "gbytes_s": float(part.get("bw_bytes", part.get("bw", 0) * 1024)) / 1e9,
        "iops": float(part.get("iops", 0)),
        "runtime_s": part.get("runtime", 0) / 1000,
        "clat_mean_us": latency.get("mean", 0) / per_microsecond,
        "clat_p99_us": None if p99 is None else p99 / per_microsecond,
    }
