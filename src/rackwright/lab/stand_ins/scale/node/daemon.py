"""The commands that start, stop and question the daemons."""

import re
from collections.abc import Sequence
from typing import Any

from .world import RefusalError, World, parse, table, tool


def _chosen(world: World, given: Any) -> list[str]:
    everyone = list(world.cluster["nodes"])
    return everyone if given.a else world.hosts(given.N) if given.N else [world.machine.host]


def _running(world: World) -> dict[str, str]:
    settings = world.machine.daemon(world.machine.host)
    if settings is None:
        raise RefusalError("Failed to connect to file system daemon: No such process")
    return settings


@tool
def mmstartup(world: World, words: Sequence[str]) -> str:
    hosts = _chosen(world, parse(words, "-a -N="))
    if unlicensed := [host for host in hosts if world.cluster["nodes"][host]["licence"] == "none"]:
        raise RefusalError(f"Node {unlicensed[0]} does not have a GPFS license designation.")
    world.tell(hosts, "start")
    return "mmstartup: Starting GPFS ...\n"


@tool
def mmshutdown(world: World, words: Sequence[str]) -> str:
    hosts = _chosen(world, parse(words, "-a -N="))
    world.tell(hosts, "stop")
    return "mmshutdown: Finished\n"


@tool
def mmgetstate(world: World, words: Sequence[str]) -> str:
    hosts, (up, needed) = _chosen(world, parse(words, "-a -N= -Y")), world.votes()
    rows = [
        {"nodeName": host, "nodeNumber": node["number"], "state": world.status(host), "cnfsState": "(undefined)"}
        | {
            "quorum": needed * world.is_up(host),
            "nodesUp": up * world.is_up(host),
            "totalNodes": len(world.cluster["nodes"]),
        }
        | {"remarks": "quorum node" if "quorum" in node["roles"] else ""}
        for host, node in world.cluster["nodes"].items()
        if host in hosts
    ]
    return table("mmgetstate:", "nodeName:nodeNumber:state:quorum:nodesUp:totalNodes:remarks:cnfsState", rows)


@tool
def mmdiag(world: World, words: Sequence[str]) -> str:
    parse(words, "--config -Y")
    rows = []
    for name, value in {"verbsPorts": "", "verbsRdma": "disable", **_running(world)}.items():
        size = re.fullmatch(r"([0-9]+)G", value)
        rows.append({"name": name, "value": int(size[1]) << 30 if size else {"yes": 1, "no": 0}.get(value, value)})
    return table("mmdiag:config", "name:value:changed", rows)


def _ports(world: World) -> dict[str, bool]:
    settings = _running(world)
    ports = settings.get("verbsPorts", "").split() if settings.get("verbsRdma") == "enable" else []
    return {port: world.machine.has_rdma(port) for port in ports}


@tool
def mmfsadm(world: World, words: Sequence[str]) -> str:
    if list(words) != ["test", "verbs", "status"]:
        raise RefusalError("Incorrect operand.")
    ports = _ports(world)
    return f"VERBS RDMA status: {'started' if any(ports.values()) else 'not started' if ports else 'disabled'}\n"


@tool
def mmhealth(world: World, words: Sequence[str]) -> str:
    parse(words, "scope action -Y")
    host = world.machine.host
    parts = [("GPFS", host, "NODE", None if world.status(host) == "active" else "gpfs_down")]
    for port, works in _ports(world).items() if world.is_up(host) else ():
        parts.append(("NETWORK", port, "IB_RDMA", None if works else "ib_rdma_nic_down"))
    for device, remote in world.cluster["remote_file_systems"].items():
        event = None if world.machine.is_mounted(remote["mount"]) else "unmounted_fs_check"
        parts.append(("FILESYSTEM", device, "FILESYSTEM", event))
    sums = {"NODE": any(part[3] for part in parts)}
    sums |= {name: any(part[3] for part in parts if part[0] == name) for name in ("NETWORK", "FILESYSTEM")}
    rows = [
        {"node": host, "component": component, "entityname": name, "entitytype": kind, "event": event}
        | {"status": "DEGRADED" if event else "HEALTHY"}
        for component, name, kind, event in [*((name, host, "NODE", bad) for name, bad in sums.items()), *parts]
    ]
    place = "node:component:entityname:entitytype"
    events = [row for row in rows if isinstance(row["event"], str)]
    return table("mmhealth:Event", f"{place}:event:arguments:activesince:identifier:ishidden", events) + table(
        "mmhealth:State", f"{place}:status:laststatuschange", rows
    )
