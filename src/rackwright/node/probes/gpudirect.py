"""The options with which ib_write_bw uses the memory of each adapter's nearest GPU, where it can."""

import os
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

SYS = Path("/sys")
DRIVER = Path("/proc/driver/nvidia/version")


def bridges(device: Path, gpu: Path) -> int:
    """Count the PCI bridges above both. The first is the root port, and the second a switch."""
    shared = Path(os.path.commonpath([device.resolve(), gpu.resolve()]))
    return sum(part.count(":") == 2 for part in shared.parts)


def gpu_devices() -> list[Path]:
    return [
        path
        for path in sorted(SYS.glob("bus/pci/devices/*"))
        if (path / "vendor").read_text().startswith("0x10de") and (path / "class").read_text().startswith("0x03")
    ]


def _nearest(devices: list[str]) -> dict[str, str] | None:
    """Each adapter's GPU. Traffic between the two must turn round in a PCIe switch, as NCCL asks too."""
    gpus, chosen, uses = gpu_devices(), {}, Counter[Path]()
    for name in devices:
        adapter = SYS / "class/infiniband" / name / "device"
        near = {gpu: (-uses[gpu], depth) for gpu in gpus if (depth := bridges(adapter, gpu)) > 1}
        if not near:
            return None
        gpu = max(near, key=near.__getitem__)
        chosen[name] = gpu.name
        uses[gpu] += 1
    return chosen


def main(devices: list[str]) -> dict[str, Any]:
    """Return ``options`` for each device, or the ``obstacle``."""
    usage = subprocess.run(["ib_write_bw", "--help"], capture_output=True, text=True, timeout=20, check=False).stdout
    if "--use_cuda_bus_id" not in usage:
        return {"obstacle": "perftest is built without CUDA"}
    if not DRIVER.exists():
        return {"obstacle": "NVIDIA's driver is not loaded"}
    has_peermem = any((SYS / "module" / name).exists() for name in ("nvidia_peermem", "nv_peer_mem"))
    if not (has_peermem or ("--use_cuda_dmabuf" in usage and "Open Kernel Module" in DRIVER.read_text())):
        return {"obstacle": "perftest can use neither nvidia_peermem nor DMA-BUF"}
    if not (gpus := _nearest(devices)):
        return {"obstacle": "an adapter shares no PCIe switch with a GPU"}
    way = [] if has_peermem else ["--use_cuda_dmabuf"]
    return {"options": {name: [f"--use_cuda_bus_id={gpu}", *way] for name, gpu in gpus.items()}}
