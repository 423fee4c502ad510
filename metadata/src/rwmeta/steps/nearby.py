"""Finds whether a position lies near any of a set, among millions."""

import math
from collections import defaultdict
from itertools import product

Point = tuple[float, ...]
_Box = tuple[int, ...]
# The Earth's smallest radius of curvature, so that no distance comes out longer than it is.
_RADIUS_M = 6_335_439
_FINE = 10


def point(latitude: float, longitude: float) -> Point:
    """Metres from the Earth's centre, which have no seam at the poles or the date line."""
    north, east = math.radians(latitude), math.radians(longitude)
    across = _RADIUS_M * math.cos(north)
    return across * math.cos(east), across * math.sin(east), _RADIUS_M * math.sin(north)


class Points:
    """Points in boxes as wide as the distance. Finer boxes within them keep a much-driven road quick to pass over."""

    def __init__(self, metres: float) -> None:
        self._metres = metres
        self._boxes: dict[_Box, dict[Point, set[Point]]] = defaultdict(lambda: defaultdict(set))

    def _box(self, at: Point) -> _Box:
        return tuple(int(axis // self._metres) for axis in at)

    def add(self, at: Point) -> None:
        side = self._metres / _FINE
        self._boxes[self._box(at)][tuple((axis // side + 0.5) * side for axis in at)].add(at)

    def has_near(self, at: Point) -> bool:
        reach = self._metres * (1 + 1 / _FINE)
        for box in product(*((axis - 1, axis, axis + 1) for axis in self._box(at))):
            for centre, points in self._boxes.get(box, {}).items():
                if math.dist(at, centre) <= reach and any(math.dist(at, other) <= self._metres for other in points):
                    return True
        return False
