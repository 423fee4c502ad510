"""A BMC over Redfish. It speaks only to the certificate whose fingerprint it is given."""

import hashlib
import json
import re
import ssl
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import urllib3

from rackwright.adapters.bmc.base import BmcError, Login, LoginError, UnreachableError

_TIMEOUT_S = 60
_MOST_PAGES = 100
_RESETS = {
    "on": ("On", "ForceOn"),
    "off": ("ForceOff",),
    "cycle": ("PowerCycle", "ForceRestart"),
    "shutdown": ("GracefulShutdown",),
}
_TARGETS = {"pxe": "Pxe", "disk": "Hdd", "cdrom": "Cd", "bios": "BiosSetup"}
_TARGET, _ENABLED, _MODE = "BootSourceOverrideTarget", "BootSourceOverrideEnabled", "BootSourceOverrideMode"


def fingerprint(login: Login) -> str:
    """Of the certificate that answers at the address. No password is sent."""
    try:
        certificate = ssl.get_server_certificate((login.address, login.port or 443), timeout=10)
    except OSError as error:
        raise UnreachableError(f"the BMC at {login.address} does not answer HTTPS: {error}") from None
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()


class _PasswordExpiredError(BmcError):
    """The account may do nothing but change its own password."""

    account = ""


class _ETagError(BmcError):
    """The BMC does not accept the ETag that it was sent."""


class Redfish:
    def __init__(self, login: Login, trusted: str) -> None:
        self._login, self._own_account = login, ""
        self._headers = urllib3.make_headers(basic_auth=f"{login.user}:{login.password}", basic_auth_encoding="utf-8")
        self._pool = urllib3.HTTPSConnectionPool(
            login.address, login.port or 443, cert_reqs="CERT_NONE", assert_fingerprint=trusted, timeout=_TIMEOUT_S
        )

    def _send(self, method: str, path: str, body: Any = None, **headers: str) -> urllib3.BaseHTTPResponse:
        who = f"the BMC at {self._login.address}"
        try:
            answer = self._pool.request(method, path, json=body, headers=self._headers | headers, retries=False)
        except urllib3.exceptions.HTTPError as error:
            raise UnreachableError(f"{who} does not answer {path}: {error}") from None
        text = answer.data.decode(errors="replace")
        if answer.status >= 400 and "PasswordChangeRequired" in text:
            expired = _PasswordExpiredError(f"{who} demands a new password for {self._login.user}")
            expired.account = "".join(re.findall(r"/redfish/v1/AccountService/Accounts/[\w.-]+", text)[:1])
            raise expired
        if answer.status == 401:
            raise LoginError(f"{who} refuses the password of {self._login.user}")
        if answer.status >= 300:
            # A refusal of a password may quote it.
            said = "" if "Password" in (body or {}) else f": {' '.join(text.split())[:300]}"
            kind = _ETagError if answer.status == 412 else BmcError
            raise kind(f"{who} answers {method} {path} with HTTP {answer.status}{said}")
        return answer

    def _get(self, path: str, *needed: str) -> dict[str, Any]:
        try:
            document = json.loads(self._send("GET", path).data)
        except ValueError:
            document = None
        if not isinstance(document, dict) or not all(document.get(key) for key in needed):
            raise BmcError(f"the BMC at {self._login.address} gives no {' or '.join(needed) or 'JSON'} in {path}")
        return document

    def _patch(self, path: str, body: dict[str, Any]) -> None:
        """Change a resource, with its ETag in the form that the BMC accepts.

        Some BMCs demand the ETag. Others refuse their own weak one until it is made strong, or is left out.
        """
        etag = self._send("GET", path).headers.get("ETag") or self._get(path).get("@odata.etag")
        for form in dict.fromkeys((etag, etag.removeprefix("W/"))) if etag else ():
            with suppress(_ETagError):
                self._send("PATCH", path, body, **{"If-Match": form})
                return
        self._send("PATCH", path, body)

    def _members(self, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for _ in range(_MOST_PAGES):
            page = self._get(path, "Members")
            yield from ((member["@odata.id"], self._get(member["@odata.id"])) for member in page["Members"])
            if not (path := page.get("Members@odata.nextLink", "")):
                return
        raise BmcError(f"the BMC at {self._login.address} lists more than {_MOST_PAGES} pages")

    @cached_property
    def _system(self) -> str:
        """A DGX also lists its GPU tray as a system, and that one does not boot."""
        systems = {path: system for path, system in self._members("/redfish/v1/Systems") if system.get("Boot")}
        booting = [path for path in systems if "HGX" not in path]
        if len(booting) != 1:
            raise BmcError(f"the BMC at {self._login.address} has {len(booting)} systems that boot, and not one")
        return booting[0]

    def log_in(self) -> None:
        try:
            self._send("GET", "/redfish/v1/Systems")
        except _PasswordExpiredError as expired:
            self._own_account = expired.account

    def is_on(self) -> bool:
        return bool(self._get(self._system, "PowerState")["PowerState"] != "Off")

    def set_power(self, state: str) -> None:
        reset = self._get(self._system, "Actions")["Actions"].get("#ComputerSystem.Reset", {})
        allowed = reset.get("ResetType@Redfish.AllowableValues") or _RESETS[state][-1 if state == "cycle" else 0 :]
        kind = next((kind for kind in _RESETS[state] if kind in allowed), None)
        if not (kind and reset.get("target")):
            raise BmcError(f"the BMC at {self._login.address} offers no reset of the kind {_RESETS[state][0]}")
        self._send("POST", reset["target"], {"ResetType": kind})

    def set_next_boot(self, device: str) -> None:
        """Set each property at the system's settings resource if that has it, and else at the system."""
        system = self._get(self._system, "Boot")
        settings = system.get("@Redfish.Settings", {}).get("SettingsObject", {}).get("@odata.id")
        wanted = {_TARGET: _TARGETS[device], _ENABLED: "Once"}
        if system["Boot"].get(_MODE, "UEFI") != "UEFI":  # On a Dell it is a BIOS setting, and a GB200 has none.
            wanted[_MODE] = "UEFI"
        in_settings = self._get(settings).get("Boot", {}) if settings else {}
        changes: dict[str, dict[str, str]] = {}
        for key, value in wanted.items():
            changes.setdefault(settings if key in in_settings else self._system, {})[key] = value
        for path, boot in changes.items():
            self._patch(path, {"Boot": boot})
        # A BMC may keep a setting pending, or move it to the system at once. Some report Once as Continuous.
        shown = [self._get(path).get("Boot", {}) for path in {self._system, *changes}]
        for key, value in wanted.items():
            if not any(boot.get(key) in (value, "Continuous") for boot in shown):
                raise BmcError(f"the BMC at {self._login.address} accepted {key} {value}, but did not set it")

    def set_password(self, password: str) -> None:
        accounts = () if self._own_account else self._members("/redfish/v1/AccountService/Accounts")
        own = self._own_account or next((path for path, a in accounts if a.get("UserName") == self._login.user), "")
        if not own:
            raise BmcError(f"the BMC at {self._login.address} lists no account {self._login.user}")
        self._patch(own, {"Password": password})

    def firmware(self) -> list[dict[str, str]]:
        members = self._members("/redfish/v1/UpdateService/FirmwareInventory")
        return [{key.lower(): str(part.get(key) or "") for key in ("Id", "Name", "Version")} for _, part in members]
