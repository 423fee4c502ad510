"""The management, data and IPoIB networks that the nodes are on, and each node's place on them."""

from collections import Counter
from collections.abc import Iterator
from ipaddress import IPv4Interface, IPv4Network
from typing import Any, NamedTuple

from rackwright.acceptance.checks.bonds import Link, kind
from rackwright.operations.discover.found import Facts, in_half, usual

_BOND_MODES = ("802.3ad", "active-backup")


class Attachment(NamedTuple):
    """One address of a node, and what carries it."""

    address: IPv4Interface
    interface: str
    ports: tuple[str, ...]
    mtu: int
    vlan: int | None
    bond_mode: str | None
    speed_gbits_s: float | None
    mac: str | None
    is_ipoib: bool


Attachments = dict[str, Attachment]
"""A node's, by the network's name in the description."""


def _attachment(facts: Facts, link: Link, entry: dict[str, Any]) -> Attachment:
    by_name = {each["ifname"]: each for each in facts["links"]}
    vlan = link["linkinfo"]["info_data"]["id"] if kind(link) == "vlan" else None
    lower = by_name.get(link.get("link"), link) if vlan else link
    mode = lower["linkinfo"]["info_data"].get("mode") if kind(lower) == "bond" else None
    members = [each for each in facts["links"] if mode in _BOND_MODES and each.get("master") == lower["ifname"]]
    ports = members if len(members) > 1 else [lower]
    speed = max(facts.get("speeds_mbits_s", {}).get(port["ifname"], 0) for port in ports)
    return Attachment(
        IPv4Interface((entry["local"], entry["prefixlen"])),
        link["ifname"],
        tuple(port["ifname"] for port in ports),
        link["mtu"],
        vlan,
        mode if len(ports) > 1 else None,
        speed / 1000 if speed > 0 and (len(ports) > 1 or not mode) else None,
        ports[0].get("permaddr") or ports[0].get("address"),
        link.get("link_type") == "infiniband"
        or link["ifname"] in {p["interface"] for p in facts["ports"] if p["link_layer"] == "InfiniBand"},
    )


def _all(facts: Facts) -> Iterator[Attachment]:
    """A second address in a subnet, or a lone one, belongs to a service that moves between nodes."""
    for link in facts["links"]:
        for entry in link["addr_info"]:
            is_own = entry.get("family") == "inet" and entry.get("scope") == "global" and not entry.get("secondary")
            if is_own and entry["prefixlen"] < 31:
                yield _attachment(facts, link, entry)


def _management(facts: Facts, own: list[Attachment]) -> Attachment | None:
    routed = {route.get("dev") for route in facts.get("default_routes", ())}
    ethernet = [each for each in own if not each.is_ipoib]
    return min(
        ethernet,
        key=lambda each: (str(each.address.ip) != facts.get("login_address"), each.interface not in routed),
        default=None,
    )


def _shared_subnet(candidates: dict[str, list[Attachment]]) -> Attachments:
    """Return the nodes' places in the fastest subnet that most share. docker0 has one address on all of them."""
    owners = Counter(each.address for own in candidates.values() for each in own)
    unique = {name: [each for each in own if owners[each.address] == 1] for name, own in candidates.items()}
    sizes = Counter(each.address.network for own in unique.values() for each in own)
    every = (each for own in unique.values() for each in own if sizes[each.address.network] > 1)
    best = max(every, key=lambda each: (sizes[each.address.network], each.speed_gbits_s or 0, each.mtu), default=None)
    subnet = best and best.address.network
    return {name: each for name, own in unique.items() for each in own if each.address.network == subnet}


def _is_rail(facts: Facts, own: list[Attachment], one: Attachment) -> bool:
    """Several Ethernet adapters beside the GPUs, each with an address of its own, are RoCE rails."""
    near = {port["interface"] for port in facts["ports"] if port["shares_switch_with_gpu"]}
    return one.interface in near and sum(each.interface in near and not each.is_ipoib for each in own) > 1


def attachments(nodes: dict[str, Facts]) -> dict[str, Attachments]:
    """A node with no Ethernet address has none."""
    every = {name: list(_all(facts)) for name, facts in nodes.items()}
    managed = {name: found for name, facts in nodes.items() if (found := _management(facts, every[name]))}
    taken = {each.address.network for each in managed.values()}
    others = {name: [each for each in every[name] if each.address.network not in taken] for name in managed}
    ethernet = {
        name: [each for each in own if not (each.is_ipoib or _is_rail(nodes[name], own, each))]
        for name, own in others.items()
    }
    ipoib = {name: [each for each in own if each.is_ipoib] for name, own in others.items()}
    networks = {"management": managed, "data": _shared_subnet(ethernet), "ipoib": _shared_subnet(ipoib)}
    return {name: {key: places[name] for key, places in networks.items() if name in places} for name in managed}


def interfaces_of(kind_of_node: list[Attachments]) -> dict[str, list[str]]:
    """Return the ports that most of a kind have on each Ethernet network. A bond may have lost a member."""
    found = {}
    for network in (name for name in in_half(kind_of_node) if name != "ipoib"):
        _, ports = usual((len(own[network].ports), own[network].ports) for own in kind_of_node if network in own) or (
            0,
            (),
        )
        found[network] = list(ports)
    return found


def gateway_of(subnet: IPv4Network, nodes: list[Facts]) -> str | None:
    gateways = (route.get("gateway") for facts in nodes for route in facts.get("default_routes", ()))
    return usual(gateway for gateway in gateways if gateway and IPv4Interface(gateway).ip in subnet)


def network_of(name: str, subnet: IPv4Network, kinds: list[list[Attachments]]) -> dict[str, Any]:
    """Each kind may have its own speed, so the network's is that of the slowest kind."""
    each = [[own[name] for own in kind_of_node if name in own] for kind_of_node in kinds]
    places = [place for some in each for place in some]
    speeds = [usual(place.speed_gbits_s for place in some) for some in each if some]
    network: dict[str, Any] = {"cidr": str(subnet), "mtu": usual(place.mtu for place in places)}
    if name == "ipoib":  # The description knows only datagrams, and validation does not compare this.
        return network | {"mtu": min(network["mtu"], 4092)}
    if vlan := usual(place.vlan for place in places):
        network |= {"vlan": vlan, "tagged": all(usual(bool(place.vlan) for place in some) for some in each if some)}
    if speeds and all(speeds):
        network["speed_gbits_s"] = min(filter(None, speeds))
    return network | ({"bond_mode": mode} if (mode := usual(place.bond_mode for place in places)) else {})
