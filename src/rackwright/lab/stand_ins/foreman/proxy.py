"""What Foreman's smart proxy gives to its DHCP and TFTP servers, laid out as it is since Foreman 3.13."""

from collections.abc import Iterator
from dataclasses import dataclass

from rackwright.lab.stand_ins.foreman import templates
from rackwright.lab.stand_ins.foreman.records import Entry, Records

_BOOT_FILES = {"Grub2 UEFI": "boot.efi", "Grub2 UEFI SecureBoot": "boot-sb.efi"}
_LOADERS = {"boot.efi": "grub", "grubx64.efi": "grub", "boot-sb.efi": "shim", "shimx64.efi": "shim"}
LOCAL_BOOT = """\
set default=0
set timeout=20

menuentry 'Boot from the disk' {
  insmod part_gpt
  insmod fat
  insmod chain
  for vendor in debian ubuntu; do
    if search --file --no-floppy --set=esp /EFI/$vendor/grubx64.efi; then
      if [ "$lockdown" = y ]; then
        configfile ($esp)/EFI/$vendor/grub.cfg
      fi
      chainloader ($esp)/EFI/$vendor/grubx64.efi
      boot
    fi
  done
  halt
}
"""


@dataclass(frozen=True)
class Reservation:
    mac: str
    address: str
    name: str
    boot_file: str | None
    """Its path in the TFTP root. A BMC has none."""


def _served(records: Records, service: str) -> Iterator[tuple[Entry, Entry]]:
    """Each managed interface of a managed host whose subnet has the service, with that host."""
    subnets = {subnet["id"] for subnet in records.tables["subnets"] if subnet.get(f"{service}_id")}
    for port in records.where("interfaces", managed=True):
        host = records.find("hosts", port["host_id"])
        if host.get("managed") and port.get("subnet_id") in subnets:
            yield host, port


def _folder(port: Entry) -> str:
    return f"host-config/{port['mac'].replace(':', '-')}/grub2"


def _boots(host: Entry, port: Entry) -> bool:
    return bool(port["provision"] and host["pxe_loader"] in _BOOT_FILES)


def reservations(records: Records) -> list[Reservation]:
    """The DHCP reservations. An interface with no name gets none."""
    found = []
    for host, port in _served(records, "dhcp"):
        boot_file = f"{_folder(port)}/{_BOOT_FILES[host['pxe_loader']]}" if _boots(host, port) else None
        if name := host["name"] if port["primary"] else port.get("name"):
            found.append(Reservation(port["mac"], port["ip"], name, boot_file))
    return found


def _booting(records: Records) -> list[tuple[Entry, Entry]]:
    return [(host, port) for host, port in _served(records, "tftp") if _boots(host, port)]


def grub_configs(records: Records, url: str) -> dict[str, str]:
    """Each host's GRUB config, by its paths in the TFTP root. ``url`` is where installers reach Foreman."""
    files: dict[str, str] = {}
    for host, port in _booting(records):
        names = (f"grub.cfg-01-{port['mac'].replace(':', '-')}", f"grub.cfg-{port['mac']}")
        paths = [f"{folder}/{name}" for folder in (_folder(port), "grub2") for name in names]
        text = templates.render(records, host, "PXEGrub2", url) if host["build"] else LOCAL_BOOT
        files |= dict.fromkeys([f"{_folder(port)}/grub.cfg", *paths], text)
    return files


def loader_links(records: Records) -> dict[str, str]:
    """The links to the boot loaders in each host's folder, with their targets. Both are paths in the TFTP root."""
    return {
        f"{_folder(port)}/{name}": f"grub2/{loader}x64.efi"
        for _, port in _booting(records)
        for name, loader in _LOADERS.items()
    }


def boot_files(records: Records) -> dict[str, str]:
    """The kernels and initrds of the hosts that are set to build: each one's path in the TFTP root, and its URL."""
    building = [host for host, _ in _booting(records) if host["build"]]
    return {path: url for host in building for path, url in templates.boot_files(records, host).items()}
