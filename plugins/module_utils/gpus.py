"""A node's GPUs: the driver that runs, ACS on the bridges above them, persistence, MIG and the CDI file.

None of these outlasts a boot. So the gpu role also installs this file as a program that runs at each boot,
and validation sends it to the nodes.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

SYS = Path("/sys")
CDI = Path("/var/run/cdi/nvidia.yaml")
UNLOAD = ["modprobe", "--remove", "nvidia_peermem", "nvidia_uvm", "nvidia_drm", "nvidia_modeset", "nvidia"]
Layout = dict[int, list[str]]
"""The MIG instances of each GPU that is in MIG mode."""
_ENDS = (("0x10de", "0x03"), ("0x15b3", "0x02"))  # NVIDIA's display and Mellanox's network controllers
_BRIDGE, _ACS, _FIRST_EXTENDED = "0x0604", 0x000D, 0x100


class GpuError(Exception):
    """A tool failed, or the driver does not answer."""


class Driver(NamedTuple):
    version: str
    modules: str

    def __str__(self) -> str:
        return f"{self.version} ({self.modules})"


def is_loaded(module: str) -> bool:
    return (SYS / "module" / module).exists()


def loaded() -> Driver | None:
    if not is_loaded("nvidia"):
        return None
    version, taint = ((SYS / "module/nvidia" / name).read_text().strip() for name in ("version", "taint"))
    return Driver(version, "proprietary" if "P" in taint else "open")


def _acs_register(config: bytes) -> int | None:
    """Where the ACS control register is, by the chain of extended capabilities."""
    offset, seen = _FIRST_EXTENDED, set()
    while _FIRST_EXTENDED <= offset <= len(config) - 8 and offset not in seen:
        seen.add(offset)
        header = int.from_bytes(config[offset : offset + 4], "little")
        if header & 0xFFFF == _ACS:
            return offset + 6
        offset = header >> 20 & 0xFFC
    return None


def bridges_with_acs() -> dict[str, int]:
    """Those above a GPU or an adapter, each with the place of its register. All others keep their isolation."""
    devices = {
        path: tuple((path / name).read_text().strip() for name in ("vendor", "class"))
        for path in sorted(SYS.glob("bus/pci/devices/*"))
    }
    ends = [path.name.split(":") for path, (vendor, kind) in devices.items() if (vendor, kind[:4]) in _ENDS]
    found = {}
    for path in (path for path, (_, kind) in devices.items() if kind.startswith(_BRIDGE)):
        config = (path / "config").read_bytes()
        first, last = config[0x19:0x1B]
        above = any(path.name.startswith(f"{domain}:") and 0 < first <= int(bus, 16) <= last for domain, bus, _ in ends)
        if above and (register := _acs_register(config)) and any(config[register : register + 2]):
            found[path.name] = register
    return found


def disable_acs() -> None:
    for address, register in bridges_with_acs().items():
        try:
            with (SYS / "bus/pci/devices" / address / "config").open("r+b", buffering=0) as config:
                os.pwrite(config.fileno(), bytes(2), register)
        except PermissionError as error:
            raise GpuError(f"the kernel, locked down by Secure Boot, keeps ACS on at {address}") from error
    if stuck := bridges_with_acs():
        raise GpuError(f"ACS stays on at {', '.join(stuck)}. In a virtual machine, set gpu.acs to keep")


def tool(*command: object, accept: tuple[int, ...] = (0,)) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GpuError(f"`{' '.join(words)}` did not run to its end: {error}") from error
    if done.returncode not in accept:
        raise GpuError(f"`{' '.join(words)}` failed: {(done.stdout + done.stderr).strip()[-500:]}")
    return done.stdout


def _modes(field: str) -> dict[int, str]:
    shown = tool("nvidia-smi", f"--query-gpu=index,{field}", "--format=csv,noheader")
    return {int(index): mode for index, mode in re.findall(r"^([0-9]+), (.*)", shown, re.MULTILINE)}


def is_busy() -> bool:
    return bool(tool("nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader").strip())


def not_persistent() -> list[int]:
    return [index for index, mode in _modes("persistence_mode").items() if mode == "Disabled"]


def make_persistent() -> None:
    tool("nvidia-smi", "-pm", "1")


def wanted_layout(entries: list[dict[str, Any]]) -> Layout:
    """The largest come first, since they have the fewest places to go."""
    return {entry["gpu"]: sorted(entry["instances"], reverse=True) for entry in entries}


def layout() -> Layout:
    split = [index for index, mode in _modes("mig.mode.current").items() if mode == "Enabled"]
    table = tool("nvidia-smi", "mig", "-lgi", accept=(0, 6)) if split else ""  # 6 is "not found".
    rows = re.findall(r"^\| +([0-9]+) +MIG (\S+)", table, re.MULTILINE)
    return {index: sorted((name for gpu, name in rows if int(gpu) == index), reverse=True) for index in split}


def lay_out(wanted: Layout) -> None:
    """This destroys the instances of each GPU that differs."""
    found = layout()
    for index in sorted(index for index in {*found, *wanted} if found.get(index) != wanted.get(index)):
        for option in ("-dci", "-dgi") if found.get(index) else ():
            tool("nvidia-smi", "mig", "-i", index, option, accept=(0, 6))
        if (index in found) != (index in wanted):
            tool("nvidia-smi", "-i", index, "-mig", int(index in wanted))
        # An A100 that cannot be reset now changes its mode at the next boot.
        if index in wanted and _modes("mig.mode.current")[index] == "Enabled":
            tool("nvidia-smi", "mig", "-i", index, "-cgi", ",".join(wanted[index]), "-C")


def write_cdi() -> None:
    tool("nvidia-ctk", "cdi", "generate", f"--output={CDI}")


def at_boot(acs_off: bool, mig: list[dict[str, Any]], cdi: bool) -> list[str]:
    """Returns what failed. One step's failure stops no other."""

    def split() -> None:
        if layout() != wanted_layout(mig) and is_busy():
            raise GpuError("the MIG layout is left as it is, because a job runs on the GPUs")
        lay_out(wanted_layout(mig))

    failures = []
    for step in (*([disable_acs] if acs_off else []), make_persistent, split, *([write_cdi] if cdi else [])):
        try:
            step()
        except GpuError as error:
            failures.append(str(error))
    return failures


if __name__ == "__main__":
    sys.exit("\n".join(at_boot(**json.loads(Path(sys.argv[1]).read_text()))) or 0)
