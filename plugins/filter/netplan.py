"""Turns the ethernet role's connections into a netplan file."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import yaml


def _bond_parameters(mode: str) -> dict[str, Any]:
    lacp = {"lacp-rate": "fast", "transmit-hash-policy": "layer3+4"} if mode == "802.3ad" else {}
    return {"mode": mode, "mii-monitor-interval": 100, **lacp}


def netplan(connections: Sequence[Mapping[str, Any]], dns_servers: Sequence[str], domains: Sequence[str]) -> str:
    """Connections on the same ports share one link, whose MTU is the largest of theirs."""
    network: dict[str, Any] = {"version": 2, "renderer": "networkd", "ethernets": {}, "bonds": {}, "vlans": {}}
    links: dict[tuple[str, ...], str] = {}
    for index, connection in enumerate(connections):
        ports, mtu = tuple(sorted(map(str, connection["ports"]))), int(connection.get("mtu") or 1500)
        bonded = len(ports) > 1
        name = links.setdefault(ports, f"bond-{connection['name']}"[:15] if bonded else ports[0])
        carriers = [network["ethernets"].setdefault(port, {"dhcp4": False, "accept-ra": False}) for port in ports]
        if bonded:
            parameters = _bond_parameters(str(connection.get("bond_mode") or "802.3ad"))
            carriers.append(network["bonds"].setdefault(name, {"interfaces": list(ports), "parameters": parameters}))
        for carrier in carriers:
            carrier["mtu"] = max(mtu, carrier.get("mtu", 0))

        device = carriers[-1]
        if connection.get("vlan"):
            vlan = int(connection["vlan"])
            device = network["vlans"][f"vlan{vlan}"] = {"id": vlan, "link": name, "mtu": mtu}
        device["addresses"] = [str(connection["address"])]
        if connection.get("gateway"):
            # The link may carry larger frames for a VLAN than this network takes.
            targets = connection.get("routes") or ["default"]
            device["routes"] = [{"to": str(to), "via": str(connection["gateway"]), "mtu": mtu} for to in targets]
        if dns_servers and index == 0:
            device["nameservers"] = {"addresses": list(map(str, dns_servers)), "search": list(map(str, domains))}
    return yaml.safe_dump({"network": {key: value for key, value in network.items() if value}}, sort_keys=False)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"netplan": netplan}
