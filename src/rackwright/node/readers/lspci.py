"""Reads ``lspci -vv``, run as root."""

import re
from typing import Any

from rackwright.node.readers.nvidia_smi import pci_address
from rackwright.node.readers.reading import Reading

_DEVICE = re.compile(r"((?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) ([^:]+): (.*)")
_GENERATIONS = {"2.5": 1, "5": 2, "8": 3, "16": 4, "32": 5, "64": 6, "128": 7}
_REDIRECTING = re.compile(r"(SrcValid|ReqRedir|CmpltRedir)\+")
_WHOLE_LINE = re.compile(r"Kernel (driver in use|modules): .*[^,]|ACSCtl:.*DirectTrans[+-]|LnkSta:.*Width x\d+ \(\w+\)")
Device = dict[str, Any]


def _kind(category: str, name: str) -> str:
    if "NVIDIA" in name and re.match("3D|VGA", category):
        return "gpu"
    if "Mellanox" in name and re.match("Infiniband|Ethernet|Network", category):
        return "virtual_function" if "Virtual Function" in name else "adapter"
    return "bridge" if category.startswith("PCI bridge") else "other"


def _link(value: str, prefix: str) -> Device:
    speed, width = re.search(r"Speed ([0-9.]+)GT/s", value), re.search(r"Width x([0-9]{1,2})\b", value)
    generation = _GENERATIONS.get(speed[1]) if speed else None
    return {f"{prefix}generation": generation, f"{prefix}width": int(width[1])} if width else {}


def _devices(text: str) -> list[Device]:
    devices: list[Device] = []
    for line in map(str.strip, text.splitlines()):
        key, _, value = line.partition(":")
        if start := _DEVICE.fullmatch(line):
            kind = _kind(start[2], start[3])
            devices.append({"pci": pci_address(start[1]), "kind": kind, "name": start[3], "lost": "(rev ff)" in line})
        elif not devices:
            continue
        elif key in ("LnkCap", "LnkSta"):
            devices[-1] |= _link(value, "max_" if key == "LnkCap" else "")
        elif key == "ACSCtl":
            devices[-1]["acs"] = bool(_REDIRECTING.search(value)) if re.search("SrcValid[+-]", value) else None
        elif "Access Control Services" in value:
            devices[-1]["acs"] = None
        elif "Unknown header type 7f" in line:
            devices[-1]["lost"] = True
        elif key == "Bus" and (buses := re.search(r"secondary=([0-9a-f]{2}), subordinate=([0-9a-f]{2})", value)):
            devices[-1]["buses"] = [int(bus, 16) for bus in buses.groups()]
    return devices


def _is_above(bridge: Device, device: Device) -> bool:
    domain, bus, _ = device["pci"].split(":")
    first, last = bridge["buses"]
    return bool(bridge["pci"].startswith(f"{domain}:") and 0 < first <= int(bus, 16) <= last)


def _ends_within_a_line(text: str, last: Device) -> bool:
    """Whether the last line is cut. A paste may lack the final line break, so some lines count as whole without it."""
    line = text.rpartition("\n")[2].strip()
    at_full_width = line.startswith("LnkSta:") and line.endswith(f"Width x{last.get('max_width')}")
    return bool(line) and not (at_full_width or _WHOLE_LINE.fullmatch(line))


def read(text: str) -> Reading:
    """A link's width and speed are figures: an idle GPU slows its link, and only a profile knows the slot."""
    devices, errors = _devices(text), []
    bridges = [device for device in devices if "buses" in device]
    ends = {kind: [device for device in devices if device["kind"] == kind] for kind in ("gpu", "adapter")}
    for index, gpu in enumerate(ends["gpu"]):
        gpu["index"] = index
    for device in (*ends["gpu"], *ends["adapter"]):
        who = f"GPU {device['index']} ({device['pci']})" if "index" in device else f"adapter {device['pci']}"
        device["bridges"] = [bridge for bridge in bridges if _is_above(bridge, device)]
        if device["lost"]:
            errors.append(f"{who} has fallen off the bus")
        elif "width" not in device:
            errors.append(f"{who} shows no link: the output is cut short, or is not of `lspci -vv` run as root")
        if redirecting := [bridge["pci"] for bridge in device["bridges"] if bridge.get("acs")]:
            errors.append(f"{who} has ACS on at the bridge {', '.join(redirecting)}")
    if not devices:
        errors.append("there is no device in it: this is no output of `lspci -vv`")
    elif cut := [device for device in (*bridges, devices[-1]) if device.get("acs", False) is None]:
        errors.append(f"the output is cut short in {cut[0]['pci']}")
    elif _ends_within_a_line(text, devices[-1]):
        errors.append(f"the output is cut short in {devices[-1]['pci']}: it ends in the middle of a line")
    counts = {"devices": len(devices), "gpu_count": len(ends["gpu"]), "adapter_count": len(ends["adapter"])}
    counts["bridges_with_acs"] = sum(bool(bridge.get("acs")) for bridge in bridges)
    return Reading({**counts, "gpus": ends["gpu"], "adapters": ends["adapter"]}, errors)
