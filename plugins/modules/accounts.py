#!/usr/bin/python
"""All of a node's users, groups and SSH keys, in one round trip."""

import grp
import os
import pwd
from pathlib import Path
from typing import Any

from ..module_utils import files
from ..module_utils.node import RefusalError, Work, main, run

DOCUMENTATION = """
module: accounts
short_description: Converge users and groups with stable ids
description:
  - An id or a name that is taken by another account is refused, since renumbering would orphan files.
  - A user who is no longer listed loses keys, groups and the right to log in, and keeps the id and the files.
    Accounts that were never listed are left alone.
options:
  groups:
    description: Entries of name and gid. One with C(create=false) is a directory's, and gets no members here.
    type: list
    elements: dict
    default: []
  users: {description: "Each has name, uid, groups, admin, ssh_keys, home.", type: list, elements: dict, default: []}
  sudoers: {description: The text of /etc/sudoers.d/rackwright. With none the file is removed., type: str, default: ""}
"""
EXAMPLES = """
- name: Add a team and its first member
  rackwright.cluster.accounts:
    groups: [{name: vision, gid: 3001}]
    users: [{name: ada, uid: 2001, groups: [vision], ssh_keys: ["{{ ada_public_key }}"]}]
"""

GROUP = {
    "name": {"type": "str", "required": True},
    "gid": {"type": "int", "required": True},
    "create": {"type": "bool", "default": True},
}
USER = {
    "name": {"type": "str", "required": True},
    "uid": {"type": "int", "required": True},
    "groups": {"type": "list", "elements": "str", "default": []},
    "admin": {"type": "bool", "default": False},
    "ssh_keys": {"type": "list", "elements": "str", "default": [], "no_log": False},
    "home": {"type": "str"},
}
ARGUMENTS = {
    "groups": {"type": "list", "elements": "dict", "default": [], "options": GROUP},
    "users": {"type": "list", "elements": "dict", "default": [], "options": USER},
    "sudoers": {"type": "str", "default": ""},
}
KEYS = Path("/etc/ssh/rackwright_keys")
"""One file for each managed user. It is also the record of who is managed."""
SUDOERS = Path("/etc/sudoers.d/rackwright")
_HEADER = "# Written by Rackwright. Changes made here are undone.\n"
_EXPIRED = "1"


def conflicts(kind: str, wanted: dict[str, int], found: dict[str, int]) -> list[str]:
    owners = {number: name for name, number in found.items()}
    problems = []
    for name, number in wanted.items():
        if found.get(name, number) != number:
            problems.append(f"{kind} {name} has id {found[name]} on this node, not {number}")
        elif name not in found and number in owners:
            problems.append(f"id {number}, wanted for {kind} {name}, belongs to {owners[number]} on this node")
    return problems


def _refuse_lock_out(users: dict[str, Any], leaving: list[str], sudoers: str) -> None:
    operator = os.environ.get("SUDO_USER", "")
    has_sudo_from_us = SUDOERS.exists() and f'"{operator}" ' in SUDOERS.read_text()
    if operator in leaving or (has_sudo_from_us and f'"{operator}" ' not in sudoers):
        raise RefusalError(f"this would lock out {operator}, who runs this converge. Run it as another admin.")
    keys = KEYS / operator
    had_keys = keys.is_file() and keys.read_text() != _HEADER
    if had_keys and not users[operator]["ssh_keys"]:
        raise RefusalError(f"this would take the last key of {operator}, who runs this converge")


def _converge_members(work: Work, groups: list[str], users: dict[str, Any], managed: set[str]) -> None:
    found = {group.gr_name: set(group.gr_mem) for group in grp.getgrall()}
    for group in groups:
        members = found.get(group, set())
        wanted = (members - managed) | {name for name, user in users.items() if group in user["groups"]}
        if members != wanted and work.change(
            f"members of {group}", "\n".join(sorted(members)), "\n".join(sorted(wanted))
        ):
            run(["gpasswd", "--members", ",".join(sorted(wanted)), group])


def _converge_sudoers(work: Work, text: str) -> None:
    wanted = files.File(text.encode(), 0o440) if text.strip() else None
    if files.differs(work, SUDOERS, wanted) and not work.check_mode:
        if wanted:
            run(["visudo", "--check", "--file=-"], stdin=text)
        files.write(SUDOERS, wanted)


def _move_home(work: Work, name: str, home: str) -> None:
    """The files in the old one stay where they are."""
    if (before := pwd.getpwnam(name).pw_dir) != home and work.change(f"home of {name}", before, home):
        done = run(["usermod", f"--home={home}", "--", name], check=False)
        if done.returncode:
            work.warnings.append(f"The home of {name} stays {before} until a later converge: {done.stderr.strip()}")


def converge(params: dict[str, Any], work: Work) -> None:
    users = {user["name"]: user for user in params["users"]}
    uids = {name: user["uid"] for name, user in users.items()}
    gids = {**uids, **{group["name"]: group["gid"] for group in params["groups"]}}
    found_uids = {user.pw_name: user.pw_uid for user in pwd.getpwall()}
    found_gids = {group.gr_name: group.gr_gid for group in grp.getgrall()}
    if problems := conflicts("user", uids, found_uids) + conflicts("group", gids, found_gids):
        raise RefusalError(f"{'; '.join(problems)}. Change the description, or renumber the account by hand.")
    leaving = sorted(path.name for path in KEYS.glob("[!.]*") if path.name not in users)
    _refuse_lock_out(users, leaving, params["sudoers"])

    elsewhere = {group["name"] for group in params["groups"] if not group.get("create", True)}
    for name, gid in gids.items():
        if name not in {*found_gids, *elsewhere} and work.change(f"group {name}", "", f"gid {gid}"):
            run(["groupadd", "--gid", gid, "--", name])
    expiry = {
        fields[0]: fields[7] for line in Path("/etc/shadow").read_text().splitlines() if (fields := line.split(":"))[7:]
    }
    for name, user in users.items():
        if name not in found_uids and work.change(f"user {name}", "", f"uid {user['uid']}"):
            home = [f"--home-dir={user['home']}", "--no-create-home"] if user.get("home") else ["--create-home"]
            run(["useradd", "--uid", user["uid"], "--gid", user["uid"], *home, "--shell=/bin/bash", "--", name])
        elif name in found_uids and user.get("home"):
            _move_home(work, name, user["home"])
        if expiry.get(name) == _EXPIRED and work.change(f"user {name}", "locked", "may log in"):
            run(["usermod", "--expiredate=", "--", name])
        files.ensure(
            work, KEYS / name, files.File((_HEADER + "".join(f"{key}\n" for key in user["ssh_keys"])).encode())
        )
    teams = {group["name"] for group in params["groups"]} | {
        group for user in users.values() for group in user["groups"]
    }
    _converge_members(work, sorted(teams), users, {*users, *leaving})
    _converge_sudoers(work, params["sudoers"])
    for name in leaving:
        if name in expiry and work.change(f"user {name}", "may log in", "locked"):
            run(["usermod", f"--expiredate={_EXPIRED}", "--groups=", "--", name])
        files.ensure(work, KEYS / name, None)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
