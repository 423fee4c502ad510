"""The wiring as one SVG picture: a row of switches for each level, and one line for each bundle of cables."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from xml.etree import ElementTree

from rackwright.fabric.audit import listing
from rackwright.plan.wiring import Wiring

Faults = Sequence[set[str]]
"""For each finding, the switches and hosts that it involves."""
_COLOURS = ("#cfe3f5", "#fbd9b5", "#cdebc5", "#f5c9c9", "#dfd3ee", "#e6d5c7", "#f7d7ea", "#eeeeb9")
_FAULT = "#cf222e"
_ROW, _BOX, _MARGIN, _CHARACTER = 130, 26, 20, 7


def _add(parent: ElementTree.Element, tag: str, text: str | None = None, **attributes: object) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {key.replace("_", "-"): str(v) for key, v in attributes.items()})
    element.text = text
    return element


def _draw(svg: ElementTree.Element, wiring: Wiring, fabric: str, top: int, faults: Faults) -> tuple[int, int]:
    """Return the width, and the top of what may come next."""
    switches, counts = wiring.switches_of(fabric), wiring.counts()[fabric]
    levels = sorted({switch.level for switch in switches}, reverse=True)
    rows = [[switch for switch in switches if switch.level == level] for level in levels]
    box = _CHARACTER * max([12, *(len(switch.name) for switch in switches)]) + 12
    summary = ", ".join(f"{count} {kind}" for kind, count in counts["switches"].items())
    title = (
        f"{fabric} fabric. Switches: {summary}. Cables: {', '.join(f'{n} {k}' for k, n in counts['cables'].items())}"
    )
    width = max(max(map(len, rows), default=0) * (box + 10), _CHARACTER * len(title))
    _add(svg, "text", title, x=_MARGIN, y=top + 14, font_weight="bold")
    centres = {
        switch.name: (round(_MARGIN + (index + 0.5) * width / len(row)), top + 50 + depth * _ROW)
        for depth, row in enumerate(rows)
        for index, switch in enumerate(row)
    }
    bundles: Counter[tuple[str, ...]] = Counter()
    hosts: dict[str, list[str]] = defaultdict(list)
    for a, b, _, _ in wiring.cables:
        if a.device in centres and b.device in centres:
            bundles[tuple(sorted((a.device, b.device)))] += 1
        elif b.device in centres:
            hosts[b.device].append(a.device)
    for (first, second), count in bundles.items():
        (x1, y1), (x2, y2) = centres[first], centres[second]
        line = _add(
            svg, "line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="#57708a", stroke_opacity=0.5, stroke_width=count**0.5
        )
        if any({first, second} <= devices for devices in faults):
            line.attrib |= {"stroke": _FAULT, "stroke-opacity": "1", "stroke-width": "4"}
        _add(line, "title", f"{first} to {second}: {count} cables")
    for switch in switches:
        (x, y), names = centres[switch.name], list(dict.fromkeys(hosts[switch.name]))
        group = _add(svg, "g", text_anchor="middle")
        _add(group, "title", f"{switch.name}: {listing(names) or 'no hosts'}")
        fill = "#e8e8e8" if switch.rail is None else _COLOURS[switch.rail % len(_COLOURS)]
        edge = (
            {"stroke": _FAULT, "stroke_width": 4} if any(switch.name in each for each in faults) else {"stroke": "#333"}
        )
        _add(group, "rect", None, x=x - box // 2, y=y - _BOX // 2, width=box, height=_BOX, rx=4, fill=fill, **edge)
        _add(group, "text", switch.name, x=x, y=y + 4)
        notes = ([f"rail {switch.rail}"] if switch.rail is not None else []) + (
            [f"{len(hosts[switch.name])} host ports"] if names else []
        )
        notes += names[:1] + [f"to {names[-1]}" for _ in names[1:2]] if switch.level == 0 else []
        for index, note in enumerate(notes):
            _add(group, "text", note, x=x, y=y + _BOX + 2 + 14 * index, font_size=10)
    return width + 2 * _MARGIN, top + 50 + len(rows) * _ROW


def picture(wiring: Wiring, faults: Faults = ()) -> str:
    svg = ElementTree.Element(
        "svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "12"}
    )
    _add(svg, "rect", width="100%", height="100%", fill="white")
    width, top = 0, _MARGIN
    for fabric in wiring.fabrics:
        needed, top = _draw(svg, wiring, fabric, top, faults)
        width = max(width, needed)
    svg.attrib |= {"width": str(width), "height": str(top), "viewBox": f"0 0 {width} {top}"}
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
