"""The search for faulty parts on RoCE rails, whose switches we cannot see. Each rail counts as one switch."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from rackwright.fabric.culprits import Search
from rackwright.fabric.routes import Flow, Pair, Routes
from rackwright.plan import Plan
from rackwright.site.cables import End
from rackwright.site.hardware import LINK_GBITS_S
from rackwright.site.roster import Node


def rail_ends(host: Node) -> list[End]:
    return [End(host.name, f"rail {number}") for number in range(len(host.rails))]


def ring(hosts: Sequence[str]) -> list[Pair]:
    """Pair each host with the next, so that each has two partners. Neighbours mostly share a leaf."""
    return list(zip(hosts, [*hosts[1:], *hosts[:1]], strict=True)) if len(hosts) > 1 else []


class RailRoutes(Routes):
    def path(self, flow: Flow) -> tuple[End, ...]:
        return (flow[0], self.peer[flow[1]]) if flow[0].port == flow[1].port else ()


def _routes(hosts: list[Node]) -> RailRoutes:
    peer: dict[End, End] = {}
    gbits_s: dict[End, float] = {}
    for number, host in enumerate(hosts):
        for end, hca in zip(rail_ends(host), host.hardware.roce_ports(), strict=True):
            socket = End(str(end.port), number)
            peer |= {end: socket, socket: end}
            gbits_s |= dict.fromkeys((end, socket), LINK_GBITS_S[hca.speed])
    rails = {host.name: rail_ends(host) for host in hosts}
    return RailRoutes(rails, peer, gbits_s, {}, {str(end.port): b"" for ends in rails.values() for end in ends})


class RailSearch(Search):
    """A search that holds every flow to the floor, since the cause of a slow one may lie between switches."""

    def __init__(self, plan: Plan, hosts: list[str], floor_gbits_s: float) -> None:
        routes = _routes([plan.hosts[name] for name in hosts])
        super().__init__(routes, plan.cluster.targets.rail_gbits_s, floor_gbits_s)

    def sweeps(self) -> list[list[Pair]]:
        pairs = ring(list(self.routes.rails))
        closing = [pairs.pop()] if len(pairs) % 2 else []
        return [each for each in (pairs[::2], pairs[1::2], closing) if each]

    def slow_flows(self, least_score: float) -> dict[Flow, list[float]]:
        """Return the flows that never reached the floor, with their rates."""
        rates = defaultdict(list)
        for measured in self.rounds:
            for flow, rate in measured.items():
                rates[flow].append(rate)
        return {flow: seen for flow, seen in rates.items() if max(seen) < self.floor_of(flow)}


def blame(flows: Collection[Flow], bad: Mapping[Flow, str]) -> dict[str, tuple[str, tuple[End, ...]]]:
    """Name the parts that account for the bad flows, each with what one of its flows showed, and its ends.

    A port is named if it failed with two partners and with no other did well, while one of those partners did.
    A rail is named if none of its ports did well. What is left is named by both its ends.
    """
    cleared = {end for flow in flows if flow not in bad for end in flow}
    partners = defaultdict(set)
    for source, target in bad:
        partners[source].add(target)
        partners[target].add(source)
    suspects = {end for end, others in partners.items() if end not in cleared and len(others) > 1}
    named = {end for end in suspects if partners[end] & cleared}
    dead = {end.port for end in suspects} - {end.port for end in cleared}
    parts: dict[str, tuple[str, tuple[End, ...]]] = {}
    for flow, what in bad.items():
        if ends := [end for end in flow if end in named]:
            parts |= {str(end): (what, (end,)) for end in ends if str(end) not in parts}
        elif rails := [str(end.port) for end in flow if end.port in dead]:
            parts.setdefault(rails[0], (what, ()))
        else:
            parts.setdefault(" to ".join(sorted(map(str, flow))), (what, flow))
    return parts
