"""Does each bond carry traffic, on all of its members? A port can have a link and still be of no use to its bond."""

from dataclasses import replace
from typing import Any

from rackwright.acceptance.checks.check import NotCollectedError, Result, failed

Link = dict[str, Any]
"""An entry of ``ip --json --details address``."""
_NO_PARTNER = "00:00:00:00:00:00"
_COLLECTING_AND_DISTRIBUTING = 0x30


def _details(link: Link, key: str) -> dict[str, Any]:
    return dict(link.get("linkinfo", {}).get(key, {}))


def kind(link: Link) -> str | None:
    name: str | None = link.get("linkinfo", {}).get("info_kind")
    return name


def _lacp_fault(port: Link, bond: Link) -> str | None:
    """Linux sends on one member even when no switch answers, so a bond's own link says little."""
    state, active = _details(port, "info_slave_data"), _details(bond, "info_data").get("ad_info")
    if not active or state.get("ad_aggregator_id") != active["aggregator"]:
        return "is not in the bond's active LACP aggregator"
    if active["partner_mac"] in (_NO_PARTNER, "", None):
        return "gets no LACP from the switch"
    states = (state.get(f"ad_{end}_oper_port_state", 0) for end in ("actor", "partner"))
    if any(bits & _COLLECTING_AND_DISTRIBUTING != _COLLECTING_AND_DISTRIBUTING for bits in states):
        return "is not collecting and distributing, by LACP"
    return None


def _member_fault(port: Link | None, bond: Link) -> tuple[str, str] | None:
    if not port or "LOWER_UP" not in port["flags"]:
        return "ethernet.port", "has no link"
    if port.get("master") != bond["ifname"]:
        return "ethernet.bond_member", "is not in the bond"
    if _details(port, "info_slave_data").get("mii_status", "UP") != "UP":
        return "ethernet.bond_member", "has a link, but the bond counts it as down"
    lacp = _details(bond, "info_data").get("mode") == "802.3ad" and _lacp_fault(port, bond)
    return ("ethernet.bond_member", lacp) if lacp else None


def faults(
    host: str, connection: dict[str, Any], links: dict[str, Link], carrier: Link, is_managed: bool
) -> list[Result]:
    """Name a dead bond, or else each member that it cannot use. ``carrier`` has the connection's address.

    A site that sets up its own bonds may use a mode that the description has no word for.
    """

    def at(name: str, code: str, message: str) -> Result:
        return replace(failed(code, message), part=f"{host} {name}", ends=(f"{host} {name}",))

    bond, network = links.get(carrier.get("link") or "", carrier), connection["name"]  # A VLAN names its parent.
    members = {name: _member_fault(links.get(name), bond) for name in connection["ports"]}
    bad = {name: fault for name, fault in members.items() if fault}
    if "LOWER_UP" not in bond["flags"]:
        why = "; ".join(f"{name} {what}" for name, (_, what) in bad.items())
        return [at(bond["ifname"], "ethernet.bond_down", f"the bond on the {network} network is down: {why}")]
    mode, planned = _details(bond, "info_data").get("mode"), connection["bond_mode"]
    has_states = all("mii_status" in _details(links[name], "info_slave_data") for name in members if name not in bad)
    if not (bad or (mode and has_states)):
        raise NotCollectedError(f"the evidence has no bonding state of {bond['ifname']}")
    if is_managed and mode not in (None, planned):
        return [
            at(bond["ifname"], "ethernet.bond_mode", f"the bond on the {network} network runs {mode}, not {planned}")
        ]
    settings = _details(bond, "info_data")
    if mode and not (settings["miimon"] or settings["arp_interval"]):
        message = f"the bond on the {network} network does not monitor its links, so it keeps using a dead one"
        return [at(bond["ifname"], "ethernet.bond_monitor", message)]
    where = f"this member of {bond['ifname']}, on the {network} network,"
    return [at(name, code, f"{where} {what}") for name, (code, what) in bad.items()]
