"""The error counters and firmware settings that the kernel shows in /sys."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

SYS = Path("/sys")


def text(path: Path) -> str | None:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return None


def count(path: Path) -> int | None:
    word = text(path) or ""
    return int(word) if word.isdecimal() else None


def aer() -> dict[str, Any]:
    """The totals of each PCI device that has Advanced Error Reporting, and the kinds of error that are not zero."""
    devices = {}
    for file in sorted(SYS.glob("bus/pci/devices/*/aer_dev_correctable")):
        entry: dict[str, Any] = {"kinds": {}}
        for severity in ("correctable", "nonfatal", "fatal"):
            rows = re.findall(r"^(.+) ([0-9]+)$", text(file.with_name(f"aer_dev_{severity}")) or "", re.MULTILINE)
            entry[severity] = next((int(n) for name, n in rows if name.startswith("TOTAL_ERR_")), None)
            entry["kinds"] |= {name: int(n) for name, n in rows if int(n) and not name.startswith("TOTAL_ERR_")}
        speed = re.match(r"[0-9.]+", text(file.with_name("max_link_speed")) or "")
        entry |= {"rate_gt_s": speed and float(speed[0]), "width": count(file.with_name("max_link_width"))}
        devices[file.parent.name] = entry
    return devices


def memory() -> dict[str, Any]:
    """EDAC's counts for each DIMM, and for each controller those that it could not place."""
    places = {}
    for controller in sorted(SYS.glob("devices/system/edac/mc/mc[0-9]*")):
        dimms = sorted(file.parent for file in controller.glob("*/dimm_ce_count"))
        for dimm in dimms:
            places[f"{controller.name}/{dimm.name}"] = {
                "label": text(dimm / "dimm_label"),
                "corrected": count(dimm / "dimm_ce_count"),
                "uncorrected": count(dimm / "dimm_ue_count"),
            }
        ending = "noinfo_count" if dimms else "count"
        places[controller.name] = {
            "label": None,
            "corrected": count(controller / f"ce_{ending}"),
            "uncorrected": count(controller / f"ue_{ending}"),
        }
    return places


def links() -> dict[str, Any]:
    """How often each Ethernet interface and each InfiniBand port has lost its link."""
    ports: dict[str, Any] = {}
    for net in sorted(SYS.glob("class/net/*")):
        if text(net / "type") == "1":
            # A pod's interface has no device, and the one to the BMC is on USB.
            is_card = (net / "device/subsystem").resolve().name in ("pci", "virtio")
            counters = {"carrier_down_count": count(net / "carrier_down_count")}
            ports[net.name] = {"physical": is_card, "up": text(net / "carrier") == "1", "counters": counters}
    for port in sorted(SYS.glob("class/infiniband/*/ports/*")):
        if text(port / "link_layer") == "InfiniBand" and (port / "counters").is_dir():
            counters = {name: count(port / "counters" / name) for name in ("link_downed", "link_error_recovery")}
            is_up = "LinkUp" in (text(port / "phys_state") or "")
            ports[port_name(port)] = {"physical": True, "up": is_up, "counters": counters}
    return ports


def port_name(port: Path) -> str:
    return port.parents[1].name + ("" if port.name == "1" else f"/{port.name}")


def settings() -> dict[str, str]:
    """The BIOS's settings where a driver shows them, and those of its choices that any kernel shows."""
    found = {
        "BIOS version": text(SYS / "class/dmi/id/bios_version"),
        "BMC firmware": text(SYS / "class/ipmi/ipmi0/device/bmc/firmware_revision"),
        "SMT": {"0": "off", "1": "on"}.get(text(SYS / "devices/system/cpu/smt/active") or ""),
        "NUMA nodes with CPUs": text(SYS / "devices/system/node/has_cpu"),
        "IOMMU": "on" if any(SYS.glob("class/iommu/*")) else "off",
    }
    for attribute in SYS.glob("class/firmware-attributes/*/attributes/*/possible_values"):  # Not tags and names.
        found[f"BIOS setting {attribute.parent.name}"] = text(attribute.with_name("current_value"))
    return {name: value for name, value in found.items() if value}
