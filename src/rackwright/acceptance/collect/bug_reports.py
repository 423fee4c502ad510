"""Saves nvidia-bug-report of each node with a GPU's fault, before a reboot can wipe its traces."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rackwright.acceptance import folder
from rackwright.acceptance.report.findings import Finding, devices
from rackwright.adapters.remote import Remote, in_parallel
from rackwright.fabric.audit import listing
from rackwright.node.probes.bug_report import LIMIT_S
from rackwright.plan import Plan

MOST_NODES = 32
_OF_GPUS = ("gpu.", "host.gpus", "nccl.failed", "nccl.slow_inside", "pcie.")


def collect(
    plan: Plan, findings: list[Finding], into: Path, progress: Callable[[str], None], remote: Remote | None = None
) -> None:
    at_fault = {name for finding in findings if finding["code"].startswith(_OF_GPUS) for name in devices(finding)}
    if not (hosts := [host.name for host in plan.in_service() if host.name in at_fault and host.hardware.gpus]):
        return
    progress(f"collecting nvidia-bug-report from {listing(hosts[:MOST_NODES])}")
    remote = remote or Remote(plan.site)

    def fetch(host: str) -> dict[str, Any]:
        answer = remote.probe(host, "bug_report", LIMIT_S + 30)
        if "gzip" in answer:
            folder.bug_report(into, host).parent.mkdir(exist_ok=True)
            folder.bug_report(into, host).write_bytes(base64.b64decode(answer.pop("gzip")))
        return answer

    answers = {host: {"error": f"only {MOST_NODES} nodes are asked in one run"} for host in hosts}
    answers |= in_parallel(fetch, hosts[:MOST_NODES], 8)
    folder.save(into, {f"{folder.BUG_REPORTS}/{host}": answer for host, answer in answers.items() if answer})
