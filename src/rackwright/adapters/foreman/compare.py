"""Compares Foreman with what is wanted, so that the collection, which replaces whole lists, drops nothing of others."""

from typing import Any

from rackwright.adapters.foreman.api import Foreman, ForemanError

Entry = dict[str, Any]
_RESOURCES = {"systems": "operatingsystems", "templates": "provisioning_templates", "partition_tables": "ptables"}
_FEATURES = {"dhcp_proxy": "DHCP", "tftp_proxy": "TFTP", "bmc_proxy": "BMC"}
_INHERITED = ("operatingsystem", "medium", "ptable", "pxe_loader")


def _require_proxies(foreman: Foreman, subnets: list[Entry]) -> None:
    offered = {p["name"]: {feature["name"] for feature in p["features"]} for p in foreman.every("smart_proxies")}
    for subnet in subnets:
        for key, feature in _FEATURES.items():
            if subnet.get(key) and feature not in offered.get(subnet[key], ()):
                able = ", ".join(name for name in offered if feature in offered[name]) or "none"
                raise ForemanError(f"Foreman has no proxy {subnet[key]} with {feature}. Those that have it: {able}.")


def shared(foreman: Foreman, objects: dict[str, list[Entry]], organization: str, location: str) -> Entry:
    """The objects that are not there yet, and the domains with every organisation and location that they have."""
    _require_proxies(foreman, objects["subnets"])
    missing, present = [], {}
    for kind, entries in objects.items():
        present[kind] = {e.get("title") or e["name"]: e["id"] for e in foreman.every(_RESOURCES.get(kind, kind))}
        missing += [f"{kind}: {name}" for e in entries if (name := e.get("title") or e["name"]) not in present[kind]]
    domains = []
    for name in (entry["name"] for entry in objects["domains"]):
        found = foreman.call("domains", "show", id=present["domains"][name]) if name in present["domains"] else {}
        organizations = {organization, *(entry["name"] for entry in found.get("organizations", []))}
        locations = {location, *(entry["title"] for entry in found.get("locations", []))}
        domains.append({"name": name, "organizations": sorted(organizations), "locations": sorted(locations)})
    return {"missing": missing, "domains": domains}


def _differences(found: Entry, wanted: Entry) -> list[str]:
    """Foreman shows a reference as NAME_name."""
    has = {key: found.get(f"{key}_name", found.get(key)) for key in wanted}
    return [f"{key}: {has[key]} -> {value}" for key, value in wanted.items() if has[key] != value]


def _keep_name(found: Entry, wanted: Entry) -> Entry:
    """The collection finds an interface by its identifier, or else by its name, or else by its MAC."""
    if found.get("identifier"):
        return {**wanted, "identifier": found["identifier"]}
    if found and found.get("name") != wanted["name"]:
        return {key: value for key, value in wanted.items() if key not in ("name", "domain")}
    return wanted


def _require_free(foreman: Foreman, name: str, mac: str) -> None:
    """Foreman lets one managed, physical interface have a MAC, and its refusal does not say whose that is."""
    for other in foreman.call("hosts", "index", search=f'has_mac="{mac}"')["results"]:
        interfaces = (foreman.host(other["name"]) or {}).get("interfaces", []) if other["name"] != name else []
        if any(entry.get("mac") == mac and entry["managed"] and not entry.get("virtual") for entry in interfaces):
            raise ForemanError(
                f"{name} has the MAC {mac} in nodes.csv, which Foreman's host {other['name']} has too. "
                f"If that server is now {name}, delete {other['name']} in Foreman and run this again."
            )


def host(foreman: Foreman, wanted: Entry, hostgroups: list[Entry]) -> Entry:
    """What differs, and the arguments for the collection's host module, but for the BMC's password."""
    name = wanted["primary"]["name"]
    if "mac" not in wanted["primary"]:
        raise ForemanError(f"{name} cannot boot from the network without its MAC. Add it to nodes.csv.")
    group = next(entry for entry in hostgroups if entry["name"] == wanted["hostgroup"])
    settings = {"hostgroup": group["name"], **{key: group[key] for key in _INHERITED}, "managed": True}
    found = foreman.host(name) or {}
    others = list(found.get("interfaces", []))
    primary: Entry = next((others.pop(n) for n, entry in enumerate(others) if entry["primary"]), {})
    bmc: Entry = next((others.pop(n) for n, entry in enumerate(others) if entry["type"] == "bmc"), {})
    own = _keep_name(primary, {**wanted["primary"], "primary": True, "provision": True, "managed": True})
    # Foreman reserves an address for a managed interface, and can do so only by its MAC.
    out_of_band = _keep_name(bmc, {**wanted["bmc"], "type": "bmc", "managed": "mac" in wanted["bmc"]})
    for has, wants in ((primary, own), (bmc, out_of_band)):
        if wants["managed"] and wants["mac"] != has.get("mac"):
            _require_free(foreman, name, wants["mac"])
    kept = [next({key: entry[key]} for key in ("identifier", "name", "mac") if entry.get(key)) for entry in others]
    differences = [*_differences(found, settings), *_differences(primary, own), *_differences(bmc, out_of_band)]
    return {"differences": differences, "settings": settings, "interfaces": [own, *kept], "bmc": out_of_band}
