"""Compares a fabric's cables with the plan. One cause gives one finding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from rackwright.fabric.identify import Identities
from rackwright.fabric.labels import switch_label
from rackwright.node.readers.ibnetdiscover import Port, Topology
from rackwright.plan.wiring import Wiring
from rackwright.site.cables import End
from rackwright.site.rates import LANE_GBITS_S, LinkRate

_LISTED = 6


class Finding(NamedTuple):
    fabric: str
    part: str
    code: str
    message: str
    ends: tuple[End, ...] = ()


def listing(names: Iterable[object]) -> str:
    words = [str(name) for name in names]
    return ", ".join(words[:_LISTED]) + (f" and {len(words) - _LISTED} more" if len(words) > _LISTED else "")


def merge(dumps: Iterable[Topology]) -> Topology:
    """Separate fabrics are audited together, so that a cable in the wrong one is one finding."""
    whole = Topology()
    for dump in dumps:
        whole.devices |= dump.devices
        whole.links |= dump.links
        whole.port_guids |= dump.port_guids
        whole.lids |= dump.lids
        whole.complaints += dump.complaints
    return whole


class Audit:
    def __init__(self, wiring: Wiring, found: Topology) -> None:
        self.wiring, self.found = wiring, found
        self.identities = Identities(wiring, found)
        self.ends = {port: self.identities.end(port) or self._stranger(port) for port in found.links}
        """Every port of the dump, by its name in the plan or else by what it says of itself."""
        self.actual = {end: self.ends[found.links[port].peer] for port, end in self.ends.items()}
        self.seen = {wiring.switches[name].fabric for name in self.identities.switches.values()}
        """The fabrics that the dump shows."""
        self.seen |= {wiring.cable_at[a].fabric for a, b in self.actual.items() if wiring.peer.get(a) == b}

    def _stranger(self, port: Port) -> End:
        device = self.found.devices[port[0]]
        if device.kind == "switch":
            return End(f"unplanned switch {port[0]:#018x}", port[1])
        return End(
            f"unplanned adapter {port[0]:#018x}",
            f"{device.description!r}" + (f" port {port[1]}" if port[1] > 1 else ""),
        )

    def say(self, end: End) -> str:
        socket = self.wiring.socket(end)
        return f"{end} ({socket})" if socket else str(end)

    def cable_name(self, end: End) -> str:
        """The cable that is in this port now, with a host's end or the lower switch's first."""
        first, second = sorted((end, self.actual[end]), key=self._height)
        return f"cable {first} to {second}"

    def _height(self, end: End) -> tuple[int, str, str]:
        switch = self.wiring.switches.get(end.device)
        return switch.level if switch else -1 if isinstance(end.port, str) else 3, end.device, f"{end.port:>3}"

    def fabric_of(self, ends: Iterable[End]) -> str:
        switches, cables = self.wiring.switches, self.wiring.cable_at
        fabrics = {
            switches[e.device].fabric if e.device in switches else cables[e].fabric
            for e in ends
            if e.device in switches or e in cables
        }
        return min(fabrics & self.seen or self.seen or self.wiring.fabrics)

    def in_service(self, ends: Iterable[End]) -> bool:
        """False if the only hosts among these ends are spares or in maintenance."""
        states = [port.in_service for end in ends if (port := self.wiring.host_port(end))]
        return not states or any(states)

    @cached_property
    def cabling(self) -> list[Finding]:
        wiring, present = self.wiring, set(self.identities.switches.values())
        dead = {name for name, switch in wiring.switches.items() if switch.fabric in self.seen and name not in present}
        unsplit = {name for guid, name in self.identities.switches.items() if self.identities.lacks_split(guid, name)}
        wanted = {
            end: other
            for a, b, _, fabric in wiring.cables
            if self.actual.get(a) != b and a.device not in dead and b.device not in dead
            if not (b.device in unsplit and int(b.port) % 2 == 0 and a not in self.actual)
            if fabric in self.seen or a in self.actual
            for end, other in ((a, b), (b, a))
        }
        wrong = {end: other for end, other in self.actual.items() if wiring.peer.get(end) != other}
        findings = [*self._dead_switches(dead), *self._misnamed_switches()]
        for name in sorted(unsplit):
            message = (
                f"its ports {listing(wiring.switches[name].split_ports)} are not split, so their second legs are dark"
            )
            findings.append(Finding(wiring.switches[name].fabric, name, "fabric.not_split", message))
        knots = [ends for ends in _knots(wanted, wrong) if self.in_service(ends)]
        return findings + list(self._sort_out(knots, wanted, wrong))

    def _dead_switches(self, dead: set[str]) -> Iterator[Finding]:
        pairs = {(a.device, b.device) for a, b in self.wiring.peer.items() if a.device in dead} if dead else set()
        for fabric in sorted(self.seen):
            names = [switch.name for switch in self.wiring.switches_of(fabric)]
            lost = [name for name in names if name in dead]
            if len(lost) > max(len(names) / 2, 1):
                seen = listing(name for name in names if name not in dead)
                message = f"of its {len(names)} switches, only {seen} can be reached from where the dump was made"
                yield Finding(fabric, f"{fabric} fabric", "fabric.cut_off", message)
                continue
            # A switch that only dead switches lead to may be healthy.
            bordering = {name for name, other in pairs if other in self.wiring.switches and other not in dead}
            for name in (name for name in lost if name in bordering):
                cables = sum(end.device == name for end in self.wiring.peer)
                behind = sorted(other for own, other in pairs if own == name and other in dead - bordering)
                message = f"it does not answer, and none of its {cables} cables has a link"
                if behind:
                    message += f". It hides {listing(behind)}"
                yield Finding(fabric, name, "fabric.dead_switch", message)

    def _misnamed_switches(self) -> Iterator[Finding]:
        called = {name: switch_label(self.found.devices[g].description) for g, name in self.identities.switches.items()}
        for name, label in sorted(called.items()):
            if label and label != name and label in self.wiring.switches and not (called.get(label) == name > label):
                message = f"the switch that calls itself {label} is cabled as {name}"
                if called.get(label) == name:
                    message += ", and the other way round"
                yield Finding(self.wiring.switches[name].fabric, name, "fabric.switch_misplaced", message)

    def _sort_out(self, knots: list[list[End]], wanted: dict[End, End], wrong: dict[End, End]) -> Iterator[Finding]:
        """Join the knots that share a cause: a host that is off, or a device that the plan lacks."""
        linked = {end.device for end in self.actual}
        strangers = {
            end: self.identities.labels[port].host
            for port, end in self.ends.items()
            if end in wrong and port in self.identities.labels
        }
        dark: dict[str, list[End]] = defaultdict(list)
        unplanned: dict[str, list[End]] = defaultdict(list)
        for ends in knots:
            first = min(ends, key=self._height)
            foreign = [
                end for end in ends if end.device not in self.wiring.switches and end.device not in self.wiring.hosts
            ]
            if len(ends) == 2 and first in wanted and first.device not in linked and first.device in self.wiring.hosts:
                dark[first.device].append(first)
            elif switch := next((end for end in foreign if isinstance(end.port, int)), None):
                unplanned[switch.device] += [end for end in ends if end.device == switch.device]
            elif len(ends) == 2 and foreign:
                unplanned[strangers.get(foreign[0]) or foreign[0].device].append(foreign[0])
            else:
                yield self._knot(ends, wanted, wrong)
        for host, ends in dark.items():
            if len(ends) == 1:
                yield self._knot([ends[0], wanted[ends[0]]], wanted, wrong)
            else:
                message = f"none of its ports has a link: {listing(end.port for end in ends)}"
                yield Finding(self.fabric_of(ends), host, "fabric.host_dark", message, tuple(ends))
        for device, ends in unplanned.items():
            far = tuple(wrong[end] for end in ends)
            what = f"a cable from {ends[0].port}" if len(ends) == 1 and isinstance(ends[0].port, str) else "it"
            message = f"the plan does not have {what}, at {listing(map(self.say, far))}"
            yield Finding(self.fabric_of(far), device, "fabric.extra", message, far)

    def _knot(self, ends: list[End], wanted: dict[End, End], wrong: dict[End, End]) -> Finding:
        """``ends`` is a path or a ring along which wanted and wrong cables alternate."""
        fabric, say = self.fabric_of(ends), self.say
        if len(ends) == 2:
            a, b = sorted(ends, key=self._height)
            if a in wanted:
                message = f"there is no link between {say(a)} and {say(b)}"
                return Finding(fabric, f"cable {a} to {b}", "fabric.missing", message, (a, b))
            message = f"the plan has no cable between {say(a)} and {say(b)}"
            return Finding(fabric, f"cable {a} to {b}", "fabric.extra", message, (a, b))

        def effort(kept: list[End]) -> tuple[int, int, int]:
            moved = [wrong[end] for end in kept if end in wrong]
            return len(kept), len({end.device for end in moved}), sum(isinstance(end.port, str) for end in moved)

        # Every other end stays plugged in. Choose those that leave the least walking.
        kept = sorted(min(ends[::2], ends[1::2], key=effort), key=self._height)
        steps = []
        for end in kept:
            if end in wanted and end in wrong:
                steps.append(f"the cable from {say(end)} is in {say(wrong[end])}: move it to {say(wanted[end])}")
            elif end in wanted:
                steps.append(f"connect {say(end)} to {say(wanted[end])}")
            else:
                steps.append(f"remove the cable from {say(end)} to {say(wrong[end])}")
        is_swap = all(end in wanted and end in wrong for end in ends)
        code = "fabric.swapped" if is_swap else "fabric.misplaced"
        if off_rail := [end for end in ends if end in wrong and self._off_rail(end, wrong[end])]:
            code = "fabric.wrong_rail"
            steps[0] = f"{listing(sorted(off_rail, key=self._height))}: wrong rail; {steps[0]}"
        cables = list(dict.fromkeys(self.cable_name(end) for end in kept if end in wrong))
        part = " and ".join(cables) if len(cables) < 3 else f"{cables[0]} and {len(cables) - 1} more"
        return Finding(fabric, part, code, "; ".join(steps), tuple(ends))

    def _off_rail(self, end: End, far: End) -> bool:
        switches, planned = self.wiring.switches, self.wiring.peer.get(end)
        if isinstance(end.port, int) or planned is None or not {planned.device, far.device} <= switches.keys():
            return False
        rails = switches[planned.device].rail, switches[far.device].rail
        return None not in rails and rails[0] != rails[1]

    @cached_property
    def rates(self) -> list[Finding]:
        """The cables that are in their place, but slower than planned."""
        slow: list[Finding] = []
        healthy: set[str] = set()
        for port, end in self.ends.items():
            cable = self.wiring.cable_at.get(end)
            if cable is None or cable.a != end or self.actual[end] != cable.b or not self.in_service(cable[:2]):
                continue
            link, planned = self.found.links[port], cable.rate
            found = LinkRate(link.width, link.speed)
            if found.lane in LANE_GBITS_S and found.gbits_s >= planned.gbits_s:
                healthy.update((cable.a.device, cable.b.device))
                continue
            code = "fabric.width" if found.width < planned.width else "fabric.speed"
            message = f"it runs at {found}, not {planned}"
            slow.append(Finding(cable.fabric, f"cable {cable.a} to {cable.b}", code, message, cable[:2]))
        by_switch: dict[str, list[Finding]] = defaultdict(list)
        for finding in slow:
            for name in {end.device for end in finding.ends} & self.wiring.switches.keys() - healthy:
                by_switch[name].append(finding)
        whole = {name: findings for name, findings in by_switch.items() if len(findings) > 2}
        joined = [
            Finding(
                first.fabric, name, first.code, f"all its {len(rest) + 1} links are slow; of the first, {first.message}"
            )
            for name, (first, *rest) in whole.items()
        ]
        return joined + [finding for finding in slow if not any(end.device in whole for end in finding.ends)]


def _knots(wanted: dict[End, End], wrong: dict[End, End]) -> Iterator[list[End]]:
    """Each end has at most one cable of either kind, so they form paths and rings. Yield each in order."""
    done: set[End] = set()
    every = list({**wanted, **wrong})
    for start in sorted(every, key=lambda end: end in wanted and end in wrong):  # The tips of paths come first.
        ends, end, step = [], start, wanted if start in wanted else wrong
        while end not in done:
            done.add(end)
            ends.append(end)
            end, step = step.get(end, end), wrong if step is wanted else wanted
        if ends:
            yield ends
