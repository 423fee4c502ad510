"""A graph as SVG, in rows. Graphviz would lay it out better, but pip cannot install it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from graphlib import TopologicalSorter
from html import escape
from typing import NamedTuple, TypeVar

from rwmeta.api import Build, Graph, Link

K = TypeVar("K", bound=Hashable)
COLOURS = {
    **dict.fromkeys(("dataset", "running", "validated"), "#dbeafe"),
    **dict.fromkeys(("model", "succeeded", "reused", "production"), "#dcfce7"),
    **dict.fromkeys(("report", "preempted", "stopped", "cancelled"), "#fef9c3"),
    **dict.fromkeys(("failed", "lost"), "#fecaca"),
}
"""By a version's kind or stage, or a task's state."""
HEIGHT, ROW, GAP, LETTER = 28, 76, 24, 7.3


class Box(NamedTuple):
    label: str
    kind: str
    parents: Sequence[Hashable]
    address: str | None = None


def svg(graph: Graph, address: Callable[[Build | Link], str | None] = lambda _: None, upwards: bool = False) -> str:
    """Draw a lineage. ``address`` gives each box's link."""
    boxes: dict[str, Box] = {}

    def version(link: Link, *makers: str) -> str:
        label = f"{link.volume} v{link.version}"
        if makers or label not in boxes:
            boxes[label] = Box(label, link.kind, makers, address(link))
        return label

    for build in graph.builds:
        label = f"{build.workflow}/{build.task} #{build.id}"
        boxes[label] = Box(label, "build", [version(link) for link in build.inputs], address(build))
        for link in build.outputs:
            version(link, label)
    return draw(boxes, upwards)


def _rows(boxes: Mapping[Hashable, Box]) -> list[list[Hashable]]:
    depth: dict[Hashable, int] = {}
    below = defaultdict(list)
    for key in TopologicalSorter({key: box.parents for key, box in boxes.items()}).static_order():
        depth[key] = 1 + max((depth[parent] for parent in boxes[key].parents), default=-1)
        for parent in boxes[key].parents:
            below[parent].append(depth[key])
    rows: list[list[Hashable]] = [[] for _ in range(max(depth.values(), default=0) + 1)]
    for key, box in boxes.items():  # A source sits just above its first reader.
        rows[depth[key] if box.parents else min(below[key], default=1) - 1].append(key)
    return rows


def draw(given: Mapping[K, Box], upwards: bool = False) -> str:
    """Draw boxes below their parents, or with ``upwards`` above them."""
    boxes: dict[Hashable, Box] = {key: given[key] for key in given}
    rows, wide = _rows(boxes), {key: len(box.label) * LETTER + 16 for key, box in boxes.items()}
    spans = [sum(wide[key] + GAP for key in row) + GAP for row in rows]
    width = max(spans)
    centre: dict[Hashable, float] = {}
    top: dict[Hashable, int] = {}
    for level, (row, span) in enumerate(zip(rows, spans, strict=True)):
        left = (min(width, 1200) - min(span, 1200)) / 2 + GAP  # A narrow row of a wide graph stays on the first screen.
        above = {key: [centre[parent] for parent in boxes[key].parents] or [0] for key in row}
        for key in sorted(row, key=lambda key: (sum(above[key]) / len(above[key]), boxes[key].label)):
            centre[key], top[key] = left + wide[key] / 2, GAP + (len(rows) - 1 - level if upwards else level) * ROW
            left += wide[key] + GAP

    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{len(rows) * ROW}" '
        'font-family="monospace" font-size="12" text-anchor="middle">',
        '<marker id="a" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto">'
        '<path d="M0 0L8 4L0 8z" fill="#6b7280"/></marker><rect width="100%" height="100%" fill="white"/>',
    ]
    lines += [
        f'<path d="M{centre[parent]:.0f} {top[parent] + HEIGHT * (not upwards)}L{centre[key]:.0f} '
        f'{top[key] + HEIGHT * upwards}" stroke="#6b7280" marker-end="url(#a)"/>'
        for key, box in boxes.items()
        for parent in box.parents
    ]
    for key, box in boxes.items():
        shape = (
            f'<rect x="{centre[key] - wide[key] / 2:.0f}" y="{top[key]}" width="{wide[key]:.0f}" height="{HEIGHT}" '
            f'rx="{0 if box.kind == "build" else 12}" fill="{COLOURS.get(box.kind, "#f3f4f6")}" stroke="#6b7280"/>'
            f'<text x="{centre[key]:.0f}" y="{top[key] + 18}">{escape(box.label)}</text>'
        )
        lines.append(f'<a href="{escape(box.address)}">{shape}</a>' if box.address else shape)
    return "\n".join([*lines, "</svg>\n"])
