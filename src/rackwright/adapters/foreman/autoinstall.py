"""The templates that Foreman renders for Ubuntu's installer. They are built as data, so that text stays text."""

import base64
import hashlib
import json
import shlex
import sys
from typing import Any

import bcrypt
import yaml

from rackwright.base.errors import UsageError
from rackwright.site.model import Cluster

Settings = dict[str, Any]
# What only Foreman knows stands in the data as @@NAME@@, and becomes ERB last.
_EXPRESSIONS = {
    "name": "@host.shortname",
    "ip": "@host.ip",
    "mac": "@host.mac",
    "prefix": "@host.subnet.cidr",
    "gateway": "@host.subnet.gateway",
    "built": "foreman_url('built')",
    "failed": "foreman_url('failed')",
}
_NOTICE = "<% # Written by Rackwright. The next run undoes any edit.\n-%>\n"
# The installer copies the consoles to the new system. The last is where an emergency shell opens.
_MENU = """\
set default=0
set timeout=3

menuentry 'Install' {{
  linux <%= @kernel %> {} console=ttyS0,115200n8 console=tty0
  initrd <%= @initrd %>
}}
"""
# ACPI's SPCR table has the I/O address of the port that the firmware redirects to the BMC. 02f8 is ttyS1.
_CHOOSE_SERIAL_PORT = (
    "if od -An -tx2 -j44 -N2 /sys/firmware/acpi/tables/SPCR 2>/dev/null | grep -q 02f8; then "
    "sed -i s/console=ttyS0/console=ttyS1/ /target/etc/default/grub /target/boot/grub/grub.cfg; fi"
)
_UBUNTU_OPTIONS = "<%= snippet('preseed_kernel_options_autoinstall', variables: {add_userdata_quotes: true}).strip %>"


def _template(settings: Settings) -> str:
    text: str = yaml.safe_dump(settings, sort_keys=False, width=sys.maxsize).replace("<%", "<%%")
    for name, expression in _EXPRESSIONS.items():
        text = text.replace(f"@@{name}@@", f"<%= {expression} %>")
    return text


def _disk(disk: str) -> Settings:
    by_path = disk.removeprefix("/dev/disk/by-path/")
    return {"path": disk} if by_path == disk else {"match": {"id_path": by_path}}


def _storage(disks: list[str]) -> list[Settings]:
    """Each disk can boot. Two or more are mirrors."""
    steps: list[Settings] = []
    for n, disk in enumerate(disks):
        on = {"type": "partition", "device": f"disk{n}", "wipe": "superblock"}
        steps += [
            {"type": "disk", "id": f"disk{n}", **_disk(disk), "ptable": "gpt", "wipe": "superblock-recursive"},
            {**on, "id": f"esp{n}", "number": 1, "size": "1G", "flag": "boot", "grub_device": True},
            {**on, "id": f"system{n}", "number": 2, "size": -1},
            {"type": "format", "id": f"esp{n}-fs", "volume": f"esp{n}", "fstype": "fat32"},
        ]
    if len(disks) > 1:
        halves = [f"system{n}" for n in range(len(disks))]
        steps.append({"type": "raid", "id": "mirror", "name": "md0", "raidlevel": "raid1", "devices": halves})
    return [
        *steps,
        {"type": "format", "id": "root-fs", "volume": "mirror" if len(disks) > 1 else "system0", "fstype": "ext4"},
        {"type": "mount", "id": "root", "device": "root-fs", "path": "/"},
        {"type": "mount", "id": "efi", "device": "esp0-fs", "path": "/boot/efi"},
    ]


def partition_table(disks: list[str], first: list[Any]) -> str:
    """The kernel may number drives anew at any boot, so the installer stops at one that holds the site's data."""
    guards = [
        f"if lsblk --noheadings --output LABEL {shlex.quote(disk)} | grep -q '^rw-'; then "
        f"echo {shlex.quote(f'{disk} holds data of the site')} | tee /run/rackwright-refusal; exit 1; fi"
        for disk in disks
    ]
    storage = {"swap": {"size": 0}, "config": _storage(disks)}
    return _NOTICE + _template({"early-commands": [*guards, *first], "storage": storage})


def _network(cluster: Cluster) -> Settings:
    """One port, as it booted. The ethernet layer makes the bonds."""
    network = cluster.networks["management"]
    prefix, gateway = ("@@prefix@@", "@@gateway@@") if network.subnets else (network.cidr.prefixlen, network.gateway)
    port: Settings = {"match": {"macaddress": "@@mac@@"}, "addresses": [f"@@ip@@/{prefix}"]}
    if network.gateway:
        port["routes"] = [{"to": "default", "via": str(gateway)}]
    if cluster.dns_servers:
        port["nameservers"] = {"addresses": list(map(str, cluster.dns_servers)), "search": [cluster.domain]}
    return {"version": 2, "ethernets": {"boot": port}}


