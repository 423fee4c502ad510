"""What the stand-in tools see of the GPUs, and their refusal to work without a matching driver."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

ROOT = Path("/")
Gpu = dict[str, Any]


class RefusalError(Exception):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def version() -> str:
    loaded = ROOT / "sys/module/nvidia/version"
    if not loaded.exists():
        raise RefusalError("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", 9)
    return loaded.read_text().strip()


def gpus() -> list[Gpu]:
    library = (ROOT / "usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1").resolve()
    if not library.name.endswith(f".so.{version()}"):
        raise RefusalError("Failed to initialize NVML: Driver/library version mismatch", 18)
    state: list[Gpu] = json.loads((ROOT / "var/lib/lab-sys/gpus.json").read_text())
    return state


def save(state: list[Gpu]) -> None:
    (ROOT / "var/lib/lab-sys/gpus.json").write_text(json.dumps(state))


def link(gpu: Gpu) -> tuple[int, int]:
    """Its PCIe generation and width."""
    status = (ROOT / "sys/bus/pci/devices" / gpu["pci"] / "config").read_bytes()[0x52:0x54]
    return status[0] & 0xF, int.from_bytes(status, "little") >> 4 & 0x3F


def runs_benchmarks() -> bool:
    """Whether validation has its pod here, whose first process is the script /tmp/rsh."""
    for command in ROOT.glob("proc/[0-9]*/cmdline"):
        with suppress(OSError):
            if b"/tmp/rsh" in command.read_bytes():
                return True
    return False


def is_active(unit: str) -> bool:
    return not subprocess.run(["systemctl", "--quiet", "is-active", unit], check=False).returncode
