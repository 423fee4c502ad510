"""Reads the files that the foreman section of cluster.yml names."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from rackwright.site import Site
from rackwright.site.document import parse
from rackwright.site.fields import SshKey
from rackwright.site.problems import InvalidSiteError, Problem
from rackwright.site.text import read_text


def locate(site: Site, name: str) -> Path:
    return site.folder / Path(name).expanduser()


def _refuse(path: Path, line: int, message: str, remedy: str) -> InvalidSiteError:
    return InvalidSiteError([Problem(str(path), line, message, remedy)])


def ssh_keys(site: Site) -> list[str]:
    """Those that may log in to a new node, without their comments, since anyone may ask Foreman for them."""
    cluster = site.cluster
    assert cluster.foreman
    keys = list(user.ssh_keys) if (user := cluster.users.get(cluster.ssh_user or "")) else []
    if cluster.foreman.authorized_keys:
        path = locate(site, cluster.foreman.authorized_keys)
        for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
            try:
                keys += [TypeAdapter(SshKey).validate_python(" ".join(line.split()))] if line[:1] not in "#" else []
            except ValidationError:
                remedy = "Give one OpenSSH public key a line, with no options before it."
                raise _refuse(path, number, "this is no public key", remedy) from None
        if not keys:
            raise _refuse(path, 1, "there is no key in it", "Add the controller's public key.")
    return list(dict.fromkeys(" ".join(key.split()[:2]) for key in keys))


def vendor_settings(site: Site, name: str) -> dict[str, Any]:
    path = locate(site, name)
    text = read_text(path)
    lines = parse(text, str(path)).lines  # It refuses what is malformed or too deep, with the line.
    data = yaml.safe_load(text)
    data = data.get("autoinstall", data) if isinstance(data, dict) else None
    if not isinstance(data, dict) or data.get("version") != 1:
        raise _refuse(path, 1, "this is no autoinstall file", "Copy the one for these servers from the ISO.")
    for key in (key for key in data if key not in ("identity", "network", "storage", "user-data")):
        line = lines.get((key,)) or lines.get(("autoinstall", key), 1)
        if placeholder := re.search(r"CHANGE_\w+", str(data[key])):
            raise _refuse(path, line, f"{key} still holds {placeholder[0]}", "Put the value in its place.")
        if not isinstance(data[key], {"early-commands": list, "late-commands": list, "apt": dict}.get(key, object)):
            raise _refuse(path, line, f"{key} has the wrong shape", "Compare it with the file on the ISO.")
    return data
