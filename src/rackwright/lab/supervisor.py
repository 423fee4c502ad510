"""One node's "hardware": this process holds its namespaces, root and drives, and reboots it when it asks."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from rackwright.lab import cgroups, home, network
from rackwright.lab.home import run
from rackwright.lab.stand_ins import adapters, installer
from rackwright.lab.stand_ins.gpu import hardware as gpus
from rackwright.lab.stand_ins.scale.node import machine
from rackwright.site.roster import Node

DRIVE_BYTES = 4 * 2**30  # sparse
_REBOOT = 133


def _attach_drive(file: Path) -> str:
    with file.open("ab") as drive:
        drive.truncate(DRIVE_BYTES)
    device = run("losetup", "--find", "--show", file).strip()
    # Detaching a device that is open only marks it, and the kernel frees it when this process ends.
    os.open(device, os.O_RDONLY)
    run("losetup", "--detach", device)
    return device


def _mount_system(folder: Path) -> Path:
    """A volatile overlay skips fsync, which holds etcd up for seconds while other nodes unpack images."""
    shutil.rmtree(folder / "work", ignore_errors=True)  # It has a mark that forbids a second mount.
    for name in ("upper", "work", "root"):
        (folder / name).mkdir(exist_ok=True)
    options = f"lowerdir={home.IMAGE},upperdir={folder}/upper,workdir={folder}/work,volatile"
    run("mount", "-t", "overlay", "-o", options, "lab", folder / "root")
    return folder / "root"


def supervise(host: Node, device: str) -> None:
    """``device`` is what it boots from: network, disk, or by-hand, which installs an empty node first."""
    cgroups.join(host.name)
    folder = home.node_folder(host.name)
    network.plug_in(host)
    if answers := installer.fetch_answers(host) if device == "network" else None:
        installer.erase_system(folder)
    root = _mount_system(folder)
    run("mount", "--mkdir", "-t", "tmpfs", "lab", "/run/systemd")  # nspawn keeps its state there.
    if answers:
        installer.follow(answers, host, folder, root)
    elif device == "by-hand" and not (folder / "installed").exists():
        installer.by_hand(host, folder, root)
    if not (folder / "installed").exists():
        print("There is no system to boot", flush=True)
        signal.pause()

    binds = {disk: _attach_drive(folder / f"{Path(disk).name}.drive") for disk in host.hardware.data_disks}
    binds |= {device: device for device in binds.values()}  # With no udev, mount finds a UUID by the kernel's name.
    binds[str(machine.SHARED)] = str(home.SCALE)
    binds["/var/lib/lab-sys"] = str(folder / "sys")
    for name in installer.OFF_THE_OVERLAY:
        (folder / name).mkdir(exist_ok=True)
        binds[f"/var/lib/{name}"] = str(folder / name)
    command = [
        *("systemd-nspawn", f"--directory={root}", f"--machine={host.name}", "--boot", "--register=no", "--keep-unit"),
        *("--resolv-conf=off", "--timezone=off", "--link-journal=no", "--console=read-only"),
        *(
            "--capability=CAP_NET_ADMIN,CAP_IPC_LOCK",
            "--system-call-filter=@keyring bpf",  # For runc.
            *(f"--bind={source}:{target}" for target, source in binds.items()),
        ),
    ]
    env = {"PATH": os.environ["PATH"], "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": str(int(cgroups.unified()))}
    while True:
        adapters.write_sysfs(host, folder / "sys")
        gpus.write_sysfs(host, folder / "sys")
        if subprocess.run(command, env=env, check=False).returncode != _REBOOT:
            return
        cgroups.prune(host.name)
        print("Rebooting", flush=True)


if __name__ == "__main__":
    supervise(home.host(sys.argv[1]), sys.argv[2])
