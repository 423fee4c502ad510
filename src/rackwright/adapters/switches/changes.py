"""The differences between a switch and its settings, with the commands that remove them. No I/O."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum

from rackwright.adapters.switches.reading import Ports, State, SwitchError
from rackwright.adapters.switches.settings import Settings, canonical


class Impact(Enum):
    NONE = "none"
    PORTS = "takes ports down"
    ERASES = "erases the configuration and reboots"


@dataclass(frozen=True)
class Command:
    text: str
    asks: bool = False  # It may ask for confirmation, and gets it.
    otherwise: str | None = None  # Another spelling, for a release that refuses the first.


@dataclass(frozen=True)
class Change:
    """One difference, and the commands that remove it."""

    name: str
    phrase: str
    before: str
    after: str
    commands: tuple[Command, ...]
    impact: Impact = Impact.NONE
    ports: frozenset[int] = frozenset()


SAVE = Change(
    "saved",
    "the running configuration is not saved",
    "unsaved changes",
    "no unsaved changes",
    (Command("configuration write"),),
)


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values)) or "none"


def _ports(numbers: Collection[int], state: str) -> str:
    return (
        f"ports {_listed(sorted(numbers))} are {state}" if len(numbers) > 1 else f"port {_listed(numbers)} is {state}"
    )


def _plain(name: str, phrase: str, before: str, after: str, *commands: str) -> Change:
    return Change(name, phrase, before, after, tuple(map(Command, commands)))


def _servers(kind: str, command: str, found: dict[str, str], given: Iterable[str]) -> Iterator[Change]:
    wanted = set(map(canonical, given))
    if wanted and wanted != set(found):
        before, after = _listed(sorted(found)), _listed(sorted(wanted))
        # Adding comes first, so that the switch is never without a server.
        commands = [f"{command} {server}" for server in sorted(wanted - set(found))]
        commands += [f"no {command} {found[server]}" for server in sorted(set(found) - wanted)]
        yield _plain(f"{kind} servers", f"the {kind} servers are {before}, not {after}", before, after, *commands)


def _services(state: State, settings: Settings) -> Iterator[Change]:
    config = state.config
    # The embedded SM is known by the switch's name, so it stops before that changes.
    if settings.embedded_sm_off and state.sm_on:
        yield _plain("embedded SM", "the embedded subnet manager is on", "on", "off", "no ib sm")
    if config.name != settings.name:
        phrase = f"the name is {config.name}, not {settings.name}"
        yield _plain("name", phrase, config.name, settings.name, f"hostname {settings.name}")
    yield from _servers("NTP", "ntp server", {server: server for server in config.ntp_servers}, settings.ntp_servers)
    for server in sorted(config.ntp_disabled.intersection(map(canonical, settings.ntp_servers))):
        name = f"NTP server {server}"
        yield _plain(name, f"the {name} is disabled", "disabled", "enabled", f"no ntp server {server} disable")
    if settings.ntp_servers and not state.ntp_on:
        yield _plain("NTP", "NTP is off", "off", "on", "ntp enable")
    yield from _servers("syslog", "logging", config.syslog_servers, settings.syslog_servers)


def _split(ports: Ports, port: int) -> Iterator[Command]:
    interface = f"interface ib {ports.whole(port)}"
    yield Command(f"{interface} shutdown")
    if ports.caged:  # NVIDIA's mlxlink gives the first spelling, and its cluster bring-up guide the second.
        yield Command(f"{interface} port-type split-2", asks=True, otherwise=f"{interface} port-type qsfp-split-2")
    else:
        yield Command(f"{interface} module-type qsfp-split-2", asks=True)
    yield from (Command(f"interface ib {half} no shutdown") for half in ports.halves(port))


def _join(ports: Ports, port: int) -> Iterator[Command]:
    yield from (Command(f"interface ib {half} shutdown") for half in reversed(ports.halves(port)))
    first = f"interface ib {ports.halves(port)[0]}"
    if ports.caged:  # NVIDIA's command reference does not say which of the port's names it takes.
        yield Command(f"no {first} port-type", asks=True, otherwise=f"no interface ib {ports.whole(port)} port-type")
    else:
        yield Command(f"{first} module-type qsfp", asks=True)
    yield Command(f"interface ib {ports.whole(port)} no shutdown")


def _splits(state: State, settings: Settings) -> Iterator[Change]:
    ports, wanted = state.ports, frozenset(settings.split_ports)
    if max(wanted, default=0) > ports.count:
        raise SwitchError(f"cannot split port {max(wanted)}: the switch has {ports.count} ports")
    if wanted and not state.split_ready:
        command = Command("system profile ib split-ready", asks=True)
        phrase = "the system profile is not split-ready"
        yield Change("system profile", phrase, "not split-ready", "split-ready", (command,), Impact.ERASES)
    if missing := wanted - ports.split:
        commands = tuple(command for port in sorted(missing) for command in _split(ports, port))
        before, after = _ports(missing, "not split"), _ports(missing, "split")
        yield Change("split ports", before, before, after, commands, Impact.PORTS, missing)
    if extra := ports.split - wanted:
        commands = tuple(command for port in sorted(extra) for command in _join(ports, port))
        before, after = _ports(extra, "split"), _ports(extra, "not split")
        yield Change("joined ports", f"{before}, and should not be", before, after, commands, Impact.PORTS, extra)


def differences(state: State, settings: Settings) -> list[Change]:
    """In the order in which to apply them. Whether the configuration is saved is not among them."""
    return [*_services(state, settings), *_splits(state, settings)]


def reopening(ports: Ports, numbers: Collection[int]) -> Change:
    """Bring up the ports that were shut down for a change that did not finish."""
    names = [name for port in sorted(numbers) if port <= ports.count for name in ports.interfaces(port)]
    before = _ports(numbers, "left from an unfinished split")
    return _plain(
        "ports", before, before, _ports(numbers, "enabled"), *(f"interface ib {n} no shutdown" for n in names)
    )


def divide(changes: list[Change], disrupt: bool) -> tuple[list[Change], list[Change]]:
    """What this run does, and what it leaves pending."""
    if disrupt and (erasing := [change for change in changes if change.impact is Impact.ERASES]):
        now = erasing  # Anything else would be erased with the rest.
    else:
        now = [change for change in changes if disrupt or change.impact is Impact.NONE]
    return now, [change for change in changes if change not in now]
