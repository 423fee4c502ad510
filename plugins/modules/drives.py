#!/usr/bin/python
"""Puts XFS on blank drives, and on no others."""

import os
import pwd
import re
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..module_utils import files
from ..module_utils.node import STATE, RefusalError, Work, main, run

DOCUMENTATION = """
module: drives
short_description: Format blank drives and keep them mounted
description:
  - A file system that this module made is found again by its label, whatever its drive is called by then.
  - It takes a drive only if nothing uses it, it has no signature, and its first and last MiB hold no data.
    If one drive or mount point is refused, none is touched.
options:
  disks: {description: The drives., type: list, elements: str, required: true}
  mount: {description: The mount point., type: path, required: true}
  label: {description: The file system's label., type: str, required: true}
  layout:
    description: C(striped) makes one file system over all drives. C(each) makes MOUNT/N with the label LABEL-N.
    type: str
    choices: [striped, each]
    required: true
  owner: {description: The owner of each file system's top folder., type: str, default: root}
  mode: {description: The mode of that folder., type: str, default: "0755"}
  options: {description: Further mount options., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Stripe two blank drives
  rackwright.cluster.drives:
    disks: [/dev/nvme2n1, /dev/nvme3n1]
    mount: /raid
    label: rw-scratch
    layout: striped
"""

ARGUMENTS = {
    "disks": {"type": "list", "elements": "str", "required": True},
    "mount": {"type": "path", "required": True},
    "label": {"type": "str", "required": True},
    "layout": {"type": "str", "choices": ["striped", "each"], "required": True},
    "owner": {"type": "str", "default": "root"},
    "mode": {"type": "str", "default": "0755"},
    "options": {"type": "list", "elements": "str", "default": []},
}
FSTAB = Path("/etc/fstab")
_MIB = 2**20
_UNKNOWN = "holds data of an unknown kind"
_HALF_MADE = (_UNKNOWN, "holds linux_raid_member")


@dataclass
class Volume:
    label: str
    mount: Path
    device: str | None
    """None until it is formatted."""
    disks: list[str]


def _signature(device: str) -> dict[str, str]:
    done = run(["blkid", "--probe", "--output=export", device], check=False)
    if done.returncode not in (0, 2):  # 2: nothing found
        return {"TYPE": "several signatures"}
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


def _labelled(disks: list[str]) -> dict[str, str]:
    """The device of each XFS label on the node. A listed name wins over another name for the same drive."""
    scanned = run(["blkid", "--cache-file=/dev/null", "--match-token=TYPE=xfs", "--output=device"], check=False)
    signatures = {device: _signature(device) for device in [*scanned.stdout.split(), *disks]}
    return {found.get("LABEL", ""): device for device, found in signatures.items() if found.get("TYPE") == "xfs"}


def holds_data(device: str) -> str | None:
    """Why a drive is not blank."""
    if not Path(device).is_block_device():
        return "is no drive on this node"
    found = _signature(device)
    if kind := found.get("TYPE") or found.get("PTTYPE"):
        return f"holds {kind}{' partitions' if 'TYPE' not in found else ''}"
    try:
        descriptor = os.open(device, os.O_RDONLY | os.O_EXCL)
    except OSError as error:
        return f"is in use ({error.strerror})"
    try:
        size = os.lseek(descriptor, 0, os.SEEK_END)
        ends = os.pread(descriptor, _MIB, 0) + os.pread(descriptor, _MIB, max(size - _MIB, 0))
    finally:
        os.close(descriptor)
    # An erased drive reads as all zeros or all ones.
    return None if set(ends) <= {0} or set(ends) == {255} else _UNKNOWN


