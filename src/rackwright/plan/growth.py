"""Finds ports for the nodes that a cable list lacks. It adds cables and switches, and never moves a cable."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from rackwright.base.errors import RackwrightError
from rackwright.plan.core import Plan
from rackwright.plan.wiring import Cable
from rackwright.site.cables import End, unpadded
from rackwright.site.fabric import LEVELS, host_rate
from rackwright.site.model import Fabric
from rackwright.site.rates import LinkRate
from rackwright.site.roster import Node

# What ibnetdiscover counts on a Quantum switch: one more port for SHARP, and twice as many once it can split them.
_WITH_INTERNAL_PORT = {("hdr", 41): 40, ("hdr", 81): 40, ("ndr", 65): 64, ("ndr", 129): 64}


class _Kind(NamedTuple):
    """The same port on each node of a group."""

    group: str
    port: str


class NoRoomError(RackwrightError):
    """The switches that are there cannot take another."""


@dataclass(eq=False)
class _Switch:
    name: str
    fabric: str
    level: int
    ports: int
    doubled: bool
    """True if port N is numbered 2N - 1, and the second half of a split one 2N."""
    taken: dict[int, LinkRate] = field(default_factory=dict)
    uplinks: list[tuple[int, "_Switch", LinkRate]] = field(default_factory=list)
    """Each has its port before any is split."""
    rails: set[int | None] = field(default_factory=set)
    kinds: set[_Kind] = field(default_factory=set)

    def whole(self, number: int) -> int:
        return (number + 1) // 2 if self.doubled else number

    def number(self, port: int) -> int:
        return 2 * port - 1 if self.doubled else port

    def free(self, oversubscription: float) -> list[int]:
        """The numbers of the unused ports, as far as the uplinks can carry more."""
        used = set(map(self.whole, self.taken))
        unused = [self.number(port) for port in range(1, self.ports + 1) if port not in used]
        if not self.uplinks:
            return unused
        carried = int(len(self.uplinks) * oversubscription + 1e-9)
        return unused[: max(carried - (len(used) - len(self.uplinks)), 0)]

    def port_for(self, rate: LinkRate, shape: Fabric) -> int | None:
        """A split port needs a switch that has some already, since its first split renumbers all its ports."""
        if rate.width == 2 and shape.split_ports and not self.doubled:
            return None
        if rate.width == 2 and self.doubled:
            others = (number + 1 if number % 2 else number - 1 for number, own in self.taken.items() if own.width == 2)
            if halves := [number for number in others if number not in self.taken]:
                return min(halves)
        return next(iter(self.free(shape.oversubscription)), None)


class _Tree:
    def __init__(self, plan: Plan, shape: Fabric, keeps_apart: bool) -> None:
        wiring, self._shape, self._keeps_apart = plan.wiring, shape, keeps_apart
        groups = {node.name: node.group for node in plan.site.nodes}
        self._names = {*wiring.switches, *wiring.hosts, *plan.cluster.groups, *groups}
        self._switches: dict[str, _Switch] = {}
        self.added: list[Cable] = []
        taken: dict[str, dict[int, LinkRate]] = defaultdict(dict)
        for end, cable in wiring.cable_at.items():
            if isinstance(end.port, int):
                taken[end.device][end.port] = cable.rate
        for name, listed in wiring.switches.items():
            is_doubled = bool(listed.split_ports) or not listed.ports
            switch = _Switch(name, listed.fabric, listed.level, shape.switch_ports, is_doubled, taken[name])
            highest, has_even = max(switch.taken), any(number % 2 == 0 for number in switch.taken)
            if not listed.ports and (has_even or switch.whole(highest) > switch.ports):
                switch.ports = 0  # It is of another model.
            elif not listed.ports and highest <= switch.ports:
                switch.ports = switch.whole(switch.ports)  # These numbers exist whether it is doubled or not.
            self._switches[name] = switch
        for end, far in wiring.peer.items():
            if near := self._switches.get(end.device):
                if port := wiring.host_port(far):
                    near.kinds.add(_Kind(groups.get(far.device, far.device), str(far.port)))
                    near.rails.add(port.rail if shape.rail_optimised else None)
                elif (above := self._switches[far.device]).level > near.level:
                    near.uplinks.append((near.whole(int(end.port)), above, wiring.cable_at[end].rate))

    def _level(self, fabric: str, level: int) -> list[_Switch]:
        return [switch for switch in self._switches.values() if (switch.fabric, switch.level) == (fabric, level)]

    def _name_like(self, name: str) -> str:
        stem = name.rstrip("0123456789")
        names = (f"{stem}{number:0{len(name) - len(stem)}}" for number in count(1))
        taken = set(map(unpadded, self._names))
        self._names.add(new := next(name for name in names if unpadded(name) not in taken))
        return new

    def _new_switch(self, like: _Switch, doubled: bool) -> _Switch:
        """Its uplinks copy those of a switch whose own switches above have room. If none has, it gets new ones."""
        peers = [like, *self._level(like.fabric, like.level)]
        # One with fewer uplinks than its peers has lost some, and is no pattern.
        most = max((len(peer.uplinks) for peer in peers if peer.ports), default=0)
        patterns = [peer for peer in peers if peer.ports and len(peer.uplinks) == most > 0]
        pattern = next((peer for peer in patterns if not _lacking(peer)), None)
        parents: dict[_Switch, _Switch] = {}
        if pattern is None:
            if not patterns or not all(above.uplinks for _, above, _ in patterns[0].uplinks):
                raise NoRoomError(_why_full(patterns[0] if patterns else like))
            pattern = patterns[0]
            for above in dict.fromkeys(above for _, above, _ in pattern.uplinks):
                parents[above] = self._new_switch(above, above.doubled)
        new = _Switch(self._name_like(pattern.name), like.fabric, like.level, pattern.ports, doubled)
        self._switches[new.name] = new
        for port, old, rate in sorted(pattern.uplinks, key=lambda uplink: uplink[0]):
            above = parents.get(old, old)
            self._plug(End(new.name, new.number(port)), above, above.free(1)[0], rate)
            new.taken[new.number(port)] = rate
            new.uplinks.append((port, above, rate))
        return new

    def _plug(self, end: End, switch: _Switch, number: int, rate: LinkRate) -> None:
        switch.taken[number] = rate
        self.added.append(Cable(end, End(switch.name, number), rate, switch.fabric))

    def _candidates(self, leaves: list[_Switch], kind: _Kind, rail: int | None) -> Iterator[_Switch]:
        """The leaves that have this port of the group's other nodes come first."""

        def has_other_ports(leaf: _Switch) -> bool:
            return any(other.group == kind.group and other != kind for other in leaf.kinds)

        own = [leaf for leaf in leaves if kind in leaf.kinds]
        yield from own
        is_apart = self._keeps_apart and bool(own) and not any(map(has_other_ports, own))
        for leaf in sorted(leaves, key=lambda leaf: not leaf.kinds):
            is_of_rail = rail in leaf.rails and not (is_apart and has_other_ports(leaf))
            if is_of_rail or not leaf.kinds or not leaf.uplinks:  # A lone switch has every rail.
                yield leaf

    def cable(self, end: End, fabric: str, kind: _Kind, rail: int | None, rate: LinkRate) -> None:
        if not (leaves := self._level(fabric, 0)):
            raise NoRoomError(f"the list has no {fabric} fabric")
        for leaf in self._candidates(leaves, kind, rail):
            if number := leaf.port_for(rate, self._shape):
                break
        else:
            leaf = self._new_switch(leaves[0], doubled=self._shape.split_ports and rate.width == 2)
            number, hosts = leaf.port_for(rate, self._shape), len(leaf.free(self._shape.oversubscription))
            if not number or 2 * (hosts + len(leaf.uplinks)) < leaf.ports:
                raise NoRoomError(
                    f"the leaves have up to {len(leaf.uplinks)} uplinks, so a new one could take only {hosts} hosts "
                    "at this 'oversubscription'"
                )
        leaf.kinds.add(kind)
        leaf.rails.add(rail)
        self._plug(end, leaf, number, rate)


