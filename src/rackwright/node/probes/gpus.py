"""What a node's tools say of its GPUs. It is apart from the facts, since a sick GPU makes them hang."""

import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

UNITS = ("nvidia-fabricmanager", "nvidia-dcgm", "nvidia-dcgm-exporter")
_NVML = "libnvidia-ml.so.1"
# The whole of `lspci -vv` is a megabyte on a large server.
_PCI_LINES = r"^\S|Bus:|LnkCap:|LnkSta:|ACSCtl:|Access Control Services|Unknown header"
# The parts of an Xid's line that its severity depends on, beside its number.
_SEVERITY = r"\w* *(?:Fatal|Nonfatal)\b|\(0x\w+ 0x\w+|previous Xid \d+|to 0x\w+"


def run(*command: str, limit_s: int = 30, keep: str = "") -> dict[str, Any]:
    """It does not wait for a process that is stuck in the driver."""
    if not shutil.which(command[0]):
        return {"status": None, "text": f"{command[0]} is not installed"}
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    try:
        text = process.communicate(timeout=limit_s)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        return {"status": -9, "text": f"{command[0]} gave no answer within {limit_s} s"}
    if keep and not process.returncode:
        lines = text.splitlines()
        kept = "\n".join(line for line in lines if re.search(keep, line))
        count = sum(not line.startswith("-- ") for line in lines)  # journalctl's own remarks start so.
        return {"status": 0, "text": kept, "lines": count, "from_boot": "Linux version" in text}
    return {"status": process.returncode, "text": text}


def xids(*command: str) -> dict[str, Any]:
    """The last line of each kind from each device, since a program's faults come by the thousand."""
    log = run(*command, keep="Xid|fallen off the bus|NVRM: The NVIDIA GPU")
    kinds = {(line.partition(",")[0], *re.findall(_SEVERITY, line)): line for line in log["text"].splitlines()}
    return {**log, "text": "\n".join(kinds.values())}


def installed() -> str | None:
    """The version of the driver's library, in the packages' folder or in another that the loader knows."""
    known = re.findall(r"64\b.* => (.*)", run("ldconfig", "-p", keep=re.escape(_NVML))["text"])
    places = [*Path("/usr/lib").glob(f"*-linux-gnu/{_NVML}"), *map(Path, known)]
    return places[0].resolve().name.partition(".so.")[2] if places else None


def unit_states() -> dict[str, str]:
    """It is empty if systemctl said anything but one word for each unit."""
    states = run("systemctl", "is-active", *UNITS)["text"].split()
    return dict(zip(UNITS, states, strict=True)) if len(states) == len(UNITS) else {}


def main(diag_level: int = 0, limit_s: int = 0) -> dict[str, Any]:
    from ansible_collections.rackwright.cluster.plugins.module_utils import gpus

    if diag_level:
        return run("dcgmi", "diag", "-r", str(diag_level), "-j", limit_s=limit_s) | {"level": diag_level}
    driver = gpus.loaded()
    found: dict[str, Any] = {
        "loaded": driver and driver._asdict(),
        "installed": installed(),
        "peermem": gpus.is_loaded("nvidia_peermem"),
        "cdi": gpus.CDI.exists(),
        "units": unit_states(),
        "fabric_manager": run("nv-fabricmanager", "--version"),
        "lspci": run("lspci", "-D", "-vv", keep=_PCI_LINES),
        # The journal drops lines in a burst, and the kernel's own buffer forgets old ones.
        "logs": [xids("journalctl", "--dmesg", "--output=cat"), xids("dmesg", "--notime")],
        "query": run("nvidia-smi", "-q", "-x", limit_s=60),
    }
    if found["query"]["status"] == 0:
        found |= {"nvlink": run("nvidia-smi", "nvlink", "-s"), "topo": run("nvidia-smi", "topo", "-m")}
        with suppress(gpus.GpuError):
            found["mig"] = gpus.layout()
    return found