def _write(path: str, data: Settings) -> str:
    return f"echo {shlex.quote(json.dumps(data))} | install -D --mode=600 /dev/stdin /target{path}"


def _apt(cluster: Cluster, release: str) -> Settings:
    def mirror(suite: str) -> list[Settings]:
        best = max(cluster.mirror.apt, key=lambda source: (suite in source.suites, release in source.suites))
        return [{"arches": ["default"], "uri": best.url}]

    mirrors = {"primary": mirror(release), "security": mirror(f"{release}-security")}
    return {**mirrors, "geoip": False, "fallback": "offline-install"}


def password_hash(cluster: Cluster, password: str) -> str:
    """Hash the console password. The salt follows from the site's name, so that each run makes the same template."""
    if len(password.encode()) > 72:
        raise UsageError("the secret console_password is longer than 72 bytes. Shorten it with `ansible-vault edit`.")
    salt = base64.b64encode(hashlib.sha256(f"{cluster.name}.{cluster.domain}".encode()).digest(), b"./")[:21]
    return bcrypt.hashpw(password.encode(), b"$2b$10$" + salt + b".").decode()


def settings(
    cluster: Cluster, release: str, keys: list[str], hashed_password: str, vendor_settings: Settings
) -> Settings:
    """Return all settings but the partition table. Ours override those that the vendor ships."""
    account: Settings = {
        "name": cluster.ssh_user,
        "shell": "/bin/bash",
        "sudo": "ALL=(ALL) NOPASSWD:ALL",
        "lock_passwd": False,
        "hashed_passwd": hashed_password,
    }
    if user := cluster.users.get(cluster.ssh_user or ""):
        account["uid"] = user.uid
    ours: Settings = {
        "version": 1,
        "network": _network(cluster),
        "ssh": {"install-server": True, "allow-pw": False},
        "user-data": {"hostname": "@@name@@", "ssh_pwauth": False, "users": [{**account, "ssh_authorized_keys": keys}]},
        "late-commands": [
            *vendor_settings.get("late-commands", []),
            _CHOOSE_SERIAL_PORT,
            # Under the ethernet layer's own names, so that it needs no takeover.
            "rm -f /target/etc/netplan/*.yaml",
            _write("/etc/netplan/60-rackwright.yaml", {"network": _network(cluster)}),
            _write("/etc/cloud/cloud.cfg.d/99-rackwright-network.cfg", {"network": {"config": "disabled"}}),
            # The next SSH server at this address must be the installed system's, since its key is recorded.
            "systemctl stop ssh.socket ssh.service || true",
            "wget --no-proxy --quiet --output-document=- '@@built@@'",
        ],
        "error-commands": [
            # Foreman records a failure that has no text as a finished installation.
            "echo 'The installer failed. Its log is on the console.' >>/run/rackwright-refusal; "
            "wget --no-proxy --quiet --output-document=- --header='Content-Type: text/plain' "
            "--post-file=/run/rackwright-refusal '@@failed@@'"
        ],
    }
    if cluster.mirror.apt:
        ours["apt"] = vendor_settings.get("apt", {}) | _apt(cluster, release)
    if (kernel := cluster.versions.kernel) and not vendor_settings:
        ours |= {"kernel": {"package": f"linux-image-{kernel}"}, "packages": [f"linux-modules-extra-{kernel}"]}
    left_out = ("identity", "interactive-sections", "storage", "early-commands")
    return {key: value for key, value in vendor_settings.items() if key not in left_out} | ours


def user_data(chosen: Settings) -> str:
    return f"{_NOTICE}#cloud-config\n{_template({'autoinstall': chosen})}<%= indent(2) {{ @host.diskLayout }} %>\n"


def ubuntu_menu() -> str:
    return _NOTICE + _MENU.format(_UBUNTU_OPTIONS)


def dgx_answers(chosen: Settings) -> str:
    return f"{_NOTICE}{_template(chosen)}<%= @host.diskLayout %>\n"


def dgx_menu(medium: str) -> str:
    """DGX OS fetches its answers itself, and not through cloud-init."""
    options = f"fsck.mode=skip autoinstall ip=dhcp url={medium}.iso nvme-core.multipath=n nouveau.modeset=0"
    return _NOTICE + _MENU.format(f"""{options} "force-ai=<%= foreman_url('provision') %>\"""")
