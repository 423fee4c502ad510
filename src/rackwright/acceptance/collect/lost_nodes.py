"""Finds the nodes that went down or rebooted while evidence was collected."""

from typing import Any

from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel

_WHERE_TO_LOOK = "Its BMC's event log and `journalctl -k -b -1` may say why"


def find(collector: Collector, step: str) -> dict[str, Any]:
    """Give each such node's facts an error, so that later steps leave it out. Return those facts as evidence."""
    hosts = [host for host in collector.facts if not collector.obstacle(host)]
    lost = {}
    for host, now in in_parallel(collector.remote.boot_id, hosts).items():
        facts = collector.facts[host]
        if now and now == facts.get("boot_id", now):
            continue
        what = "rebooted" if now else "stopped answering"
        message = f"it {what} during the run, by the end of the step {step}. {_WHERE_TO_LOOK}"
        facts.update(error=message, code="host.unreachable", lost_by=step)  # They are in ``gathered`` too.
        lost[f"facts/{host}"] = facts
    return lost
