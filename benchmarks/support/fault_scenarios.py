"""Seeded trials of the audit: plant faults in a simulated fabric, and see that it names those and no others."""

import random
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from rackwright.fabric.audit import Finding
from rackwright.lab.netfile import Net
from rackwright.plan import Plan, make_plan
from rackwright.plan.wiring import Cable, Wiring
from rackwright.site import load_site
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate

SHAPES = {
    "two levels, NDR, rails": ("dgx-h100", "speed: ndr, switch_ports: 48, rail_optimised: true"),
    "three levels, NDR, rails": ("dgx-h100", "speed: ndr, switch_ports: 24, levels: 3, rail_optimised: true"),
    "two levels, HDR100, 3:1": ("dgx-a100", "speed: hdr, switch_ports: 40, split_ports: true, oversubscription: 3"),
}
NODES = 34
_SITE = """\
format: 1
name: trials
domain: trials.test
state_url: /nonexistent
layers: {{base: external, ethernet: external, scratch: off, ca: off, minio: off}}
networks: {{management: {{cidr: 198.18.0.0/16}}}}
profiles: {{plain: {{}}}}
groups:
  mgmt: {{role: management, nodes: mgmt1, profile: plain, offset: 1, capacity: 1}}
  gpu: {{role: gpu, nodes: "gpu[0001-{nodes:04}]", profile: {profile}, offset: 2, capacity: {nodes}}}
fabric: {{{shape}}}
"""


def trial_site(folder: Path, profile: str, shape: str, nodes: int = NODES) -> Plan:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cluster.yml").write_text(_SITE.format(profile=profile, shape=shape, nodes=nodes))
    return make_plan(load_site(folder))


class Named(NamedTuple):
    """A fault as the audit must name it: by its code, and by its device or all its ports."""

    code: str
    what: str | frozenset[End]


def named(findings: Iterable[Finding]) -> list[Named]:
    whole = ("fabric.dead_switch", "fabric.host_dark")
    return [Named(f.code, f.part if f.code in whole else frozenset(f.ends)) for f in findings]


class Trial:
    """One to five faults. No two share a port, since two faults in one cable are one thing to mend."""

    def __init__(self, wiring: Wiring, seed: int) -> None:
        self.wiring, self.random, self.net = wiring, random.Random(seed), Net.of(wiring, seed)
        self.observer = wiring.cables[0].a
        self._used = set(wiring.cables[0][:2])
        self.faults: list[Named] = []
        kinds: list[Callable[[], Named | None]] = [
            *(self._missing, self._extra, self._swapped, self._wrong_rail, self._misplaced),
            *(self._narrow, self._slow, self._dead_switch, self._dark_host),
        ]
        for _ in range(self.random.randint(1, 5)):
            self.faults.append(next(fault for _ in range(1000) if (fault := self.random.choice(kinds)())))

    def _claim(self, *ends: End) -> bool:
        free = len(set(ends)) == len(ends) and self._used.isdisjoint(ends)
        self._used.update(ends if free else ())
        return free

    def _cable(self) -> Cable:
        return self.random.choice(self.wiring.cables)

    def _spare_port(self) -> End:
        spare = [End(name, port) for name, ports in self.net.switches.items() for port in range(1, ports + 1, 2)]
        return self.random.choice([end for end in spare if end not in self.wiring.peer])

    def _code(self, otherwise: str, *moves: tuple[Cable, End]) -> str:
        for cable, end in moves:
            rails = {self.wiring.switches[place.device].rail for place in (cable.b, end)}
            if cable.a.device in self.wiring.hosts and len(rails - {None}) == 2:
                return "fabric.wrong_rail"
        return otherwise

    def _missing(self) -> Named | None:
        a, b, _, _ = self._cable()
        if not self._claim(a, b):
            return None
        self.net.pull(a)
        return Named("fabric.missing", frozenset((a, b)))

    def _extra(self) -> Named | None:
        a, b = self._spare_port(), self._spare_port()
        if not self._claim(a, b):
            return None
        self.net.plug(a, b, self.wiring.cables[-1].rate)
        return Named("fabric.extra", frozenset((a, b)))

    def _swap(self, first: Cable, second: Cable) -> Named | None:
        if not self._claim(*first[:2], *second[:2]):
            return None
        self.net.swap(first.b, second.b)
        return Named(
            self._code("fabric.swapped", (first, second.b), (second, first.b)), frozenset(first[:2] + second[:2])
        )

    def _swapped(self) -> Named | None:
        first = self._cable()
        near = [
            cable
            for cable in self.wiring.cables
            if cable.b.device == first.b.device or cable.a.device == first.a.device
        ]
        return self._swap(first, self.random.choice(self.random.choice([near, self.wiring.cables])))

    def _wrong_rail(self) -> Named | None:
        host = self.random.choice(list(self.wiring.hosts))
        first, second = self.random.sample(list(self.wiring.hosts[host]), 2)
        return self._swap(self.wiring.cable_at[End(host, first)], self.wiring.cable_at[End(host, second)])

    def _misplaced(self) -> Named | None:
        cable, spare = self._cable(), self._spare_port()
        if not self._claim(cable.a, cable.b, spare):
            return None
        self.net.pull(cable.a)
        self.net.plug(cable.a, spare, cable.rate)
        return Named(self._code("fabric.misplaced", (cable, spare)), frozenset((cable.a, cable.b, spare)))

    def _degrade(self, code: str, change: Callable[[LinkRate], LinkRate]) -> Named | None:
        a, b, rate, _ = self._cable()
        if not self._claim(a, b):
            return None
        self.net.plug(a, b, change(rate))
        return Named(code, frozenset((a, b)))

    def _narrow(self) -> Named | None:
        return self._degrade("fabric.width", lambda rate: rate._replace(width=self.random.choice([1, rate.width // 2])))

    def _slow(self) -> Named | None:
        return self._degrade("fabric.speed", lambda rate: rate._replace(lane=self.random.choice(["sdr", "fdr", "edr"])))

    def _silence(self, device: str, code: str) -> Named | None:
        cabled = [end for pair in self.wiring.peer.items() if pair[0].device == device for end in pair]
        spare = [
            end for port in range(1, self.net.switches.get(device, 0) + 1) if (end := End(device, port)) not in cabled
        ]
        if not self._claim(*cabled, *spare):
            return None
        self.net.pull_all(device)
        return Named(code, device)

    def _dead_switch(self) -> Named | None:
        return self._silence(self.random.choice(list(self.wiring.switches)), "fabric.dead_switch")

    def _dark_host(self) -> Named | None:
        return self._silence(self.random.choice(list(self.wiring.hosts)), "fabric.host_dark")
