"""From the service's events to each time that a node was out of service, and the figures of those."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import mean
from typing import Any

from rackwright.operations.repair.world import State

Entry = dict[str, Any]


def outages(events: Sequence[Entry], now: float) -> list[Entry]:
    found: dict[tuple[str, float], Entry] = {}
    for event in events:
        outage = found.setdefault((event["node"], event["since"]), {"steps": [], "needed_person": False})
        ended = event["time"] if event["state"] == State.HEALTHY else None
        outage |= {key: event[key] for key in ("node", "since", "codes", "tried", "serials", "state", "note")}
        outage |= {"ended": ended, "out_s": (ended or now) - event["since"]}
        outage["needed_person"] |= event["state"] == State.WAITING
        outage["steps"].append({key: event[key] for key in ("time", "state", "note")})
    return list(found.values())


def summary(all_outages: Sequence[Entry], nodes: Collection[str], began: float, now: float) -> Entry:
    """Availability is the share of these nodes' time, since the service began, that they were not out for a fault."""
    own = [outage for outage in all_outages if outage["node"] in nodes]
    ended = [outage["out_s"] for outage in own if outage["ended"]]
    by_serial = defaultdict(list)
    for outage in own:
        for serial in outage["serials"]:
            by_serial[serial].append({key: outage[key] for key in ("node", "since", "codes")})
    return {
        "began": began,
        "availability": 1 - sum(outage["out_s"] for outage in own) / (len(nodes) * (now - began)) if nodes else None,
        "mean_time_to_repair_s": mean(ended) if ended else None,
        "outages": own,
        "serials": by_serial,
    }
