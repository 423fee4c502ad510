"""Decides which planned device each device of a dump is.

An adapter is known by its GUID if the site gives one, else by its description, else by where it is
plugged in. A switch is known by its GUID, else by what most of its cables lead to.
"""

import heapq
import re
from collections import Counter, defaultdict

from rackwright.fabric.labels import Label, adapter_label, port_name, switch_label
from rackwright.node.readers.ibnetdiscover import Port, Topology
from rackwright.plan.wiring import Wiring
from rackwright.site.cables import End

# A cable counts 2 for the switch that it was planned to, or 1 if it is in another of its ports.
_NAME_VOTES = 3


class Identities:
    def __init__(self, wiring: Wiring, found: Topology) -> None:
        self.wiring, self.found = wiring, found
        self.switches: dict[int, str] = {}
        self.adapters: dict[Port, End] = {}
        self.by_place: set[End] = set()
        """The adapters that only their place identifies. Two of them could be swapped unseen."""
        self._cables_of: dict[int, list[Port]] = defaultdict(list)
        self.labels: dict[Port, Label] = {}
        for port in found.links:
            device = found.devices[port[0]]
            if device.kind == "switch":
                self._cables_of[port[0]].append(port)
            else:
                self.labels[port] = adapter_label(device.description)
        self._taken: set[End] = set()
        self._adapters_by_guid()
        named = self._adapters_by_description()
        self._switches()
        self._undo_shifts(named)
        self._adapters_by_place()

    def end(self, port: Port) -> End | None:
        """The planned end that a port of the dump is, if its device is a planned one."""
        if name := self.switches.get(port[0]):
            return End(name, self._number(port, name))
        return self.adapters.get(port)

    def lacks_split(self, guid: int, name: str) -> bool:
        planned, ports = self.wiring.switches[name], self.found.devices[guid].ports
        return bool(planned.split_ports and planned.ports and 0 < ports < 2 * planned.ports)

    def _number(self, port: Port, name: str) -> int:
        """A switch that is ready to split ports numbers them all anew. This is the plan's number."""
        planned, number = self.wiring.switches[name], port[1]
        if planned.split_ports:
            return 2 * number - 1 if self.lacks_split(port[0], name) else number
        if planned.ports and self.found.devices[port[0]].ports in (2 * planned.ports, 2 * planned.ports + 1):
            return (number + 1) // 2 if number % 2 else number + planned.ports
        return number

    def _take(self, port: Port, end: End) -> None:
        self.adapters[port] = end
        self._taken.add(end)

    def _free(self, host: str) -> list[End]:
        return [end for name in self.wiring.hosts.get(host, ()) if (end := End(host, name)) not in self._taken]

    def _adapters_by_guid(self) -> None:
        pinned: dict[int, list[End]] = defaultdict(list)
        for end, guid in self.wiring.guids.items():
            if isinstance(end, End):
                pinned[guid].append(end)
        for port in self.labels if pinned else ():
            for end in pinned.get(port[0]) or pinned.get(self.found.port_guids.get(port, 0), []):
                if int(str(end.port).partition("/")[2] or 1) == port[1]:
                    self._take(port, end)

    def _adapters_by_description(self) -> dict[str, list[Port]]:
        """Return each host's ports that only a device name identifies."""
        claims: dict[End, list[Port]] = defaultdict(list)
        named: dict[str, list[Port]] = defaultdict(list)
        for port, label in self.labels.items():
            planned = self.wiring.hosts.get(label.host or "")
            if port in self.adapters or not (planned and label.host):
                continue
            if label.pci and any(known.pci for known in planned.values()):
                names = [n for n, known in planned.items() if known.pci == label.pci and _is_port(n, port[1])]
            else:
                names = [n for n in planned if n.lower() == port_name(label.device or "", port[1]).lower()]
                named[label.host].append(port)
            if names:
                claims[End(label.host, names[0])].append(port)
        for end, ports in claims.items():
            if len(ports) == 1 and end not in self._taken:
                self._take(ports[0], end)
        return named

    def _switches(self) -> None:
        peer, links = self.wiring.peer, self.found.links
        votes: dict[int, Counter[str]] = defaultdict(Counter)
        queue: list[tuple[int, int, str]] = []

        def vote_from(ends: list[tuple[Port, End]]) -> None:
            touched = set()
            for port, end in ends:
                (guid, number), planned = links[port].peer, peer.get(end)
                if planned and guid in self._cables_of and isinstance(planned.port, int):
                    votes[guid][planned.device] += 1 + (self._number((guid, number), planned.device) == planned.port)
                    touched.add((guid, planned.device))
            for guid, name in touched:
                heapq.heappush(queue, (-votes[guid][name], guid, name))

        names = {guid: name for name, guid in self.wiring.guids.items() if isinstance(name, str)}
        pinned = {guid: names[guid] for guid in self._cables_of if guid in names}
        for guid in self._cables_of:
            if (called := switch_label(self.found.devices[guid].description)) in self.wiring.switches:
                votes[guid][called] += _NAME_VOTES
                heapq.heappush(queue, (-_NAME_VOTES, guid, called))
        vote_from(list(self.adapters.items()))
        # An adapter of which only the host is known speaks for each leaf that it may belong to.
        for port, label in self.labels.items():
            if label.host and port not in self.adapters:
                vote_from([(port, end) for end in self._free(label.host)])
        for guid, name in pinned.items():
            vote_from([(port, End(name, self._number(port, name))) for port in self._cables_of[guid]])
        # The surest switch goes first, and then speaks for its neighbours.
        placed, used = set(pinned), set(pinned.values())
        while queue:
            _, guid, name = heapq.heappop(queue)
            if guid not in placed and name not in used:
                placed.add(guid)
                used.add(name)
                vote_from([(port, End(name, self._number(port, name))) for port in self._cables_of[guid]])
        # The first ones were placed on few votes. Now that all are in, they decide.
        self.switches, used = dict(pinned), set(pinned.values())
        for _, guid, name in sorted((-count, g, name) for g, tally in votes.items() for name, count in tally.items()):
            if guid not in self.switches and name not in used:
                self.switches[guid] = name
                used.add(name)

    def _planned_here(self, port: Port) -> End | None:
        """The host port that belongs where this one is plugged in."""
        far = self.end(self.found.links[port].peer)
        planned = self.wiring.peer.get(far) if far else None
        return planned if planned and isinstance(planned.port, str) else None

    def _undo_shifts(self, named: dict[str, list[Port]]) -> None:
        """mlx5_N shifts when an adapter dies, but keeps its order. So if the order is right, the places are."""
        for host, ports in named.items():
            places = {port: end for port in ports if (end := self._planned_here(port)) and end.device == host}
            if len(places) < len(ports) or all(self.adapters.get(port) == places[port] for port in ports):
                continue
            by_name = sorted(ports, key=lambda port: _digits(port_name(self.labels[port].device or "", port[1])))
            by_plan = sorted(ports, key=lambda port: _digits(str(places[port].port)))
            others = self._taken - {self.adapters.get(port) for port in ports}
            if by_name == by_plan and not others & set(places.values()):
                self._taken = others
                for port, end in places.items():
                    self._take(port, end)

    def _adapters_by_place(self) -> None:
        hosts = self.wiring.hosts
        left = {port: self._planned_here(port) for port in self.labels if port not in self.adapters}

        def kind(port: Port) -> tuple[object, ...]:
            label = self.labels[port]
            return *hosts.get(label.host or "", ()), label.device, port[1]

        # A device name that the plan does not use, such as HCA-3, means what it means on most hosts of its kind.
        meanings: dict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
        for port, end in ({**self.adapters, **left} if left else {}).items():
            host, device, _ = self.labels[port]
            if end and end.device == host and device and port_name(device, port[1]) not in hosts[host]:
                meanings[kind(port)][str(end.port)] += 1
        for port in left:
            if tally := meanings.get(kind(port)):
                name, count = tally.most_common(1)[0]
                meant = End(self.labels[port].host or "", name)
                if 2 * count > sum(tally.values()) and meant not in self._taken:
                    self._take(port, meant)
        for port, end in left.items():
            if end and port not in self.adapters and end not in self._taken:
                host = self.labels[port].host
                # An appliance's vendor names its servers. So does the owner of a host that has only a GUID here.
                foreign_names = hosts[end.device][str(end.port)].appliance or end in self.wiring.guids
                if host in (None, end.device) or (foreign_names and host not in hosts):
                    self._take(port, end)
                    self.by_place.add(end)
        for port in left:
            label = self.labels[port]
            free = self._free(label.host or "")
            if free and port not in self.adapters and not label.pci:
                self._take(port, free[0])


def _is_port(name: str, number: int) -> bool:
    return int(name.partition("/")[2] or 1) == number


def _digits(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]+", name.removeprefix("mlx5"))]
