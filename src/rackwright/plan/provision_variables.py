"""The variables of the bmc, foreman_server, foreman_config and provision roles."""

from typing import Any
from urllib.parse import urlsplit

from rackwright.plan.core import Plan
from rackwright.plan.names import fqdn
from rackwright.site.addresses import subnet_key
from rackwright.site.model import Cluster
from rackwright.site.roster import Node

Variables = dict[str, Any]


def label(cluster: Cluster, name: str) -> str:
    """What one of the site's objects is called in a Foreman that others use too."""
    return f"Rackwright {cluster.name} {name}"


def subnet_label(cluster: Cluster, network: str, owner: str | None) -> str:
    return label(cluster, subnet_key(network, owner))


def system_name(cluster: Cluster, is_dgx_os: bool) -> str:
    """The name of an operating system in Foreman, which takes it for Ubuntu by that name and allows no space."""
    return f"Ubuntu-{cluster.name}-DGX" if is_dgx_os else f"Ubuntu-{cluster.name}"


def foreman_url(cluster: Cluster) -> str:
    assert cluster.foreman
    server = cluster.foreman.server
    return f"https://{fqdn(cluster, server.name)}" if server else str(cluster.foreman.url).rstrip("/")


def proxy_name(cluster: Cluster) -> str:
    assert cluster.foreman
    return cluster.foreman.proxy or str(urlsplit(foreman_url(cluster)).hostname)


def site_variables(plan: Plan) -> Variables:
    cluster, foreman = plan.cluster, plan.cluster.foreman
    bmcs = {"bmc_protocol": cluster.bmc.protocol, "bmc_user": cluster.bmc.user, "bmc_state_url": cluster.state_url}
    variables: Variables = bmcs if plan.mode("bmc") != "off" else {}
    if foreman:
        variables |= {
            "foreman_config_url": foreman_url(cluster),
            "foreman_config_user": foreman.user,
            "foreman_config_organization": foreman.organization,
            "foreman_config_location": foreman.location,
            "provision_batch": foreman.batch,
            "provision_timeout_s": foreman.timeout_s,
            "provision_state_url": cluster.state_url,
        }
    return variables


def _foreman_host(cluster: Cluster, host: Node) -> Variables:
    def interface(network: str, mac: str | None) -> Variables:
        name = fqdn(cluster, host.name, network)
        subnet = subnet_label(cluster, network, host.subnets.get(network))
        place = {"name": name, "domain": name.partition(".")[2], "subnet": subnet}
        return {**place, "ip": str(host.addresses[network]), **({"mac": mac} if mac else {})}

    provider = {"redfish": "Redfish", "ipmi": "IPMI"}[cluster.bmc.protocol]
    login = {"username": cluster.bmc.user_of(host.group), "provider": provider}
    return {
        "hostgroup": label(cluster, host.group),
        "primary": interface("management", host.mac),
        "bmc": interface("bmc", host.bmc_mac) | login,
    }


def host_variables(plan: Plan, host: Node) -> Variables:
    if not plan.covers("bmc", host) or host.hardware.appliance:
        return {}
    own: Variables = {"bmc_address": str(host.addresses["bmc"])}
    if user := plan.cluster.bmc.users.get(host.group):
        own["bmc_user"] = user
    return own | {"foreman_config_host": _foreman_host(plan.cluster, host)} if plan.cluster.foreman else own


def server_variables(plan: Plan) -> dict[str, Variables]:
    """Those of the host that Foreman is installed on, if there is one, by its name."""
    cluster, server = plan.cluster, plan.cluster.foreman and plan.cluster.foreman.server
    if not server:
        return {}
    management = cluster.networks["management"]
    relayed = {
        subnet_key(name, owner).replace(" ", "-"): {
            "network": str(net.cidr.network_address),
            "mask": str(net.cidr.netmask),
        }
        | ({"gateway": str(net.gateway)} if net.gateway else {})
        for name in ("management", "bmc")
        for owner, net in cluster.networks[name].parts().items()
        if net is not management
    }
    variables = {
        "ansible_host": str(server.address),
        "foreman_server_name": fqdn(cluster, server.name),
        "foreman_server_address": str(server.address),
        "foreman_server_interface": server.interface,
        "foreman_server_user": cluster.foreman.user if cluster.foreman else "admin",
        "foreman_server_gateway": str(management.gateway or ""),
        "foreman_server_dns_servers": list(map(str, cluster.dns_servers)),
        "foreman_server_relayed": relayed,
        "foreman_server_systems": [system_name(cluster, is_dgx_os) for is_dgx_os in (False, True)],
        "foreman_server_bmc_protocol": cluster.bmc.protocol,
        "foreman_server_verify_bmc_certificates": server.verify_bmc_certificates,
    }
    return {server.name: variables}
