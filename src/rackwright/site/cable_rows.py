"""Turns the rows of a cable list into cables, and finds the rows that contradict each other or cluster.yml."""

from collections import Counter
from collections.abc import Container
from pathlib import Path

from rackwright.site.cables import AS_SHOWN, CableList, End, unpadded
from rackwright.site.hardware import Profile
from rackwright.site.model import Cluster
from rackwright.site.problems import Problem, Suggestions
from rackwright.site.rates import LinkRate, parse_rate
from rackwright.site.roster import Node
from rackwright.site.tables.rows import Entry

_SIDES = ("from", "to")
CONTRADICTIONS = ("used port", "two speeds", "two GUIDs")
"""The kinds of problem in which a row disagrees with an earlier one."""


def _known_as(hardware: Profile) -> dict[str, tuple[str, LinkRate]]:
    """Each InfiniBand port's name and rate, by every way in which it may be written."""
    known = {}
    for name, hca in hardware.fabric_ports().items():
        spellings = [name.lower(), *([hca.pci + (f"/{hca.port}" if hca.port != 1 else "")] if hca.pci else [])]
        known.update(dict.fromkeys(spellings, (name, parse_rate(hca.speed))))
    return known


def _whole_names(entries: list[Entry], cluster: Cluster, nodes: Container[str]) -> tuple[dict[str, str], set[str]]:
    """Each written name's device, and the names that may be either of two devices.

    A name keeps its dots, unless what follows the first is a domain: the site's own, or the only one that is
    written after a name that the site also knows without it.
    """
    domains = {cluster.domain, *(f"{network}.{cluster.domain}" for network in cluster.networks)}
    written = {entry.values[side] for entry in entries for side in _SIDES}
    parts = {name: name.partition(".")[::2] for name in written}
    others = Counter(short for short, rest in parts.values() if rest and rest not in domains)
    described, devices, ambiguous = cluster.infiniband.each_switch(), {}, set()
    for name, (short, rest) in parts.items():
        devices[name] = name
        if rest in domains and name not in described:
            devices[name] = short
        elif rest and name not in described and (short in nodes or short in described or short in written):
            if others[short] == 1 and ("." in rest or short in nodes or short not in written):
                devices[name] = short
            else:
                ambiguous.add(name)
    return devices, ambiguous


