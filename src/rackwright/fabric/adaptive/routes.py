"""What is known of a flow's path under adaptive routing: its two cables, their leaves, and the sets between those."""

from dataclasses import dataclass
from functools import cache

from rackwright.fabric.adaptive.tree import Tree
from rackwright.fabric.routes import Flow, Part, Routes
from rackwright.site.cables import End


def _as_port(uplinks: Part, direction: str) -> End:
    """Return one direction of a set of uplinks, as a port that has the rate of them all."""
    return End(uplinks.device, f"{direction} {uplinks.port}")


@dataclass(eq=False)
class AdaptiveRoutes(Routes):
    """``tables`` must have a key for each switch. Its tables only keep flows apart, and blame nothing."""

    def __post_init__(self) -> None:
        links = {near: far for near, far in self.peer.items() if {near.device, far.device} <= self.tables.keys()}
        self.tree = Tree(links, {self.leaf(end) for ends in self.rails.values() for end in ends})
        self.sets_gbits_s = {
            _as_port(uplinks, direction): sum(self.gbits_s[end] for end in ports)
            for uplinks, ports in self.tree.ports.items()
            for direction in ("up", "down")
        }
        self.gbits_s = {**self.gbits_s, **self.sets_gbits_s}
        self._apart, self._between = cache(self.tree.apart), cache(self.tree.between)

    def leaf(self, adapter: End) -> str:
        return self.peer[adapter].device

    def leaves(self, flow: Flow) -> tuple[str, str]:
        return self.leaf(flow[0]), self.leaf(flow[1])

    def path(self, flow: Flow) -> tuple[End, ...]:
        """The first and the last port that send it on. It is empty if no cables join the two."""
        if flow[0] not in self.lids or flow[1] not in self.lids:
            return ()
        ours, theirs = self.leaves(flow)
        return (flow[0], self.peer[flow[1]]) if ours in self.tables and self._apart(ours, theirs) is not None else ()

    def uplinks(self, flow: Flow) -> list[End]:
        """The sets of uplinks that it crosses, each as one port."""
        steps = self._apart(*self.leaves(flow)) or ()
        return [port for up, down in steps for port in (_as_port(up, "up"), _as_port(down, "down"))]

    def claims(self, flow: Flow) -> tuple[End, ...]:
        """It needs room on the tables' path too: routing may be static after all, or for its service level."""
        return flow[0], *self.uplinks(flow), *super().path(flow)[1:-1], self.peer[flow[1]]

    def by_preference(self, hosts: list[str], flow: Flow) -> list[str]:
        """Put the hosts under its leaves first, since a path under one leaf is known."""
        leaves = set(self.leaves(flow))
        return sorted(hosts, key=lambda host: leaves.isdisjoint(map(self.leaf, self.rails[host])))

    def sets(self, flow: Flow) -> list[Part]:
        """The sets of uplinks and spines that could slow it."""
        return self._between(*self.leaves(flow))

    def parts(self, flow: Flow) -> list[Part]:
        ours, theirs = self.leaves(flow)
        return super().parts(flow) + ([Part("switch", ours), *self.sets(flow)] if ours != theirs else [])
