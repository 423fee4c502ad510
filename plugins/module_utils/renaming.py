"""Gives a node's RDMA adapters, InfiniBand or RoCE, their planned names by PCI address.

The kernel hands out the lowest free mlx5_N, and rdma-core's udev rule then renames it to ibp24s0 or the like. A rule
with NAME_FIXED cannot pin mlx5_N: the kernel refuses a name that another adapter has, and rdma_rename does not read the
refusal. So the rdma_names role installs this file as a program, which renames all adapters together once udev is done.
"""

import json
import re
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .waiting import wait_for

Settings = dict[str, Any]
"""``adapters``, each with ``name``, ``pci`` and perhaps ``device``; and ``reserved``, a list of names."""
SETTINGS = Path("/etc/rackwright/rdma-names.json")
SYS = Path("/sys")
RUN = Path("/run")
ADDED = "rackwright-rdma-added-"
"""udev makes a file of this name and the PCI address when the kernel adds an adapter."""
_BOOT_WAIT_S = 60


def present() -> dict[str, str]:
    """Return each adapter's name, by PCI address. Soft-RoCE has no address, and is left out."""
    parents = {device.name: (device / "device").resolve().name for device in SYS.glob("class/infiniband/*")}
    return {pci: name for name, pci in sorted(parents.items()) if re.fullmatch(r"\w+:\w\w:\w\w\.\d", pci)}


def _is_mellanox(pci: str) -> bool:
    vendor = SYS / "bus/pci/devices" / pci / "vendor"
    return vendor.exists() and vendor.read_text().strip() == "0x15b3"


def _addresses(names: dict[str, str]) -> dict[str, str]:
    """Return the PCI address that each name stands for. Where udev has replaced mlx5_N, N counts the addresses."""
    found = {name: pci for pci, name in names.items()}
    if any(name.startswith("mlx5_") for name in found):
        return found
    cards = [pci for pci in sorted(names) if _is_mellanox(pci) and not (SYS / f"bus/pci/devices/{pci}/physfn").exists()]
    return found | {f"mlx5_{number}": pci for number, pci in enumerate(cards)}


def locate(adapters: list[dict[str, Any]], reserved: list[str], before: Settings) -> Settings:
    """Give a PCI address to each adapter that has none: the one in ``before``, or else that of its ``device``.

    Addresses are learnt only while all those adapters are there, since the loss of one shifts the others' names.
    """
    placed = [{"name": adapter["name"], "pci": adapter["pci"]} for adapter in adapters if adapter.get("pci")]
    unplaced = {adapter["device"]: adapter["name"] for adapter in adapters if not adapter.get("pci")}
    remembered = {adapter["device"]: adapter["pci"] for adapter in before.get("adapters", []) if "device" in adapter}
    taken = {adapter["pci"] for adapter in placed}
    for known in (remembered, _addresses(present())):
        if len({known[device] for device in unplaced if device in known} - taken) == len(unplaced):
            learnt = [{"name": name, "pci": known[device], "device": device} for device, name in unplaced.items()]
            return {"adapters": placed + learnt, "reserved": reserved}
    return {"adapters": placed, "reserved": [name for name in reserved if name not in unplaced]}


def _spare_name(pci: str) -> str:
    """Return a name that nothing else takes. libibumad reads at most 19 characters."""
    return "rdma_" + re.sub(r"\W", "_", pci)


def misnamed(settings: Settings, names: dict[str, str]) -> dict[str, str]:
    """Return the name that each adapter must get, by PCI address. An unplanned one gives up a planned name."""
    planned = {adapter["pci"]: adapter["name"] for adapter in settings["adapters"]}
    reserved = {*planned.values(), *settings["reserved"]}
    wanted = {pci: planned.get(pci, _spare_name(pci) if name in reserved else name) for pci, name in names.items()}
    return {pci: name for pci, name in wanted.items() if name != names[pci]}


def renames(settings: Settings, names: dict[str, str], added: Collection[str]) -> list[tuple[str, str]]:
    """List the renames of the ``added`` adapters, in an order in which each new name is free.

    Any other adapter may be in use, so it keeps its name, even one that an added adapter should have.
    """
    wanted = {pci: name for pci, name in misnamed(settings, names).items() if pci in added}
    kept = {name for pci, name in names.items() if pci not in wanted}
    steps = [(names[pci], _spare_name(pci)) for pci in wanted]
    steps += [(_spare_name(pci), name) for pci, name in wanted.items() if name not in kept]
    return [(old, new) for old, new in steps if old != new]


def name_added(settings: Settings) -> None:
    """Wait for the driver and for udev, and rename the adapters that the kernel has added since the last run."""
    expected = {adapter["pci"] for adapter in settings["adapters"] if _is_mellanox(adapter["pci"])}
    wait_for(lambda: expected <= present().keys(), _BOOT_WAIT_S)
    subprocess.run(["udevadm", "settle", "--timeout=60"], check=False)  # Some other device may hold the queue up.
    marks = list(RUN.glob(f"{ADDED}*"))
    try:
        for old, new in renames(settings, present(), {mark.name.removeprefix(ADDED) for mark in marks}):
            subprocess.run(["rdma", "dev", "set", old, "name", new], check=True)
    finally:  # A mark that stayed would let a later converge rename an adapter under a job.
        for mark in marks:
            mark.unlink()


if __name__ == "__main__":
    name_added(json.loads(SETTINGS.read_text()))
