#!/usr/bin/python
"""One MLNX-OS switch. This module runs on the controller, where it can import Rackwright."""

import json
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from rackwright.adapters.switches import Login, Outcome, Settings, converge
from rackwright.adapters.switches.changes import Change, Impact
from rackwright.base.errors import RackwrightError
from rackwright.base.files import write_atomically
from rackwright.state.store import StateError, open_store, state_folder

DOCUMENTATION = """
module: mlnxos
short_description: Converge an InfiniBand switch that runs MLNX-OS
description:
  - Backs up the running configuration, sends what differs, reads it back and saves it.
  - What reboots the switch or takes a port down is returned in C(pending), unless C(disrupt) names the switch.
options:
  name: {description: Its host name., type: str, required: true}
  address: {description: Its management address., type: str, required: true}
  port: {description: Its SSH port., type: int, default: 22}
  user: {description: An administrator., type: str, default: admin}
  password: {description: That user's password., type: str, required: true}
  known_hosts: {description: A file that holds its host key., type: path, required: true}
  ntp_servers: {description: All its NTP servers. Empty leaves them alone., type: list, elements: str, default: []}
  syslog_servers: {description: All its log servers. Empty leaves them alone., type: list, elements: str, default: []}
  split_ports: {description: All ports that are split in two., type: list, elements: int, default: []}
  embedded_sm_off: {description: Turn its subnet manager off. If false it is left alone., type: bool, default: true}
  backup_url: {description: The folder or s3:// URL under which backups go., type: str, required: true}
  disrupt: {description: The switches that may reboot or take ports down., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Name a switch, and give it a time server
  rackwright.cluster.mlnxos:
    name: leaf01
    address: 192.0.2.21
    password: "{{ switch_password }}"
    known_hosts: /srv/state/known_hosts
    ntp_servers: [192.0.2.1]
    backup_url: /srv/state
  delegate_to: localhost
"""

ARGUMENTS = {
    "name": {"type": "str", "required": True},
    "address": {"type": "str", "required": True},
    "port": {"type": "int", "default": 22},
    "user": {"type": "str", "default": "admin"},
    "password": {"type": "str", "required": True, "no_log": True},
    "known_hosts": {"type": "path", "required": True},
    "ntp_servers": {"type": "list", "elements": "str", "default": []},
    "syslog_servers": {"type": "list", "elements": "str", "default": []},
    "split_ports": {"type": "list", "elements": "int", "default": []},
    "embedded_sm_off": {"type": "bool", "default": True},
    "backup_url": {"type": "str", "required": True},
    "disrupt": {"type": "list", "elements": "str", "default": []},
}


class StoredRecords:
    """A switch's records in the site's state."""

    def __init__(self, url: str, name: str) -> None:
        if not url:
            raise StateError("backup_url is empty, and a switch is not changed without a backup")
        self.store, self.folder = open_store(url), state_folder(url)
        self.prefix = f"switches/{name}"
        self.note = f"{self.prefix}/shut-ports.json"

    def back_up(self, running_config: str) -> str:
        key = f"{self.prefix}/running-config-{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%fZ}.txt"
        if not self.folder:
            self.store.update(key, lambda _: running_config.encode())
            return key
        try:  # What the store writes in a folder, anyone can read.
            write_atomically(self.folder / key, running_config.encode(), 0o600)
        except OSError as error:
            raise StateError(f"cannot write the backup in {self.folder}: {error}") from error
        return key

    def shut_ports(self) -> frozenset[int]:
        content = self.store.read(self.note)
        try:
            return frozenset(map(int, json.loads(content)["ports"] if content else ()))
        except (ValueError, KeyError, TypeError) as error:
            raise StateError(f"{self.note} in the site's state is damaged: check the ports, and remove it") from error

    def note_shut_ports(self, ports: frozenset[int]) -> None:
        self.store.update(self.note, lambda _: json.dumps({"format": 1, "ports": sorted(ports)}).encode())


def _entry(change: Change) -> dict[str, str | None]:
    ports = (
        f"port{'s' if len(change.ports) > 1 else ''} {', '.join(map(str, sorted(change.ports)))}"
        if change.ports
        else None
    )
    return {"name": change.name, "action": "restart" if ports else "reboot", "unit": ports, "reason": change.phrase}


def _warnings(name: str, outcome: Outcome, check: bool) -> list[str]:
    if outcome.erased:
        return [
            f"{name} {'would erase' if check else 'is erasing'} its configuration to reboot with a new profile. "
            "When it is back, finish its setup wizard if it shows one, and run this again with the switch named"
        ]
    return [
        f"Pending on {name}: {change.phrase}. The change {change.impact.value}, so "
        f"drain its nodes and name {name} in switches_disrupt"
        for change in outcome.pending
    ]


def run(params: dict[str, Any], check: bool) -> tuple[dict[str, Any], list[str]]:
    """The task's result and its warnings."""
    name, outcome, failure = params["name"], Outcome(), {}
    try:
        login = Login(
            params["address"], params["user"], params["password"], Path(params["known_hosts"]), params["port"]
        )
        settings = Settings(
            name, params["ntp_servers"], params["syslog_servers"], params["split_ports"], params["embedded_sm_off"]
        )
        named = name in [entry.strip() for entry in params["disrupt"]]
        converge(login, settings, StoredRecords(params["backup_url"], name), outcome, disrupt=named, check=check)
    except RackwrightError as error:
        failure = {"failed": True, "msg": f"{name}: {error}"}
    result = {
        "changed": bool(outcome.changes),
        "diff": [
            {
                "before_header": f"{name} ({change.name})",
                "after_header": f"{name} ({change.name})",
                "before": f"{change.before}\n",
                "after": f"{change.after}\n",
            }
            for change in outcome.changes
        ],
        "pending": [_entry(change) for change in outcome.pending if change.impact is not Impact.NONE],
        "backup": outcome.backup,
    }
    return {**result, **failure}, [] if failure else _warnings(name, outcome, check)


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    result, warnings = run(module.params, module.check_mode)
    for warning in warnings:
        module.warn(warning)
    (module.fail_json if result.pop("failed", False) else module.exit_json)(**result)


if __name__ == "__main__":
    main()
