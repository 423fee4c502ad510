"""What the site's network team must provide."""

from collections import Counter
from typing import Any

from rackwright.plan import door
from rackwright.plan.core import Plan
from rackwright.plan.kubernetes import REGISTRY_PUSH_PORT, api_url, settings
from rackwright.plan.names import fqdn
from rackwright.plan.provision_variables import proxy_name
from rackwright.site.rates import ETHERNET_GBITS_S

_CNP_DSCP, _CNP_PRIORITY = 48, 6  # As ConnectX adapters mark their congestion notifications.


def dns_records(plan: Plan) -> list[dict[str, str]]:
    """An address record for each host on each of its networks, for S3 on each of its servers, and for Kubernetes."""
    cluster = plan.cluster
    records = [
        {"name": fqdn(cluster, host.name, network), "address": str(address)}
        for host in plan.hosts.values()
        for network, address in host.addresses.items()
    ]
    if plan.s3 and cluster.storage.s3:
        for server in plan.s3.servers:
            if address := plan.hosts[server].addresses.get(cluster.storage.s3.network):
                records.append({"name": f"s3.{cluster.domain}", "address": str(address)})
    if foreman := cluster.foreman and cluster.foreman.server:
        records.append({"name": fqdn(cluster, foreman.name), "address": str(foreman.address)})
    shared = cluster.kubernetes and cluster.kubernetes.address
    for name in dict.fromkeys(["kubernetes", "registry", *door.names(plan)]) if shared else ():
        records.append({"name": fqdn(cluster, name), "address": str(shared)})
    return records


def _dhcp_servers(plan: Plan) -> list[str]:
    if foreman := plan.cluster.foreman:
        return [str(foreman.server.address) if foreman.server else proxy_name(plan.cluster)]
    return [str(host.addresses["management"]) for host in plan.hosts.values() if host.role == "management"]


def _roce(plan: Plan) -> list[dict[str, Any]]:
    """What the switches of each RoCE rail must provide."""
    if not (roce := plan.cluster.roce):
        return []
    requests = []
    for number, rail in enumerate(roce.rails):
        speeds = Counter(h.hardware.roce_ports()[number].speed for h in plan.hosts.values() if number < len(h.rails))
        requests.append(
            {
                "rail": number,
                "cidr": str(rail.cidr),
                "gateway": str(rail.gateway) if rail.gateway else None,
                "ports": [{"count": n, "speed_gbits_s": ETHERNET_GBITS_S[speed]} for speed, n in speeds.items()],
                "mtu": roce.mtu,
                "dscp": roce.dscp,
                "priority": roce.priority,
                "pfc": roce.pfc,
                "cnp_dscp": _CNP_DSCP,
                "cnp_priority": _CNP_PRIORITY,
            }
        )
    return requests


def bgp_sessions(plan: Plan) -> list[dict[str, Any]]:
    """Between subnets, pods' traffic goes by the site's routers, which must learn each node's pods."""
    management, pods = plan.cluster.networks["management"], plan.cluster.networks.get("pods")
    if not (management.subnets and pods and plan.deploys and settings(plan).pod_network == "routed"):
        return []
    return [
        {
            "peers": part.routers(),
            "from": str(part.cidr),
            "asn": settings(plan).bgp_asn,
            "routes": str(pods.cidr),
        }
        for part in management.parts().values()
    ]


def _between_subnets(plan: Plan) -> list[dict[str, Any]]:
    return [
        {
            "from": f"every {name} subnet" + ("" if name == "data" else ", the controller and Foreman"),
            "to": str(part.cidr),
            "gateway": str(part.gateway),
            "for": f"the nodes of {owner}" if owner else "the other nodes",
        }
        for name, network in plan.cluster.networks.items()
        if network.subnets
        for owner, part in network.parts().items()
    ]


def network_requests(plan: Plan) -> dict[str, list[dict[str, Any]]]:
    networks = plan.cluster.networks
    wired = {name: network for name, network in networks.items() if name in ("management", "bmc", "data")}
    bonded = {name for h in plan.hosts.values() for name, ports in h.hardware.interfaces.items() if len(ports) > 1}
    lacp = {name for name in bonded if name in wired and wired[name].bond_mode == "802.3ad"}
    vlans = [
        {
            "network": name,
            "subnet": owner or None,
            "vlan": network.vlan,
            "tagged": network.tagged,
            "cidr": str(network.cidr),
            "mtu": network.mtu,
            "lacp": name in lacp,
            # PXE and a newly installed system use one port, and speak no LACP.
            "lacp_fallback": name in lacp and name == "management",
        }
        for name, whole in wired.items()
        for owner, network in whole.parts().items()
    ]
    # Foreman is on the wire of the management network's own subnet. With none, the management nodes serve DHCP.
    servers, managers = _dhcp_servers(plan), (host for host in plan.hosts.values() if host.role == "management")
    served = {None} if plan.cluster.foreman else {host.subnets.get("management") for host in managers} or {None}
    relays = [
        {"network": vlan["network"], "subnet": vlan["subnet"], "to": servers}
        for vlan in vlans
        if vlan["network"] == "bmc" or (vlan["network"] == "management" and vlan["subnet"] not in served)
    ]
    routes = [("the controller", "management", "SSH to every node")]
    if plan.cluster.kubernetes and plan.mode("registry") == "managed":
        routes.append(
            ("the controller", "management", f"the registry, on port {REGISTRY_PUSH_PORT} of the management nodes")
        )
    if "bmc" in wired:
        routes.append(("the controller and Foreman", "bmc", "Redfish and IPMI"))
    if plan.s3 and plan.s3.servers and plan.cluster.storage.s3:
        routes.append(("S3 clients", plan.cluster.storage.s3.network, plan.s3.endpoint))
    if plan.cluster.kubernetes:
        purpose = api_url(plan) + (
            f", and the ingress proxy on port {door.PORT} of that address" if plan.has_door else ""
        )
        routes.append(("the controller and the teams", "management", purpose))
    return {
        "dns": dns_records(plan),
        "dhcp_relay": relays,
        "vlans": vlans,
        "bgp": bgp_sessions(plan),
        "roce": _roce(plan),
        "routes": [
            {
                "from": source,
                "to": str(wired[name].cidr),
                "gateway": str(wired[name].gateway) if wired[name].gateway else None,
                "for": purpose,
            }
            for source, name, purpose in routes
            if name in wired
        ]
        + _between_subnets(plan),
    }
