"""One node's ends of perftest's flows with another, all at once. Latency comes first, while the rails are idle."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from rackwright.base.waiting import polls

FIRST_PORT = 18515
_TIMEOUT_S = 20
"""Seconds that each end waits for the other."""


def _run(tool: str, options: list[str], seconds: int, job: dict[str, Any]) -> str:
    # From the other socket's cores and memory, an adapter does not reach its rate.
    near = Path("/sys/class/infiniband", job["device"], "device/local_cpulist")
    command = ["taskset", "--cpu-list", near.read_text().strip()] if near.exists() else []
    number = FIRST_PORT + 2 * job["number"] + (tool == "ib_write_lat")
    command += [tool, f"--ib-dev={job['device']}", f"--ib-port={job['port']}", f"--port={number}", "--CPU-freq"]
    command += [
        *options,
        *job["options"],
        *(job["memory"] if tool == "ib_write_bw" else []),
        *filter(None, [job["server"]]),
    ]
    for _ in polls(_TIMEOUT_S, every=0.1):
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=seconds + _TIMEOUT_S, check=False)
        except subprocess.TimeoutExpired:
            return f"Unable to finish within {seconds + _TIMEOUT_S} s\n"
        output = done.stdout + done.stderr
        if "Couldn't connect" not in output:  # The server may not listen yet.
            break
    return output


def main(jobs: list[dict[str, Any]], seconds: int, size: int, writes: int) -> dict[str, Any]:
    """Run each job. One with no ``server`` is one itself. perftest refuses to time writes to GPU memory."""
    jobs = [{**job, "number": number} for number, job in enumerate(jobs)]
    outputs: list[dict[str, str]] = [{} for _ in jobs]
    load = [f"--size={size}", "--qp=2", f"--duration={seconds}", "--report_gbits"]
    timed = [job for job in jobs if job["timed"]]
    runs = [("ib_write_lat", [f"--iters={writes}"], timed), ("ib_write_bw", load, jobs)]
    with ThreadPoolExecutor(len(jobs)) as pool:
        for tool, options, chosen in runs:
            for job, output in zip(chosen, pool.map(partial(_run, tool, options, seconds), chosen), strict=True):
                outputs[job["number"]][tool] = output
    return {"outputs": outputs}
