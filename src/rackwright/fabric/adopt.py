"""Turns a running fabric's dump into a site's files."""

import re
from collections import Counter, defaultdict
from ipaddress import IPv4Network
from typing import Any, NamedTuple

import yaml

from rackwright.fabric.cable_list import as_csv
from rackwright.fabric.labels import adapter_label, port_name, switch_label
from rackwright.node.readers.ibnetdiscover import Port, Topology
from rackwright.site.cables import End
from rackwright.site.fields import NAME
from rackwright.site.layers import LAYERS
from rackwright.site.model import FORMAT
from rackwright.site.ranges import spans
from rackwright.site.rates import LANE_GBITS_S, LinkRate
from rackwright.site.starter import SCHEMA_FILE

NUMBERED = re.compile(r"([a-z][a-z0-9-]{0,40}?)([0-9]{1,6})([a-z-]{0,14}[a-z])?")
_PLACEHOLDER = "198.18.0.0"  # Set aside for tests, so no site routes it.
_WIDEST_GAP = 16
HALVES = {"2xHDR": "hdr100", "2xNDR": "ndr200"}


class Adoption(NamedTuple):
    cluster_yml: str
    cables_csv: str
    to_do: list[str]


def name_ends(found: Topology) -> dict[Port, End]:
    """A name for every port. What has no name of its own, or shares one, is named after its GUID."""
    labels = {port: adapter_label(found.devices[port[0]].description) for port in found.links}
    switches = {guid: switch_label(d.description) for guid, d in found.devices.items() if d.kind == "switch"}
    adapters = {
        port: End(label.host, port_name(label.device or f"hca-{port[0] & 0xFFFFFF:06x}", port[1]))
        for port, label in labels.items()
        if label.host and port[0] not in switches and re.fullmatch(NAME, label.host.replace("_", "-"))
    }
    claims = Counter((end.device, str(end.port).lower()) for end in adapters.values())
    names = Counter([*switches.values(), *{end.device for end in adapters.values()}])
    ends = {}
    for port in found.links:
        guid, number = port
        if guid in switches:
            name = switches[guid]
            usable = name and names[name] == 1 and re.fullmatch(NAME, name)
            ends[port] = End(name if name and usable else f"switch-{guid:016x}", number)
        elif (end := adapters.get(port)) and claims[end.device, str(end.port).lower()] == 1:
            ends[port] = end
        else:
            ends[port] = End(f"adapter-{guid:016x}", port_name("hca", number))
    return ends


def cables_as_found(found: Topology, ends: dict[Port, End]) -> dict[Port, tuple[End, End, LinkRate]]:
    """Each cable once, by the port at its first end. Raise ValueError for a link of no known speed."""

    def order(port: Port) -> tuple[bool, str, str]:
        return isinstance(ends[port].port, int), ends[port].device, f"{ends[port].port:>3}"

    cables = {}
    for port in sorted(found.links, key=order):
        link = found.links[port]
        if link.speed not in LANE_GBITS_S:
            raise ValueError(f"the link at {ends[port]} has the speed {link.speed!r}, which this release does not know")
        if link.peer not in cables:
            cables[port] = ends[port], ends[link.peer], LinkRate(link.width, link.speed)
    return cables


def cable_row(found: Topology, port: Port, cable: tuple[End, End, LinkRate]) -> dict[str, Any]:
    """Return the row of cables.csv for the cable whose first end is this port."""
    a, b, rate = cable
    guids = {"from_guid": f"{port[0]:#018x}", "to_guid": f"{found.links[port].peer[0]:#018x}"}
    return {"from": a.device, "from_port": a.port, "to": b.device, "to_port": b.port, "speed": rate} | guids


def _groups(hosts: dict[str, dict[str, LinkRate]]) -> tuple[dict[str, Any], dict[str, Any]]:
    """One profile for each set of ports, and one group for each run of names with the same profile."""
    profiles: dict[str, Any] = {}
    names: dict[str, str] = {}
    families: dict[tuple[str, str, int, str], list[int]] = defaultdict(list)
    for host, ports in hosts.items():
        if match := NUMBERED.fullmatch(host):
            hcas = [
                {"use": "compute", "speed": HALVES.get(str(rate), rate.lane), "device": name.partition("/")[0]}
                | ({"port": int(name.partition("/")[2])} if "/" in name else {})
                for name, rate in sorted(ports.items())
            ]
            profile = names.setdefault(repr(hcas), f"found-{len(names) + 1}")
            profiles[profile] = {"hcas": hcas}
            families[match[1], match[3] or "", len(match[2]), profile].append(int(match[2]))
    groups: dict[str, Any] = {}
    offset = 10
    for (prefix, suffix, width, profile), numbers in sorted(families.items()):
        runs: list[list[int]] = []
        for number in sorted(numbers):
            if not runs or number - runs[-1][-1] > _WIDEST_GAP:
                runs.append([])
            runs[-1].append(number)
        for run in runs:
            capacity = run[-1] - run[0] + 1
            groups[f"hosts_{len(groups) + 1}"] = {
                "role": "gpu",
                "nodes": f"{prefix}[{spans(run, width)}]{suffix}",
                "profile": profile,
                "first_number": run[0],
                "offset": offset,
                "capacity": capacity,
            }
            offset += capacity
    return profiles, groups


