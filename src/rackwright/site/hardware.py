"""Hardware profiles: what is inside one kind of server."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, ConfigDict

from rackwright.site.document import parse
from rackwright.site.fields import (
    Adapter,
    AnyCase,
    Count,
    Device,
    Interface,
    OneOrMore,
    PciAddress,
    Rate,
    Section,
    editors_allow,
)
from rackwright.site.gpu_models import model_of
from rackwright.site.rates import ETHERNET_GBITS_S, EthernetSpeed, ethernet_spelling, parse_rate
from rackwright.site.rates import LinkSpeed as LinkSpeed

LINK_GBITS_S: dict[str, int] = {speed: round(parse_rate(speed).gbits_s) for speed in get_args(LinkSpeed)}
LINK_GBITS_S |= ETHERNET_GBITS_S
EthernetName = Literal["management", "data"]
_SHIPPED = Path(__file__).with_name("profiles")


class Source(Section):
    url: str | None = None
    title: str | None = None
    covers: str
    """The facts that this source backs."""


class Gpus(Section):
    # Editors must not demand what `extend` may give.
    model_config = ConfigDict(json_schema_extra=lambda schema: schema.update(required=[]))

    count: Count
    model: str
    """Such as H100, or H100 PCIe. Links, memory and power that the profile leaves out are those of the model."""
    architecture: AnyCase[Literal["volta", "turing", "ampere", "ada", "hopper", "blackwell"]]
    nvswitch: bool = False
    nvlinks: Count | None = None
    """The links of one GPU that must be up."""
    pcie_width: Count | None = None
    """The lanes of each GPU's slot, and of each compute adapter's."""
    pcie_generation: Count | None = None
    power_limit_w: Count | None = None
    """The least power limit of one GPU, for a site that sets it below the model's."""
    all_reduce_gbytes_s: Rate | None = None
    """The least bus bandwidth of a large all-reduce among a healthy node's GPUs."""
    pci: list[PciAddress] = []
    """It names a GPU that has vanished. Without it, the other nodes of this profile are asked."""

    @property
    def needs_fabric_manager(self) -> bool:
        """The fabric manager of a rack such as an NVL72 runs on its switch trays, and not on the node."""
        return self.nvswitch and model_of(self.model).nvswitch != "rack"


class Hca(Section):
    """One port of a host channel adapter. Compute ports are listed in rail order."""

    use: AnyCase[Literal["compute", "storage", "ethernet"]]
    speed: Annotated[
        Literal[LinkSpeed, EthernetSpeed],
        BeforeValidator(ethernet_spelling),
        editors_allow({"type": ["integer", "string"], "pattern": "^[0-9]+GbE$"}),
    ]
    """Such as NDR, or for RoCE 400GbE."""
    pci: PciAddress | None = None
    """It identifies the adapter, because mlx5_N shifts when one dies."""
    port: Count = 1
    device: Adapter | None = None
    """Its name on the node. By default mlx5_N, counted in the order of PCI addresses, or else of this list."""

    @property
    def has_ethernet_rate(self) -> bool:
        return self.speed in ETHERNET_GBITS_S

    @property
    def runs_infiniband(self) -> bool:
        return self.use != "ethernet" and not self.has_ethernet_rate


class Profile(Section):
    """What is inside one kind of server. Validation skips the counts that are left out."""

    extend: str | None = None
    """A profile, shipped or your own, from which this one takes all that it does not give itself."""
    description: str = ""
    sources: list[Source] = []
    appliance: bool = False
    """True for storage that its vendor's software runs. No role and no probe runs on it."""
    rack_units: Count | None = None
    cpu_cores: Count | None = None
    """Physical cores in all sockets."""
    cpu_sockets: Count = 2
    cpu_threads: Count = 2
    """On each core: 1 if the firmware has hyper-threading off. Only Slurm needs this and the sockets."""
    memory_gib: Count | None = None
    drives: Count | None = None
    """How many the kernel lists, without removable ones."""
    gpus: Gpus | None = None
    hcas: list[Hca] = []
    interfaces: dict[EthernetName, OneOrMore[Interface]] = {}
    """The Ethernet ports on each network. Two or more make a bond."""
    system_disks: OneOrMore[Device] = []
    data_disks: OneOrMore[Device] = []
    """MinIO's drives on an S3 server, and local scratch on any other node."""
    read_gbytes_s: Rate | None = None
    """For a storage appliance: the sequential read rate of one unit."""

    def ports(self, use: str) -> list[Hca]:
        return [hca for hca in self.hcas if hca.use == use]

    def roce_ports(self) -> list[Hca]:
        """The compute ports that run Ethernet, in rail order."""
        return [hca for hca in self.ports("compute") if hca.has_ethernet_rate]

    def port_names(self) -> list[str]:
        """What the cable list calls each entry of ``hcas``: mlx5_0, or mlx4_0/2 for a device's second port."""
        keys: list[str] = []
        for index, hca in enumerate(self.hcas):
            keys.append(hca.pci or (keys[-1] if keys and hca.port > 1 else str(index)))
        order = sorted(set(keys)) if all(hca.pci for hca in self.hcas) else list(dict.fromkeys(keys))
        return [
            (hca.device or f"mlx5_{order.index(key)}") + (f"/{hca.port}" if hca.port != 1 else "")
            for hca, key in zip(self.hcas, keys, strict=True)
        ]

    def storage_ports(self) -> dict[str, Hca]:
        """What a client reads over, by name: its storage ports, or one compute port if it has none."""
        ports = self.fabric_ports()
        return {name: hca for name, hca in ports.items() if hca.use == "storage"} or dict(list(ports.items())[:1])

    def storage_gbytes_s(self) -> float:
        return sum(LINK_GBITS_S[port.speed] for port in self.storage_ports().values()) / 8

    def fabric_ports(self) -> dict[str, Hca]:
        """The ports that run InfiniBand, by name."""
        return {name: hca for name, hca in zip(self.port_names(), self.hcas, strict=True) if hca.runs_infiniband}


@cache
def shipped_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.yml"))


@cache
def shipped_profile(name: str) -> Profile:
    path = _SHIPPED / f"{name}.yml"
    return Profile.model_validate(parse(path.read_text(encoding="utf-8"), str(path)).data)
