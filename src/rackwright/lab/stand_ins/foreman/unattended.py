"""What the stand-in serves to an installer, and what it takes from one. None of it needs a password."""

import hashlib
from datetime import datetime, timezone

from rackwright.lab.stand_ins.foreman.records import Entry, Records, RefusalError


def host_with(records: Records, **interface: object) -> Entry:
    """Find a host by the MAC or the address of the port that it boots from, whether it is set to build or not."""
    for port in records.where("interfaces", provision=True, **interface):
        return records.find("hosts", port["host_id"])
    raise RefusalError("Could not find host for request", 404)


def building_host(records: Records, token: str | None, address: str | None) -> Entry:
    """Find the host that a request is from: by its token, or with none by its address."""
    hosts = records.where("hosts", token=token) if token else [host_with(records, ip=address)]
    if not hosts:
        raise RefusalError("unable to find a host that matches the request", 404)
    if not hosts[0]["build"]:
        raise RefusalError(f"{hosts[0]['name']} is not set to build", 405)
    return hosts[0]


def meta_data(records: Records, mac: str) -> str:
    host = host_with(records, mac=mac)
    (port,) = records.where("interfaces", host_id=host["id"], provision=True)
    instance = hashlib.sha1(str(host["id"]).encode()).hexdigest()[:18]
    name = host["name"]
    return f"instance-id: i-{instance}\nhostname: {name}\nmac: {mac}\nlocal-ipv4: {port['ip']}\nlocal-hostname: {name}"


def report(records: Records, host: Entry, errors: str) -> None:
    """End a build. A failure counts as an installation too, and only its text tells the two apart."""
    now = datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC")
    records.update("hosts", host, {"build": False, "installed_at": now, "build_errors": errors})
