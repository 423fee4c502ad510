"""Reads the OSU micro-benchmarks. They print no last line, so the last size has to show that a run is whole."""

import re
from typing import Any

from rackwright.node.readers.reading import Reading, number

_TITLE = re.compile(r"# +(OSU .*? Test)(?: +v(\S+))?")
_FAILURE = re.compile(r"(?i)\b(abort\w*|fatal error|bad termination|segmentation fault|validation error)\b")
# Its MB is a million bytes.
_COLUMNS = {
    "bandwidth (mb/s)": ("bandwidth_gbytes_s", 1e-3),
    "mb/s": ("bandwidth_gbytes_s", 1e-3),
    "latency (us)": ("latency_us", 1),
    "avg latency(us)": ("latency_us", 1),
}


def _columns(header: str) -> list[tuple[str, float]]:
    names = re.split(r" {2,}|\t+|(?<=\)) +", header.lower().removeprefix("#").strip())[1:]
    return [_COLUMNS.get(name) or ("_".join(re.findall(r"[a-z0-9]+", name)), 1) for name in map(str.strip, names)]


def _early_end(run: dict[str, Any]) -> str | None:
    """A sweep from the default first size must reach the default last one, unless it times only the smallest."""
    first, last = run["rows"][0]["size_bytes"], run["rows"][-1]["size_bytes"]
    is_bandwidth = "bandwidth_gbytes_s" in run["rows"][0]
    if first <= 4 and (last > 8 or is_bandwidth):
        needed = 2**22 if is_bandwidth or re.fullmatch(r"OSU \S+ Latency Test", run["test"]) else 2**20
    else:
        needed = 2**20 if is_bandwidth else 0
    return f"{run['test']} is cut short: it ends at {last} bytes, before {needed}" if last < needed else None


def _summary(run: dict[str, Any]) -> dict[str, Any]:
    rows = run["rows"]
    peak = max((row["bandwidth_gbytes_s"] for row in rows if "bandwidth_gbytes_s" in row), default=None)
    return {**run, "peak_bandwidth_gbytes_s": peak, "first_latency_us": rows[0].get("latency_us") if rows else None}


def read(text: str) -> Reading:
    runs: list[dict[str, Any]] = []
    columns: list[tuple[str, float]] = []
    errors = []
    for at, line in enumerate(map(str.strip, text.splitlines()), 1):
        if title := _TITLE.match(line):
            runs.append({"test": title[1], "version": title[2], "rows": []})
            columns = []
        elif re.match(r"# *Size\b", line) and runs:
            columns = _columns(line)
        elif columns and re.match(r"[0-9]{1,12}(\s|$)", line):
            size, *words = line.split()
            row: dict[str, Any] = {"size_bytes": int(size)}
            for (name, scale), word in zip(columns, words, strict=False):
                if name == "validation":
                    if word != "Pass":
                        errors.append(f"line {at}: the data of {size} bytes came out wrong")
                # Each measurement has decimals, so one without two of them has lost its end.
                elif (value := number(word)) is not None and (name == "iterations" or re.search(r"\.\d\d", word)):
                    row[name] = value * scale
            if len(row) - 1 < sum(name != "validation" for name, _ in columns) or len(words) != len(columns):
                errors.append(f"line {at}: the row is cut short or damaged")
            else:
                runs[-1]["rows"].append(row)
        elif _FAILURE.search(line):
            errors.append(f"line {at}: {line[:300]}")
    errors += [f"{run['test']} is cut short: it has no row" for run in runs if not run["rows"]]
    errors += [early for run in runs if run["rows"] and (early := _early_end(run))]
    runs = [_summary(run) for run in runs]
    errors += [f"{run['test']} moved nothing" for run in runs if run["peak_bandwidth_gbytes_s"] == 0]
    if not runs:
        errors.append("there is no title of an OSU benchmark in it")
    return Reading({"runs": runs}, errors)
