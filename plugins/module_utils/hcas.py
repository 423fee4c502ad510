"""A node's InfiniBand adapters: which device each planned port is today, and the settings that follow.

Descriptions do not outlast a boot, and the next one may find other adapters or names. So the infiniband role
also installs this file as a program that runs at each boot.
"""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from .waiting import wait_for

Port = dict[str, Any]
DEVICES = Path("/sys/class/infiniband")
NCCL = Path("/etc/nccl.conf")
UCX = Path("/etc/ucx/ucx.conf")
OPENIB = Path("/etc/infiniband/openib.conf")
_BOOT_WAIT_S = 60


def _text(path: Path) -> str:
    with suppress(OSError):  # One device whose driver refuses a read must not hide the others.
        return path.read_text(errors="replace").strip()
    return ""


def present(devices: Path = DEVICES) -> list[Port]:
    """Every port that the kernel has, Ethernet ones included."""
    ports = []
    for folder in sorted(devices.glob("*/ports/*")):
        device, number = folder.parents[1], int(folder.name)
        # An IPoIB child interface has its parent's name and a dot.
        interfaces = [net for net in sorted(device.glob("device/net/*")) if _text(net / "dev_port") == str(number - 1)]
        ports.append(
            {
                "device": device.name,
                "port": number,
                "pci": (device / "device").resolve().name,
                "guid": "0x" + _text(device / "node_guid").replace(":", ""),
                "port_guid": "0x" + _text(folder / "gids/0").replace(":", "")[-16:],
                "link_layer": _text(folder / "link_layer"),
                "up": "LinkUp" in _text(folder / "phys_state"),
                "active": _text(folder / "state") == "4: ACTIVE",
                "description": _text(device / "node_desc"),
                "interface": interfaces[0].name if interfaces else None,
            }
        )
    return ports


def find(planned: Port, ports: list[Port]) -> Port | None:
    """A PCI address alone decides. Without one, the GUID is tried and then the device's name."""
    candidates = [port for port in ports if port["port"] == (planned.get("port") or 1)]
    for key in ("pci",) if planned.get("pci") else ("guid", "device"):
        for port in candidates:
            if planned.get(key) == port[key]:
                return port
    return None


def usable(planned: list[Port], ports: list[Port], use: str) -> list[Port]:
    found = (find(port, ports) for port in planned if port["use"] == use)
    return [port for port in found if port and port["link_layer"] == "InfiniBand"]


def descriptions(host: str, planned: list[Port], ports: list[Port]) -> dict[str, str]:
    """By device."""
    ours = usable(planned, ports, "compute") + usable(planned, ports, "storage")
    return {port["device"]: f"{host} {port['device']} {port['pci']}"[:63] for port in ours}


def settings(planned: list[Port], ports: list[Port]) -> dict[Path, tuple[str, str]]:
    """The key and the value that keep training traffic on the compute ports, for each file."""
    names = ",".join(f"{port['device']}:{port['port']}" for port in usable(planned, ports, "compute"))
    # Without the = sign, NCCL would take mlx5_1 to mean mlx5_10 and mlx5_11 too.
    return {NCCL: ("NCCL_IB_HCA", f"={names}"), UCX: ("UCX_NET_DEVICES", names)} if names else {}


def with_setting(path: Path, key: str, value: str) -> str:
    """The file's text with this one key set. Its other lines stay."""
    lines = [line for line in _text(path).splitlines() if not re.match(rf"\s*{key}\s*=", line)]
    own = f"{key}={value}"
    if own in _text(path).splitlines() and len(lines) + 1 == len(_text(path).splitlines()):
        return path.read_text(errors="replace")
    return "\n".join([own, *lines]) + "\n"


def stale(planned: list[Port], ports: list[Port]) -> dict[Path, str]:
    """The settings files that differ, with what they should hold."""
    wanted = {path: with_setting(path, *setting) for path, setting in settings(planned, ports).items()}
    return {path: text for path, text in wanted.items() if text.strip() != _text(path)}


def openibd_settings() -> dict[Path, str]:
    """Return the text that keeps OFED's openibd off the node descriptions, if its file is there and differs.

    It sleeps in the background, 20 s by default, and then writes HOST HCA-N to every adapter. Nothing turns it off.
    """
    text = with_setting(OPENIB, "NODE_DESC_TIME_BEFORE_UPDATE", "infinity")
    return {OPENIB: text} if OPENIB.exists() and text.strip() != _text(OPENIB) else {}


def at_boot(host: str, ports: list[Port]) -> None:
    wait_for(lambda: all(find(port, present()) for port in ports), _BOOT_WAIT_S)
    for device, description in descriptions(host, ports, present()).items():
        (DEVICES / device / "node_desc").write_text(description)
    for path, text in stale(ports, present()).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    at_boot(**json.loads(Path(sys.argv[1]).read_text()))