def _lacking(switch: _Switch) -> list[tuple[_Switch, int]]:
    """The switches above it that could not take another like it, each with the ports that this would need."""
    needed = Counter(above for _, above, _ in switch.uplinks)
    return [(above, ports) for above, ports in needed.items() if len(above.free(1)) < ports]


def _why_full(like: _Switch) -> str:
    if not (like.uplinks and like.ports):
        return f"{like.name} is full, and no leaf with 'switch_ports' ports has uplinks that a new one could copy"
    above, ports = _lacking(like)[0]
    return (
        f"another {LEVELS[like.level]} needs {ports} of the ports of {above.name}, which has {len(above.free(1))} free"
    )


def _uncabled(plan: Plan) -> Iterator[tuple[Node, dict[str, str | None]]]:
    """Each node with no cable, and the ports that it is to use: those that its group uses, with their fabrics."""
    wiring = plan.wiring
    in_use: dict[str, dict[str, str | None]] = defaultdict(dict)
    for node in plan.site.nodes:
        for port in wiring.hosts.get(node.name, ()):
            in_use[node.group][port] = wiring.cable_at[End(node.name, port)].fabric
    for node in sorted(plan.hosts.values(), key=lambda node: node.role != "gpu"):
        if node.name not in wiring.hosts:
            yield node, in_use.get(node.group) or dict.fromkeys(node.hardware.fabric_ports())


def _allocated(plan: Plan, shape: Fabric, keeps_apart: bool) -> list[Cable]:
    tree = _Tree(plan, shape, keeps_apart)
    for node, fabrics in _uncabled(plan):
        adapters = node.hardware.fabric_ports()
        rails = [name for name, hca in adapters.items() if hca.use == "compute"] if shape.rail_optimised else []
        for name in (name for name in adapters if name in fabrics):
            end, hca = End(node.name, name), adapters[name]
            fabric = fabrics[name] or (hca.use if shape.storage == "separate" else "compute")
            rail = rails.index(name) if name in rails else None
            try:
                tree.cable(end, fabric, _Kind(node.group, name), rail, host_rate(shape, hca))
            except NoRoomError as error:
                raise NoRoomError(
                    f"there is no room for {end}: {error}. Nothing was written. Add fewer nodes, write their cables "
                    "into the list yourself, or remove the list to plan the fabric anew, which moves cables."
                ) from None
    return tree.added


def cables_to_add(plan: Plan) -> list[Cable]:
    """Ports that a group has on separate leaves stay so, unless only sharing a leaf makes the new nodes fit."""
    if not (new := next((node for node, ports in _uncabled(plan) if ports), None)):
        return []
    if (shape := plan.cluster.fabric) is None:
        raise RackwrightError(
            f"{new.name} has no cable, and the list does not say which ports are free. "
            "Add 'fabric' to cluster.yml, with the switches' 'speed' and 'switch_ports'."
        )
    if sockets := _WITH_INTERNAL_PORT.get((shape.speed, shape.switch_ports)):
        raise RackwrightError(
            f"fabric.switch_ports is {shape.switch_ports}, which counts ports that take no cable. Give {sockets}."
        )
    try:
        return _allocated(plan, shape, keeps_apart=True)
    except NoRoomError:
        return _allocated(plan, shape, keeps_apart=False)
