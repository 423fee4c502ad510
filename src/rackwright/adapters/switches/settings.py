"""How to reach a switch, and what it should be. A value that could become a second command is refused here."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rackwright.base.errors import UsageError

_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_HOST_NAME = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
# After `logging`, these are subcommands and not hosts.
LOGGING_WORDS = frozenset(
    {"debug-files", "event", "events", "fields", "files", "format", "level", "local", "mac", "monitor"}
    | {"receive", "source-interface", "trap", "vrf"}
)


@dataclass(frozen=True)
class Login:
    address: str
    user: str
    password: str = field(repr=False)
    known_hosts: Path
    port: int = 22

    def __post_init__(self) -> None:
        if not self.address:
            raise UsageError("a switch needs an address to log in to")
        if not 0 < self.port < 65536:
            raise UsageError(f"{self.port} is not a TCP port")


@dataclass(frozen=True)
class Settings:
    """An empty list of servers leaves the switch's alone. ``split_ports`` is exact even when it is empty."""

    name: str
    ntp_servers: Sequence[str]
    syslog_servers: Sequence[str]
    split_ports: Sequence[int]
    embedded_sm_off: bool = True

    def __post_init__(self) -> None:
        if not _HOST_NAME.fullmatch(self.name) or len(self.name) > 63:
            raise UsageError(f"{self.name!r} cannot be a switch's name: use up to 63 letters, digits and hyphens")
        for kind, servers in (("NTP", self.ntp_servers), ("syslog", self.syslog_servers)):
            if isinstance(servers, str):
                raise UsageError(f"the {kind} servers must be a list")
            for server in servers:
                if not _is_host(server):
                    raise UsageError(f"the {kind} server {server!r} is neither an address nor a host name")
        for server in self.syslog_servers:
            if server.lower() in LOGGING_WORDS:
                raise UsageError(f"MLNX-OS would read the syslog server {server!r} as a command: give its address")
        for port in self.split_ports:
            if type(port) is not int or port < 1:
                raise UsageError(f"{port!r} is not a port number")


def canonical(host: str) -> str:
    """The one spelling by which servers are compared."""
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        return host.lower()


def _is_host(text: str) -> bool:
    if not re.fullmatch(r"[0-9.]+|[0-9A-Fa-f.]*:[0-9A-Fa-f.:]*", text):
        return bool(_HOST_NAME.fullmatch(text)) and len(text) <= 253
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True
