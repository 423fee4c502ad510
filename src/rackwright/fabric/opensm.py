"""What OpenSM's files list, from GUIDs that were discovered, and the reasons not to start it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rackwright.fabric.adopt import cables_as_found, name_ends
from rackwright.fabric.identify import Identities
from rackwright.node.readers.ibnetdiscover import Topology
from rackwright.plan.own_wiring import own_wiring
from rackwright.plan.wiring import Wiring
from rackwright.site.cables import End
from rackwright.site.infiniband import DEFAULT_PKEY

_SMALL_MTU = 2044
_NVIDIAS_FIRST_WITH_NDR = 5


def discover(found: Topology, wiring: Wiring | None, fabric: str, before: Mapping[str, str]) -> dict[str, str]:
    """The GUIDs of the root switches, by name, and of the host ports, by ``HOST PORT``.

    What is off now keeps the GUID that it had. With no wiring, the fabric is taken as found.
    """
    if wiring is None:
        ends = name_ends(found)
        switches, _ = own_wiring(list(cables_as_found(found, ends).values()), lambda end: False)
        top = max((switch.level for switch in switches), default=0)
        roots, kept = {switch.name for switch in switches if switch.level == top}, dict(before)
    else:
        identities, roots = Identities(wiring, found), set(wiring.roots(fabric))
        ends = {port: end for port in found.links if (end := identities.end(port))}
        planned = roots | {str(End(host, port)) for host in wiring.hosts for port in wiring.ports_on(host, fabric)}
        kept = {name: guid for name, guid in before.items() if name in planned}
    seen = {end.device: f"{port[0]:#018x}" for port, end in ends.items() if end.device in roots}
    seen |= {str(end): f"{found.port_guids[port]:#018x}" for port, end in ends.items() if port in found.port_guids}
    # An adapter that moved to another host must not take the old host's partitions along.
    present = {f"{guid:#018x}" for guid in (*found.devices, *found.port_guids.values())}
    return dict(sorted(({name: guid for name, guid in kept.items() if guid not in present} | seen).items()))


def lists(guids: Mapping[str, str], partitions: Sequence[Mapping[str, Any]], ipoib_mtu: int) -> dict[str, Any]:
    """Return what the role's templates of roots.conf, compute-nodes.conf and partitions.conf list."""
    return {
        "roots": [guid for name, guid in guids.items() if " " not in name],
        "compute_nodes": [guid for name, guid in guids.items() if " " in name],
        "partitions": _partitions(partitions, guids, ipoib_mtu),
    }


def _partitions(partitions: Sequence[Mapping[str, Any]], guids: Mapping[str, str], ipoib_mtu: int) -> list[object]:
    def members(partition: Mapping[str, Any]) -> list[str]:
        kinds = {host: kind for kind in ("limited", "full") for host in partition.get(kind) or ()}
        return [
            f"{guid}={kinds[name.split()[0]]}"
            for name, guid in guids.items()
            if " " in name and name.split()[0] in kinds
        ]

    default = next((partition for partition in partitions if partition["pkey"] == DEFAULT_PKEY), None)
    everyone = ["ALL=limited", "SELF=full", *members(default)] if default else ["ALL=full"]
    rules = {f"Default={DEFAULT_PKEY:#06x},ipoib,mtu={4 if ipoib_mtu <= _SMALL_MTU else 5}": everyone}
    rules |= {f"{p['name']}={p['pkey']:#06x}": members(p) for p in partitions if p is not default}
    return [{"definition": rule, "members": listed} for rule, listed in rules.items() if listed]


def unfit_release(version: str, found: Topology, routing_engine: str) -> str | None:
    """Say why this version of the package ``opensm`` cannot run the fabric. With no package, nothing is known.

    The distributions have 3.3. Up to 3.3.23 it rates an NDR path at 40 Gb/s, and 3.3.24 loses packets on Quantum-2.
    """
    major = re.match(r"(?:\d+:)?(\d+)\.", version)
    if not major or int(major[1]) >= _NVIDIAS_FIRST_WITH_NDR:
        return None
    if fast := {"ndr", "xdr"}.intersection(link.speed for link in found.links.values()):
        return f"OpenSM {version} cannot run {max(fast).upper()} links"
    return f"OpenSM {version} has no routing engine {routing_engine}" if routing_engine.startswith("ar_") else None


def foreign_managers(
    found: Topology, wiring: Wiring | None, managers: Sequence[Mapping[str, Any]], peers: Sequence[str]
) -> list[str]:
    """Say where each subnet manager runs that is on none of the hosts ``peers``."""
    if found.flaw or not managers:
        return [f"a {manager['state']} at {manager['guid']}" for manager in managers]
    ends = name_ends(found)
    if identities := wiring and Identities(wiring, found):
        ends |= {port: end for port in found.links if (end := identities.end(port))}
    places = {found.port_guids.get(port, port[0]): end.device for port, end in ends.items()}
    hosts = [(manager, places.get(int(manager["guid"], 16), "an unknown device")) for manager in managers]
    return [f"a {manager['state']} on {host} ({manager['guid']})" for manager, host in hosts if host not in peers]
