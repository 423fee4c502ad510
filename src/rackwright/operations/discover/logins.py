"""The hosts to discover, each with the variables by which SSH reaches it."""

import json
import os
import re
import subprocess
from collections.abc import Iterable
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

from rackwright.acceptance.collect.scope import split_names
from rackwright.adapters.connection import fill_in
from rackwright.base.errors import UsageError
from rackwright.site.ranges import MAX_NAMES, expand

Logins = dict[str, dict[str, Any]]
# These go into the site, so no password is among them.
_KEPT = re.compile(r"ansible_(host|user|port|(ssh_)?private_key_file|ssh_common_args)")
_HOST = re.compile(r"[A-Za-z0-9][\w.-]{0,252}", re.ASCII)
_ADDRESSES = re.compile(r"(\d+\.\d+\.\d+\.)\[(.*)\]")


def _expanded(item: str) -> list[str]:
    if addresses := _ADDRESSES.fullmatch(item):
        return [str(IPv4Address(f"{addresses[1]}{int(name[1:])}")) for name in expand(f"n[{addresses[2]}]")]
    name, dot, domain = item.partition("].")
    return [f"{each}.{domain}" for each in expand(f"{name}]")] if dot else expand(item)


def of_names(names: Iterable[str], source: str) -> Logins:
    logins = {name: {"ansible_host": name} for name in names}
    if odd := [name for name in logins if not _HOST.fullmatch(name)]:
        raise UsageError(f"{source}: {odd[0][:80]!r} is no host name or IPv4 address. Give a user with --user.")
    if not 0 < len(logins) <= MAX_NAMES:
        raise UsageError(f"{source} names {len(logins)} hosts. Give from 1 to {MAX_NAMES}.")
    return logins


def of_ranges(text: str) -> Logins:
    """Take names, addresses and ranges, as in head,gpu[01-32] or 10.0.0.[11-42]."""
    try:
        return of_names([name for item in split_names(text) for name in _expanded(item)], "--hosts")
    except ValueError as error:
        raise UsageError(f"--hosts {text[:200]}: {error}") from None


def of_inventory(path: Path, limit: str | None) -> Logins:
    """Take the hosts of any Ansible inventory. Our ansible.cfg would read only a site."""
    if not path.exists():
        raise UsageError(f"--inventory {path}: there is no such file")
    plugins = {"ANSIBLE_INVENTORY_ENABLED": "script,auto,yaml,ini,toml", "ANSIBLE_INVENTORY_IGNORE_REGEX": "^$"}
    command = ["ansible-inventory", "--list", f"--inventory={path}", *([f"--limit={limit}"] if limit else [])]
    env = {
        **os.environ,
        **plugins,
        "ANSIBLE_VERBOSITY": "0",
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_HOST_PATTERN_MISMATCH": "error",
    }
    done = subprocess.run(command, input="", capture_output=True, text=True, env=env, check=False)
    if done.returncode:
        raise UsageError(f"ansible-inventory cannot read {path}: {done.stderr.strip()[-1500:]}")
    listed = json.loads(done.stdout)
    hostvars = listed.pop("_meta").get("hostvars", {})
    names = dict.fromkeys(host for group in listed.values() for host in group.get("hosts", ()))
    remote = [name for name in names if hostvars.get(name, {}).get("ansible_connection") != "local"]
    logins = of_names(remote, f"{path}{f' with --limit {limit}' if limit else ''}")
    for name, own in logins.items():
        own |= {key: value for key, value in hostvars.get(name, {}).items() if _KEPT.fullmatch(key)}
    for name, cause in fill_in(path, logins, plugins).items():
        raise UsageError(f"{path}: {name}: {cause}")
    for own in logins.values():  # The site is used from other folders too.
        keys = (key for key in own if key.endswith("key_file") and not str(own[key]).startswith("~"))
        own |= {key: str(Path(str(own[key])).absolute()) for key in keys}
    of_names((str(own["ansible_host"]) for own in logins.values()), f"ansible_host in {path}")
    return logins
