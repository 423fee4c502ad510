"""One virtual machine's power supply: this process lays out its drives, and lives as long as its QEMU."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from rackwright.lab import cgroups, home, network
from rackwright.lab.home import run
from rackwright.lab.image import UID, USER
from rackwright.lab.machines import hardware, image, qemu
from rackwright.lab.stand_ins import installer
from rackwright.site.roster import Node


def _install_by_hand(host: Node, disk: Path) -> None:
    folder = home.node_folder(host.name)
    run("cp", "--sparse=always", home.IMAGE / image.DISK, disk)
    root = folder / "root"
    run("mount", "--mkdir", "-o", f"loop,offset={image.ROOT_OFFSET}", disk, root)
    run("chroot", root, "useradd", "--create-home", "--shell=/bin/bash", f"--uid={UID}", USER)
    (root / "etc/sudoers.d" / USER).write_text(f"{USER} ALL=(ALL) NOPASSWD:ALL\n")
    (root / "etc/cloud/cloud-init.disabled").touch()
    installer.by_hand(host, folder, root)
    run("umount", root)


def _forget_boot_order(host: Node, machine: "subprocess.Popen[bytes]") -> None:
    """A BMC's boot device holds for one boot. QEMU reads the order anew at each reset."""
    while not (home.node_folder(host.name) / "monitor").exists() and machine.poll() is None:
        time.sleep(0.1)
    qemu.ask(host, "qom-set", path=hardware.ports(host)[0].name, property="bootindex", value=-1)


def supervise(host: Node, device: str) -> None:
    """``device`` is what it boots from: network, disk, or by-hand, which installs an empty node first."""
    cgroups.join(host.name)
    folder, drives = home.node_folder(host.name), hardware.drives(host)
    if device == "by-hand" and not (folder / "installed").exists():
        _install_by_hand(host, drives[0].file)
    if device == "network":  # Whatever that leaves on the disk is not to be installed over.
        (folder / "installed").touch()
        (folder / "host_key").unlink(missing_ok=True)
    for drive in drives:
        with drive.file.open("ab") as file:
            file.truncate(image.DRIVE_BYTES)
    if not (folder / qemu.FIRMWARE_SETTINGS.name).exists():
        shutil.copy(qemu.FIRMWARE_SETTINGS, folder)
    (folder / "monitor").unlink(missing_ok=True)
    with subprocess.Popen([*network.hub_prefix(), *qemu.command(host, device == "network")]) as machine:
        if device == "network":
            _forget_boot_order(host, machine)


if __name__ == "__main__":
    supervise(home.host(sys.argv[1]), sys.argv[2])
