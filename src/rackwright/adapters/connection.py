"""Fills in the templates and Vault values in connection variables. testinfra would hand them to ssh as they are."""

import base64
import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Variables = dict[str, Any]
_CONNECTION = re.compile(
    r"ansible_(connection|host|user|port|become(_user)?|(ssh_)?private_key_file|ssh_(pass|\w+_args))"
)
_ANSWER = re.compile(r"filled:([A-Za-z0-9+/=]+):")


def _is_raw(name: str, value: Any) -> bool:
    """ansible-inventory gives an encrypted value as a mapping."""
    return bool(_CONNECTION.fullmatch(name)) and (isinstance(value, dict) or bool(re.search(r"\{[{%#]", str(value))))


def _ask_ansible(
    inventory: Path, hosts: list[str], names: tuple[str, ...], settings: Mapping[str, str]
) -> tuple[dict[str, Variables], str]:
    """The action debug runs on the controller, with each host's own variables, and connects to nothing."""
    values = ", ".join(f"'{name}': {name}" for name in names)
    message = f"filled:{{{{ [inventory_hostname, {{{values}}}] | to_json | b64encode }}}}:"
    command = ["ansible", ",".join(hosts), f"--inventory={inventory}", "-m", "ansible.builtin.debug"]
    env = {**os.environ, **settings, "ANSIBLE_VERBOSITY": "0", "ANSIBLE_NOCOLOR": "1", "ANSIBLE_NO_LOG": "0"}
    done = subprocess.run(
        [*command, "-a", json.dumps({"msg": message})], input="", env=env, capture_output=True, text=True, check=False
    )
    filled = dict(json.loads(base64.b64decode(answer)) for answer in _ANSWER.findall(done.stdout))
    undefined = re.search(r"'\w+' is undefined", done.stdout + done.stderr)  # The rest of its output may hold secrets.
    return filled, undefined[0] if undefined else "see `ansible NODE -m ping`"


def fill_in(inventory: Path, hostvars: dict[str, Variables], settings: Mapping[str, str] = {}) -> dict[str, str]:
    """Replace each host's raw values with Ansible's. Return the hosts for which that failed, each with the reason."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for host, variables in hostvars.items():
        if names := tuple(sorted(name for name, value in variables.items() if _is_raw(name, value))):
            alike.setdefault(names, []).append(host)
    failures = {}
    for names, hosts in alike.items():
        filled, cause = _ask_ansible(inventory, hosts, names, settings)
        for host in hosts:
            if host in filled:
                hostvars[host] |= filled[host]
            else:
                failures[host] = f"Ansible cannot fill in {', '.join(names)}: {cause}"
    return failures
