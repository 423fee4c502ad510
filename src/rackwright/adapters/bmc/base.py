"""What both protocols offer."""

from dataclasses import dataclass, field
from typing import Protocol

from rackwright.base.errors import RackwrightError
from rackwright.base.waiting import polls

POWER_STATES = ("on", "off", "cycle", "shutdown")
BOOT_DEVICES = ("pxe", "disk", "cdrom", "bios")


class BmcError(RackwrightError):
    """The BMC refused, or gave an answer that says nothing."""

    code = "bmc.unreadable"


class UnreachableError(BmcError):
    code = "bmc.unreachable"


class LoginError(BmcError):
    code = "bmc.login"


@dataclass(frozen=True)
class Login:
    address: str
    protocol: str
    user: str
    password: str = field(repr=False)
    port: int | None = None


class Bmc(Protocol):
    def log_in(self) -> None: ...

    def is_on(self) -> bool: ...

    def set_power(self, state: str) -> None:
        """One of POWER_STATES. `cycle` is for a server that is on."""

    def set_next_boot(self, device: str) -> None:
        """Set the device of one boot, in UEFI mode, and read it back."""

    def set_password(self, password: str) -> None: ...

    def firmware(self) -> list[dict[str, str]]:
        """Each component's id, name and version. It is never empty."""


def switch_power(bmc: Bmc, state: str, timeout_s: float) -> None:
    """Set a server's power, and wait until its BMC reports the result."""
    bmc.set_power(state)
    wanted = state in ("on", "cycle")
    if not any(bmc.is_on() == wanted for _ in polls(timeout_s, every=1)):
        raise BmcError(f"it is not {'on' if wanted else 'off'} after {timeout_s:g} s")
