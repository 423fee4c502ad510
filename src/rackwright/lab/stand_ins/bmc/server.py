"""Redfish for every BMC, each known by the address that was called.

The next boot is set as on a DGX H100: at the system's settings resource, with its ETag, and in UEFI mode.
"""

import hashlib
import json
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from flask import Response, request
from sushy_tools.emulator.main import app
from sushy_tools.emulator.resources.systems.base import AbstractSystemsDriver

from rackwright.lab.stand_ins.bmc.board import Board

USER = "admin"
_ACCOUNTS, _INVENTORY = "/redfish/v1/AccountService/Accounts", "/redfish/v1/UpdateService/FirmwareInventory"
_OWN = f"{_ACCOUNTS}/2"
_NO_OVERRIDE = {"Target": "None", "Enabled": "Disabled", "Mode": None}


def _boot(override: Mapping[str, str | None]) -> dict[str, str | None]:
    return {f"BootSourceOverride{key}": value for key, value in override.items()}


def _board() -> Board:
    board: Board = request.environ["lab.board"]
    return board


class _Node(AbstractSystemsDriver):
    driver = "lab"

    @property
    def systems(self) -> list[str]:
        return [self.uuid("")]

    def uuid(self, identity: str) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_DNS, _board().name))

    def name(self, identity: str) -> str:
        return _board().name

    def get_power_state(self, identity: str) -> str:
        return "On" if _board().is_on() else "Off"

    def set_power_state(self, identity: str, state: str) -> None:
        if state not in ("On", "ForceOn"):
            _board().switch_off()
        if state not in ("ForceOff", "GracefulShutdown") and not _board().is_on():
            _board().switch_on()

    def get_boot_device(self, identity: str) -> str:
        return "None"

    def set_boot_device(self, identity: str, boot_source: str) -> None:
        """Ignore a boot device that is set on the system itself."""

    def set_boot_mode(self, identity: str, boot_mode: str) -> None:
        """Ignore a boot mode that is set on the system itself."""


def _error(status: int, message: str, *arguments: str) -> Any:
    detail = {"MessageId": f"Base.1.5.{message}", "MessageArgs": arguments}
    return {"error": {"code": "Base.1.5.GeneralError", "@Message.ExtendedInfo": [detail]}}, status


def _own_account(password: str) -> Any:
    version = f'"{hashlib.sha256(password.encode()).hexdigest()[:4]}"'
    if request.method == "GET":
        return {"UserName": USER, "Password": None}, {"ETag": version}
    if request.headers.get("If-Match") != version:
        return _error(428, "PreconditionRequired")
    if not 13 <= len(new := request.get_json()["Password"]) <= 20:
        return _error(400, "PropertyValueFormatError", new, "Password")
    _board().change(password=new, expired=False)
    return "", 204


def _settings(target: str) -> Any:
    version = f'"{target}"'
    if request.method == "GET":
        override = {"Target": target, "Enabled": "Once", "Mode": "UEFI"} if target != "None" else _NO_OVERRIDE
        return {"@odata.etag": version, "Boot": _boot(override)}
    if request.headers.get("If-Match") != version:
        return _error(428, "PreconditionRequired")
    boot = request.get_json()["Boot"]
    if (boot.get("BootSourceOverrideMode"), boot.get("BootSourceOverrideEnabled")) == ("UEFI", "Once"):
        _board().change(boot=boot["BootSourceOverrideTarget"])
    return "", 204


def _name_settings(response: Response) -> Response:
    """Add the settings resource to the emulator's system."""
    if request.endpoint == "system_resource" and response.status_code == 200:
        settings = {"@Redfish.Settings": {"SettingsObject": {"@odata.id": f"{request.path}/SD"}}}
        response.set_data(json.dumps(json.loads(response.data) | settings | {"Boot": _boot(_NO_OVERRIDE)}))
    return response


def _stand_in() -> Any:
    """What the emulator lacks. With None, it answers."""
    state, given = _board().state(), request.authorization
    if not given or (given.username, given.password) != (USER, state["password"]):
        return _error(401, "NoValidSession")
    if request.path == _OWN:
        return _own_account(state["password"])
    if state["expired"]:
        return _error(403, "PasswordChangeRequired", _OWN)
    if request.path == f"/redfish/v1/Systems/{app.systems.uuid('')}/SD":
        return _settings(state["boot"])
    parts = {f"{_INVENTORY}/{id_}": {"Id": id_, "Name": id_, "Version": v} for id_, v in state["firmware"].items()}
    documents: dict[str, Any] = {**parts, f"{_ACCOUNTS}/1": {"UserName": "anonymous"}}
    for path, members in ((_INVENTORY, list(parts)), (_ACCOUNTS, [f"{_ACCOUNTS}/1", _OWN])):
        documents[path] = {"Members": [{"@odata.id": member} for member in members]}
    return documents.get(request.path)


type(app).systems = _Node()
app.before_request(_stand_in)
app.after_request(_name_settings)


def application(folder: Path, board_at: Callable[[str], Board]) -> Callable[..., Any]:
    app.config["SUSHY_EMULATOR_STATE_DIR"] = str(folder)
    _ = app.indicators  # Its first use makes a database, and threads that do so at once find it locked.

    def dispatch(environ: dict[str, Any], start_response: Any) -> Any:
        return app({**environ, "lab.board": board_at(environ["werkzeug.socket"].getsockname()[0])}, start_response)

    return dispatch
