"""Sorts the nodes into kinds of server. A node that has lost a part stays among its like."""

import re
from collections import defaultdict
from collections.abc import Iterator

from rackwright.fabric.adopt import NUMBERED
from rackwright.operations.discover.found import Facts, usual


def family(name: str) -> str:
    """Return a name without its number."""
    return f"{parts[1]}#{parts[3] or ''}" if (parts := NUMBERED.fullmatch(name)) else name


def stem(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", family(name)).strip("-")


def _by_layout(names: list[str], nodes: dict[str, Facts]) -> Iterator[list[str]]:
    """Servers with their GPUs at other addresses have their adapters elsewhere too, and need a profile of their own."""
    slots = {name: set(nodes[name]["gpus"]["on_bus"]) for name in names}
    while slots:
        _, layout = usual((len(own), tuple(sorted(own))) for own in slots.values() if own) or (0, ())
        alike = [name for name, own in slots.items() if own <= {*layout} or own >= {*layout}]
        yield alike
        slots = {name: own for name, own in slots.items() if name not in alike}


def kinds(nodes: dict[str, Facts]) -> list[list[str]]:
    """A kind has one product and one model of GPU. A node that shows no GPU is known by its name and product."""
    models = {name: usual(facts["gpus"]["on_bus"].values()) for name, facts in nodes.items()}
    siblings: dict[tuple[str, str], list[str | None]] = defaultdict(list)
    for name, facts in nodes.items():
        siblings[family(name), facts.get("product", "")].append(models[name])
    inherited = {key: usual(own) if 2 * own.count(None) <= len(own) else None for key, own in siblings.items()}
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in sorted(nodes):
        product = nodes[name].get("product", "")
        found[product, models[name] or inherited[family(name), product] or family(name)].append(name)
    return [alike for names in found.values() for alike in _by_layout(names, nodes)]
