"""A node's GPUs as a boot leaves them: on the bus, each under a bridge with ACS on, and with no driver."""

import json
import uuid
from pathlib import Path

from rackwright.lab.stand_ins import pci
from rackwright.site.roster import Node

VBIOS = "96.00.74.00.0D"
_H100, _SWITCH = 0x2330, 0xC030


def devices(host: Node) -> list[pci.Device]:
    gpus = host.hardware.gpus
    generation = (gpus and gpus.pcie_generation) or 5
    return [pci.Device(address, pci.NVIDIA, _H100, 0x030200, generation) for address in (gpus.pci if gpus else ())]


def bridge(index: int, gpu: pci.Device) -> pci.Device:
    below = int(gpu.address.split(":")[1], 16)
    return pci.Device(f"0000:00:{index + 1:02x}.0", pci.BROADCOM, _SWITCH, pci.BRIDGE, gpu.generation, bus_below=below)


def identity(name: str, index: int) -> str:
    return f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{name}.{index}')}"


def flash(sys: Path, index: int) -> Path:
    """It holds the version of a GPU whose firmware was changed, which alone outlasts a boot."""
    return sys.with_name(f"gpu{index}.vbios")


def damage(sys: Path, index: int) -> Path:
    """While it is there, a GPU has ECC errors after every boot, and no reset clears them."""
    return sys.with_name(f"gpu{index}.damaged")


def write_sysfs(host: Node, sys: Path) -> None:
    """gpus.json is what the GPUs know of themselves. The node's tools read and change it."""
    (sys / "module").mkdir()
    (sys / "kernel.log").touch()
    state = []
    for index, gpu in enumerate(devices(host)):
        gpu.write(sys)
        bridge(index, gpu).write(sys)
        links = host.hardware.gpus.nvlinks if host.hardware.gpus else 0
        vbios = flash(sys, index).read_text() if flash(sys, index).exists() else VBIOS
        state.append({"pci": gpu.address, "uuid": identity(host.name, index), "vbios": vbios, "nvlinks": links or 0})
        state[-1] |= {"uncorrectable": 2, "is_damaged": True} if damage(sys, index).exists() else {}
    (sys / "gpus.json").write_text(json.dumps(state))
