"""Finds the sets of uplinks and spines that traffic between two leaves crosses, whichever way each packet takes.

A subtree of height 0 is a leaf. One of height 1 is a pod: the leaves that spines join, with those spines. One of
height 2 adds the cores. Traffic crosses the uplinks of every subtree that holds only one of its two ends.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from rackwright.fabric.routes import Part
from rackwright.site.cables import End


def _heights(neighbours: Mapping[str, set[str]], leaves: Collection[str]) -> dict[str, int]:
    """Return how many hops each switch is from the nearest leaf."""
    heights, queue = dict.fromkeys(leaves, 0), list(leaves)
    for switch in queue:
        for other in sorted(neighbours[switch] - heights.keys()):
            heights[other] = heights[switch] + 1
            queue.append(other)
    return heights


def _subtrees(neighbours: Mapping[str, set[str]], heights: Mapping[str, int], height: int) -> list[set[str]]:
    """Group the switches that are joined by cables with an end below this height."""
    subtrees: list[set[str]] = []
    seen: set[str] = set()
    for leaf in (name for name in heights if not heights[name] and name not in seen):
        subtree, queue = {leaf}, [leaf]
        for switch in queue:
            joined = {other for other in neighbours[switch] - subtree if min(heights[switch], heights[other]) < height}
            subtree |= joined
            queue += joined
        subtrees.append(subtree)
        seen |= subtree
    return subtrees


class Tree:
    """A fabric's subtrees. A set is a part named by the first of its switches, with its height as the port."""

    def __init__(self, links: Mapping[End, End], leaves: Collection[str]) -> None:
        self.switches: dict[Part, list[str]] = {}
        """The switches of each set of spines, and those that each set of uplinks starts from."""
        self.ports: dict[Part, list[End]] = defaultdict(list)
        """The near end of each cable in a set of uplinks."""
        self._above: dict[str, list[Part]] = {leaf: [] for leaf in leaves}
        neighbours: dict[str, set[str]] = defaultdict(set)
        for near, far in links.items():
            neighbours[near.device].add(far.device)
        heights = _heights(neighbours, sorted(leaves))
        useful = set(leaves)  # A switch that joins nothing, such as a leaf with only storage, carries no flow.
        for height in range(max(heights.values(), default=0) + 2):
            uplinks_of: dict[str, Part] = {}
            for subtree in _subtrees(neighbours, heights, height):
                top = max(heights[name] for name in subtree & useful)
                switches = sorted(name for name in subtree & useful if heights[name] == top)
                uplinks = Part("uplinks", switches[0], height)
                self.switches[uplinks] = switches
                if height and top == height:
                    self.switches[uplinks._replace(kind="spines")] = switches
                uplinks_of |= dict.fromkeys(subtree, uplinks)
                for leaf in subtree.intersection(leaves):
                    self._above[leaf].append(uplinks)
            useful |= {name for name in heights if len({uplinks_of.get(other) for other in neighbours[name]}) > 1}
            for near, far in links.items():
                if (own := uplinks_of.get(near.device)) and far.device in useful and uplinks_of.get(far.device) != own:
                    self.ports[own].append(near)

    def apart(self, ours: str, theirs: str) -> list[tuple[Part, Part]] | None:
        """Return the uplinks that lead up from one leaf and down to the other, by height. None if there is no way."""
        steps = list(zip(self._above[ours], self._above[theirs], strict=True))
        return [(up, down) for up, down in steps if up != down] if steps[-1][0] == steps[-1][1] else None

    def between(self, ours: str, theirs: str) -> list[Part]:
        """Return the sets of uplinks and of spines between two leaves."""
        steps = self.apart(ours, theirs) or []
        uplinks = [part for step in steps for part in step]
        spines = [part._replace(kind="spines") for part in (*uplinks, self._above[ours][len(steps)])]
        return uplinks + [part for part in spines if part in self.switches]
