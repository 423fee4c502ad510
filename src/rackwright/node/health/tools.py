"""What the vendors' tools say of the GPUs, the adapters and their cables, the drives and the BMC."""

import re
import shutil
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rackwright.node.health import sysfs, vpd
from rackwright.node.health.sysfs import text
from rackwright.node.probes.gpus import run
from rackwright.node.readers import nvidia_smi

DEV = Path("/dev")
LAST_EVENTS = 200
_NVIDIA, _MELLANOX = "0x10de", "0x15b3"
_VIRTUAL_FUNCTIONS = ("0x1004", "0x1014", "0x1016", "0x1018", "0x101a", "0x101c", "0x101e")
_GPU_FIELDS = ("pci", "uuid", "serial", "lost", "pcie_replays", "pcie_max_generation", "pcie_max_width")


def gpus() -> dict[str, Any]:
    devices = sorted(sysfs.SYS.glob("bus/pci/devices/*"))
    slots = [d.name for d in devices if text(d / "vendor") == _NVIDIA and (text(d / "class") or "").startswith("0x03")]
    if not slots:
        return {"slots": []}
    query = run("nvidia-smi", "-q", "-x", limit_s=60)
    reading = nvidia_smi.read_xml(query["text"])
    listed = [{key: gpu[key] for key in _GPU_FIELDS} for gpu in reading.figures.get("gpus", [])]
    if query["status"] != 0 or not listed:
        complaint = reading.errors[0] if listed and reading.errors else query["text"].strip()
        return {"slots": slots, "complaint": complaint[:300] or "it prints nothing"}
    return {"slots": slots, "listed": listed, "nvlink": run("nvidia-smi", "nvlink", "-e", limit_s=60)}


def _mft(tool: str, *arguments: str) -> dict[str, Any]:
    """Run NVIDIA's build of a firmware tool, or else the distribution's."""
    output = run(f"mlx{tool}" if shutil.which(f"mlx{tool}") else f"mst{tool}", *arguments, limit_s=45)
    return {**output, "text": re.sub(" {3,}", "  ", output["text"])}


def _card(devices: list[Path], with_settings: bool) -> dict[str, Any]:
    """The functions of one card, in turn, since the tools lock it."""
    found: dict[str, Any] = {}
    for device in devices:
        pci, product = (device / "device").resolve().name, vpd.read(device / "device/vpd")
        if any("SW_MNG" in value for value in product.values()):  # It manages the NVSwitches, and has no cable.
            continue
        entry: dict[str, Any] = {"pci": pci, "model": product.get("PN"), "serial": product.get("SN")}
        entry |= {"psid": text(device / "board_id"), "firmware": text(device / "fw_ver")}
        entry["interfaces"] = sorted(net.name for net in device.glob("device/net/*"))
        if "LinkUp" in (text(device / "ports/1/phys_state") or ""):
            entry["mlxlink"] = _mft("link", "-d", pci, "-m", "-c")
        if with_settings and not found:
            entry["mlxconfig"] = _mft("config", "-d", pci, "-e", "query")
        found[device.name] = entry
    return found


def adapters(with_settings: bool) -> dict[str, Any]:
    """NVIDIA's adapters, by RDMA device. A virtual function has neither cable nor settings to show."""
    cards = defaultdict(list)
    for device in sorted(sysfs.SYS.glob("class/infiniband/*"), key=lambda each: (each / "device").resolve().name):
        if text(device / "device/vendor") == _MELLANOX and text(device / "device/device") not in _VIRTUAL_FUNCTIONS:
            cards[(device / "device").resolve().name.partition(".")[0]].append(device)
    with ThreadPoolExecutor(16) as pool:
        found = pool.map(lambda devices: _card(devices, with_settings), cards.values())
        return {name: entry for card in found for name, entry in card.items()}


def _drive(controller: Path) -> dict[str, Any]:
    files = {"pci": "address", "model": "model", "serial": "serial", "firmware": "firmware_rev", "state": "state"}
    log = run("nvme", "smart-log", str(DEV / controller.name), "--output-format=json", limit_s=20)
    return {key: text(controller / name) for key, name in files.items()} | {"smart_log": log}


def drives() -> dict[str, Any]:
    local = [each for each in sorted(sysfs.SYS.glob("class/nvme/nvme*")) if text(each / "transport") == "pcie"]
    with ThreadPoolExecutor(16) as pool:
        return dict(zip((each.name for each in local), pool.map(_drive, local), strict=True))


def bmc() -> dict[str, Any]:
    """The BMC's event log, through the host's own interface, which needs no password."""
    if not (DEV / "ipmi0").exists():
        announced = (sysfs.SYS.glob(f"bus/platform/devices/{name}*") for name in ("IPI0001:", "dmi-ipmi-"))
        return {"interface": "no driver" if any(map(any, announced)) else "none"}
    info = run("ipmitool", "sel", "info", limit_s=20)
    events = run("ipmitool", "sel", "elist", "last", str(LAST_EVENTS), limit_s=150) if info["status"] == 0 else info
    return {"interface": "open", "info": info, "events": events, "asked_for": LAST_EVENTS}
