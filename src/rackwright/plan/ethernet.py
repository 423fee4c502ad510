"""Each host's Ethernet links."""

from collections.abc import Mapping
from ipaddress import collapse_addresses
from typing import Any

from rackwright.site.model import Cluster
from rackwright.site.roster import Node


def routes_of(cluster: Cluster) -> dict[str, list[str]]:
    """Return what a node reaches by its gateway on the data network. The management network has the default route."""
    data = cluster.networks.get("data")
    cidrs = collapse_addresses(part.cidr for part in data.parts().values()) if data and data.subnets else ()
    return {"data": list(map(str, cidrs))}


def connections(host: Node, routes: Mapping[str, list[str]] = {}) -> list[dict[str, Any]]:
    """One entry for each Ethernet network that the host is on, as the ethernet role takes them."""
    entries = []
    for name in ("management", "data"):
        if name not in host.addresses:
            continue
        network = host.networks[name]
        entry: dict[str, Any] = {
            "name": name,
            "ports": host.hardware.interfaces.get(name, []),
            "address": f"{host.addresses[name]}/{network.cidr.prefixlen}",
            "mtu": network.mtu,
        }
        if len(entry["ports"]) > 1:
            entry["bond_mode"] = network.bond_mode
        if network.tagged:
            entry["vlan"] = network.vlan
        if name == "management" and network.gateway:
            entry["gateway"] = str(network.gateway)
        if others := [cidr for cidr in routes.get(name, ()) if cidr != str(network.cidr)]:
            entry |= {"gateway": str(network.gateway), "routes": others}
        entries.append(entry)
    return entries
