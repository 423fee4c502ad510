"""The cables as they are plugged in, each at the rate that its like have. So a slow link is a finding."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from rackwright.fabric.adopt import cable_row, cables_as_found, name_ends
from rackwright.fabric.audit import listing, merge
from rackwright.fabric.labels import port_name
from rackwright.node.readers.ibnetdiscover import Port, Topology
from rackwright.operations.discover.found import Found
from rackwright.site.cables import End
from rackwright.site.hardware import Hca, Profile
from rackwright.site.rates import LANE_GBITS_S, LinkRate, parse_rate

Cables = dict[Port, tuple[End, End, LinkRate]]


def _ends(found: Found, dump: Topology, hardware: dict[str, Profile]) -> dict[Port, End]:
    """A node's adapter is known by its GUID, whatever it calls itself."""
    ends, own = name_ends(dump), {}
    for name in hardware.keys() & found.nodes.keys():
        described = {(hca.pci, hca.port): port for port, hca in hardware[name].fabric_ports().items()}
        for port in found.nodes[name]["ports"]:
            if known := described.get((port["pci"], port["port"])):
                own[int(port["guid"], 16), port["port"]] = End(name, known)
    for key, end in ends.items():
        is_described = end.device in hardware and end.port in hardware[end.device].fabric_ports()
        if key in own:
            ends[key] = own[key]
        elif isinstance(end.port, int):
            ends[key] = End(f"switch-{key[0]:016x}", end.port) if end.device in hardware else end
        elif end.device in found.nodes or (end.device in hardware and not is_described):
            ends[key] = End(f"adapter-{key[0]:016x}", port_name("hca", key[1]))
    return ends


def _at_usual_rates(cables: Cables, ports: dict[End, Hca]) -> Cables:
    """A host's cable has its profile's rate. Another has that of most links between switches of its generation."""
    lanes: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for a, b, rate in cables.values():
        for end in (a, b):
            lanes[end.device].append((LANE_GBITS_S[rate.lane], rate.lane))
    generation = {device: max(seen) for device, seen in lanes.items()}

    def kind(a: End, b: End) -> tuple[object, ...]:
        return (a.device, a.port) if isinstance(a.port, str) else (min(generation[a.device], generation[b.device]),)

    alike: dict[tuple[object, ...], list[tuple[float, LinkRate]]] = defaultdict(list)
    for a, b, rate in cables.values():
        alike[kind(a, b)].append((rate.gbits_s, rate))
    usual_rates = {key: max((rates.count(rate), rate) for rate in set(rates))[1][1] for key, rates in alike.items()}

    def expected(a: End, b: End, rate: LinkRate) -> LinkRate:
        wanted = parse_rate(ports[a].speed) if a in ports else usual_rates[kind(a, b)]
        wanted = wanted._replace(width=4) if wanted.width == 1 else wanted
        return wanted if a in ports or wanted.gbits_s > rate.gbits_s else rate

    return {port: (a, b, expected(a, b, rate)) for port, (a, b, rate) in cables.items()}


def _off_their_rails(cables: Cables, ports: dict[End, Hca]) -> Iterator[str]:
    """The cables become the plan, so a plug in the wrong leaf can only be pointed out."""
    at_leaf: dict[str, list[End]] = defaultdict(list)
    for a, b, _ in cables.values():
        if a in ports and ports[a].use == "compute":
            at_leaf[b.device].append(a)
    for leaf, ends in at_leaf.items():
        rail, most = Counter(end.port for end in ends).most_common(1)[0]
        if 4 * most >= 3 * len(ends):
            yield from (f"{end} (on {leaf}, the leaf of {rail})" for end in ends if end.port != rail)


def cable_rows(found: Found, hardware: dict[str, Profile], notes: list[str]) -> list[dict[str, Any]]:
    dump = merge(found.fabrics)
    ports = {End(name, port): hca for name, own in hardware.items() for port, hca in own.fabric_ports().items()}
    cables = _at_usual_rates(cables_as_found(dump, _ends(found, dump, hardware)), ports)
    notes.append("The cables are as found. Compare cables.csv with how the fabric was meant to be.")
    if odd := list(_off_their_rails(cables, ports)):
        notes.append(f"These look plugged into another rail: {listing(odd)}.")
    notes += [f"ibnetdiscover complained, so a device may be missing: {line}" for line in dump.complaints[:5]]
    return [cable_row(dump, port, cable) for port, cable in cables.items()]
