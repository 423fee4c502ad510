"""Applies a remedy on a drained node."""

import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rackwright.base.files import exclusively
from rackwright.node.probes import gpus

_DONE = Path("/run/rackwright-remedies")
_SCALE = Path("/usr/lpp/mmfs/bin")
_HOLD_GPUS = (
    *("kubelet", "rackwright-watch", "nvidia-dcgm-exporter", "nvidia-dcgm", "nvsm"),
    *("rackwright-gpus", "nvidia-fabricmanager", "nvidia-persistenced"),
)
"""A GPU that any process has open cannot be reset. The kubelet would start the device plugin again."""


def _call(*command: str | Path, limit_s: int = 300) -> None:
    if (done := gpus.run(*map(str, command), limit_s=limit_s))["status"] != 0:
        raise OSError(f"`{' '.join(map(str, command))}` failed: {' '.join(done['text'].split())[-300:]}")


def _is(state: str, unit: str) -> bool:
    return bool(gpus.run("systemctl", "--quiet", f"is-{state}", unit)["status"] == 0)


def _restart_mounts() -> None:
    if (_SCALE / "mmstartup").exists():
        gpus.run(str(_SCALE / "mmshutdown"), limit_s=300)
        _call(_SCALE / "mmstartup")  # It mounts the file systems, as at a boot.
    if _is("enabled", "rackwright-mounts"):
        _call("systemctl", "restart", "rackwright-mounts")
    _call("mount", "--all")


_RESTARTS: dict[str, Callable[[], None]] = {
    "fabric_manager": lambda: _call("systemctl", "restart", "nvidia-fabricmanager"),
    "exporter": lambda: _call("systemctl", "restart", "prometheus-node-exporter"),
    "mounts": _restart_mounts,
}


def _reset_gpus() -> None:
    """All are reset together, as NVLink demands before Hopper."""
    units = [unit for unit in _HOLD_GPUS if _is("active", unit)]
    try:
        _call("systemctl", "stop", *units)
        gpus.run("pkill", "--full", "^(/usr/bin/)?nvidia-device-plugin")
        _call("nvidia-smi", "--gpu-reset")
    finally:
        _call("systemctl", "start", *units)


def apply(remedy: str, services: list[str], boot_id: str, token: str) -> dict[str, Any]:
    """Do it once for each ``token``, and only in the boot that was meant. A second call gets the first one's answer."""
    if Path("/proc/sys/kernel/random/boot_id").read_text().strip() != boot_id:
        return {}
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    done = _DONE / f"{token}-{remedy}"
    with exclusively(_DONE / "lock"):
        if not done.exists():
            done.write_text("it was cut off")
            try:
                if remedy == "reboot":
                    _call("systemctl", "reboot", "--check-inhibitors=no")
                elif remedy == "gpu-reset":
                    _reset_gpus()
                for service in services if remedy == "restart" else ():
                    _RESTARTS[service]()
                done.write_text("")
            except OSError as error:
                done.write_text(str(error))
        return {"error": failure} if (failure := done.read_text()) else {}


def serves(service: str) -> dict[str, Any]:
    if service == "scale":
        return {"serves": ":active:" in gpus.run(str(_SCALE / "mmgetstate"), "-Y")["text"]}
    return {"serves": bool(service) and _is("active", service)}


def end_probes() -> dict[str, Any]:
    """End the probes of a validation that this login has started. Each is a process group, led by `timeout`."""
    login = f"SUDO_USER={os.environ['SUDO_USER']}".encode()
    listing = subprocess.run(["pgrep", "--exact", "timeout"], capture_output=True, text=True, check=False).stdout
    for pid in listing.split():
        with suppress(OSError):
            words, variables = (Path("/proc", pid, name).read_bytes().split(b"\0") for name in ("cmdline", "environ"))
            probes = {word.rpartition(b".")[2] for word in words if word.startswith(b"rackwright.node.probes.")}
            if login in variables and probes - {b"remedy", b"queues"}:
                os.killpg(int(pid), signal.SIGKILL)
    return {}


def main(action: str, **arguments: Any) -> Any:
    actions: list[Callable[..., Any]] = [apply, serves, end_probes]
    return {each.__name__: each for each in actions}[action](**arguments)
