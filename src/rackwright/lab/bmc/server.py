"""Redfish for every BMC, each known by the address that was called."""

import hashlib
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import request
from sushy_tools.emulator.main import app
from sushy_tools.emulator.resources.systems.base import AbstractSystemsDriver

from rackwright.lab.bmc.board import Board

USER = "admin"
_ACCOUNTS, _INVENTORY = "/redfish/v1/AccountService/Accounts", "/redfish/v1/UpdateService/FirmwareInventory"
_OWN = f"{_ACCOUNTS}/2"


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
        return str(_board().state()["boot"])

    def set_boot_device(self, identity: str, boot_source: str) -> None:
        _board().change(boot=boot_source)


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


def _stand_in() -> Any:
    """What the emulator lacks. With None, it answers."""
    state, given = _board().state(), request.authorization
    if not given or (given.username, given.password) != (USER, state["password"]):
        return _error(401, "NoValidSession")
    if request.path == _OWN:
        return _own_account(state["password"])
    if state["expired"]:
        return _error(403, "PasswordChangeRequired", _OWN)
    parts = {f"{_INVENTORY}/{id_}": {"Id": id_, "Name": id_, "Version": v} for id_, v in state["firmware"].items()}
    documents: dict[str, Any] = {**parts, f"{_ACCOUNTS}/1": {"UserName": "anonymous"}}
    for path, members in ((_INVENTORY, list(parts)), (_ACCOUNTS, [f"{_ACCOUNTS}/1", _OWN])):
        documents[path] = {"Members": [{"@odata.id": member} for member in members]}
    return documents.get(request.path)


type(app).systems = _Node()
app.before_request(_stand_in)


def application(folder: Path, board_at: Callable[[str], Board]) -> Callable[..., Any]:
    app.config["SUSHY_EMULATOR_STATE_DIR"] = str(folder)
    _ = app.indicators  # Its first use makes a database, and threads that do so at once find it locked.

    def dispatch(environ: dict[str, Any], start_response: Any) -> Any:
        return app({**environ, "lab.board": board_at(environ["werkzeug.socket"].getsockname()[0])}, start_response)

    return dispatch
