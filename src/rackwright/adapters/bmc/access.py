"""Reaches a node's BMC, and replaces the password that it was delivered with.

A factory certificate is signed by nobody. So the first that a BMC shows is recorded in the site's state, as an
SSH host key is, and no password goes to another.
"""

import json
from dataclasses import dataclass, replace

from rackwright.adapters.bmc import redfish
from rackwright.adapters.bmc.base import Bmc, BmcError, Login, LoginError, UnreachableError
from rackwright.base.waiting import polls
from rackwright.state.store import Store


class CertificateError(BmcError):
    code = "bmc.certificate"


def record_key(name: str) -> str:
    return f"bmc/{name}.json"


@dataclass(frozen=True)
class Access:
    name: str
    login: Login
    store: Store
    read_only: bool = False
    accept_certificate: bool = False

    def _recorded(self) -> dict[str, str] | None:
        content = self.store.read(record_key(self.name))
        return json.loads(content) if content else None

    def is_known(self) -> bool:
        return self._recorded() is not None

    def _remember(self, fingerprint: str) -> None:
        record = {"format": 1, "fingerprint": fingerprint}
        if not self.read_only and record != self._recorded():
            self.store.update(record_key(self.name), lambda _: json.dumps(record).encode())

    def _open(self, password: str) -> Bmc:
        login = replace(self.login, password=password)
        if login.protocol == "ipmi":
            from rackwright.adapters.bmc.ipmi import Ipmi  # pyghmi is slow to import.

            return Ipmi(login)
        shown, known = redfish.fingerprint(login), (self._recorded() or {}).get("fingerprint")
        if known and known != shown and not self.accept_certificate:
            raise CertificateError(
                f"the BMC at {login.address} shows a new certificate, with the SHA-256 {shown}. If it was reset, "
                f"updated or replaced, run playbooks/bmc.yml with -e bmc_accept_certificate={self.name}"
            )
        self._remember(shown)
        return redfish.Redfish(login, shown)

    def connect(self, password: str | None = None) -> Bmc:
        bmc = self._open(password or self.login.password)
        bmc.log_in()
        if not self.is_known():
            self._remember("")
        return bmc

    def await_answer(self, seconds: float) -> Bmc:
        """A factory BMC takes its address only when it next asks for one."""
        for _ in polls(0 if self.is_known() else seconds, every=2):
            try:
                return self.connect()
            except UnreachableError as error:
                failure = error
        raise failure

    def secure(self, delivered: str | None, wait_s: float = 0) -> bool:
        """Have the BMC take the site's password, and return whether it had the delivered one."""
        try:
            self.await_answer(wait_s)
        except LoginError as refusal:
            remedy = f"Put the password on its label in the secret bmc_delivered_password_{self.name}."
            if not delivered:
                raise LoginError(f"{refusal}, and the site has no delivered password for it. {remedy}") from None
            try:
                bmc = self.connect(delivered)
            except LoginError:
                raise LoginError(f"{refusal}: both the site's and the delivered one. {remedy}") from None
            if not self.read_only:
                bmc.set_password(self.login.password)
                self.connect()
            return True
        return False
