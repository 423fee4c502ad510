"""Declares each layer: its place in a converge, its default mode, and the hosts that it covers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Protocol

from pydantic import BeforeValidator

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, Section

if TYPE_CHECKING:
    from rackwright.site.model import Cluster
    from rackwright.site.roster import Node

# A YAML 1.1 tool that rewrites the file turns `off` into `false`.
_OFF = BeforeValidator(lambda value: "off" if str(value).lower() == "false" else value)
Mode = Annotated[AnyCase[Literal["managed", "external", "off"]], _OFF, f.editors_allow({"const": False})]
ManagedOrOff = Annotated[AnyCase[Literal["managed", "off"]], _OFF, f.editors_allow({"const": False})]
Takeover = Literal[
    "ethernet",
    "infiniband",
    "subnet_manager",
    "gpu",
    "minio",
    "storage",
    "foreman",
    "postgresql",
    "registry",
    "kubernetes",
    "slurm",
    "directory",
    "monitoring",
]


class Planned(Protocol):
    """What a layer may ask of the plan to choose its hosts."""

    @property
    def cluster(self) -> "Cluster": ...
    @property
    def deploys(self) -> bool: ...
    @property
    def backup_parts(self) -> list[str]: ...
    def is_on_fabric(self, host: "Node") -> bool: ...
    def manages_subnet(self, host: "Node") -> bool: ...
    def serves_s3(self, host: "Node") -> bool: ...
    def serves_databases(self, host: "Node") -> bool: ...
    def is_in_slurm(self, host: "Node") -> bool: ...


@dataclass(frozen=True)
class Hosts:
    """The hosts on which a layer has anything to build or to validate."""

    where: Callable[[Planned, "Node"], object] = lambda plan, host: True
    role: str | None = None

    def include(self, plan: Planned, host: "Node") -> bool:
        return self.role in (None, host.role) and bool(self.where(plan, host))


class Layers(Section):
    """A managed layer is built and validated, an external one only validated, and one that is off neither."""

    bmc: Annotated[Mode, Hosts(lambda _, host: "bmc" in host.addresses)] = "off"
    """The BMCs' passwords, which playbooks/bmc.yml sets and site.yml does not, and their firmware."""
    base: Annotated[Mode, Hosts()] = "managed"
    ethernet: Annotated[Mode, Hosts()] = "managed"
    infiniband: Annotated[Mode, Hosts(lambda plan, host: plan.is_on_fabric(host))] = "managed"
    """The hosts' adapters. When this is off, the fabric is not audited."""
    subnet_manager: Annotated[Mode, Hosts(lambda plan, host: plan.manages_subnet(host))] = "managed"
    """With UFM, or a switch's own manager, this is external."""
    switches: Annotated[Mode, Hosts(lambda _, host: False)] = "managed"
    """The InfiniBand switches that have an address."""
    roce: Annotated[Mode, Hosts(lambda _, host: host.rails)] = "managed"
    """The hosts' RoCE rails, for a site that has a roce section."""
    gpu: Annotated[Mode, Hosts(lambda _, host: host.hardware.gpus)] = "external"
    """The NVIDIA stack. It is built only for a site that asks for it."""
    # An S3 server's drives stay MinIO's even when that layer is off.
    scratch: Annotated[Mode, Hosts(lambda plan, host: host.hardware.data_disks and not plan.serves_s3(host))] = (
        "managed"
    )
    ca: Annotated[Mode, Hosts()] = "managed"
    minio: Annotated[Mode, Hosts(lambda plan, host: plan.serves_s3(host))] = "managed"
    blob_cache: Annotated[Mode, Hosts(lambda plan, _: plan.cluster.storage.s3 and plan.cluster.storage.s3.cache)] = (
        "managed"
    )
    """The racks' caches, for a site that has storage.s3.cache."""
    mounts: Annotated[Mode, Hosts(lambda plan, _: plan.cluster.storage.mounts)] = "managed"
    """The file systems under storage.mounts."""
    storage: Annotated[Mode, Hosts(lambda plan, _: plan.cluster.storage.shared)] = "external"
    """The shared file system. Only Storage Scale can be managed."""
    ingest: Annotated[Mode, Hosts(lambda plan, _: plan.cluster.ingested(), role="management")] = "managed"
    """The copies from S3 to the shared file system, for a site that has storage.ingest."""
    benchmarks: Annotated[Mode, Hosts()] = "managed"
    """fio, iperf3 and perftest. When this is off, validation puts no load on the cluster."""
    postgresql: Annotated[Mode, Hosts(lambda plan, host: plan.serves_databases(host))] = "managed"
    """For a site with a kubernetes section, as the next three are, or with the layer repair."""
    registry: Annotated[Mode, Hosts(lambda plan, _: plan.cluster.kubernetes, role="management")] = "managed"
    kubernetes: Annotated[Mode, Hosts(lambda plan, host: plan.cluster.kubernetes and host.is_in_kubernetes)] = "managed"
    door: Annotated[Mode, Hosts(lambda plan, _: plan.deploys, role="management")] = "managed"
    """The ingress proxy, for a site whose Kubernetes is managed."""
    slurm: Annotated[Mode, Hosts(lambda plan, host: plan.is_in_slurm(host))] = "managed"
    """For a site that has a slurm section. Playbooks and monitoring drain the nodes of an external one too."""
    login: Annotated[Mode, Hosts(role="login")] = "managed"
    """The limits of users on the login nodes, and kubectl there."""
    backups: Annotated[Mode, Hosts(lambda plan, _: plan.backup_parts, role="management")] = "managed"
    """The daily backups of a managed Kubernetes, PostgreSQL and Slurm. External ones are not validated."""
    monitoring: Annotated[ManagedOrOff, Hosts()] = "off"
    """Prometheus, Alertmanager and the nodes' exporters. A site with monitoring of its own leaves this off."""
    repair: Annotated[
        ManagedOrOff,
        Hosts(
            lambda plan, host: host.role in ("gpu", "management") or plan.manages_subnet(host) or plan.is_in_slurm(host)
        ),
    ] = "off"
    """The service that drains, resets, reboots and power-cycles faulty GPU nodes, and tests idle ones."""


HOSTS = {
    name: next(note for note in field.metadata if isinstance(note, Hosts))
    for name, field in Layers.model_fields.items()
}
LAYERS = tuple(HOSTS)
"""In the order of site.yml."""
