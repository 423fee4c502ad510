"""Finds the cables that a description would move, and the nodes that its cable list leaves out."""

from collections.abc import Iterable, Sequence
from typing import Any

from rackwright.plan.core import Plan
from rackwright.plan.wiring import Wiring
from rackwright.site.cables import End


def as_stored(wiring: Wiring) -> list[list[str | int]]:
    return [[*cable.a, *cable.b] for cable in wiring.cables]


def moves(stored: Iterable[Sequence[Any]], wiring: Wiring) -> list[str]:
    """Describe each stored cable of which one end is now planned for another. One that is only gone is no move."""
    found = []
    for cable in stored:
        a, b = End(*cable[:2]), End(*cable[2:])
        has_left = isinstance(a.port, str) and a.device not in wiring.hosts
        for end, before in () if has_left else ((a, b), (b, a)):
            if wiring.peer.get(end, before) != before:
                found.append(f"{end} goes to {wiring.peer[end]} in place of {before}")
                break
    return found


def uncabled(plan: Plan) -> list[str]:
    """The GPU nodes in service that have compute ports and no cable. The infiniband layer and its checks skip them."""
    if plan.site.cable_list is None or plan.mode("infiniband") == "off":
        return []
    return [
        host.name
        for host in plan.in_service()
        if host.name not in plan.wiring.hosts
        and any(port.use == "compute" for port in host.hardware.fabric_ports().values())
        and host.role == "gpu"
    ]
