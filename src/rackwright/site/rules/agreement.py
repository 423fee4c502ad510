"""Rules that refuse two statements about one thing, if they disagree. Otherwise the later would silently win."""

from collections.abc import Iterable, Iterator

from rackwright.site.infiniband import InfiniBand
from rackwright.site.problems import Place, Problem
from rackwright.site.ranges import expand
from rackwright.site.rules.subject import Subject

Statement = tuple[str, str, object, Place]
"""Of which node or switch, which of its settings, the value, and where it is written."""
_REMEDY = "Give it once: remove one of the two, or leave it out of the range."


def _conflicts(subject: Subject, statements: Iterable[Statement]) -> Iterator[Problem]:
    earlier: dict[tuple[str, str], tuple[object, Place]] = {}
    for name, setting, value, place in statements:
        other, there = earlier.setdefault((name, setting), (value, place))
        if other != value:
            message = f"{name}'s {setting} is {value} here, and {other} on line {subject.document.line(there)}"
            yield subject.problem(place, message, _REMEDY)


def _of_nodes(subject: Subject) -> Iterator[Statement]:
    for entry, settings in subject.cluster.nodes.items():
        for name in expand(entry):
            if settings.state:
                yield name, "state", settings.state, ("nodes", entry, "state")
            if settings.scheduler:
                yield name, "scheduler", settings.scheduler, ("nodes", entry, "scheduler")
            for network, address in settings.addresses.items():
                yield name, f"{network} address", address, ("nodes", entry, "addresses", network)


def _of_switches(subject: Subject) -> Iterator[Statement]:
    for entry, settings in subject.cluster.infiniband.switches.items():
        for name, own in InfiniBand.model_construct(switches={entry: settings}).each_switch().items():
            for key, value in own:
                if value is not None:
                    shown = f"{value:#018x}" if key == "guid" else value
                    yield name, key, shown, ("infiniband", "switches", entry, key)


def entries(subject: Subject) -> Iterator[Problem]:
    yield from _conflicts(subject, _of_nodes(subject))
    yield from _conflicts(subject, _of_switches(subject))


def letter_case(subject: Subject) -> Iterator[Problem]:
    """Names lose their capitals, so of GPU01 and gpu01 only one entry would remain."""
    seen: dict[Place, Place] = {}
    for place in subject.document.lines:
        if place[:-1] in (("nodes",), ("infiniband", "switches")):
            first = seen.setdefault((*place[:-1], str(place[-1]).lower()), place)
            if first != place:
                message = f"duplicate key '{place[-1]}', first given on line {subject.document.line(first)}"
                yield subject.problem(place, message, "Keep one of the two.")


def bmc_addresses(subject: Subject) -> Iterator[Problem]:
    given = {name: (value, place) for name, setting, value, place in _of_nodes(subject) if setting == "bmc address"}
    for row in subject.rows:
        if row.bmc_address and row.name in given and given[row.name][0] != row.bmc_address:
            address, place = given[row.name]
            there = f"{address} in cluster.yml:{subject.document.line(place)}"
            message = f"{row.name}'s bmc_address is {row.bmc_address} here, and {there}"
            yield row.problem("bmc_address", message, "Correct or remove one of the two.")


RULES = (entries, letter_case, bmc_addresses)
