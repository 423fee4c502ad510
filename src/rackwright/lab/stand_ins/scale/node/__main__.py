"""Runs the stand-in that its first argument names: a command, or the daemon."""

import fcntl
import json
import os
import platform
import socket
import subprocess
import sys
import time
from pathlib import Path

from . import tools
from .machine import SHARED, Node
from .world import RefusalError, State, World, settings_of

_STATE = SHARED / "state.json"
_MODULE = Path("/lib/modules", platform.release(), "extra/mmfs26.ko")
_LOADED = Path("/sys/module/mmfs26")


def _load() -> State:
    return dict(json.loads(_STATE.read_text()))


def command(words: list[str]) -> int:
    """One at a time, in all clusters. The history is for the tests."""
    with (SHARED / "history").open("a") as history:
        fcntl.flock(history, fcntl.LOCK_EX)
        state = _load()
        status, output = tools.call(state, Node(), words)
        draft = _STATE.with_suffix(".new")
        draft.write_text(json.dumps(state))
        draft.replace(_STATE)
        history.write(json.dumps([Node().host, *words]) + "\n")
    (sys.stderr if status else sys.stdout).write(output)
    return status


def build() -> None:
    if not _MODULE.parents[1].joinpath("build").exists():
        raise RefusalError("Cannot find a valid kernel header file.")
    _MODULE.parent.mkdir(exist_ok=True)
    _MODULE.touch()


def run_daemon() -> None:
    node = Node()
    if not _MODULE.exists():
        raise RefusalError("The kernel extension mmfs26.ko does not exist. Use mmbuildgpl.")
    _LOADED.mkdir(exist_ok=True)
    alive = (SHARED / "daemons" / node.host).open("w")
    json.dump(settings_of(World(_load(), node).cluster, node.host), alive)
    alive.flush()
    fcntl.flock(alive, fcntl.LOCK_EX)
    os.set_inheritable(alive.fileno(), True)
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"].replace("@", "\0"))
    while (world := World(_load(), node)).status(node.host) != "active":
        time.sleep(0.5)
    for device, remote in world.cluster["remote_file_systems"].items():
        if remote["auto"] == "yes":
            tools.call(_load(), node, ["mmmount", device])
    os.execvp("sleep", ["sleep", "infinity"])


def after_daemon() -> None:
    for remote in World(_load(), Node()).cluster["remote_file_systems"].values():
        subprocess.run(["umount", "--lazy", "--quiet", remote["mount"]], check=False)
    _LOADED.rmdir()


def autoload() -> None:
    cluster = _load()["clusters"].get(Node().membership(), {"nodes": {}})
    if Node().host in cluster["nodes"] and settings_of(cluster, Node().host).get("autoload") == "yes":
        Node().act("start")


def remote() -> None:
    Node().act(*sys.argv[2:])


if __name__ == "__main__":
    local = {
        "mmbuildgpl": build,
        "mmfsd": run_daemon,
        "mmfsdown": after_daemon,
        "mmautoload": autoload,
        "mmremote": remote,
    }
    try:
        sys.exit(local[sys.argv[1]]() if sys.argv[1] in local else command(sys.argv[1:]))
    except RefusalError as refusal:
        sys.exit(f"{sys.argv[1]}: {refusal}")