def _claim(volume: Volume, disks: list[str]) -> tuple[Path, bytes]:
    """The note that this module began to format these drives. Names mean the same only within one boot."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    return STATE / "formatting" / volume.label, (boot + " ".join(disks)).encode()


def _claimed(volume: Volume, disks: list[str]) -> bool:
    path, content = _claim(volume, disks)
    return path.exists() and path.read_bytes() == content


def _discover(params: dict[str, Any]) -> list[Volume]:
    """Find each file system, or the drives to make it on. Refuse before anything is touched."""
    disks, label, mount = params["disks"], params["label"], Path(params["mount"])
    each = params["layout"] == "each"
    places = [(f"{label}-{n}", mount / str(n)) for n in range(1, len(disks) + 1)] if each else [(label, mount)]
    found = _labelled(disks)
    volumes = [Volume(name, path, found.get(name), []) for name, path in places]
    used = {Path(volume.device).resolve() for volume in volumes if volume.device}
    free = [disk for disk in disks if Path(disk).resolve() not in used]
    reasons = []
    for volume in volumes:
        if volume.device and not _claimed(volume, [volume.device] if each else disks):
            mounted = volume.mount.is_mount()
            if mounted and volume.mount.stat().st_dev != Path(volume.device).stat().st_rdev:
                reasons.append(f"another file system is mounted on {volume.mount}")
            continue
        if volume.device:  # It has our label, and its formatting was cut off.
            volume.disks, volume.device = [volume.device] if each else disks, None
        else:
            volume.disks = [free.pop(0)] if each else disks
            ours = _HALF_MADE if _claimed(volume, volume.disks) else ()
            reasons += [f"{disk} {why}" for disk in volume.disks if (why := holds_data(disk)) and why not in ours]
        if volume.mount.is_mount() or (volume.mount.exists() and any(volume.mount.iterdir())):
            reasons.append(f"{volume.mount} is in use, and a new file system would hide what is there")
    if reasons:
        raise RefusalError(
            f"{'; '.join(reasons)}. No drive was touched. Correct data_disks, set the layer to external, "
            "or erase a drive yourself with blkdiscard."
        )
    return volumes


def _format(volume: Volume) -> str:
    path, content = _claim(volume, volume.disks)
    files.write(path, files.File(content))
    device = volume.disks[0]
    if len(volume.disks) > 1:
        device = f"/dev/md/{volume.label}"
        if not Path(device).exists():
            shape = ["--level=0", f"--raid-devices={len(volume.disks)}"]
            run(["mdadm", "--create", device, "--run", *shape, *volume.disks])
            run(["udevadm", "settle"], timeout=180)  # udev makes that name, and on a busy node mdadm ends first.
    run(["mkfs.xfs", "-q", "-f", "-L", volume.label, device], timeout=1800)
    path.unlink()
    return device


def fstab_with(text: str, mount: Path, entry: str) -> str:
    """Replace the mount point's line, or add one."""
    line = re.compile(rf"^[ \t]*[^#\s]\S*[ \t]+{re.escape(str(mount))}/?[ \t].*$", re.MULTILINE)
    if line.search(text):
        return line.sub(lambda _: entry, text)
    return f"{text.rstrip()}\n{entry}\n".lstrip()


def _converge_top_folder(work: Work, mount: Path, owner: str, mode: int) -> None:
    info = mount.stat()
    account = pwd.getpwnam(owner) if any(user.pw_name == owner for user in pwd.getpwall()) else None
    found = f"{stat.S_IMODE(info.st_mode):04o} uid {info.st_uid}"
    wanted = f"{mode:04o} uid {account.pw_uid if account else owner}"
    if found != wanted and work.change(f"{mount} (mode and owner)", found, wanted):
        if account is None:
            raise RefusalError(f"there is no user {owner}")
        os.chown(mount, account.pw_uid, account.pw_gid)
        mount.chmod(mode)


def converge(params: dict[str, Any], work: Work) -> None:
    volumes = _discover(params)
    table = FSTAB.read_text() if FSTAB.exists() else ""
    options = ",".join(["noatime", "nofail", *params["options"]])
    for volume in volumes:
        if volume.device is None and work.change(" ".join(volume.disks), "blank", f"XFS, labelled {volume.label}"):
            volume.device = _format(volume)
        uuid = _signature(volume.device)["UUID"] if volume.device else "(new)"
        table = fstab_with(table, volume.mount, f"UUID={uuid} {volume.mount} xfs {options} 0 0")
    if files.ensure(work, FSTAB, files.File(table.encode())) and not work.check_mode:
        run(["systemctl", "daemon-reload"])
    for volume in volumes:
        if not volume.mount.is_mount() and work.change(volume.mount, "not mounted", "mounted"):
            volume.mount.mkdir(parents=True, exist_ok=True)
            run(["mount", "-t", "xfs", "-o", options, volume.device, volume.mount])
        if volume.mount.is_mount():
            _converge_top_folder(work, volume.mount, params["owner"], int(params["mode"], 8))


if __name__ == "__main__":
    main(ARGUMENTS, converge)
