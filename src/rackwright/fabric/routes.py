"""Which way traffic takes through a fabric, by its switches' forwarding tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rackwright.site.cables import End

Flow = tuple[End, End]
"""From one adapter to another."""
Pair = tuple[str, str]
_MOST_HOPS = 16


class Part(NamedTuple):
    kind: str
    """node, switch, cable, or lane: the direction of a cable in which ``port`` sends.

    Adaptive routing adds uplinks and spines, each of which is a whole set.
    """
    device: str
    port: str | int = ""


@dataclass(eq=False)
class Routes:
    rails: Mapping[str, Sequence[End]]
    """The compute ports of each host that takes part, in the order of the rails."""
    peer: Mapping[End, End]
    gbits_s: Mapping[End, float]
    """The rate of the cable in each port."""
    lids: Mapping[End, int]
    tables: Mapping[str, bytes]
    """For each switch, the port that leads to each LID."""
    _paths: dict[Flow, tuple[End, ...]] = field(default_factory=dict)
    _parts: dict[End, tuple[Part, ...]] = field(default_factory=dict)

    def path(self, flow: Flow) -> tuple[End, ...]:
        """The ports that send it on. It is empty if the tables lead nowhere."""
        if flow not in self._paths:
            ends, lid = [flow[0]], self.lids.get(flow[1], 0)
            while (reached := self.peer.get(ends[-1])) and len(ends) < _MOST_HOPS:
                if lid >= len(table := self.tables.get(reached.device, b"")):
                    break
                ends.append(End(reached.device, table[lid]))
            self._paths[flow] = tuple(ends) if reached == flow[1] and flow[0] in self.lids else ()
        return self._paths[flow]

    def claims(self, flow: Flow) -> tuple[End, ...]:
        """The ports on which it needs room, from its adapter to the last switch."""
        return self.path(flow)

    def by_preference(self, hosts: list[str], flow: Flow) -> list[str]:
        """Order the hosts that could replace one end of a flow. Where every path is known, any will do."""
        return hosts

    def flows(self, pair: Pair) -> list[Flow]:
        """Both ways, on every rail that both hosts have.

        A misplaced cable can send two rails over one uplink, where each would look slow. Then only the first runs.
        """
        ends = zip(self.rails[pair[0]], self.rails[pair[1]], strict=False)
        flows: list[Flow] = []
        load: dict[End, float] = {}
        for flow in (flow for a, b in ends for flow in ((a, b), (b, a)) if self.path(flow)):
            uplinks = self.claims(flow)[1:-1]
            rate = self.line_rate(flow) if uplinks else 0
            if all(end not in load or round(load[end] + rate) <= round(self.gbits_s[end]) for end in uplinks):
                flows.append(flow)
                load |= {end: load.get(end, 0) + rate for end in uplinks}
        return flows

    def line_rate(self, flow: Flow) -> float:
        return min(self.gbits_s[flow[0]], self.gbits_s[flow[1]])

    def cable(self, end: End) -> Part:
        """By its adapter's end, or else by the one that sorts first."""
        return Part("cable", *min(end, self.peer[end], key=lambda each: (each.device in self.tables, str(each))))

    def parts(self, flow: Flow) -> list[Part]:
        """All that could slow it."""
        parts = [Part("node", flow[1].device)]
        for end in self.path(flow):
            if end not in self._parts:
                owner = Part("switch" if end.device in self.tables else "node", end.device)
                self._parts[end] = owner, self.cable(end), Part("lane", *end)
            parts += self._parts[end]
        return parts

    def whole(self, part: Part) -> Part:
        """What a person can touch."""
        return self.cable(End(part.device, part.port)) if part.kind == "lane" else part
