"""The InfiniBand wiring: every switch and every cable."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rackwright.site.cables import End
from rackwright.site.fabric import LEVELS
from rackwright.site.rates import LinkRate

TWIN_CAGES = ("ndr", "xdr")


class Cable(NamedTuple):
    a: End
    """The host's end, or the lower switch's."""
    b: End
    rate: LinkRate
    fabric: str


@dataclass(frozen=True)
class Switch:
    name: str
    fabric: str
    level: int
    ports: int | None = None
    """Before any is split. A cable list alone does not say."""
    split_ports: tuple[int, ...] = ()
    """With any, port N is numbered 2N - 1, and the second half of a split one 2N."""
    rail: int | None = None
    twin_cages: bool = False
    """True if each socket holds two ports, as on NDR and XDR switches."""

    def socket(self, port: int) -> str:
        """Where a port is on the front panel, if its number does not say so."""
        whole = (port + 1) // 2 if self.split_ports else port
        place = f"cage {(whole + 1) // 2}/{2 - whole % 2}" if self.twin_cages else f"socket {whole}"
        if whole in self.split_ports:
            return f"{place} leg {2 - port % 2}"
        return place if self.twin_cages or self.split_ports else ""


class HostPort(NamedTuple):
    use: str = "compute"
    pci: str | None = None
    rail: int | None = None
    in_service: bool = True
    """False for a spare or a node in maintenance, whose cable the audit does not miss."""
    appliance: bool = False


@dataclass(frozen=True, eq=False)
class Wiring:
    switches: dict[str, Switch]
    cables: list[Cable]
    hosts: dict[str, dict[str, HostPort]]
    """Each host's cabled ports, by name."""
    guids: dict[str | End, int]
    """Those that the site gives: of a switch by its name, and of an adapter by its end."""

    @cached_property
    def cable_at(self) -> dict[End, Cable]:
        return {end: cable for cable in self.cables for end in cable[:2]}

    @cached_property
    def peer(self) -> dict[End, End]:
        return {end: other for a, b, _, _ in self.cables for end, other in ((a, b), (b, a))}

    @cached_property
    def fabrics(self) -> list[str]:
        return sorted({cable.fabric for cable in self.cables})

    def host_port(self, end: End) -> HostPort | None:
        return self.hosts.get(end.device, {}).get(str(end.port))

    def ports_on(self, host: str, fabric: str) -> list[str]:
        return [port for port in self.hosts.get(host, ()) if self.cable_at[End(host, port)].fabric == fabric]

    def switches_of(self, fabric: str) -> list[Switch]:
        return [switch for switch in self.switches.values() if switch.fabric == fabric]

    def roots(self, fabric: str) -> list[str]:
        switches = self.switches_of(fabric)
        top = max((switch.level for switch in switches), default=0)
        return [switch.name for switch in switches if switch.level == top]

    def socket(self, end: End) -> str:
        switch = self.switches.get(end.device)
        return switch.socket(int(end.port)) if switch else ""

    def counts(self) -> dict[str, dict[str, dict[str, int]]]:
        """For each fabric: its switches by level, and its cables by kind."""
        cables = Counter(
            (c.fabric, f"{'host' if c.a.device in self.hosts else 'switch'} {c.rate}") for c in self.cables
        )
        return {
            fabric: {
                "switches": dict(Counter(LEVELS[switch.level] for switch in self.switches_of(fabric))),
                "cables": {kind: count for (name, kind), count in cables.items() if name == fabric},
            }
            for fabric in self.fabrics
        }
