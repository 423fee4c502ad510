"""The RoCE settings in cluster.yml. The docstrings here become the help text that editors show."""

from ipaddress import IPv4Address
from typing import Annotated

from pydantic import BeforeValidator, Field

from rackwright.site import fields as f
from rackwright.site.fields import Section
from rackwright.site.hardware import LINK_GBITS_S, Hca
from rackwright.site.rates import ETHERNET_GBITS_S, EthernetSpeed, ethernet_spelling

# The kernel's iboe_get_mtu() takes this much off an interface's MTU: GRH, UDP, BTH, XRC, atomic header and ICRC.
_RESERVED_BYTES = 40 + 8 + 12 + 4 + 28 + 4
PATH_MTUS = (256, 512, 1024, 2048, 4096)
_ECN_CAPABLE = 0b10


class Rail(Section):
    """One rail's subnet. Without a gateway, the subnet alone will do."""

    cidr: f.Cidr
    gateway: IPv4Address | None = None
    """The router that leads to the other rails. Give it for every rail, or for none."""


_RailOrSubnet = Annotated[
    Rail,
    BeforeValidator(lambda value: {"cidr": value} if isinstance(value, str) else value),
    f.editors_allow({"type": "string"}),
]


class Roce(Section):
    """With this section, every compute port runs RoCE v2 on Ethernet. Storage ports stay InfiniBand."""

    rails: Annotated[f.OneOrMore[_RailOrSubnet], Field(min_length=1, max_length=64)]
    """One subnet for each compute port, in rail order. A node has its usual offset in each."""
    mtu: Annotated[int, Field(ge=1280, le=9216)] = 4200
    """Of the Ethernet interface. 4200 holds RDMA's largest packet, of 4096 bytes."""
    speed: Annotated[EthernetSpeed, BeforeValidator(ethernet_spelling), f.editors_allow({"type": "integer"})] | None = (
        None
    )
    """The rate of the switch ports, if it is below the adapters'."""
    dscp: Annotated[int, Field(ge=0, le=47)] = 26
    """The mark on RDMA traffic. An eighth of it, rounded down, is the priority."""
    pfc: bool = True
    """Priority flow control. False is for switches that run lossy RoCE, with ECN alone."""

    @property
    def priority(self) -> int:
        return self.dscp >> 3

    @property
    def traffic_class(self) -> int:
        """The IP header's whole byte, as NCCL, UCX and perftest take it."""
        return self.dscp << 2 | _ECN_CAPABLE

    @property
    def path_mtu(self) -> int:
        """The payload of one RDMA packet."""
        return max(size for size in PATH_MTUS if size <= self.mtu - _RESERVED_BYTES)

    @property
    def is_routed(self) -> bool:
        """Whether each rail reaches the others."""
        return all(rail.gateway for rail in self.rails)

    def as_rail(self, hca: Hca) -> Hca:
        """Give a compute port its Ethernet rate, so that a profile that says NDR serves at 400GbE too."""
        if hca.use != "compute":
            return hca
        most = min(LINK_GBITS_S[hca.speed], LINK_GBITS_S[self.speed or hca.speed])
        speeds = [speed for speed, gbits_s in ETHERNET_GBITS_S.items() if gbits_s <= most]
        return hca.model_copy(update={"speed": speeds[-1]})
