"""A stand-in for a PCI device in /sys, complete enough for the real lspci."""

import struct
from dataclasses import dataclass
from pathlib import Path

NVIDIA, MELLANOX, BROADCOM = 0x10DE, 0x15B3, 0x1000
BRIDGE = 0x060400
LINK_STATUS, ACS_CONTROL = 0x52, 0x106
_EXPRESS, _ACS = 0x40, 0x100
_RATES_GT_S = (2.5, 5, 8, 16, 32, 64)
_AER = {
    "correctable": ("RxErr", "BadTLP", "COR"),
    "nonfatal": ("Undefined", "DLP", "NONFATAL"),
    "fatal": ("Undefined", "DLP", "FATAL"),
}
ACS_ON = 0x1D
"""Source validation and redirection, as a BIOS with virtualisation on leaves them."""


@dataclass(frozen=True)
class Device:
    address: str
    vendor: int
    model: int
    kind: int
    generation: int
    width: int = 16
    bus_below: int = 0

    def link(self, width: int) -> int:
        return width << 4 | self.generation

    def config(self) -> bytes:
        space, is_bridge = bytearray(4096), self.kind == BRIDGE
        struct.pack_into("<HHHHI", space, 0, self.vendor, self.model, 0x6, 0x10, self.kind << 8 | 0xA1)
        space[0x0E], space[0x34] = is_bridge, _EXPRESS
        struct.pack_into("<BBH", space, _EXPRESS, 0x10, 0, 0x62 if is_bridge else 0x02)
        struct.pack_into("<IHH", space, _EXPRESS + 0xC, self.link(self.width), 0, self.link(self.width))
        if is_bridge:
            space[0x19] = space[0x1A] = self.bus_below
            struct.pack_into("<IHH", space, _ACS, 0x1000D, 0x1F, ACS_ON)
        return bytes(space)

    def write(self, sys: Path) -> None:
        folder = sys / "bus/pci/devices" / self.address
        folder.mkdir(parents=True, exist_ok=True)
        texts = {"vendor": f"{self.vendor:#06x}\n", "device": f"{self.model:#06x}\n", "class": f"{self.kind:#08x}\n"}
        for name, text in {**texts, "irq": "0\n", "resource": "", "local_cpulist": "0\n"}.items():
            (folder / name).write_text(text)
        (folder / "config").write_bytes(self.config())
        (folder / "max_link_speed").write_text(f"{_RATES_GT_S[self.generation - 1]:.1f} GT/s PCIe\n")
        (folder / "max_link_width").write_text(f"{self.width}\n")
        for severity in _AER:
            count_errors(sys, self.address, severity, 0)


def count_errors(sys: Path, address: str, severity: str, count: int) -> None:
    """Set what Advanced Error Reporting has counted. All are of the second kind in the file."""
    first, second, total = _AER[severity]
    text = f"{first} 0\n{second} {count}\nTOTAL_ERR_{total} {count}\n"
    (sys / "bus/pci/devices" / address / f"aer_dev_{severity}").write_text(text)


def set_register(sys: Path, address: str, offset: int, value: int) -> None:
    with (sys / "bus/pci/devices" / address / "config").open("r+b") as config:
        config.seek(offset)
        config.write(struct.pack("<H", value))
