"""The plan as Ansible groups and role variables.

What hosts share is set on a group, so that group_vars/ can override it. A host's own variables
hold only its own part of the plan.
"""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from rackwright.plan import (
    blob_cache,
    door,
    fabric_variables,
    gpu_variables,
    kubernetes_variables,
    monitoring,
    mounts,
    provision_variables,
    rdma_names,
    repair,
    roce,
    schedulers,
    slurm_variables,
    storage_variables,
)
from rackwright.plan.core import Plan
from rackwright.plan.ethernet import connections, routes_of
from rackwright.plan.export import host_json
from rackwright.plan.names import fqdn
from rackwright.plan.requests import dns_records
from rackwright.plan.s3 import PORT, S3Service
from rackwright.site.layers import LAYERS

Variables = dict[str, Any]


@dataclass(frozen=True)
class Inventory:
    groups: dict[str, list[str]]
    group_variables: dict[str, Variables]
    host_variables: dict[str, Variables]


def make_inventory(plan: Plan) -> Inventory:
    groups: dict[str, list[str]] = defaultdict(list, {name: [] for name in plan.cluster.groups})
    for host in plan.hosts.values():
        groups[host.group].append(host.name)
        for kind in ("role", "profile", "state", "rack"):
            if value := getattr(host, kind):
                groups[f"{kind}_{value}".replace("-", "_")].append(host.name)
    groups["state_in_service"] = [host.name for host in plan.in_service()]
    groups.update({f"layer_{layer}": [host.name for host in plan.managed(layer)] for layer in LAYERS})
    groups["role_slurm_controller"] = [host.name for host in plan.slurm_controllers if host.state == "active"]
    groups["layer_switches"] = list(plan.switch_addresses) if plan.mode("switches") == "managed" else []

    shared = {
        "all": _site_variables(plan) | fabric_variables.site_variables(plan) | provision_variables.site_variables(plan)
    }
    shared |= fabric_variables.group_variables(plan) | storage_variables.group_variables(plan)
    shared |= kubernetes_variables.group_variables(plan) | slurm_variables.group_variables(plan)
    if "role_management" in groups:
        shared["role_management"] = shared.get("role_management", {}) | _backup_variables(plan)
    shared["layer_roce"] = roce.group_variables(plan.cluster)
    shared["layer_blob_cache"] = blob_cache.layer_variables(plan)
    shared["layer_door"] = door.variables(plan)
    shared["layer_monitoring"] = monitoring.layer_variables(plan)
    shared["layer_repair"] = repair.layer_variables(plan)
    if plan.databases:
        shared["layer_postgresql"] = _postgresql_variables(plan)
    for name, group in plan.cluster.groups.items():
        hardware = plan.cluster.hardware(group)
        shared[name] = {"scratch_disks": hardware.data_disks, "minio_disks": hardware.data_disks}
        shared[name] |= {"base_kernel": group.versions.kernel} if group.versions.kernel else {}
        shared[name] |= gpu_variables.group_variables(plan, name)
        shared[name] |= storage_variables.hardware_variables(plan, hardware)
        shared[name] |= rdma_names.hardware_variables(plan, hardware)
        shared[name] |= monitoring.hardware_variables(plan, hardware)
    if plan.s3:
        shared["layer_minio"] = _minio_variables(plan, plan.s3)
    routes = routes_of(plan.cluster)
    own = {
        host.name: {
            "ansible_host": str(host.addresses["management"]),
            "rackwright_host": host_json(plan, host),
            "base_address": str(host.addresses["management"]),
            "ethernet_connections": connections(host, routes),
            **fabric_variables.host_variables(plan, host),
            **roce.host_variables(plan.cluster, host),
            **gpu_variables.host_variables(plan, host),
            **kubernetes_variables.host_variables(plan, host),
            **slurm_variables.host_variables(plan, host),
            **mounts.host_variables(plan, host),
            **monitoring.host_variables(plan, host),
            **provision_variables.host_variables(plan, host),
        }
        for host in plan.hosts.values()
    }
    for name, variables in blob_cache.hosts_variables(plan).items():
        own[name] |= variables
    own |= {name: fabric_variables.switch_variables(plan, name) for name in groups["layer_switches"]}
    foreman = provision_variables.server_variables(plan)
    groups["role_foreman"] = list(foreman)
    owner = storage_variables.owner_host(plan)
    groups["role_scale_owner"] = list(owner)
    own |= foreman | owner
    for host in (host for host in plan.hosts.values() if plan.databases and host.role == "management"):
        own[host.name]["postgresql_name"] = fqdn(plan.cluster, host.name)
    for server, name in plan.s3.servers.items() if plan.s3 else ():
        own[server]["minio_name"] = name
    return Inventory(dict(groups), shared, own)


