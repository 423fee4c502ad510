"""Writes gres.conf before slurmd starts. Only the node knows each GPU's device file, and its socket."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rackwright.base.files import write_atomically
from rackwright.node.probes import gpus
from rackwright.node.readers.nvidia_smi import pci_address

GRES = Path("/etc/slurm/gres.conf")
SYS = Path("/sys")


def _sockets(pci: str, sys: Path) -> list[int]:
    """Return the sockets that are near a device, as Slurm numbers them."""
    files = sys.glob("devices/system/cpu/cpu[0-9]*/topology/physical_package_id")
    packages = {int(file.parents[1].name[3:]): int(file.read_text()) for file in files}
    spans = re.findall(r"(\d+)(?:-(\d+))?", (sys / "bus/pci/devices" / pci / "local_cpulist").read_text())
    near = {packages.get(cpu) for first, last in spans for cpu in range(int(first), int(last or first) + 1)}
    return [index for index, package in enumerate(sorted(set(packages.values()))) if package in near]


def lines(query: str, node: dict[str, Any], sys: Path = SYS) -> Iterator[str]:
    """Yield a line for each GPU in the output of `nvidia-smi -q -x`. Slurm takes only whole sockets as Cores."""
    found = re.findall(r'<gpu id="(.+?)">(?:(?!</gpu>).)*?<minor_number>(\d+)<', query, re.DOTALL)
    each = node["cores_per_socket"]
    for pci, minor in sorted(found, key=lambda gpu: int(gpu[1])):
        sockets = [socket for socket in _sockets(pci_address(pci), sys) if socket < node["sockets"]]
        cores = ",".join(f"{socket * each}-{socket * each + each - 1}" for socket in sockets)
        yield f"Name=gpu Type={node['gpu_type']} File=/dev/nvidia{minor}" + (f" Cores={cores}" if cores else "")


def main(settings: dict[str, Any]) -> str | None:
    node = settings["node"]
    query = gpus.run("nvidia-smi", "-q", "-x", limit_s=60)["text"] if node["gpus"] else ""
    found = list(lines(query, node)) if query else []
    if len(found) < node["gpus"]:
        # With fewer GPUs than before, Slurm would end the jobs on the sound ones too.
        return None if GRES.exists() else f"nvidia-smi lists {len(found)} of {node['gpus']} GPUs: {query[:300]}"
    write_atomically(GRES, "\n".join(["# Written by Rackwright at each start of slurmd.", *found, ""]).encode())
    return None
