"""Edits a team's container before runc starts it, or runs a command in it. It gets runc's own arguments.

containerd gives a container the groups that its image's /etc/group lists for its user, and 1.7 cannot be told not to.
Mellanox's device plugin hands over the umad and issm devices, through which a fabric is reconfigured.
"""

import json
import re
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

Spec = dict[str, Any]
_MANAGEMENT_DEVICE = re.compile(r"/dev/infiniband/(umad|issm)\d+")
_NAMESPACE, _POD = "io.kubernetes.cri.sandbox-namespace", "io.kubernetes.cri.sandbox-name"


def pod_groups(namespace: str, name: str) -> list[int]:
    """Return the groups that the pod asks for. The admission policy has held them to its owner's."""
    from rackwright.node.pods import api  # Most containers need no answer, and TLS is slow to import.

    context = api.get(f"/api/v1/namespaces/{namespace}/pods/{name}")["spec"].get("securityContext", {})
    return [*context.get("supplementalGroups", ()), *([context["fsGroup"]] if "fsGroup" in context else [])]


def _keep_groups(process: Spec, allowed: Callable[[], Collection[int]]) -> None:
    user = process["user"]
    if set(user.get("additionalGids", ())) - {user["gid"]}:
        kept = {user["gid"], *allowed()}
        user["additionalGids"] = [gid for gid in user["additionalGids"] if gid in kept]


def _drop_management_devices(linux: Spec) -> None:
    dropped = [device for device in linux.get("devices", ()) if _MANAGEMENT_DEVICE.fullmatch(device["path"])]
    if dropped:
        linux["devices"] = [device for device in linux["devices"] if device not in dropped]
        denials = [{key: device[key] for key in ("type", "major", "minor")} for device in dropped]
        rules = linux.setdefault("resources", {}).setdefault("devices", [])
        rules[:] = [rule for rule in rules if {key: rule.get(key) for key in denials[0]} not in denials]


def _value(arguments: list[str], option: str) -> Path:
    return Path(arguments[arguments.index(option) + 1])


def edit(arguments: list[str]) -> None:
    is_exec = "exec" in arguments
    # containerd's shim keeps runc's log in the container's bundle.
    config = (_value(arguments, "--log").parent if is_exec else _value(arguments, "--bundle")) / "config.json"
    spec = json.loads(config.read_text())
    notes = spec.get("annotations", {})
    if not notes.get(_NAMESPACE, "").startswith(("team-", "user-")):
        return
    if is_exec:  # Its process is made from containerd's own record, which still has the image's groups.
        process = json.loads((file := _value(arguments, "--process")).read_text())
        _keep_groups(process, lambda: spec["process"]["user"].get("additionalGids", ()))
        file.write_text(json.dumps(process))
    else:
        _keep_groups(spec["process"], lambda: pod_groups(notes[_NAMESPACE], notes[_POD]))
        _drop_management_devices(spec["linux"])
        config.write_text(json.dumps(spec))


if __name__ == "__main__":
    try:
        edit(sys.argv[1:])
    except OSError as error:
        with _value(sys.argv, "--log").open("a") as log:  # The shim shows the last error in it.
            print(json.dumps({"level": "error", "msg": f"cannot limit the container's groups: {error}"}), file=log)
        sys.exit(1)
