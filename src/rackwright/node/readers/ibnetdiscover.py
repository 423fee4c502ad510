"""Reads ``ibnetdiscover``, in its own format and in that of ``--ports``."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from rackwright.node.readers.reading import Reading

Port = tuple[int, int]
"""A device's GUID and a port number."""

_DEVICE = re.compile(r'(Switch|Ca|Rt)\s+(\d{1,3})\s+"\w-([0-9a-f]{1,16})"\s+#\s*"(.*)"(?:.* lid (\d{1,6}))?', re.I)
_GUID = r"(?:\[ext \d+\])?(?:\(([0-9a-f]{1,16})\))?"
_LINK = re.compile(
    rf'\[(\d{{1,3}})\]{_GUID}\s*"\w-([0-9a-f]{{1,16}})"\[(\d{{1,3}})\]{_GUID}\s*#\s*(?:lid (\d{{1,6}}))?'
    r'.*" lid \d+ (\d{1,2})x(\w+|\?+)',
    re.I,
)
_END = r"(SW|CA|RT)\s+(\d{1,6})\s+(\d{1,3})\s+0x([0-9a-f]{1,16})"
_PORT_LINE = re.compile(rf"{_END}\s+(\d{{1,2}})x\s+(\S+)\s+(?:- {_END}\s+\( ?'(.{{0,80}}?)' - '.*|'(.*)')", re.I)
_COMPLAINT = re.compile(r"ibwarn|ibpanic|iberror|bad status|failed|timed out", re.I)
_KINDS = {"switch": "switch", "sw": "switch", "ca": "hca", "rt": "router"}


class Device(NamedTuple):
    kind: str
    """switch, hca, router or aggregation_node."""
    description: str
    ports: int
    """0 if the dump does not say."""


class Link(NamedTuple):
    peer: Port
    width: int
    speed: str


@dataclass(eq=False)
class Topology:
    devices: dict[int, Device] = field(default_factory=dict)
    links: dict[Port, Link] = field(default_factory=dict)
    """Each from both its ends. Those of aggregation nodes, which are inside a switch, are left out."""
    port_guids: dict[Port, int] = field(default_factory=dict)
    lids: dict[Port, int] = field(default_factory=dict)
    """A switch has its LID at port 0."""
    complaints: list[str] = field(default_factory=list)
    """What the tool reported on its way."""
    flaw: str | None = None
    """Why the dump cannot stand for a fabric."""

    def lid(self, port: Port) -> int:
        return self.lids.get(port) or self.lids.get((port[0], 0), 0)

    def add_device(self, guid: int, kind: str, description: str, ports: int = 0) -> None:
        inside = kind.lower() == "ca" and "Aggregation Node" in description
        self.devices[guid] = Device("aggregation_node" if inside else _KINDS[kind.lower()], description.strip(), ports)


def parse(text: str) -> Topology:
    found, guid = Topology(), None
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.strip()[:400]
        if line.startswith("[") and (link := _LINK.match(line)) and guid is not None:
            port = guid, int(link[1])
            found.links[port] = Link((int(link[3], 16), int(link[4])), int(link[7]), link[8].lower())
            if link[2]:
                found.port_guids[port], found.lids[port] = int(link[2], 16), int(link[6] or 0)
        elif device := _DEVICE.match(line):
            if (guid := int(device[3], 16)) in found.devices:
                found.flaw = found.flaw or f"line {number} lists {device[4]!r} again. Give one dump, from one moment"
            found.add_device(guid, device[1], device[4], int(device[2]))
            if device[5]:
                found.lids[guid, 0] = int(device[5])
        elif row := _PORT_LINE.match(line):
            _port_line(found, row)
        elif _COMPLAINT.search(line):
            found.complaints.append(f"line {number}: {line}")
        elif re.match(r"\[\d+\]|(Switch|Ca)\s+\d|(SW|CA)\s+\d", line):
            found.flaw = found.flaw or f"line {number} is cut short or damaged"
    inside = {guid for guid, device in found.devices.items() if device.kind == "aggregation_node"}
    found.flaw = found.flaw or _flaw(found)
    found.links = {port: link for port, link in found.links.items() if not inside & {port[0], link.peer[0]}}
    return found


def _port_line(found: Topology, row: re.Match[str]) -> None:
    """This format knows an adapter only by its port's GUID."""
    port = int(row[4], 16), int(row[3])
    found.add_device(port[0], row[1], row[11] or row[12] or "")
    found.lids[(port[0], 0) if row[1].upper() == "SW" else port] = int(row[2])
    if row[7]:
        found.links[port] = Link((int(row[10], 16), int(row[9])), int(row[5]), row[6].lower())
        if row[1].upper() != "SW":
            found.port_guids[port] = port[0]


def _flaw(found: Topology) -> str | None:
    if not found.devices:
        cause = f" ({found.complaints[0]})" if found.complaints else ""
        return f"there is no switch or adapter in it, so it is no output of ibnetdiscover{cause}"
    if not found.links:
        description = next(iter(found.devices.values())).description
        return f"it holds no link: {description!r} sees only itself. Run ibnetdiscover from a port that is up (-C, -P)"
    for port, link in found.links.items():
        if link.peer not in found.links or found.links[link.peer].peer != port:
            return (
                f"it is cut short or was edited: port {port[1]} of {found.devices[port[0]].description!r} leads to "
                f"port {link.peer[1]} of {link.peer[0]:#018x}, which does not lead back"
            )
    return None


def read(text: str) -> Reading:
    found = parse(text)
    kinds = Counter(device.kind for device in found.devices.values())
    links = {tuple(sorted((port, link.peer))): link for port, link in found.links.items()}
    figures = {
        "switches": kinds["switch"],
        "hcas": kinds["hca"],
        "routers": kinds["router"],
        "aggregation_nodes": kinds["aggregation_node"],
        "links": len(links),
        "links_by_rate": dict(Counter(f"{link.width}x{link.speed.upper()}" for link in links.values())),
    }
    return Reading(figures, found.complaints + ([found.flaw] if found.flaw else []))
