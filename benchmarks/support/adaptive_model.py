"""A model of a fat tree with adaptive routing. It knows the cables, and nothing of how the search sees them.

A flow's packets spread over all shortest paths. Switches that ``balance`` move load from a slow cable to those that
carry the same traffic. Others spread it evenly, and since the fabric is lossless, the slowest cable holds up every
flow that uses it. Real switches lie between the two. Busy cables also cost efficiency, and are shared unevenly.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from rackwright.fabric.routes import Flow, Part
from rackwright.plan.wiring import Wiring
from rackwright.site.cables import End

NOISE, EFFICIENCY = 0.02, 0.95
LOSS_WHEN_FULL, UNFAIRNESS_WHEN_FULL = 0.04, 0.03

Leaves = tuple[str, str]
Users = tuple[tuple[Leaves, float], ...]
"""The traffic that a cable carries: between which leaves, and which share of it."""


class AdaptiveFabric:
    def __init__(self, wiring: Wiring) -> None:
        self.peer = wiring.peer
        self.gbits_s = {end: cable.rate.gbits_s for end, cable in wiring.cable_at.items()}
        self.ports: dict[str, list[End]] = {switch.name: [] for switch in wiring.switches_of("compute")}
        for near, far in self.peer.items():
            if near.device in self.ports and far.device in self.ports:
                self.ports[near.device].append(near)
        self.hops, self.spread = cache(self._hops), lru_cache(2048)(self._spread)
        self.alike = lru_cache(8)(self._alike)

    def _hops(self, leaf: str) -> dict[str, int]:
        hops, queue = {leaf: 0}, [leaf]
        for switch in queue:
            for port in self.ports[switch]:
                if (other := self.peer[port].device) not in hops:
                    hops[other] = hops[switch] + 1
                    queue.append(other)
        return hops

    def _spread(self, leaves: Leaves) -> dict[End, float]:
        """Return the share of the packets that each port sends."""
        hops, shares, reached = self.hops(leaves[1]), {}, {leaves[0]: 1.0}
        while leaves[1] not in reached:
            onward: dict[str, float] = defaultdict(float)
            for switch, share in reached.items():
                ports = [port for port in self.ports[switch] if hops[self.peer[port].device] < hops[switch]]
                for port in ports:
                    shares[port] = share / len(ports)
                    onward[self.peer[port].device] += share / len(ports)
            reached = onward
        return shares

    def _alike(self, traffic: tuple[Leaves, ...]) -> list[tuple[Users, list[End]]]:
        """Group the ports that carry the same traffic the same number of hops from its end."""
        users: dict[End, list[tuple[Leaves, float]]] = defaultdict(list)
        for leaves in traffic:
            for port, share in self.spread(leaves).items():
                users[port].append((leaves, round(share, 12)))
        groups: dict[tuple[Users, int], list[End]] = defaultdict(list)
        for port, each in users.items():
            groups[tuple(each), self.hops(each[0][0][1])[port.device]].append(port)
        return [(each, ports) for (each, _), ports in groups.items()]

    def _slow_ports(self, faults: Mapping[Part, float]) -> dict[End, float]:
        """Return the share of its rate at which each port of a slow cable, node or switch works."""
        slow: dict[End, float] = {}
        for part, share in faults.items():
            ends = (
                [End(part.device, part.port)]
                if part.kind == "cable"
                else [e for e in self.peer if e.device == part.device]
            )
            for end in (*ends, *map(self.peer.__getitem__, ends)):
                slow[end] = min(slow.get(end, 1), share)
        return slow

    def with_faults(self, faults: Mapping[Part, float], balance: bool, chance: random.Random) -> "Faulty":
        return Faulty(self, self._slow_ports(faults), balance, chance)


class Faulty:
    def __init__(self, fabric: AdaptiveFabric, slow: Mapping[End, float], balance: bool, chance: random.Random) -> None:
        self.fabric, self.balance, self.chance = fabric, balance, chance
        self.gbits_s = fabric.gbits_s | {end: fabric.gbits_s[end] * share for end, share in slow.items()}

    def _loads(self, offered: Mapping[Leaves, float]) -> dict[Leaves, float]:
        """Return the load on the busiest cables between each two leaves, as a share of what they can carry."""
        loads = dict.fromkeys(offered, 0.0)
        for users, ports in self.fabric.alike(tuple(sorted(offered))):
            rates = list(map(self.gbits_s.__getitem__, ports))
            room = sum(rates) / len(rates) if self.balance else min(rates)
            load = sum(offered[leaves] * share for leaves, share in users) / room
            for leaves, _ in users:
                loads[leaves] = max(loads[leaves], load)
        return loads

    def rates(self, flows: Iterable[Flow], unfairness: float = UNFAIRNESS_WHEN_FULL) -> dict[Flow, float]:
        """Return what flows that run at the same time carry."""
        peer = self.fabric.peer
        ways = {(a, b): (peer[a].device, peer[b].device) for a, b in flows}
        assert len({a for a, _ in ways}) == len({b for _, b in ways}) == len(ways)
        alone = {(a, b): min(self.gbits_s[a], self.gbits_s[b]) for a, b in ways}
        offered: dict[Leaves, float] = defaultdict(float)
        for flow, leaves in ways.items():
            offered[leaves] += alone[flow]
        loads, rates = self._loads({leaves: rate for leaves, rate in offered.items() if len(set(leaves)) > 1}), {}
        for flow, leaves in ways.items():
            load = loads.get(leaves, 0)
            busy = min(load, 1)
            share = self.chance.gauss(1 - LOSS_WHEN_FULL * busy, unfairness * busy) if load else 1
            rates[flow] = EFFICIENCY * alone[flow] * share / max(load, 1)
        return rates

    def measured(self, gbits_s: float) -> float:
        return gbits_s * self.chance.gauss(1, NOISE)
