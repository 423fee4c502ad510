"""Did one of a node's Ethernet or InfiniBand links go down during the run?"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import BaseModel, StrictBool

from rackwright.acceptance.checks.cable_health import cable_name
from rackwright.acceptance.checks.check import CannotCheckError, Result, shaped
from rackwright.acceptance.checks.signs import BEFORE, Count, Fault, Signs, growth, on_each_node, raised

_CEILING = 255  # InfiniBand's two counters have 8 bits, and stop there.


class _Link(BaseModel):
    physical: StrictBool
    up: StrictBool


def _name(node: Signs, port: str) -> str:
    adapters = node.evidence[f"{BEFORE}/{node.host.name}"].get("adapters", {})
    adapter: dict[str, Any] = next((each for name, each in adapters.items() if port in (name, *each["interfaces"])), {})
    return cable_name(node.host.name, port, adapter)


def _faults(node: Signs, port: str, before: dict[str, Any] | None, after: dict[str, Any] | None) -> Iterator[Fault]:
    if before is None:
        raise CannotCheckError(f"there is no reading of the port {port} from before the loads")
    if after is None:
        yield "link.flaps", f"the port {port} went away during the run"
        return
    first, last = (shaped(seen["counters"], dict[str, Count], f"{port}'s counters") for seen in (before, after))
    if grown := growth(first, last, port):
        yield "link.flaps", f"{_name(node, port)} {raised(grown)} in {node.seconds:.0f} s"
    elif not after["up"]:
        yield "link.flaps", f"{_name(node, port)} is down after the loads"
    elif stuck := [name for name, count in last.items() if name.startswith("link_") and count == _CEILING]:
        raise CannotCheckError(f"{stuck[0]} of {port} is at its ceiling", "fabric.saturated")


def flaps(node: Signs) -> Result:
    """A link that was down from the start is for the checks of the cabling."""
    before, after = node.pair("links", dict[str, _Link])
    node.require_load()
    described = {name for names in node.host.hardware.interfaces.values() for name in names}
    first = after | before
    ports = [name for name, link in first.items() if link["up"] and (link["physical"] or name in described)]
    if not ports:
        raise CannotCheckError("the kernel shows no port with a link")
    judges = [partial(_faults, node, port, before.get(port), after.get(port)) for port in ports]
    return node.verdict(judges, f"none of {len(ports)} links went down in {node.seconds:.0f} s")


CHECKS = [on_each_node("link-flaps", flaps, "benchmarks")]
