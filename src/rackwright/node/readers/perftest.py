"""Reads perftest's tables, such as those of ib_write_bw and ib_write_lat."""

import re
from typing import Any

from rackwright.node.readers.reading import Reading, number

_FAILURE = re.compile(
    r"(?i)completion with (error|wc_flags)|failed (status|to)|couldn't|unable to|did not detect|not found"
    r"|VALIDATION: (FAILED|ERROR|WARNING)|data validation\b.*\b(but|cannot|requires)\b"
)
# Its MB is 2**20 bytes, which newer releases call MiB.
_GBITS_S = {"Gb/sec": 1, "MB/sec": 2**20 * 8e-9, "MiB/sec": 2**20 * 8e-9}
_BANNER = {"Device": "device", "Link type": "link_type"}


def _columns(header: str) -> list[tuple[str, float]]:
    columns = []
    for name, unit in re.findall(r"([^\[\]]+?)\[(.+?)\]", header.partition("#iterations")[2]):
        name = re.sub(r"^(bw|t)_|_percentile$", "", "_".join(re.findall(r"[a-z0-9]+", name.lower())))
        if unit in _GBITS_S:
            columns.append((f"{name}_gbits_s", _GBITS_S[unit]))
        else:
            columns.append(
                (f"{'p' if name[:1].isdigit() else ''}{name}_{'us' if unit == 'usec' else unit.lower()}", 1.0)
            )
    return columns


def _summary(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """The peak column is 0 in a timed run, so the best average stands for the link."""
    if best := max((row for row in rows if "average_gbits_s" in row), key=lambda r: r["average_gbits_s"], default=None):
        return {"best_average_gbits_s": best["average_gbits_s"], "best_size_bytes": best["size_bytes"]}
    return {key: value for key, value in rows[0].items() if key.endswith("_us")} if rows else {}


def read(text: str) -> Reading:
    figures: dict[str, Any] = {}
    rows: list[dict[str, Any]] = []
    columns: list[tuple[str, float]] = []
    errors, is_closed = [], False
    for at, line in enumerate((line.strip()[:1000] for line in text.splitlines()), 1):
        if line.startswith("#bytes"):
            columns, is_closed = _columns(line), False
        elif columns and (start := re.match(r"([0-9]{1,12})(?:\s+([0-9]{1,15}))?(\s|$)", line)):
            values, is_closed = [number(word) for word in line.split()[2:]], False
            if len(values) < len(columns) or None in values:
                errors.append(f"line {at}: the row is cut short or damaged")
                continue
            measured = {name: (value or 0) * scale for (name, scale), value in zip(columns, values, strict=False)}
            rows.append({"size_bytes": int(start[1]), "iterations": int(start[2] or 0), **measured})
        elif _FAILURE.search(line):
            errors.append(f"line {at}: {line[:300]}")
        elif line.startswith("-----"):
            is_closed = True
        elif test := re.fullmatch(r"\w[\w ]* (BW|Latency) Test", line):
            figures["test"] = test[0]
        elif mtu := re.match(r"Mtu\s*: ([0-9]{1,5})\[B\]", line):
            figures["mtu_bytes"] = min(int(mtu[1]), figures.get("mtu_bytes", 2**16))
        else:
            figures |= {name: m[1] for label, name in _BANNER.items() if (m := re.search(rf"{label}\s*: (\S+)", line))}
    # With --run_infinitely it repeats one size until it is stopped, and closes nothing.
    is_endless = len(rows) > 1 and len({row["size_bytes"] for row in rows}) == 1
    if not (errors or (rows and (is_closed or is_endless))):
        errors.append("it is cut short: there is no table with a line under it")
    if (summary := _summary(rows)).get("best_average_gbits_s") == 0:
        errors.append("no data moved")
    elif rows and not any(summary.values()):
        errors.append("the table has no bandwidth and no latency")
    return Reading({**figures, **summary, "rows": rows}, errors)
