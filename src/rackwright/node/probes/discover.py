"""What a site's description needs of a node that somebody else has set up. It only reads."""

import json
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible_collections.rackwright.cluster.plugins.module_utils import hcas, slurm

from rackwright.node.probes import facts, gpudirect, gpus, kubernetes
from rackwright.node.readers import nvidia_smi
from rackwright.node.slurm import environment

_NOT_ON_A_DRIVE = "nfs,nfs4,lustre,gpfs,beegfs,wekafs,ceph,cifs,panfs,fuse.glusterfs,virtiofs"
_STAT_S = 10


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip() if path.exists() else ""


def _login_address() -> str | None:
    """Return the address that this login came to. sudo drops the variable, and its parent has it."""
    process = os.getpid()
    while process > 1:
        if found := re.search(r"SSH_CONNECTION=\S+ \d+ (\S+)", _text(Path(f"/proc/{process}/environ"))):
            return found[1]
        process = int(_text(Path(f"/proc/{process}/stat")).rpartition(")")[2].split()[1])
    return None


def _gpus() -> dict[str, Any]:
    """A GPU that has fallen off the bus, or that has no driver, is still among the kernel's devices."""
    on_bus = {path.name: _text(path / "device") for path in gpudirect.gpu_devices()}
    query = gpus.run("nvidia-smi", "-q", "-x", limit_s=60)["text"] if on_bus else ""
    figures, architecture = nvidia_smi.read_xml(query).figures, re.search(r"<product_architecture>(\w+)", query)
    keys = ("name", "pcie_max_generation", "pcie_width", "fabric_state", "mig_mode")
    return {
        "on_bus": on_bus,
        "listed": [{key: gpu[key] for key in keys} for gpu in figures.get("gpus", ()) if not gpu["lost"]],
        "architecture": architecture and architecture[1].lower(),
        "driver": figures.get("driver_version"),
    }


def _serves_nvswitches(device: Path) -> bool:
    """The bridge to a Blackwell board's NVSwitches looks like an adapter. NVIDIA's own scripts tell it by this mark."""
    with suppress(OSError):
        return b"SW_MNG" in (device / "vpd").read_bytes()
    return False


def _ports() -> list[dict[str, Any]]:
    found, near = [], gpudirect.gpu_devices()
    for port in hcas.present():
        folder = hcas.DEVICES / port["device"]
        if not ((folder / "device/physfn").exists() or _serves_nvswitches(folder / "device")):
            bridges = max((gpudirect.bridges(folder / "device", gpu) for gpu in near), default=0)
            with suppress(OSError):  # A port with no link may refuse to give a rate.
                port["rate"] = _text(folder / f"ports/{port['port']}/rate")
            found.append(port | {"shares_switch_with_gpu": bridges > 1})
    return found


def _network_mounts() -> list[dict[str, Any]]:
    listing = gpus.run("findmnt", "-Jl", f"--types={_NOT_ON_A_DRIVE}", "--output=TARGET,SOURCE,FSTYPE,OPTIONS")
    mounts = json.loads(listing["text"])["filesystems"] if listing["status"] == 0 else []
    for mount in mounts:  # Each in a process of its own, since a server that is down makes it hang.
        size = gpus.run("stat", "--file-system", "--format=%b %S", mount["target"], limit_s=_STAT_S)
        blocks, block_bytes = map(int, size["text"].split()) if size["status"] == 0 else (0, 0)
        is_writable = size["status"] == 0 and not gpus.run("test", "-w", mount["target"], limit_s=_STAT_S)["status"]
        mount |= {"bytes": blocks * block_bytes, "root_may_write": is_writable}
    return list(mounts)


def _local_mounts() -> dict[str, dict[str, Any]]:
    """Return the size and the drives of each file system that shares no drive with the system."""
    paths = {link.resolve(): str(link) for link in sorted(Path("/dev/disk/by-path").glob("*"))}
    mounts = json.loads(facts.output("findmnt", "-Jl", "--output=TARGET,FSROOT"))["filesystems"]
    whole = {mount["target"] for mount in mounts if mount["fsroot"] == "/"}
    found: dict[str, dict[str, Any]] = {}

    def mounted(device: dict[str, Any]) -> dict[str, int]:
        own = {device["mountpoint"]: device["size"]} if device["mountpoint"] else {}
        return own | {point: size for child in device.get("children", ()) for point, size in mounted(child).items()}

    for drive in json.loads(facts.output("lsblk", "--json", "--bytes", "-po", "NAME,TYPE,SIZE,MOUNTPOINT"))[
        "blockdevices"
    ]:
        if drive["type"] == "disk" and "/" not in (points := mounted(drive)):
            for point in whole.intersection(points):
                entry = found.setdefault(point, {"bytes": points[point], "drives": []})
                entry["drives"].append(paths.get(Path(drive["name"]), drive["name"]))
    return found


def _slurm_nodes() -> list[str]:
    return list(slurm.read_nodes(slurm.call("scontrol", "--all", "--oneliner", "show", "nodes", limit_s=60)))


def _kubernetes_nodes() -> list[str]:
    names = kubernetes.kubectl("get", "nodes", "--output=jsonpath={.items[*].metadata.name}", limit_s=30)
    return list(map(kubernetes.short, names.split()))


def node() -> dict[str, Any]:
    dmi = Path("/sys/class/dmi/id")
    probes: dict[str, Callable[[], Any]] = {
        "product": lambda: " ".join(_text(dmi / name) for name in ("sys_vendor", "product_name")).strip(),
        "cpu_threads": lambda: len(list(Path("/sys/devices/system/cpu").glob("cpu*/topology/core_cpus_list"))),
        "cpu_sockets": lambda: len({*map(_text, Path("/sys/devices/system/cpu").glob("cpu*/topology/package_cpus"))}),
        "login_address": _login_address,
        "default_routes": lambda: json.loads(facts.output("ip", "-4", "--json", "route", "show", "default")),
        "gpus": _gpus,
        "ports": _ports,
        "nccl_adapters": lambda: environment.of_node().get("NCCL_IB_HCA"),
        "network_mounts": _network_mounts,
        "local_mounts": _local_mounts,
        "has_slurm": lambda: bool(shutil.which("scontrol")),
        "runs_slurmctld": lambda: not gpus.run("pgrep", "--exact", "slurmctld")["status"],
        "has_kubelet": lambda: bool(shutil.which("kubelet")),
        "is_control_plane": Path("/etc/kubernetes/admin.conf").exists,
    }
    return facts.gather(facts.HARDWARE | probes)


def main(action: str) -> dict[str, Any]:
    if action == "node":
        return node()
    try:
        return {"nodes": {"slurm": _slurm_nodes, "kubernetes": _kubernetes_nodes}[action]()}
    except (OSError, kubernetes.KubectlError) as error:
        return {"error": str(error)}
