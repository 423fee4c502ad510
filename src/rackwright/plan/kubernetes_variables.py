"""The variables of the roles from the registry up to the API server."""

from typing import Any

from rackwright.plan import kubernetes
from rackwright.plan.core import Plan
from rackwright.plan.names import fqdn
from rackwright.plan.schedulers import folders
from rackwright.site.roster import Node

Variables = dict[str, Any]


def _closed(plan: Plan) -> list[str]:
    """What pods must not reach at all: the BMCs, the switches, Foreman and the storage appliances."""
    cluster = plan.cluster
    found = [host.addresses["management"] for host in plan.hosts.values() if host.hardware.appliance]
    found += [switch.address for switch in cluster.infiniband.each_switch().values() if switch.address]
    found += [cluster.foreman.server.address] if cluster.foreman and cluster.foreman.server else []
    return [*(cluster.networks["bmc"].cidrs() if "bmc" in cluster.networks else []), *map(str, found)]


def group_variables(plan: Plan) -> dict[str, Variables]:
    cluster = plan.cluster
    if not (cluster.kubernetes and cluster.storage.shared and {"pods", "services"} <= cluster.networks.keys()):
        return {}
    settings, networks, planes = cluster.kubernetes, cluster.networks, kubernetes.control_planes(plan)
    addresses = {host.name: str(host.addresses["management"]) for host in planes}
    return {
        "layer_registry": {
            "registry_aliases": [fqdn(cluster, "registry")],
            "registry_port": kubernetes.REGISTRY_PORT,
            "registry_push_port": kubernetes.REGISTRY_PUSH_PORT,
            "registry_mount": cluster.storage.shared.mount,
            "registry_conda_mirror": cluster.mirror.conda or "",
        },
        "layer_kubernetes": {
            "containerd_registry": kubernetes.registry(plan),
            "containerd_registry_aliases": [fqdn(cluster, "registry")],
            "containerd_registry_servers": [f"{fqdn(cluster, name)}:{kubernetes.REGISTRY_PORT}" for name in addresses],
            "containerd_mirror": cluster.mirror.images or "",
            "containerd_settings": settings.tuning.containerd,
            "containerd_cni_folder": "/usr/lib/cni" if settings.pod_network == "routed" else "/opt/cni/bin",
            "pod_network_routed": settings.pod_network == "routed",
            "pod_network_cidr": str(networks["pods"].cidr),
            "pod_network_nodes": str(networks["management"].cidr),
            "pod_network_reflectors": list(addresses.values()),
            "pod_network_asn": settings.bgp_asn,
            "pod_network_mtu": networks["management"].mtu,
            "pod_isolation_cidr": str(networks["pods"].cidr),
            "pod_isolation_proxies": list(addresses.values()),
            "kubernetes_version": cluster.versions.kubernetes,
            "kubernetes_checksums": settings.checksums_of(cluster.versions.kubernetes),
            "kubernetes_mirror": cluster.mirror.kubernetes or "",
            "kubernetes_address": str(settings.address),
            "kubernetes_names": [fqdn(cluster, "kubernetes")],
            "kubernetes_control_planes": addresses,
            "kubernetes_absent": [host.name for host in planes if host.state != "active"],
            "kubernetes_cordoned": {n.name: n.state for n in plan.site.nodes if n.state in ("maintenance", "retired")},
            "kubernetes_pod_cidr": str(networks["pods"].cidr),
            "kubernetes_service_cidr": str(networks["services"].cidr),
            "kubernetes_reserved_gib": settings.reserved_gib + cluster.pagepool_gib(),
            "kubernetes_kubelet_settings": settings.tuning.kubelet,
            "kubernetes_proxy_settings": settings.tuning.kube_proxy,
            "kubernetes_closed": _closed(plan),
            "kubernetes_node_networks": [
                cidr for n in ("management", "data", "ipoib") if n in networks for cidr in networks[n].cidrs()
            ],
            "kubernetes_mount": cluster.storage.shared.mount,
            "kubernetes_folders": folders(plan),
            "kubernetes_conda_mirror": cluster.mirror.conda or "",
        },
        # The API must answer while the file system does not, and no job runs on these nodes.
        "role_management": {"scale_holds_kubelet": False},
    }


def host_variables(plan: Plan, host: Node) -> Variables:
    services = plan.cluster.networks.get("services")
    if not (plan.cluster.kubernetes and host.is_in_kubernetes and host.pod_subnet and services):
        return {}
    address, subnet = str(host.addresses["management"]), str(host.pod_subnet)
    variables: Variables = {
        "pod_network_address": address,
        "pod_network_subnet": subnet,
        "pod_isolation_subnet": subnet,
        "kubernetes_node_address": address,
        "kubernetes_pod_subnet": subnet,
        "kubernetes_labels": kubernetes.labels(plan, host),
        "preflight_kubernetes_identity": {
            "version": plan.cluster.versions.kubernetes,
            "API address": str(plan.cluster.kubernetes.address),
            "service network": str(services.cidr),
            "address": address,
            "pod subnet": subnet,
            "control plane": host.role == "management",
        },
    }
    if plan.cluster.networks["management"].subnets:
        variables["pod_network_routers"] = host.networks["management"].routers()
        variables["pod_network_reflected"] = "management" not in host.subnets
    return variables | ({"registry_name": fqdn(plan.cluster, host.name)} if host.role == "management" else {})
