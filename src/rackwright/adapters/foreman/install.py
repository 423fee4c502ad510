"""Takes one host from its BMC to a recorded SSH host key, and never one that may hold something."""

import json
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rackwright.adapters.bmc.base import Bmc, switch_power
from rackwright.adapters.foreman.api import Foreman
from rackwright.base.errors import RackwrightError
from rackwright.base.waiting import polls
from rackwright.state import hostkeys
from rackwright.state.store import open_store

REPLACED = "replaced"
_POWER_TIMEOUT_S = 300
_BUILD_STATUSES = {
    2: "Foreman's token for it ran out",
    3: "its installer failed. See the host's build errors in Foreman",
}


class InstallError(RackwrightError):
    """A host did not get through a step."""


def read_record(state_url: str, name: str) -> dict[str, Any]:
    return dict(json.loads(open_store(state_url).read(f"installs/{name}.json") or "{}"))


def write_record(state_url: str, name: str, state: str, **more: Any) -> None:
    record = json.dumps({"format": 1, "state": state, **more}).encode()
    open_store(state_url).update(f"installs/{name}.json", lambda _: record)


@dataclass
class Installation:
    foreman: Foreman
    name: str
    fqdn: str
    address: str
    state_url: str
    connect_bmc: Callable[[], Bmc]
    timeout_s: float
    poll_s: float = 5
    step: str = "survey"

    def _record(self) -> dict[str, Any]:
        return read_record(self.state_url, self.name)

    def _note(self, state: str, **more: Any) -> None:
        write_record(self.state_url, self.name, state, **more)

    def _host(self) -> dict[str, Any]:
        if host := self.foreman.host(self.fqdn):
            return host
        raise InstallError("Foreman does not know it")

    def _key(self) -> str | None:
        return hostkeys.scan("ed25519", [self.address]).get(self.address)

    def decide(self, named: bool) -> tuple[str, str]:
        """Return install, resume or leave, with the reason. It changes nothing."""
        record, host = self._record(), self.foreman.host(self.fqdn) or {}
        under_way = host.get("build") or host.get("installed_at") != record.get("installed_before")
        if record.get("state") == "booted" and under_way:
            return "resume", "a run that was cut off booted it"
        if named:
            return "install", "it is named in provision_reinstall"
        if record.get("state") == "done" or hostkeys.is_recorded(self.state_url, self.address):
            return "leave", ""
        is_answering = self._key() is not None
        if record and not is_answering:
            return "install", "it is replaced" if record[
                "state"
            ] == REPLACED else "its last installation did not finish"
        if not record and (is_answering or host.get("installed_at")):
            return "leave", "is installed, but its host key is not recorded: run `rackwright hostkeys scan`"
        if record:
            raise self._unnamed("something answers SSH there since its installation failed")
        return "install", "it is new"

    def _unnamed(self, cause: str) -> InstallError:
        return InstallError(f"{cause}. To erase its system disks, add -e provision_reinstall={self.name}")

    def _set_build(self, build: bool, **more: str) -> None:
        self.foreman.call("hosts", "update", id=self.fqdn, host={"build": build, **more})

    def _start(self, named: bool) -> None:
        """Set the host to build, and boot it from the network.

        Foreman's own power and boot actions are not used. Over Redfish they report success as failure and read
        nothing back, and over IPMI they ask for a legacy boot.
        """
        self.step, host = "bmc", self._host()
        bmc = self.connect_bmc()
        is_on = bmc.is_on()
        if is_on and not (named or self._record()):
            raise self._unnamed("it is switched on, and nothing says that it is empty")
        self.step = "build"
        self._note("started")
        if host["build"]:  # Foreman makes a new token and boot menu only when this flag changes.
            self._set_build(False)
        # Foreman insists on a root password. No template of ours uses it.
        self._set_build(True, root_pass=secrets.token_hex(20))
        self.step = "boot"
        bmc.set_next_boot("pxe")
        timeout_s = min(self.timeout_s, _POWER_TIMEOUT_S)
        if is_on:  # Off and then on, since no BMC reports whether a reset took place.
            switch_power(bmc, "off", timeout_s)
        switch_power(bmc, "on", timeout_s)
        self._note("booted", installed_before=host.get("installed_at"))

    def _await(self, step: str, deadline: float, what: str, look: Callable[[], Any]) -> Any:
        self.step = step
        for _ in polls(deadline - time.monotonic(), self.poll_s):
            if seen := look():
                return seen
        raise InstallError(f"{what} within {self.timeout_s:g} s. Look at its console")

    def _is_built(self) -> bool:
        old_key = hostkeys.recorded(self.state_url, self.address)
        is_old_system = bool(old_key) and self._key() == old_key
        host = self._host()
        if is_old_system and host["build"]:
            raise InstallError("it booted its old system. Check that its management port can boot by UEFI PXE")
        if failure := _BUILD_STATUSES.get(host.get("build_status", 0)):
            raise InstallError(failure)
        if not host["build"] and host.get("installed_at") == self._record()["installed_before"]:
            raise InstallError("its build was cancelled in Foreman")
        return not host["build"]

    def _finish(self) -> None:
        deadline = time.monotonic() + self.timeout_s
        self._await("install", deadline, "its installer did not report to Foreman", self._is_built)
        key = self._await("ssh", deadline, "it did not answer SSH", self._key)
        hostkeys.record(self.state_url, {self.address: key}, replace=[self.address])
        self._note("done")

    def _disarm(self) -> str:
        """A host that is left set to build is erased whenever it next boots from the network."""
        try:
            self._note("failed", step=self.step)
            self._set_build(False)
        except RackwrightError as error:
            return f" It may still be set to build: {error}"
        return ""

    def run(self, named: bool, check_mode: bool) -> tuple[bool, str]:
        """Return whether it is, or would be, installed, and why."""
        try:
            action, reason = self.decide(named)
            if action == "install" and not check_mode:
                self._start(named)
            if action != "leave" and not check_mode:
                self._finish()
        except RackwrightError as error:
            more = self._disarm() if self.step not in ("survey", "bmc") else ""
            raise InstallError(f"{self.name} stopped at the step {self.step}: {error}.{more}") from None
        return action != "leave", reason