class _Wiring:
    """The cables so far. Its methods raise ValueError with the message, the remedy and the kind of a problem."""

    def __init__(self, entries: list[Entry], cluster: Cluster, nodes: list[Node]) -> None:
        by_group = {name: _known_as(cluster.hardware(group)) for name, group in cluster.groups.items()}
        self._adapters = {node.name: by_group[node.group] for node in nodes}
        self._devices, self._ambiguous = _whole_names(entries, cluster, self._adapters)
        self._switch_rate = parse_rate(cluster.fabric.speed) if cluster.fabric else None
        self._described = cluster.infiniband.each_switch()
        otherwise = "Give a switch's port as a number, and the GUID of a host that is outside the description."
        self._nodes_meant = Suggestions(self._adapters, otherwise)
        self._used: dict[End, tuple[Entry, End]] = {}
        self._positions: dict[End, int] = {}
        self._is_switch: dict[str, bool] = {}
        self._spellings: dict[str, str] = {}
        self._owners: dict[int, str] = {}
        self.listed = CableList([], {})

    def _end(self, name: str, port: int | str, guid: int | None) -> tuple[End, LinkRate | None]:
        """The end and its own rate."""
        device, rate = self._devices[name], self._switch_rate if isinstance(port, int) else None
        if name in self._ambiguous:
            message = f"{name} may be {name.partition('.')[0]} with a domain, or another device"
            raise ValueError(message, "Write each device one way, and give each a name of its own.", "ambiguous")
        if (ports := self._adapters.get(device)) is not None:
            if str(port).lower() not in ports:
                names = sorted({name for name, _ in ports.values()})
                remedy = f"Use one of: {', '.join(names)}." if names else "Add 'hcas' to its profile."
                raise ValueError(f"{device} has no InfiniBand port '{port}'", remedy, "unknown port")
            port, rate = ports[str(port).lower()]
        elif isinstance(port, str) and guid is None:
            raise ValueError(f"no group has the node {device}", self._nodes_meant.remedy(device), "unknown node")
        if self._is_switch.setdefault(device, isinstance(port, int)) != isinstance(port, int):
            raise ValueError(f"{device} is a switch in one row and a host in another", f"{AS_SHOWN}.")
        if ports is None and (first := self._spellings.setdefault(unpadded(device), device)) != device:
            message = f"{device} and {first} differ only in leading zeros"
            raise ValueError(message, "Write each device one way, and give each a name of its own.", "zeros")
        end = End(device, port)
        if guid is not None:
            self._add_guid(end, guid)
        return end, rate

    def _add_guid(self, end: End, guid: int) -> None:
        device = end.device
        if self.listed.guids.setdefault(device if isinstance(end.port, int) else end, guid) != guid:
            raise ValueError(f"{end} has another GUID in an earlier row", "Give it one GUID.", "two GUIDs")
        if self._owners.setdefault(guid, device) != device:
            raise ValueError(f"duplicate GUID {guid:#018x}: {self._owners[guid]} has it too", "Correct one of them.")
        if device in self._described and self._described[device].guid not in (None, guid):
            raise ValueError(f"{device} has another GUID in cluster.yml", "Correct or remove one of the two.")

    def add(self, entry: Entry) -> None:
        row, speed = entry.values, entry.values.get("speed")
        (a, rate_a), (b, rate_b) = (self._end(row[s], row[f"{s}_port"], row.get(f"{s}_guid")) for s in _SIDES)
        for end, own in ((a, rate_a), (b, rate_b)):
            if speed and own and isinstance(end.port, str) and speed.meet(own).lane != speed.lane:
                message = f"this cable is {speed}, and the profile of {end} says {own}"
                raise ValueError(message, "Give the speed at which the link runs, or correct the profile.")
        if a in self._used and self._used[a][1] == b:  # Lists made switch by switch have each cable from both ends.
            self._repeat(a, b, entry)
            return
        for end, other in ((a, b), (b, a)):
            if end in self._used:
                message = f"{end} has a cable already, on {_place(self._used[end][0], entry)}"
                raise ValueError(message, "Correct one of the rows.", "used port")
            self._used[end] = entry, other
        rate = speed or (rate_a.meet(rate_b) if rate_a and rate_b else rate_a or rate_b)
        if rate is None and "speed" in entry.cells:
            return  # Its speed could not be read, which has been reported.
        if rate is None:
            raise ValueError("this cable has no speed", "Add a speed column, with values such as HDR.")
        self._positions[a] = self._positions[b] = len(self.listed.cables)
        self.listed.cables.append((b, a, rate) if isinstance(b.port, str) and isinstance(a.port, int) else (a, b, rate))

    def _repeat(self, a: End, b: End, entry: Entry) -> None:
        first = self._used[a][0]
        speed, earlier = entry.values.get("speed"), first.values.get("speed")
        if speed and earlier and speed != earlier:
            message = f"the cable from {a} to {b} is {speed} here, and {earlier} on {_place(first, entry)}"
            raise ValueError(message, "Correct one of the rows.", "two speeds")
        if speed and not earlier and (position := self._positions.get(a)) is not None:
            self.listed.cables[position] = (*self.listed.cables[position][:2], speed)
            self._used[a], self._used[b] = (entry, b), (entry, a)


def _place(entry: Entry, seen_from: Entry) -> str:
    return f"line {entry.line}" + (f" of {Path(entry.file).name}" if entry.file != seen_from.file else "")


def cables_of(entries: list[Entry], cluster: Cluster, nodes: list[Node]) -> tuple[CableList, list[Problem]]:
    wiring, problems = _Wiring(entries, cluster, nodes), []
    for entry in entries:
        try:
            wiring.add(entry)
        except ValueError as error:
            problems.append(Problem(entry.file, entry.line, *error.args))
    return wiring.listed, problems


def uncabled(file: str, listed: CableList, nodes: list[Node]) -> list[Problem]:
    """Warn of the ports that have no cable, though the same port of another node in their group has one."""
    cabled = {end for a, b, _ in listed.cables for end in (a, b)}
    ports = [(node, End(node.name, name)) for node in nodes for name in node.hardware.fabric_ports()]
    in_use = {(node.group, end.port) for node, end in ports if end in cabled}
    missing = [e for n, e in ports if n.state == "active" and (n.group, e.port) in in_use and e not in cabled]
    if not missing:
        return []
    which = f"{missing[0]} and {len(missing) - 1} more ports have" if missing[1:] else f"{missing[0]} has"
    message = f"{which} no cable, though other nodes of the group have one there"
    remedy = "Add the rows, if the list is not whole. `rackwright fabric freeze` adds those of new nodes."
    return [Problem(file, 1, message, remedy)]