def hosts_file(plan: Plan) -> list[str]:
    """The lines of every node's /etc/hosts. They grow with the site, so they are no variable."""
    names: dict[str, list[str]] = defaultdict(list)
    for record in dns_records(plan):
        names[record["address"]].append(record["name"])
    for host in plan.hosts.values():
        names[str(host.addresses["management"])].append(host.name)
    # Storage Scale knows a retired node by name until playbooks/retire.yml has removed it.
    for node in (node for node in plan.site.nodes if node.state == "retired"):
        for network, address in node.addresses.items():
            names.setdefault(str(address), [fqdn(plan.cluster, node.name, network)])
    return [" ".join([address, *aliases]) for address, aliases in names.items()]


def _site_variables(plan: Plan) -> Variables:
    cluster = plan.cluster
    time_keepers = [host for host in plan.hosts.values() if host.role == "management" and host.state != "spare"]
    directory = cluster.access.directory
    elsewhere = {"create": False} if directory else {}
    homes = schedulers.shared_homes(plan)
    variables: Variables = {
        "ansible_python_interpreter": "/usr/bin/python3",
        "rackwright_unmanaged_fabrics": plan.unmanaged_fabrics(),
        "preflight_takeover": cluster.takeover,
        "base_groups": [{"name": name, "gid": team.gid, **elsewhere} for name, team in cluster.teams.items()],
        "base_users": [
            {"name": name, "uid": user.uid, "groups": user.teams, "admin": user.admin, "ssh_keys": user.ssh_keys}
            # Admins must get in while the shared file system hangs.
            | (
                {"home": f"{homes}/{name}"}
                if homes and user.teams and not user.admin and name != cluster.ssh_user
                else {}
            )
            for name, user in cluster.users.items()
        ],
        "base_kernel": cluster.versions.kernel or "",
        "base_time_servers": cluster.time_servers,
        "base_time_keepers": [str(host.addresses["management"]) for host in time_keepers],
        "base_time_clients": " ".join(cluster.networks["management"].cidrs()),
        "base_apt_sources": [source.model_dump(exclude_none=True) for source in cluster.mirror.apt],
        "ethernet_dns_servers": [str(server) for server in cluster.dns_servers],
        "ethernet_search_domains": [cluster.domain],
        "scratch_mount": cluster.storage.scratch_mount,
    }
    if directory:
        variables |= {f"directory_{key}": value or "" for key, value in directory if key != "ca_file"}
        variables["directory_takeover"] = "directory" in cluster.takeover
    return {**variables, "ansible_user": cluster.ssh_user} if cluster.ssh_user else variables


def _postgresql_variables(plan: Plan) -> Variables:
    networks = (plan.cluster.networks.get(name) for name in ("management", "pods"))
    return {
        "postgresql_members": {host.name: fqdn(plan.cluster, host.name) for host in plan.database_nodes},
        "postgresql_clients": [cidr for network in networks if network for cidr in network.cidrs()],
        "postgresql_conda_mirror": plan.cluster.mirror.conda or "",
    }


def _backup_variables(plan: Plan) -> Variables:
    if not (plan.cluster.storage.shared and (plan.cluster.kubernetes or plan.backup_parts)):
        return {}
    variables = {"backups_mount": plan.cluster.storage.shared.mount, "backups_parts": plan.backup_parts}
    return variables | ({"backups_slurm_node": plan.slurm_database.name} if plan.slurm_database else {})


def _minio_variables(plan: Plan, s3: S3Service) -> Variables:
    return {
        "preflight_minio_drives": sum(len(plan.hosts[name].hardware.data_disks) for name in s3.servers),
        "minio_pool": s3.pool,
        "minio_port": PORT,
        "minio_aliases": [f"s3.{plan.cluster.domain}"],
        "minio_erasure": asdict(s3.erasure) if s3.erasure else {},
        "minio_build": s3.build.model_dump() if s3.build else {},
        "minio_conda_mirror": plan.cluster.mirror.conda or "",
        "minio_buckets": [
            {"name": name, "versioning": bucket.versioning}
            | ({"lock_mode": lock.mode, "lock_days": lock.days} if (lock := bucket.object_lock) else {})
            for name, bucket in s3.buckets.items()
        ],
        "minio_users": [{"name": user.access_key, "writes": user.writes, "reads": user.reads} for user in s3.users]
        + ([{"name": monitoring.S3_USER, "metrics": True}] if monitoring.watches_minio(plan) else []),
    }
