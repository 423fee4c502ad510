"""The site's wiring, and who does what on it."""

from dataclasses import replace
from typing import NamedTuple

from rackwright.plan.fat_tree import fat_trees
from rackwright.plan.own_wiring import own_wiring, with_shape
from rackwright.plan.wiring import HostPort, Wiring
from rackwright.site import Site
from rackwright.site.cables import End
from rackwright.site.fabric import LEVELS
from rackwright.site.infiniband import DEFAULT_PARTITION, DEFAULT_PKEY
from rackwright.site.model import Cluster
from rackwright.site.ranges import expand
from rackwright.site.roster import Node

TOP_PRIORITY = 15


class Manager(NamedTuple):
    host: str
    port: str
    priority: int


class Partition(NamedTuple):
    name: str
    pkey: int
    full: list[str]
    limited: list[str]


def _host_ports(site: Site) -> dict[str, dict[str, HostPort]]:
    kinds: dict[tuple[str, bool], dict[str, HostPort]] = {}
    for name, group in site.cluster.groups.items():
        hardware = site.cluster.hardware(group)
        ports = hardware.fabric_ports()
        rails = {port: rail for rail, port in enumerate(port for port in ports if ports[port].use == "compute")}
        for active in (True, False):
            kinds[name, active] = {
                port: HostPort(hca.use, hca.pci, rails.get(port), active, hardware.appliance)
                for port, hca in ports.items()
            }
    return {node.name: kinds[node.group, node.state == "active"] for node in site.nodes}


def plan_wiring(site: Site) -> Wiring:
    """It is empty if the site has neither a fabric's shape nor a cable list."""
    cluster, known = site.cluster, _host_ports(site)

    def port_at(end: End) -> HostPort:
        return known[end.device][str(end.port)] if end.device in known else HostPort()

    guids: dict[str | End, int] = {}
    if site.cable_list:
        switches, cables = own_wiring(site.cable_list.cables, lambda end: port_at(end).use == "storage")
        if cluster.fabric:
            switches = with_shape(switches, cables, cluster.fabric, lambda end: port_at(end).rail)
        guids.update(site.cable_list.guids)
    else:
        switches, cables = fat_trees(cluster, cluster.fabric, site.nodes) if cluster.fabric else ([], [])
    by_name = {switch.name: switch for switch in switches}
    for name, settings in cluster.infiniband.each_switch().items():
        if name in by_name and settings.guid:
            guids[name] = settings.guid
        if name in by_name and settings.level and site.cable_list:
            by_name[name] = replace(by_name[name], level=LEVELS.index(settings.level))
    hosts: dict[str, dict[str, HostPort]] = {}
    for cable in cables:
        for end in cable[:2]:
            if isinstance(end.port, str):
                hosts.setdefault(end.device, {})[end.port] = port_at(end)
    return Wiring(by_name, cables, hosts, guids)


def _default_managers(able: list[Node]) -> list[str]:
    """Return the first two. If they share a rack, the first node of another rack is a second standby."""
    chosen = able[:2]
    if len({host.rack for host in chosen}) == 1:
        chosen += [host for host in able[2:] if host.rack not in (None, chosen[0].rack)][:1]
    return [host.name for host in chosen]


def plan_managers(cluster: Cluster, hosts: dict[str, Node], wiring: Wiring) -> dict[str, list[Manager]]:
    """Each fabric's master, and then its standbys."""
    named = list(dict.fromkeys(name for entry in cluster.infiniband.subnet_managers for name in expand(entry)))
    servers = [host for host in hosts.values() if host.state != "spare" and not host.hardware.appliance]
    servers.sort(key=lambda host: (host.role != "management", host.role == "login"))
    managers = {}
    for fabric in wiring.fabrics:
        chosen = [name for name in named if wiring.ports_on(name, fabric)]
        chosen = chosen or _default_managers([host for host in servers if wiring.ports_on(host.name, fabric)])
        managers[fabric] = [
            Manager(name, wiring.ports_on(name, fabric)[0], max(TOP_PRIORITY - order, 1))
            for order, name in enumerate(chosen)
        ]
    return managers


def routing_engine(cluster: Cluster, wiring: Wiring, fabric: str) -> str:
    """One switch is no tree, and minhop routes it as well as anything could."""
    return cluster.infiniband.routing_engine if len(wiring.switches_of(fabric)) > 1 else "minhop"


def plan_partitions(cluster: Cluster, hosts: dict[str, Node]) -> list[Partition]:
    """With their members as host names. A full member is not also listed as a limited one."""

    def members(entries: list[str]) -> list[str]:
        names = {name for entry in entries for name in expand(entry)}
        return [host.name for host in hosts.values() if host.name in names or host.group in names]

    partitions = []
    for name, partition in cluster.infiniband.partitions.items():
        full = members(partition.full)
        limited = [] if name == DEFAULT_PARTITION else sorted(set(members(partition.limited)) - set(full))
        partitions.append(Partition(name, partition.pkey or DEFAULT_PKEY, full, limited))
    return partitions
