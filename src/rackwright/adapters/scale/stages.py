"""The steps of a converge. Each takes a role's variables, and applies its changes unless it is only checking."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime, timezone
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rackwright.adapters.scale import members, owner, remote, settings
from rackwright.adapters.scale.shell import Changes, ScaleError, Shell
from rackwright.state.store import open_store

Variables = dict[str, Any]
Outcome = tuple[Changes, Variables]
CLIENT_KEY, CLIENT_NAME = "scale/client.pub", "scale/client.name"
"""Where the site's state keeps the client cluster's key and name, for the letter to the storage admin."""
_ASK_THE_ADMIN = "If the owner is not Rackwright's to change, send its admin `rackwright scale requests SITE`."


def _typed(kind: Any, value: Any) -> Any:
    """A role may be used without a site, whose checks keep text from becoming syntax."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        raise ScaleError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def cluster(shell: Shell, wanted: Variables, apply: bool) -> Outcome:
    """On an admin node of the clients."""
    described = _typed(members.ClientCluster, wanted["cluster"])
    changes = members.differences(shell, described, wanted["ready"], wanted["blank"], wanted.get("leaving", ()))
    if apply:
        shell.apply(changes)
    key = remote.own_key(shell)
    if apply and wanted.get("state_url"):
        store = open_store(wanted["state_url"])
        store.update(CLIENT_NAME, lambda _: (key.cluster or "").encode())
        store.update(CLIENT_KEY, lambda _: key.text.encode())
    return changes, {"ansible_facts": {"rackwright_scale_key": asdict(key)}}


def _request(wanted: Variables) -> owner.Request:
    request: owner.Request = _typed(owner.Request, {**wanted, "key": wanted.get("key") or None})
    if not request.owner.mount:
        raise ScaleError("the layout does not say where the owner mounts the file system")
    return request


def layout(shell: Shell, wanted: Variables, apply: bool) -> Outcome:
    """On the owner."""
    changes, key = owner.differences(shell, _request(wanted)), remote.own_key(shell)
    if apply:
        shell.apply(changes)
    return changes, {"ansible_facts": {"rackwright_scale_key": asdict(key)}}


def upkeep(shell: Shell, wanted: Variables, apply: bool) -> Outcome:
    """On the owner."""
    changes = owner.upkeep(shell, _request(wanted), datetime.now(timezone.utc), wanted["migrate"])
    if apply:
        shell.apply(changes)
    return changes, {}


def define(shell: Shell, wanted: Variables, apply: bool) -> Outcome:
    """On an admin node of the clients."""
    key, source = _typed(remote.Key, wanted["key"]), _typed(remote.Remote, wanted["remote"])
    changes = remote.define(shell, source, key, wanted["mount"])
    if apply:
        if not key.text and any(command.file for command in changes.commands):
            raise ScaleError(f"there is no public key of {source.cluster}, or it is not in this run. {_ASK_THE_ADMIN}")
        shell.apply(changes)
    return changes, {}


def mount(shell: Shell, wanted: Variables, apply: bool) -> Outcome:
    """On each client."""
    changes = Changes()
    if not shell.is_mounted(wanted["mount"]):
        changes.add("mmmount", wanted["device"])
    if apply:
        try:
            shell.apply(changes)
        except ScaleError as error:
            raise ScaleError(f"{error}\n{_ASK_THE_ADMIN}") from None
    is_up = any(row["state"] == "active" for row in shell.rows("mmgetstate"))
    return changes, {"waiting": (settings.waiting(shell, wanted["settings"]) if is_up else None) or ""}


STAGES: dict[str, Callable[[Shell, Variables, bool], Outcome]] = {
    "cluster": cluster,
    "owner": layout,
    "upkeep": upkeep,
    "define": define,
    "mount": mount,
}
