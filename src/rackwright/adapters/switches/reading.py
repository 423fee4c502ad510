"""Reads the output of the `show` commands. No error quotes that output, since it can hold secrets."""

import re
from dataclasses import dataclass

from rackwright.adapters.switches.settings import LOGGING_WORDS, canonical
from rackwright.base.errors import RackwrightError

_CAGES = 32  # A QM9700 has this many OSFP cages, with two ports in each.


class SwitchError(RackwrightError):
    """The switch could not be reached, read or changed."""


@dataclass(frozen=True)
class Config:
    """The part of the running configuration that Rackwright manages."""

    name: str
    ntp_servers: frozenset[str]
    ntp_disabled: frozenset[str]
    # Each server, and the words after `logging` that name it, such as "vrf default 10.0.0.1".
    syslog_servers: dict[str, str]


@dataclass(frozen=True)
class Ports:
    """Ports by their unsplit InfiniBand numbers."""

    count: int
    caged: bool
    split: frozenset[int]

    def whole(self, port: int) -> str:
        return f"1/{(port + 1) // 2}/{2 - port % 2}" if self.caged else f"1/{port}"

    def halves(self, port: int) -> list[str]:
        return [f"{self.whole(port)}/{half}" for half in (1, 2)]

    def interfaces(self, port: int) -> list[str]:
        return self.halves(port) if port in self.split else [self.whole(port)]


@dataclass(frozen=True)
class State:
    """What a switch is. None stands for what was not asked, because the settings leave it alone."""

    config: Config
    ports: Ports
    unsaved: bool
    ntp_on: bool | None
    sm_on: bool | None
    split_ready: bool | None


def _find(pattern: str, text: str, command: str) -> str:
    if not (match := re.search(pattern, text, re.MULTILINE)):
        raise SwitchError(f"cannot read the output of `{command}`")
    return match[1]


def config(text: str) -> Config:
    def every(pattern: str) -> list[re.Match[str]]:
        return list(re.finditer(rf"^ *{pattern} *$", text, re.MULTILINE))

    # The header has the name even when it is the factory's, which has no `hostname` line.
    name = _find(r"^## Hostname: *(\S+)", text, "show running-config")
    server = r"ntp (?:vrf \S+ )?server (\S+)"
    sinks = every(r"logging ((?:vrf \S+ )?(\S+))")
    return Config(
        name=name,
        ntp_servers=frozenset(canonical(line[1]) for line in every(rf"(?:no )?{server}(?: .*)?")),
        ntp_disabled=frozenset(canonical(line[1]) for line in every(rf"{server} disable")),
        syslog_servers={canonical(line[2]): line[1] for line in sinks if line[2] not in LOGGING_WORDS},
    )


def ports(text: str) -> Ports:
    """The name 1/3/1 is half a port on a QM8700 and a whole one on a QM9700, so all names are read together."""
    names = [
        [int(part) for part in name.split("/")] for name in re.findall(r"^ *IB(\d+(?:/\d+)+)\s", f"{text}\n", re.M)
    ]
    if not names:
        raise SwitchError("`show interfaces ib status` lists no InfiniBand port")
    if any(name[0] != 1 for name in names):
        raise SwitchError("this is a modular chassis, and only switches with one ASIC are supported")
    sockets = max(name[1] for name in names)
    if sockets == _CAGES and all(len(name) > 2 for name in names):
        return Ports(2 * sockets, True, frozenset(2 * name[1] - 2 + name[2] for name in names if len(name) == 4))
    return Ports(sockets, False, frozenset(name[1] for name in names if len(name) == 3))


def unsaved(text: str) -> bool:
    return _find(r"^ *Unsaved changes *: *(yes|no)\b", text, "show configuration files") == "yes"


def ntp_on(text: str) -> bool:
    return _find(r"^ *NTP is administratively[ :]*(enabled|disabled)", text, "show ntp") == "enabled"


def sm_on(text: str) -> bool:
    return _find(r"^ *(enable|disable)d? *$", text, "show ib sm") == "enable"


def split_ready(text: str) -> bool:
    if not (match := re.search(r"^ *Split Ready *: *(yes|no)\b", text, re.MULTILINE | re.IGNORECASE)):
        raise SwitchError("`show system profile` has no line Split Ready, so this switch cannot split its ports")
    return match[1].lower() == "yes"
