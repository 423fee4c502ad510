"""Reads the log of nccl-tests, with or without NCCL_DEBUG=INFO. One file may hold several runs."""

import re
from dataclasses import dataclass, field
from typing import Any

from rackwright.node.readers import nccl_rows
from rackwright.node.readers.nccl_rows import PLACES, ROW
from rackwright.node.readers.reading import Reading, number

_FAILURE = re.compile(
    r"Test (NCCL|CUDA) failure|Segmentation fault|exited on signal|Test timeout|^Aborted"
    r"|srun: error: .*: tasks? [\d,-]+: |exited with non-zero status"  # What Slurm and Open MPI say of a failed rank.
    r"|NCCL WARN NET/IB.* event.*(port|catastrophic) error"  # The run may go on after these.
)
NVLINK = "NVLink"
"""The transport of a run whose nodes are all in one NVLink domain."""


@dataclass
class _Run:
    collective: str | None = None
    has_settings: bool = False
    hosts: dict[int, str] = field(default_factory=dict)
    announced_ranks: int | None = None
    networks: set[str] = field(default_factory=set)
    channels: list[str] = field(default_factory=list)
    """Those over a network."""
    has_nvlink_between_hosts: bool = False
    domains: int = 1
    """NCCL counts an NVLink domain as one node."""
    settings: dict[str, str] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    average: float | None = None
    errors: list[str] = field(default_factory=list)

    def is_begun(self) -> bool:
        return bool(self.collective or self.has_settings or self.hosts or self.rows)


def _note(run: _Run, line: str, at: int, layout: nccl_rows.Layout) -> None:
    if ROW.match(line):
        if row := nccl_rows.parse(line, layout):
            run.rows.append(row)
        else:
            run.errors.append(f"line {at}: the row is cut short or damaged")
    elif rank := re.match(r"# +Rank +(\d{1,7}) .*? on +(\S+) +device", line):
        run.hosts[int(rank[1])] = rank[2]
    elif bounds := re.match(r"# Out of bounds values *: *(\d+) *(\w*)", line):
        if bounds[2] != "OK":
            run.errors.append(f"line {at}: {bounds[1]} values are wrong")
    elif average := re.match(r"# Avg bus bandwidth *: *(\S+)", line):
        run.average = number(average[1])
        if line.endswith("FAILED"):
            run.errors.append(f"line {at}: the average is under the floor that the run was given")
    elif _FAILURE.search(line) and not run.errors:
        run.errors.append(f"line {at}: {line[:300]}")
    elif "NCCL INFO" in line:
        run.networks.update(re.findall(r"Using network (.+)", line))
        run.channels += re.findall(r" via NET/(.+)", line)
        run.settings.update(re.findall(r"(NCCL_\w+) set by environment to (\S+?)\.?$", line))
        run.has_nvlink_between_hosts |= bool(re.search(r" via P2P/MNNVL| nNodes 1 .* MNNVL 1", line))
        run.domains = max([run.domains, *map(int, re.findall(r" nNodes (\d{1,7})", line))])
        if ranks := re.search(r"\bn[rR]anks (\d{1,7})", line):
            run.announced_ranks = int(ranks[1])


def _split(text: str) -> list[_Run]:
    runs = [_Run()]
    for at, line, layout in nccl_rows.lines(text):
        run = runs[-1]
        start = re.match(r"# Collective test starting: *(\S+)", line)
        settings = line.startswith("# nThread ")
        is_over = run.average is not None and ROW.match(line)
        if (start and run.is_begun()) or (settings and (run.has_settings or run.rows)) or is_over:
            runs.append(run := _Run())
        if named := start or re.match(r"# Collective test concluded: *(\S+)", line):
            run.collective = re.sub(r"_perf(_mpi)?$", "", named[1])
        elif settings:
            run.has_settings = True
        else:
            _note(run, line, at, layout)
    return runs


def _figures(run: _Run) -> dict[str, Any]:
    """A sweep's average says little, so the peak and the largest size stand beside it."""

    def busbw(row: dict[str, Any]) -> float:
        return float(row["out_of_place"]["busbw_gbytes_s"])

    peak = max(run.rows, key=busbw, default=None)
    last = max(reversed(run.rows), key=lambda row: row["size_bytes"], default=None)
    is_all_nvlink = run.has_nvlink_between_hosts and run.domains == 1 and not run.channels
    return {
        "collective": run.collective,
        "ranks": len(run.hosts) or run.announced_ranks,
        "hosts": len(set(run.hosts.values())) or None,
        "transport": NVLINK if is_all_nvlink else ", ".join(sorted(run.networks)) or None,
        "gpudirect": all("GDRDMA" in channel for channel in run.channels) if run.channels else None,
        "peak_busbw_gbytes_s": peak and busbw(peak),
        "peak_size_bytes": peak and peak["size_bytes"],
        "largest_busbw_gbytes_s": last and busbw(last),
        "largest_size_bytes": last and last["size_bytes"],
        "average_busbw_gbytes_s": run.average,
        "settings": run.settings,
        "rows": run.rows,
    }


def _faults(run: _Run, figures: dict[str, Any]) -> list[str]:
    faults = list(run.errors)
    if not faults and not (run.rows and run.average is not None):
        faults.append("it is cut short: there is no table with an average under it")
    if wrong := sum(row[place]["wrong"] or 0 for row in run.rows for place in PLACES):
        faults.append(f"{wrong} elements came out wrong")
    if figures["ranks"] == 1:
        faults.append("it had one rank, so it measured no link")
    elif run.rows and not figures["peak_busbw_gbytes_s"]:
        faults.append("its bus bandwidth is 0, as with one rank")
    # NCCL names a network even where all ranks share a node or an NVLink domain, and then sends nothing over it.
    uses_sockets = any(channel.startswith("Socket") for channel in run.channels)
    needs_no_network = run.rows and (figures["hosts"] == 1 or figures["transport"] == NVLINK)
    if uses_sockets or ("Socket" in run.networks and not needs_no_network):
        faults.append("NCCL fell back to sockets, and used no RDMA")
    return faults


def read(text: str) -> Reading:
    runs, errors = [], []
    for index, run in enumerate(found := _split(text), 1):
        runs.append(_figures(run))
        name = f"run {index} ({run.collective or 'unnamed'}): " if len(found) > 1 else ""
        errors += [name + fault for fault in _faults(run, runs[-1])]
    return Reading({"runs": runs}, errors)
