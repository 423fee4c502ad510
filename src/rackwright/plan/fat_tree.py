"""Cables a fat tree. A cable's ports follow from its node's number or its switch's, and from nothing else."""

from collections import defaultdict
from collections.abc import Iterator

from rackwright.plan.wiring import TWIN_CAGES, Cable, Switch
from rackwright.site.cables import End
from rackwright.site.fabric import NO_RAIL, WHOLE, Tree, groups_in_order, site_trees
from rackwright.site.model import Cluster, Fabric
from rackwright.site.rates import parse_rate
from rackwright.site.roster import Node


class _Builder:
    def __init__(self, cluster: Cluster, fabric: Fabric, tree: Tree) -> None:
        self.tree, self.fabric = tree, fabric
        self.groups = list(groups_in_order(cluster).items())
        self.port_names = [cluster.hardware(group).port_names() for _, group in self.groups]
        self.names = [tree.switch_names(level) for level in range(3)]
        self.leaf_at = {leaf: index for index, leaf in enumerate(tree.leaves)}
        self.switches: dict[str, Switch] = {}
        # Every reserved port is split at the start, since splitting one later resets it.
        self.split: dict[int, set[int]] = defaultdict(set)
        for (position, _), run in tree.runs.items():
            if fabric.split_ports and run.rate.width == 2:
                for slot in range(self.groups[position][1].capacity):
                    leaf, half = self._place(run.rail, run.start + slot * run.step)
                    self.split[leaf].add(half // WHOLE + 1)

    def _place(self, rail: int, half: int) -> tuple[int, int]:
        number, half = divmod(half, WHOLE * self.tree.down)
        return self.leaf_at[number, rail], half

    def _end(self, level: int, index: int, half: int) -> End:
        """A switch's port, by its place in half ports from 0. The first use of a switch puts it in the plan."""
        name = self.names[level][index]
        if name not in self.switches:
            rail = self.tree.leaves[index][1] if level == 0 else NO_RAIL
            split = tuple(sorted(self.split[index])) if level == 0 else ()
            self.switches[name] = Switch(
                *(name, self.tree.name, level, self.tree.switch_ports, split),
                rail=None if rail == NO_RAIL else rail,
                twin_cages=self.fabric.speed in TWIN_CAGES,
            )
        return End(name, half + 1 if self.switches[name].split_ports else half // WHOLE + 1)

    def host_cables(self, nodes: list[Node]) -> Iterator[Cable]:
        for position, (name, group) in enumerate(self.groups):
            runs = sorted((index, run) for (owner, index), run in self.tree.runs.items() if owner == position)
            for node in (node for node in nodes if node.group == name):
                for index, run in runs:
                    leaf, half = self._place(run.rail, run.start + (node.number - group.first_number) * run.step)
                    end = self._end(0, leaf, half)  # A retired node's leaf stays.
                    if node.state != "retired":
                        yield Cable(End(node.name, self.port_names[position][index]), end, run.rate, self.tree.name)

    def uplinks(self) -> Iterator[Cable]:
        tree, rate = self.tree, parse_rate(self.fabric.speed)
        bundle = tree.spine_links
        for leaf in self._present(0) if tree.count(1) else ():
            pod, place = divmod(leaf, tree.pod_leaves)
            for uplink in range(tree.up):
                spine, strand = divmod(pod * tree.up + uplink, bundle)
                above = self._end(1, spine, WHOLE * (place * bundle + strand))
                yield Cable(self._end(0, leaf, WHOLE * (tree.down + uplink)), above, rate, tree.name)
        bundle = tree.core_links
        for spine in self._present(1) if tree.count(2) else ():
            pod, plane = divmod(spine, tree.up)
            for uplink in range(tree.pod_leaves):
                core, strand = divmod(plane * tree.pod_leaves + uplink, bundle)
                above = self._end(2, core, WHOLE * (pod * bundle + strand))
                yield Cable(self._end(1, spine, WHOLE * (tree.pod_leaves + uplink)), above, rate, tree.name)

    def _present(self, level: int) -> list[int]:
        return [index for index, name in enumerate(self.names[level]) if name in self.switches]


def fat_trees(cluster: Cluster, fabric: Fabric, nodes: list[Node]) -> tuple[list[Switch], list[Cable]]:
    """The switches that today's nodes need, and the cables. The spines are sized for the full capacity."""
    switches: list[Switch] = []
    cables: list[Cable] = []
    for tree in site_trees(cluster):
        builder = _Builder(cluster, fabric, tree)
        cables += builder.host_cables(nodes)
        cables += builder.uplinks()
        switches += sorted(builder.switches.values(), key=lambda switch: (switch.level, switch.name))
    return switches, cables