def _to_do(
    found: Topology, cables: list[tuple[End, End, LinkRate]], hosts: dict[str, dict[str, LinkRate]]
) -> list[str]:
    items = [
        "Set domain, ssh_user and versions.",
        f"Replace the placeholder {_PLACEHOLDER} network, and set the groups' offsets to the nodes' real addresses.",
        "Every group has the role gpu. Name the groups, and mark those that are management nodes or storage.",
        "The found-N profiles list only cabled ports, all for compute. Mark the storage ports, and add PCI addresses.",
        "Add gpus, with count, model and architecture, to the profiles. Until then validation rejects a GPU node.",
        "Every layer is external. Set those that the site does not have to off.",
        "The cables are as found, mistakes included. Compare cables.csv with how the fabric was meant to be.",
    ]
    if nameless := [host for host in hosts if host.startswith("adapter-")]:
        items.append(f"{len(nameless)} adapters have no name of their own. Replace each adapter-GUID in cables.csv.")
    if outside := [host for host in hosts if not (NUMBERED.fullmatch(host) or host.startswith("adapter-"))]:
        items.append(f"These hosts have no number, so they are audited but in no group: {', '.join(outside)}.")
    devices = {end.device for cable in cables for end in cable[:2]}
    if nameless := [name for name in devices if re.fullmatch("switch-[0-9a-f]{16}", name)]:
        items.append(f"{len(nameless)} switches have no name of their own. Replace each switch-GUID in cables.csv.")
    usual = Counter(rate for _, _, rate in cables).most_common(1)[0][0]
    for a, b, rate in cables:
        if a.device == b.device:
            items.append(f"{a} is cabled to its own {b.port}. Is that meant?")
        elif rate.width == 1 or 2 * rate.gbits_s < usual.gbits_s:
            items.append(
                f"{a} to {b} runs at {rate}, and most links at {usual}. If that is a fault, correct its speed."
            )
    return items + [f"ibnetdiscover complained, so a device may be missing: {line}" for line in found.complaints]


def adopt(found: Topology, name: str) -> Adoption:
    ends = name_ends(found)
    cables = cables_as_found(found, ends)
    hosts: dict[str, dict[str, LinkRate]] = defaultdict(dict)
    for a, b, rate in cables.values():
        for end in (a, b):
            if isinstance(end.port, str):
                hosts[end.device][end.port] = rate
    # A GUID that ends in digits looks like a numbered name.
    profiles, groups = _groups({host: ports for host, ports in hosts.items() if not host.startswith("adapter-")})
    addresses = max((group["offset"] + group["capacity"] for group in groups.values()), default=0)
    cluster = {
        "format": FORMAT,
        "name": name,
        "domain": f"{name}.example.com",
        "state_url": f"~/.local/state/rackwright/{name}",
        "layers": {layer: "external" for layer in LAYERS if layer not in ("monitoring", "repair")},
        "networks": {
            "management": {"cidr": str(IPv4Network((_PLACEHOLDER, 32 - min(max(8, addresses.bit_length()), 17))))}
        },
        "profiles": profiles,
        "groups": groups,
    }
    to_do = _to_do(found, list(cables.values()), hosts)
    notes = "".join(f"# - {''.join(filter(str.isprintable, item))}\n" for item in to_do)
    text = yaml.safe_dump(cluster, sort_keys=False, default_flow_style=None, width=120, explicit_start=True)
    rows = [cable_row(found, port, cable) for port, cable in cables.items()]
    header = (
        f"# yaml-language-server: $schema={SCHEMA_FILE}\n# Imported from a fabric. Only a person can do the rest:\n"
    )
    return Adoption(header + notes + text, as_csv(rows), to_do)
