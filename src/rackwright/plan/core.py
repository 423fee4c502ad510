"""The plan: all that follows from a site."""

from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address

from rackwright.plan.infiniband import Manager, Partition, plan_managers, plan_partitions, plan_wiring
from rackwright.plan.s3 import S3Service, plan_s3
from rackwright.plan.target import Target
from rackwright.plan.targets import derive_targets
from rackwright.plan.wiring import Wiring
from rackwright.site import Site
from rackwright.site.layers import HOSTS
from rackwright.site.model import Cluster
from rackwright.site.roster import Node

DATABASES = ("mlflow", "metadata")
REPAIR = "repair"
SLURM = "slurm"
"""The part of a backup that is Slurm's accounting database."""


@dataclass(frozen=True)
class Plan:
    cluster: Cluster
    hosts: dict[str, Node]
    """Every node but the retired ones."""
    s3: S3Service | None
    targets: dict[str, Target]
    site: Site

    @cached_property
    def wiring(self) -> Wiring:
        """It grows with the site, so it is worked out only for those who ask."""
        return plan_wiring(self.site)

    @cached_property
    def managers(self) -> dict[str, list[Manager]]:
        return plan_managers(self.cluster, self.hosts, self.wiring)

    @cached_property
    def partitions(self) -> list[Partition]:
        return plan_partitions(self.cluster, self.hosts)

    @cached_property
    def switch_addresses(self) -> dict[str, IPv4Address]:
        """The switches that have a command line."""
        settings = self.cluster.infiniband.each_switch()
        return {name: s.address for name, s in settings.items() if s.address and name in self.wiring.switches}

    @property
    def databases(self) -> list[str]:
        return [
            *(DATABASES if self.cluster.kubernetes else ()),
            *([REPAIR] if self.mode("repair") == "managed" else ()),
        ]

    @cached_property
    def database_nodes(self) -> list[Node]:
        """PostgreSQL's servers. The first is the one that held the databases before there were standbys."""
        if not self.databases:
            return []
        nodes = self._management()
        named = self.cluster.kubernetes and self.cluster.kubernetes.database_node
        nodes.sort(key=lambda host: host.name != named)
        return nodes if self.mode("postgresql") == "managed" else nodes[:1]

    @cached_property
    def slurm_controllers(self) -> list[Node]:
        """The primary comes first. Of an external Slurm, they are the nodes on which we run its commands."""
        if not self.cluster.slurm or self.mode("slurm") == "off":
            return []
        return [self.hosts[name] for name in self.cluster.slurm.controllers] or self._management()[:2]

    @cached_property
    def slurm_database(self) -> Node | None:
        if not (self.cluster.slurm and self.has_own_slurm):
            return None
        return self.hosts.get(self.cluster.slurm.database_node or "") or self._management()[0]

    @property
    def has_own_slurm(self) -> bool:
        return self.cluster.slurm is not None and self.mode("slurm") == "managed"

    @property
    def deploys(self) -> bool:
        """Whether Pulumi has a Kubernetes to fill."""
        return self.cluster.kubernetes is not None and self.mode("kubernetes") == "managed"

    @property
    def has_door(self) -> bool:
        return self.deploys and self.mode("door") != "off"

    @property
    def backup_parts(self) -> list[str]:
        has_databases = self.cluster.kubernetes and self.database_nodes and self.mode("postgresql") == "managed"
        parts = [*(["kubernetes"] if self.deploys else []), *(DATABASES if has_databases else [])]
        return [*parts, SLURM] if self.has_own_slurm else parts

    def mode(self, layer: str) -> str:
        return str(getattr(self.cluster.layers, layer))

    def members(self) -> list[Node]:
        """The hosts in service, and those in maintenance, which keep their places."""
        return [h for h in self.hosts.values() if h.state in ("active", "maintenance") and not h.hardware.appliance]

    def _management(self) -> list[Node]:
        return [host for host in self.members() if host.role == "management"]

    def in_service(self) -> list[Node]:
        """The hosts that are converged and validated."""
        return [host for host in self.hosts.values() if host.state == "active" and not host.hardware.appliance]

    def serves_s3(self, host: Node) -> bool:
        return self.s3 is not None and host.name in self.s3.servers

    def serves_databases(self, host: Node) -> bool:
        return any(host is node for node in self.database_nodes)

    def is_in_slurm(self, host: Node) -> bool:
        servers = (*self.slurm_controllers, self.slurm_database)
        uses_it = host.scheduler == "slurm" or host.role == "login" or any(host is server for server in servers)
        return self.cluster.slurm is not None and uses_it

    def is_on_fabric(self, host: Node) -> bool:
        return host.name in self.wiring.hosts if self.wiring.cables else bool(host.hardware.fabric_ports())

    def manages_subnet(self, host: Node) -> bool:
        return any(manager.host == host.name for managers in self.managers.values() for manager in managers)

    def unmanaged_fabrics(self) -> list[str]:
        """Those whose subnet managers are all in maintenance."""
        managers = self.managers if self.mode("subnet_manager") == "managed" else {}
        return [
            name for name, own in managers.items() if own and all(self.hosts[m.host].state != "active" for m in own)
        ]

    def covers(self, layer: str, host: Node) -> bool:
        """Whether the layer has anything to build or to validate on a host in service."""
        return self.mode(layer) != "off" and HOSTS[layer].include(self, host)

    def managed(self, layer: str) -> list[Node]:
        """The hosts on which a converge builds the layer."""
        return [host for host in self.in_service() if self.mode(layer) == "managed" and self.covers(layer, host)]


def make_plan(site: Site) -> Plan:
    hosts = {node.name: node for node in site.nodes if node.state != "retired"}
    targets = derive_targets(site.cluster, list(hosts.values()))
    return Plan(site.cluster, hosts, plan_s3(site.cluster, hosts), targets, site)
