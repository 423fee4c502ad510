"""The stand-in's objects, kept in a file, with those of Foreman's rules that the playbooks could break."""

import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Any

from rackwright.base.files import exclusively, write_atomically
from rackwright.lab.stand_ins.foreman.description import RESOURCES

Entry = dict[str, Any]
PROXY = "foreman.lab.test"
_PLURALS = {singular: plural for plural, (singular, _) in RESOURCES.items()}
_PLURALS |= dict.fromkeys(("dhcp", "tftp", "bmc"), "smart_proxies")
_INHERITED = ("operatingsystem_id", "architecture_id", "medium_id", "ptable_id", "pxe_loader")
_BUILT, _PENDING, _FAILED = 0, 1, 3
_SEEDS = {
    "architectures": ["x86_64"],
    "locations": ["Default Location", "Other Location"],
    "organizations": ["Default Organization", "Other Organization"],
    "smart_proxies": [PROXY],
    "template_kinds": ["PXEGrub2", "provision", "user_data"],
}


class RefusalError(Exception):
    def __init__(self, message: str, status: int = 422) -> None:
        super().__init__(message)
        self.status = status


def _title(resource: str, entry: Entry) -> str:
    return str((resource == "operatingsystems" and entry.get("description")) or entry.get("name") or "")


class Records:
    def __init__(self, tables: dict[str, list[Entry]]) -> None:
        self.tables = tables

    def where(self, resource: str, **values: object) -> list[Entry]:
        return [entry for entry in self.tables[resource] if all(entry.get(k) == v for k, v in values.items())]

    def find(self, resource: str, key: object) -> Entry:
        for entry in self.tables[resource]:
            if str(key) in (str(entry["id"]), entry.get("name")):
                return entry
        raise RefusalError(f"Resource {RESOURCES[resource][0]} not found by id '{key}'", 404)

    def search(self, resource: str, query: str, **scope: object) -> list[Entry]:
        """Terms such as name="x", joined by commas or by `or`."""

        def has(entry: Entry, term: str) -> bool:
            if not (parts := re.fullmatch(r'(\w+)([=~])"(.*)"', term)):
                raise RefusalError(f"the stand-in cannot search for {term}", 400)
            if parts[1] == "has_mac":
                return bool(self.where("interfaces", host_id=entry["id"], mac=parts[3]))
            value = _title(resource, entry) if parts[1] == "title" else str(entry.get(parts[1]) or "")
            return value == parts[3] if parts[2] == "=" else parts[3] in value

        choices = [re.split('(?<="),', choice) for choice in re.split('(?<=") or ', query)] if query else [[]]
        return [e for e in self.where(resource, **scope) if any(all(has(e, t) for t in terms) for terms in choices)]

    def show(self, resource: str, entry: Entry) -> Entry:
        """No password is ever shown."""
        shown = {key: value for key, value in entry.items() if key not in ("password", "root_pass")}
        for key, value in entry.items():
            plural = _PLURALS.get(key.rpartition("_id")[0], "")
            if key.endswith("_ids"):
                shown[plural] = [self._brief(plural, shown_id) for shown_id in shown.pop(key)]
            elif key.endswith("_id") and value:
                shown[f"{key[:-3]}_name"] = self._brief(plural, value)["title"]
        if resource in ("hosts", "hostgroups", "subnets", "operatingsystems"):
            shown["parameters"] = []
        if resource == "hosts":
            shown["interfaces"] = [self.show("interfaces", e) for e in self.where("interfaces", host_id=entry["id"])]
        if resource == "smart_proxies":
            shown["features"] = [{"name": name} for name in ("DHCP", "TFTP", "BMC")]
        return shown | ({"title": _title(resource, entry)} if resource != "interfaces" else {})

    def _brief(self, resource: str, key: int) -> Entry:
        entry = self.find(resource, key)
        return {"id": entry["id"], "name": entry["name"], "title": _title(resource, entry)}

    def create(self, resource: str, values: Entry) -> Entry:
        entry: Entry = {"id": max((other["id"] for other in self.tables[resource]), default=0) + 1}
        self.tables[resource].append(entry)
        if resource == "interfaces":
            entry |= {"type": "interface", "primary": False, "provision": False, "managed": True}
        if resource == "hosts":
            group = self.find("hostgroups", values["hostgroup_id"]) if values.get("hostgroup_id") else {}
            entry |= {"build": False, "build_status": _BUILT, "installed_at": None}
            entry |= {key: group.get(key) for key in _INHERITED}
            interfaces = values.pop("interfaces_attributes", [])
            if interfaces and not any(interface.get("primary") for interface in interfaces):
                interfaces[0]["primary"] = True
            entry["name"] = values["name"]
            for interface in interfaces:
                self.create("interfaces", {**interface, "host_id": entry["id"]})
        return self.update(resource, entry, values)

    def update(self, resource: str, entry: Entry, values: Entry) -> Entry:
        was_building = entry.get("build")
        entry |= values
        self.show(resource, entry)  # It finds every reference.
        for key in {"interfaces": ("mac", "ip", "name"), "operatingsystems": ("description",)}.get(resource, ("name",)):
            if entry.get(key) and len(self.where(resource, **{key: entry[key]})) > 1:
                raise RefusalError(f"{key} {entry[key]} has already been taken")
        if resource == "interfaces":
            self._check_interface(entry)
        if resource in ("hosts", "hostgroups"):
            self._check_system(entry)
        if resource == "hosts" and entry["build"] != was_building:
            self._switch_build(entry)
        return entry

    def _switch_build(self, host: Entry) -> None:
        """A build starts with a new token and no errors, and its token ends with it."""
        if host["build"]:
            if len(host.get("root_pass", "")) < 8:
                raise RefusalError("Root password should be 8 characters or more")
            host |= {"token": str(uuid.uuid4()), "build_errors": "", "build_status": _PENDING}
        else:
            host |= {"token": None, "build_status": _FAILED if host.get("build_errors", "").strip() else _BUILT}

    def _check_interface(self, entry: Entry) -> None:
        subnet = self.find("subnets", entry["subnet_id"]) if entry.get("subnet_id") else {}
        if subnet and IPv4Address(entry["ip"]) not in IPv4Network(f"{subnet['network']}/{subnet['mask']}"):
            raise RefusalError("IP address does not match selected subnet")
        if subnet and entry["managed"] and not entry.get("mac"):
            raise RefusalError("MAC address can't be blank")
        if entry["type"] == "bmc" and not (entry.get("provider") and subnet.get("bmc_id")):
            raise RefusalError("a BMC needs a provider, and a subnet with a BMC proxy")

    def _check_system(self, entry: Entry) -> None:
        if entry.get("operatingsystem_id"):
            system = self.find("operatingsystems", entry["operatingsystem_id"])
            served = self.find("media", entry["medium_id"]).get("operatingsystem_ids", [])
            if system["id"] not in served or entry["ptable_id"] not in system.get("ptable_ids", []):
                raise RefusalError("the medium and the partition table must belong to the operating system")

    def remove_host(self, name: str) -> None:
        for host in self.where("hosts", name=name):
            self.tables["hosts"].remove(host)
            self.tables["interfaces"] = [e for e in self.tables["interfaces"] if e["host_id"] != host["id"]]


@contextmanager
def opened(file: Path) -> Iterator[Records]:
    """A refusal leaves the file as it was."""
    with exclusively(file.with_suffix(".lock")):
        seeds = {r: [{"id": n, "name": name} for n, name in enumerate(_SEEDS.get(r, []), 1)] for r in RESOURCES}
        before = file.read_text() if file.exists() else json.dumps(seeds)
        records = Records(json.loads(before))
        yield records
        if (after := json.dumps(records.tables)) != before:
            write_atomically(file, after.encode(), mode=0o600)
