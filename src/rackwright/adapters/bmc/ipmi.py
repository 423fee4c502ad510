"""A BMC over IPMI 2.0."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from pyghmi.exceptions import PyghmiException
from pyghmi.ipmi.command import Command, boot_devices

from rackwright.adapters.bmc.base import BmcError, Login, LoginError, UnreachableError

_CHASSIS, _APPLICATION = 0x00, 0x06
_BOOT_FLAGS, _DEVICE_BITS = 5, 0b111100
_CONTROLS = {"off": 0, "on": 1, "cycle": 2, "shutdown": 5}
_DEVICES = {"pxe": "network", "disk": "hd", "cdrom": "optical", "bios": "setup"}


class Ipmi:
    def __init__(self, login: Login) -> None:
        self._login = login

    @cached_property
    def _connection(self) -> Any:
        login = self._login
        # Given text, pyghmi never forgets a login that failed, and hands its dead session out again.
        return Command(
            login.address, login.user.encode(), login.password.encode(), port=login.port or 623, keepalive=False
        )

    @contextmanager
    def _session(self) -> Iterator[Any]:
        who = f"the BMC at {self._login.address}"
        try:
            yield self._connection
        except (PyghmiException, OSError) as error:
            if "Incorrect password" in str(error) or "Unauthorized name" in str(error):
                raise LoginError(f"{who} refuses the password of {self._login.user}") from None
            # A login that gets no answer at all fails with no message.
            if isinstance(error, OSError) or "timeout" in str(error).lower() or error.args[:1] == (None,):
                raise UnreachableError(f"{who} does not answer IPMI") from None
            raise BmcError(f"{who} refuses: {error}") from None

    def log_in(self) -> None:
        self.is_on()

    def is_on(self) -> bool:
        with self._session() as session:
            return bool(session.get_power()["powerstate"] == "on")

    def set_power(self, state: str) -> None:
        with self._session() as session:
            session.xraw_command(_CHASSIS, 0x02, data=[_CONTROLS[state]])

    def set_next_boot(self, device: str) -> None:
        with self._session() as session:
            if error := session.set_bootdev(_DEVICES[device], uefiboot=True).get("error"):
                raise BmcError(f"the BMC at {self._login.address} refuses the boot device: {error}")
            flags = bytes(session.xraw_command(_CHASSIS, 0x09, data=[_BOOT_FLAGS, 0, 0])["data"])
        if len(flags) < 4 or flags[3] & _DEVICE_BITS != boot_devices[_DEVICES[device]]:
            raise BmcError(f"the BMC at {self._login.address} accepted the boot device {device}, but did not set it")

    def set_password(self, password: str) -> None:
        with self._session() as session:
            slots = range(1, session.get_channel_max_user_count(0x0E) + 1)  # 0x0E is this session's own channel.
            own = next((slot for slot in slots if session.get_user_name(slot) == self._login.user), None)
            if own is None:
                raise BmcError(f"the BMC at {self._login.address} lists no account {self._login.user}")
            session.set_user_password(own, password=password)

    def firmware(self) -> list[dict[str, str]]:
        with self._session() as session:
            device = bytes(session.xraw_command(_APPLICATION, 0x01)["data"])
        if len(device) < 4:
            raise BmcError(f"the BMC at {self._login.address} gives no version")
        return [{"id": "BMC", "name": "BMC", "version": f"{device[2] & 0x7F}.{device[3]:02x}"}]
