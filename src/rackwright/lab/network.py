"""The lab's wiring: one bridge a subnet in the hub's namespace, and one shaped link a node port."""

from dataclasses import dataclass
from pathlib import Path

from rackwright.lab import fabric, home
from rackwright.lab.stand_ins import adapters
from rackwright.site.roster import Node

NETWORKS = ("management", "data", "ipoib")
# IPoIB is stood in for by a plain link. Another carries the packets to ibsim.
_UNSHAPED = {"ipoib": adapters.IPOIB, "ibsim": "sim0"}
_HUB_MAC = "02:77:00:00:00:01"


@dataclass(frozen=True)
class Link:
    network: str
    bridge: str
    port: str
    """The node's end."""
    switch_port: str
    """The hub's end."""
    rate_gbits_s: float


def bridge_of(network: str, owner: str | None) -> str:
    """Return the bridge of a network's own subnet, or of a rack's or group's."""
    parts = next(net.parts() for name, net in home.plan().cluster.networks.items() if name == network)
    return f"{network}-{list(parts).index(owner)}" if owner else network


def links(host: Node) -> list[Link]:
    return [
        Link(
            name,
            bridge_of(name, host.subnets.get(name)),
            ports[0],
            f"{host.name}-{ports[0]}",
            host.networks[name].speed_gbits_s or 1,
        )
        for name, ports in host.hardware.interfaces.items()
    ]


def hub_prefix() -> list[str]:
    """Before a command, this runs it in the lab's network."""
    return ["nsenter", f"--target={home.require_up().pid}", "--net"]


def in_hub(*command: object) -> str:
    return home.run(*hub_prefix(), *command)


def shaping(device: str, gbits_s: float) -> list[str]:
    """The command that limits what a device sends."""
    return f"tc qdisc replace dev {device} root tbf rate {gbits_s * 1e6:.0f}kbit burst 1mb latency 50ms".split()


def make_bridge(name: str, address: str, mtu: int) -> None:
    """Without a MAC of its own a bridge borrows a port's, and the other nodes lose the hub when that one goes."""
    home.run("ip", "link", "add", name, "up", "address", _HUB_MAC, "mtu", mtu, "type", "bridge")
    home.run("ip", "address", "add", address, "dev", name)


def isolate() -> None:
    """Keep the hub's networks apart, so that a crossed port loses its node. The settings are the namespace's own."""
    home.run("ip", "link", "set", "lo", "up")
    for setting, value in (("ip_forward", "0"), ("conf/all/arp_ignore", "1"), ("conf/all/rp_filter", "1")):
        Path("/proc/sys/net/ipv4", setting).write_text(value)


def make_bridges() -> None:
    """Run in the hub's namespace. It has each subnet's first address, and routes between a network's subnets."""
    isolate()
    for name, network in home.plan().cluster.networks.items():
        for owner, part in network.parts().items() if name in NETWORKS else ():
            make_bridge(bridge := bridge_of(name, owner), f"{part.cidr[1]}/{part.cidr.prefixlen}", part.mtu)
            if network.subnets:
                Path("/proc/sys/net/ipv4/conf", bridge, "forwarding").write_text("1")
    if "ipoib" not in home.plan().cluster.networks:  # Every node has that link.
        home.run("ip", "link", "add", "ipoib", "up", "type", "bridge")
    make_bridge("ibsim", f"{fabric.SERVER}/{fabric.NETWORK.prefixlen}", 1500)


def plug_in(host: Node) -> None:
    """Run in the node's namespace."""
    hub = home.require_up()
    for link in links(host):
        mac = ["address", host.mac] if link.network == "management" and host.mac else []
        home.run(
            "ip", "link", "add", link.port, *mac, "type", "veth", "peer", "name", link.switch_port, "netns", hub.pid
        )
        home.run(*shaping(link.port, link.rate_gbits_s))
        in_hub("ip", "link", "set", link.switch_port, "mtu", 9216, "master", link.bridge, "up")
        in_hub(*shaping(link.switch_port, link.rate_gbits_s))
    for bridge, port in _UNSHAPED.items():
        home.run("ip", "link", "add", port, "type", "veth", "peer", "name", f"{host.name}-{port}", "netns", hub.pid)
        in_hub("ip", "link", "set", f"{host.name}-{port}", "mtu", 9216, "master", bridge, "up")
    group = home.plan().cluster.groups[host.group]
    address = fabric.NETWORK[group.offset + host.number - group.first_number]
    home.run("ip", "address", "add", f"{address}/{fabric.NETWORK.prefixlen}", "dev", _UNSHAPED["ibsim"])
    home.run("ip", "link", "set", _UNSHAPED["ibsim"], "up")


def unplug(host: Node) -> None:
    """The kernel frees a dead namespace's links in its own time, which is too late for a quick power-on."""
    for port in (*(link.port for link in links(host)), *_UNSHAPED.values()):
        in_hub("sh", "-c", 'ip link delete "$0" || ! ip link show "$0"', f"{host.name}-{port}")
