"""What a node's tools say of its GPUs. It is apart from the facts, since a sick GPU makes them hang."""

import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

UNITS = ("nvidia-fabricmanager", "nvidia-dcgm", "nvidia-dcgm-exporter")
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


def main(diag_level: int = 0, limit_s: int = 0) -> dict[str, Any]:
    import rackwright_gpus as gpus  # type: ignore[import-not-found]  # It is sent along from the modules' own code.

    if diag_level:
        return run("dcgmi", "diag", "-r", str(diag_level), "-j", limit_s=limit_s) | {"level": diag_level}
    driver, library = gpus.loaded(), next(Path("/usr/lib").glob("*-linux-gnu/libnvidia-ml.so.1"), None)
    states = run("systemctl", "is-active", *UNITS)["text"].split()
    found = {
        "loaded": driver and driver._asdict(),
        "installed": library and library.resolve().name.partition(".so.")[2],
        "peermem": gpus.is_loaded("nvidia_peermem"),
        "cdi": gpus.CDI.exists(),
        "units": dict(zip(UNITS, states, strict=False)),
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
