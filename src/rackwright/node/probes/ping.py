"""Pings from a node's rails: with small packets, and with the largest that the MTU holds, unfragmented."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_HEADERS = 28  # IP and ICMP
COUNT = 25


def main(jobs: list[dict[str, str]], mtu: int, traffic_class: int) -> dict[str, Any]:
    def ping(job: dict[str, str], size: int) -> str:
        # It is bound to the port, as RDMA is.
        command = ["ping", "-n", "-q", "-c", str(COUNT), "-i", "0.2", "-W", "2", "-M", "do", "-s", str(size - _HEADERS)]
        command += ["-Q", str(traffic_class), "-I", job["interface"], "-I", job["source"], job["target"]]
        for _ in range(2):  # ping hardly waits for its last reply, so one that is only late looks lost.
            done = subprocess.run(
                ["env", "LC_ALL=C", *command], capture_output=True, text=True, timeout=20, check=False
            )
            if f" {COUNT - 1} received" not in done.stdout:
                break
        return done.stdout + done.stderr

    with ThreadPoolExecutor(len(jobs)) as pool:
        return {"outputs": list(pool.map(lambda job: {"small": ping(job, 84), "large": ping(job, mtu)}, jobs))}
