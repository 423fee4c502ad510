"""Stand-ins for an operating system's installer. Each lays the node image's own Debian, whatever is asked for."""

import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import yaml

from rackwright.lab import access, home, image
from rackwright.lab.home import run
from rackwright.lab.stand_ins.foreman import proxy, records
from rackwright.lab.stand_ins.scale import ess
from rackwright.site.roster import Node

OFF_THE_OVERLAY = ("containerd", "kubelet")
"""These folders of /var/lib hold overlays and mounts of their own."""


def _provision(folder: Path, root: Path, name: str, keys: list[str]) -> None:
    (root / "etc/hostname").write_text(f"{name}\n")
    (root / "etc/hosts").write_text(f"127.0.0.1 localhost\n127.0.1.1 {name}\n")
    shutil.copy(folder / "host_key", root / "etc/ssh/ssh_host_ed25519_key")
    file = root / "home" / image.USER / ".ssh/authorized_keys"
    file.parent.mkdir(mode=0o700, exist_ok=True)
    file.write_text("".join(f"{key}\n" for key in keys))
    for path in (file, file.parent):
        os.chown(path, image.UID, image.UID)
    (folder / "installed").touch()


def _prefixed(host: Node, address: object) -> str:
    return f"{address}/{host.networks['management'].cidr.prefixlen}"


def by_hand(host: Node, folder: Path, root: Path) -> None:
    """Leave what a person at the console would: a name, an address and a way in."""
    settings: dict[str, Any] = {"addresses": [_prefixed(host, host.addresses["management"])]}
    if "management" in host.subnets:
        settings["routes"] = [{"to": "default", "via": str(host.networks["management"].gateway)}]
    port = {host.hardware.interfaces["management"][0]: settings}
    netplan = root / "etc/netplan/50-cloud-init.yaml"
    netplan.touch(mode=0o600)
    netplan.write_text(yaml.safe_dump({"network": {"ethernets": port, "version": 2}}))
    if host.hardware.appliance:
        ess.install(root)
    _provision(folder, root, host.name, home.SSH_KEY.with_suffix(".pub").read_text().splitlines())


def fetch_answers(host: Node) -> dict[str, Any] | None:
    """Boot from the network, in the node's namespace. With None, the node goes on to its disk."""
    with records.opened(home.FOREMAN) as foreman:
        address = next((entry.address for entry in proxy.reservations(foreman) if entry.mac == host.mac), None)
        menu = proxy.grub_configs(foreman, f"http://{home.gateway()}").get(f"grub2/grub.cfg-{host.mac}", "")
    if not (address and (seed := re.search(r'"ds=nocloud-net;s=(\S+)"', menu))):
        return None
    port = host.hardware.interfaces["management"][0]
    run("ip", "address", "add", _prefixed(host, address), "dev", port)
    run("ip", "link", "set", port, "up")
    run("ip", "route", "replace", "default", "via", host.networks["management"].gateway)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{seed[1]}user-data", timeout=60) as answer:
            answers: dict[str, Any] = yaml.safe_load(answer)["autoinstall"]
    except urllib.error.HTTPError as error:
        print(f"No installation: {error.read().decode()}", flush=True)
        return None
    return answers


def erase_system(folder: Path) -> None:
    """The data drives stay."""
    for name in ("installed", "host_key", "host_key.pub"):
        (folder / name).unlink(missing_ok=True)
    for name in ("upper", *OFF_THE_OVERLAY):
        shutil.rmtree(folder / name, ignore_errors=True)
    access.ensure_key(folder / "host_key")


def _match_by_present_address(root: Path, host: Node) -> None:
    """netplan looks for a port's permanent MAC, and a veth has none."""
    folder = root / "etc/systemd/network/10-netplan-boot.network.d"
    folder.mkdir()
    (folder / "lab.conf").write_text(f"[Match]\nPermanentMACAddress=\nMACAddress={host.mac}\n")


def follow(answers: dict[str, Any], host: Node, folder: Path, root: Path) -> None:
    """Run the answers' commands for real, in the new root. No disk is partitioned: their names are only checked."""

    def passes(stage: str) -> bool:
        shell, env = ("chroot", root, "/bin/sh", "-c"), {"PATH": "/usr/sbin:/usr/bin"}
        return all(not subprocess.run([*shell, c], env=env, check=False).returncode for c in answers.get(stage, []))

    (root / "target").symlink_to("/")
    run("mount", "-t", "proc", "lab", root / "proc")
    disks = {step.get("path") for step in answers["storage"]["config"] if step["type"] == "disk"}
    (user,) = answers["user-data"]["users"]
    is_healthy = disks <= set(host.hardware.system_disks) and user["name"] == image.USER
    if passes("early-commands") and is_healthy and passes("late-commands"):
        _match_by_present_address(root, host)
        _provision(folder, root, answers["user-data"]["hostname"], user["ssh_authorized_keys"])
    else:
        passes("error-commands")
    run("umount", root / "proc")
    (root / "target").unlink()
    run("ip", "address", "flush", "dev", host.hardware.interfaces["management"][0])
