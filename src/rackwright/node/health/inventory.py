"""Lists a node's parts, with their serial numbers and firmware."""

from collections.abc import Mapping
from typing import Any

from rackwright.node.health import sysfs
from rackwright.node.probes.gpus import run
from rackwright.node.readers import dmidecode, mlxlink

_DMI_FILES = {
    "system": {"model": "product_name", "serial": "product_serial"},
    "board": {"model": "board_name", "serial": "board_serial"},
    "bios": {"model": "bios_vendor", "firmware": "bios_version"},
}


def dmi() -> dict[str, Any]:
    """The server, its memory modules and its power supplies, as the firmware's tables list them."""
    if not (folder := sysfs.SYS / "class/dmi/id").is_dir():
        return {"server": {}, "failure": None, "dimms": [], "power_supplies": []}
    server = {
        kind: {key: dmidecode.stated(sysfs.text(folder / name)) for key, name in files.items()}
        for kind, files in _DMI_FILES.items()
    }
    output = run("dmidecode", "--type", "17,39", limit_s=20)
    failure = None if output["status"] == 0 else output
    return {"server": server, "failure": failure, **dmidecode.read(output["text"]).figures}


def _part(kind: str, place: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    return {"kind": kind, "place": place, **{key: fields.get(key) or None for key in ("model", "serial", "firmware")}}


def parts(found: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Make the list from the probe's other readings. One that failed leaves its parts out."""
    tables, adapters = found.get("dmi", {}), found.get("adapters", {})
    listed = [_part(kind, "chassis", fields) for kind, fields in tables.get("server", {}).items()]
    for name, adapter in adapters.items():
        fields = {**adapter, "model": adapter["model"] or adapter["psid"]}
        listed.append(_part("adapter", f"{name} ({adapter['pci']})", fields))
    for name, adapter in adapters.items():
        cable = mlxlink.read(adapter.get("mlxlink", {}).get("text", "")).figures
        if cable["serial"] or cable["part_number"]:
            listed.append(_part("cable", name, {**cable, "model": cable["part_number"]}))
    listed += [_part("drive", f"{name} ({drive['pci']})", drive) for name, drive in found.get("drives", {}).items()]
    listed += [_part("dimm", dimm["place"], dimm) for dimm in tables.get("dimms", [])]
    return listed + [_part("power supply", each["place"], each) for each in tables.get("power_supplies", [])]
