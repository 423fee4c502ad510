"""Leads NCCL, UCX and MPI to a node's own ports, on a cluster whose jobs get no settings from us."""

from contextlib import suppress

from rackwright.acceptance.checks.check import CannotCheckError, Evidence, fact
from rackwright.acceptance.checks.pod_adapters import compute_ports
from rackwright.site.roster import Node

# Without these, each library also tries bridges such as docker0, and waits for nodes that it cannot reach there.
_BY_INTERFACE = (
    *("GLOO_SOCKET_IFNAME", "OMPI_MCA_btl_tcp_if_include"),
    *("OMPI_MCA_oob_tcp_if_include", "PRTE_MCA_prte_if_include"),
)


def host_settings(evidence: Evidence, host: Node) -> dict[str, str]:
    """A fact that is missing leaves the libraries to choose. Its own check reports it."""
    address, variables = str(host.addresses["management"]), {}
    with suppress(CannotCheckError):
        links = fact(evidence, host.name, "links")
        names = [link["ifname"] for link in links if any(entry["local"] == address for entry in link["addr_info"])]
        if names:
            variables = dict.fromkeys(_BY_INTERFACE, names[0]) | {"NCCL_SOCKET_IFNAME": f"={names[0]}"}
        if ports := [f"{port['device']}:{port['port']}" for port in compute_ports(evidence, host)]:
            variables |= {"NCCL_IB_HCA": f"={','.join(ports)}", "UCX_NET_DEVICES": ",".join(ports + names[:1])}
    return variables
