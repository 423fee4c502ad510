"""The faults of a GPU node. Each is in GPU 1, unless it is the whole node's."""

import json
from functools import partial
from pathlib import Path

from rackwright.lab import home
from rackwright.lab.fault import Fault, script
from rackwright.lab.stand_ins import pci
from rackwright.lab.stand_ins.gpu import hardware
from rackwright.lab.stand_ins.gpu.torch_faults import SLOW, WRONG

_INDEX = 1
_LIBRARY = "/usr/lib/x86_64-linux-gnu/libnvidia-ml.so"


def _sys(name: str) -> Path:
    return home.node_folder(name) / "sys"


def _gpu(name: str) -> pci.Device:
    return hardware.devices(home.host(name))[_INDEX]


def _set(key: str, value: object, name: str) -> None:
    state = json.loads((_sys(name) / "gpus.json").read_text())
    state[_INDEX][key] = value
    (_sys(name) / "gpus.json").write_text(json.dumps(state))


def _reading(victim: str, code: str, key: str, bad: object) -> Fault:
    return Fault("gpu", victim, code, partial(_set, key, bad), partial(_set, key, None))


def _swap(ending: str | None, name: str) -> None:
    """Put in a card whose UUID ends like this, or else the node's own."""
    own = hardware.identity(name, _INDEX)
    _set("uuid", own[: -len(ending)] + ending if ending else own, name)


def _flash(version: str, name: str) -> None:
    hardware.flash(_sys(name), _INDEX).write_text(version)
    _set("vbios", version, name)


def _damage(is_damaged: bool, name: str) -> None:
    file = hardware.damage(_sys(name), _INDEX)
    file.touch() if is_damaged else file.unlink(missing_ok=True)
    _set("is_damaged", is_damaged, name)
    _set("uncorrectable", 2 * is_damaged, name)


def _log(xid: int, words: str, wanted: bool, name: str) -> None:
    log, line = _sys(name) / "kernel.log", f"NVRM: Xid (PCI:{_gpu(name).address[:-2]}): {xid}, pid=0, {words}\n"
    log.write_text(log.read_text().replace(line, "") + line * wanted)


def _fall(lost: bool, name: str) -> None:
    _set("lost", lost, name)
    _log(79, "GPU has fallen off the bus.", lost, name)
    config = _sys(name) / "bus/pci/devices" / _gpu(name).address / "config"
    config.write_bytes(b"\xff" * 4096 if lost else _gpu(name).config())


def _train(width: int, name: str) -> None:
    pci.set_register(_sys(name), _gpu(name).address, pci.LINK_STATUS, _gpu(name).link(width))


def _count_fatal(count: int, name: str) -> None:
    pci.count_errors(_sys(name), _gpu(name).address, "fatal", count)


def _redirect(value: int, name: str) -> None:
    pci.set_register(_sys(name), hardware.bridge(_INDEX, _gpu(name)).address, pci.ACS_CONTROL, value)


_timeout = partial(_log, 119, "The GSP gave no answer.")
FAULTS = {
    "gpu-lost": Fault("gpu", "gpu01", "gpu.missing", partial(_fall, True), partial(_fall, False)),
    "gpu-ecc": _reading("gpu02", "gpu.ecc", "uncorrectable", 2),
    "gpu-remap-pending": _reading("gpu03", "gpu.remap_pending", "remap_pending", True),
    "gpu-throttled": _reading("gpu04", "gpu.throttled", "hot", True),
    "gpu-throttled-under-load": _reading("gpu01", "gpu.throttled", "hot_under_load", True),
    "gpu-xid": Fault("gpu", "gpu02", "gpu.xid", partial(_timeout, True), partial(_timeout, False)),
    "gpu-old-firmware": Fault(
        "gpu", "gpu03", "gpu.firmware", partial(_flash, "96.00.30.00.01"), partial(_flash, hardware.VBIOS)
    ),
    "gpu-slow": Fault("gpu", "gpu02", "gpu.slow_matmul", partial(_swap, SLOW), partial(_swap, None)),
    "gpu-wrong": Fault("gpu", "gpu01", "gpu.wrong_result", partial(_swap, WRONG), partial(_swap, None)),
    "nvlink-down": _reading("gpu04", "gpu.nvlink", "nvlink_down", 5),
    "nvlink-errors": _reading("gpu01", "gpu.nvlink_errors", "nvlink_replays", 12),
    "pcie-errors": Fault("gpu", "gpu02", "pcie.errors", partial(_count_fatal, 1), partial(_count_fatal, 0)),
    "pcie-narrow": Fault("gpu", "gpu02", "gpu.pcie_width", partial(_train, 8), partial(_train, 16)),
    "acs-on": Fault("gpu", "gpu03", "gpu.acs", partial(_redirect, pci.ACS_ON), partial(_redirect, 0)),
    "driver-mismatch": Fault(
        *("gpu", "gpu04", "gpu.driver_mismatch"),
        script(f"ln -sf libnvidia-ml.so.999.1 {_LIBRARY}.1"),
        script(f"ln -sf $(basename {_LIBRARY}.???.*) {_LIBRARY}.1"),
    ),
    "fabric-manager-stopped": Fault(
        *("gpu", "gpu03", "gpu.fabric_manager"),
        script("systemctl stop nvidia-fabricmanager"),
        script("systemctl start nvidia-fabricmanager"),
    ),
}
LASTING = Fault("gpu", "gpu02", "gpu.ecc", partial(_damage, True), partial(_damage, False))
