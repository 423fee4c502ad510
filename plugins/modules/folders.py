#!/usr/bin/python
"""Folders on the shared file system, with their owners and modes."""

import os
import stat
from contextlib import ExitStack
from typing import Any

from ..module_utils.node import RefusalError, Work, main, run

DOCUMENTATION = """
module: folders
short_description: Make folders on a shared file system, and set their owners and modes
description:
  - It refuses a bare mount point. It follows no link, since users own some of the parents.
options:
  mount: {description: Where the file system is mounted., type: path, required: true}
  folders:
    description: The folders.
    type: list
    elements: dict
    required: true
    suboptions:
      path: {description: Relative to the mount., type: str, required: true}
      uid: {description: Its owner., type: int, required: true}
      gid: {description: Its group., type: int, required: true}
      mode: {description: In octal., type: str, required: true}
      create: {description: If false then a missing one is skipped with all that is in it., type: bool, default: true}
      enforce: {description: If false then one that is there keeps its owner and mode., type: bool, default: true}
"""
EXAMPLES = """
- name: Give a team a folder
  rackwright.cluster.folders:
    mount: /shared
    folders: [{path: teams/vision, uid: 0, gid: 3001, mode: "2770"}]
  run_once: true
"""

FOLDER = {
    "path": {"type": "str", "required": True},
    "uid": {"type": "int", "required": True},
    "gid": {"type": "int", "required": True},
    "mode": {"type": "str", "required": True},
    "create": {"type": "bool", "default": True},
    "enforce": {"type": "bool", "default": True},
}
ARGUMENTS = {
    "mount": {"type": "path", "required": True},
    "folders": {"type": "list", "elements": "dict", "required": True, "options": FOLDER},
}


def _open(stack: ExitStack, mount: str, path: str, create: bool) -> int | None:
    folder = os.open(mount, os.O_DIRECTORY)
    stack.callback(os.close, folder)
    for name in path.split("/"):
        if name in ("", ".", ".."):
            raise RefusalError(f"{path} is no plain path below {mount}")
        if not os.access(name, os.F_OK, dir_fd=folder, follow_symlinks=False):
            if not create:
                return None
            os.mkdir(name, 0o755, dir_fd=folder)
        try:
            folder = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
        except NotADirectoryError:
            raise RefusalError(f"{name} in {mount}/{path} is a link or a file, and no folder") from None
        stack.callback(os.close, folder)
    return folder


def ensure(work: Work, mount: str, folders: list[dict[str, Any]]) -> None:
    skipped: tuple[str, ...] = ()
    for entry in sorted(folders, key=lambda entry: entry["path"]):
        path, mode = entry["path"], int(entry["mode"], 8)
        with ExitStack() as stack:
            folder = _open(stack, mount, path, create=False)
            if folder is None and not work.check_mode and (path.startswith(skipped) or not entry["create"]):
                if not path.startswith(skipped):
                    work.warnings.append(f"{mount}/{path} does not exist yet")
                skipped += (f"{path}/",)
                continue
            if folder is not None and not entry.get("enforce", True):
                continue
            info = None if folder is None else os.fstat(folder)
            before = f"{stat.S_IMODE(info.st_mode):04o} {info.st_uid}:{info.st_gid}" if info else ""
            after = f"{mode:04o} {entry['uid']}:{entry['gid']}"
            if before != after and work.change(f"{mount}/{path}", before, after):
                folder = _open(stack, mount, path, create=True)
                assert folder is not None
                os.fchown(folder, entry["uid"], entry["gid"])
                os.fchmod(folder, mode)


def converge(params: dict[str, Any], work: Work) -> None:
    if not run(["findmnt", "--mountpoint", params["mount"]], check=False).returncode:
        ensure(work, params["mount"], params["folders"])
    elif work.change(f"folders in {params['mount']}", "", "\n".join(entry["path"] for entry in params["folders"])):
        raise RefusalError(f"{params['mount']} is not mounted")


if __name__ == "__main__":
    main(ARGUMENTS, converge)
