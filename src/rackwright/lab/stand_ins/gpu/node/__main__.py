"""Runs the stand-in that its first argument names: a program, or what a service needs before it starts."""

import gzip
import json
import os
import platform
import stat
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from . import dcgmi, driver, exporter, smi
from .driver import RefusalError

_MODULES = ("nvidia", "nvidia_uvm", "nvidia_peermem")


def dkms(action: str, _option: str = "-k", kernel: str = platform.release()) -> str:
    """A module is a file that holds its version."""
    folder = driver.ROOT / "usr/lib/modules" / kernel
    built = folder / "updates/dkms"
    if action == "autoinstall" and (folder / "build").exists():
        for source in driver.ROOT.glob("usr/src/nvidia-*/dkms.conf"):
            built.mkdir(parents=True, exist_ok=True)
            for name in _MODULES:
                (built / f"{name}.ko").write_text(source.parent.name.removeprefix("nvidia-"))
    return "".join(f"nvidia/{file.read_text()}, {kernel}, x86_64: installed" for file in built.glob("nvidia.ko"))


def container_toolkit(_cdi: str, _generate: str, output: str) -> str:
    names = [{"name": name} for gpu in driver.gpus() for name in gpu.get("instances") or [gpu["uuid"]]]
    file = Path(output.removeprefix("--output="))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"kind": "nvidia.com/gpu", "devices": names}))
    return ""


def start_fabric_manager() -> str:
    own = subprocess.run(["nv-fabricmanager", "--version"], capture_output=True, text=True, check=True).stdout
    if own.split()[-1] != driver.version():
        raise RefusalError(f"{own.strip()}, which does not match the driver's {driver.version()}")
    return ""


def make_device_files() -> str:
    """Their major number is one that is kept for local use, so no driver of the machine answers them."""
    for index in range(len(driver.gpus())):
        if not (file := driver.ROOT / f"dev/nvidia{index}").exists():
            os.mknod(file, stat.S_IFCHR, os.makedev(60, index))
            file.chmod(0o666)
    return driver.version()


def bug_report(*options: str) -> str:
    """Like NVIDIA's script, it adds .gz to the name that it is given."""
    file = Path(f"{options[options.index('--output-file') + 1]}.gz")
    log = (driver.ROOT / "var/lib/lab-sys/kernel.log").read_text()
    file.write_bytes(gzip.compress(f"A stand-in for NVIDIA's bug report.\n{log}".encode()))
    return "Running nvidia-bug-report.sh... complete."


TOOLS: dict[str, Callable[..., str]] = {
    "dcgmi": dcgmi.main,
    "dcgm-exporter": exporter.serve,
    "dkms": dkms,
    "nv-fabricmanager": lambda version, _option: f"Fabric Manager version is : {version}",
    "nvidia-bug-report.sh": bug_report,
    "nvidia-ctk": container_toolkit,
    "nvidia-smi": smi.main,
    "nvidia-dcgm": driver.version,
    "nvidia-dcgm-exporter": driver.version,
    "nvidia-fabricmanager": start_fabric_manager,
    "nvidia-persistenced": make_device_files,
}

if __name__ == "__main__":
    try:
        print(TOOLS[sys.argv[1]](*sys.argv[2:]))
    except RefusalError as refusal:
        print(refusal)
        sys.exit(refusal.status)
