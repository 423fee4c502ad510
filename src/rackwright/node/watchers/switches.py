"""Counts the switches and the links between them from inside the fabric. Most switches have no address to ask."""

from collections.abc import Iterator
from typing import Any

from rackwright.node.readers import ibnetdiscover
from rackwright.node.watchers.textfile import Sample


def samples(fabric: str, planned: dict[str, Any], dump: str) -> Iterator[Sample]:
    if (topology := ibnetdiscover.parse(dump)).flaw:
        raise ValueError(f"{fabric} cannot be read: {topology.flaw}")
    switches = {guid for guid, device in topology.devices.items() if device.kind == "switch"}
    ends = sum({port[0], link.peer[0]} <= switches for port, link in topology.links.items())
    yield "fabric_switches_missing", {"fabric": fabric}, planned["switches"] - len(switches)
    yield "fabric_links_missing", {"fabric": fabric}, planned["links"] - ends // 2
