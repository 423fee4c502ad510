"""A network in cluster.yml, and its routed subnets. The docstrings here become the help text that editors show."""

from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, Literal

from pydantic import Field

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, OneOrMore, Section
from rackwright.site.ranges import parse_range

NetworkName = Literal["management", "bmc", "data", "ipoib", "pods", "services"]
ROUTABLE = ("management", "bmc", "data")
Vlan = Annotated[int, Field(ge=1, le=4094)]


class RoutedSubnet(Section):
    """For a range of racks, this is the first rack's. Each later rack has the next subnet of the same size."""

    cidr: f.Cidr
    gateway: IPv4Address
    vlan: Vlan | None = None
    """By default the network's."""
    bgp_peers: OneOrMore[IPv4Address] = []
    """The routers to which its Kubernetes nodes announce their pods. By default the gateway."""


class Network(Section):
    cidr: f.Cidr
    gateway: IPv4Address | None = None
    """The management network's gateway is the nodes' default route."""
    vlan: Vlan | None = None
    tagged: bool = False
    """True if the nodes tag this VLAN themselves, false for an access or native VLAN."""
    mtu: Annotated[int, Field(ge=1280, le=9216)] = 1500
    speed_gbits_s: f.Rate | None = None
    """The rate of one link. The bandwidth target follows from it."""
    bond_mode: AnyCase[Literal["802.3ad", "active-backup"]] = "802.3ad"
    node_prefix: Annotated[int, Field(ge=16, le=28)] = 24
    """For pods: the prefix length of each node's subnet."""
    subnets: dict[f.Members, RoutedSubnet] = {}
    """By rack, range of racks, or group. A node that none of them names is in `cidr`."""
    bgp_peers: OneOrMore[IPv4Address] = []
    """With `subnets`: the same as a subnet's `bgp_peers`, for the nodes in `cidr`."""

    def each_subnet(self) -> Iterator[tuple[str, str, "Network"]]:
        """Yield each entry of `subnets`, with a rack or group that it names and the network as its nodes have it."""
        for entry, first in self.subnets.items():
            for name, step in _steps(entry):
                shift = step * first.cidr.num_addresses
                if int(first.cidr.network_address) + shift >= 2**32:
                    break
                own = {
                    "cidr": IPv4Network((int(first.cidr.network_address) + shift, first.cidr.prefixlen)),
                    "gateway": _shifted(first.gateway, first.cidr, shift),
                    "bgp_peers": [_shifted(peer, first.cidr, shift) for peer in first.bgp_peers],
                }
                yield entry, name, self.model_copy(update=own | {"vlan": first.vlan or self.vlan, "subnets": {}})

    def parts(self) -> dict[str, "Network"]:
        """Return each subnet by its rack or group. The network's own comes first, and has no name."""
        return {"": self} | {name: subnet for _, name, subnet in self.each_subnet()}

    def routers(self) -> list[str]:
        return [str(peer) for peer in self.bgp_peers] or [str(self.gateway)]

    def cidrs(self) -> list[str]:
        return [str(part.cidr) for part in self.parts().values()]


def _steps(entry: str) -> list[tuple[str, int]]:
    """A rack's subnet follows from its number, so filling a gap in the range moves no other."""
    if "[" not in entry:
        return [(entry, 0)]
    racks = parse_range(entry)
    return [(racks.name(number), number - racks.numbers[0]) for number in racks.numbers]


def _shifted(address: IPv4Address, cidr: IPv4Network, shift: int) -> IPv4Address:
    """One outside the subnet is left for the rules to report."""
    return address + shift if address in cidr else address
