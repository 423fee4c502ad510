"""Acceptance targets. Each carries the arithmetic that it came from."""

from collections import Counter
from collections.abc import Iterable

from rackwright.plan.job_targets import LATENCY_US, job_targets
from rackwright.plan.target import Target, chosen
from rackwright.site.fabric import link_gbits_s
from rackwright.site.model import Cluster
from rackwright.site.roster import Node

ETHERNET_EFFICIENCY = 0.9
# Seven ESS 3000 of 40 GB/s each are published at above 200 GB/s, which is 0.72 of their sum.
STORAGE_EFFICIENCY = 0.72
CLIENT_EFFICIENCY = 0.5  # Our own: one client's CPUs may give out before its links.
# Azure's health checks ask ib_write_bw for 95 Gb/s on EDR, 190 on HDR and 390 on NDR. From GPU memory, they ask
# for 180 on HDR and 360 to 380 on NDR.
RAIL_EFFICIENCY, GPU_RAIL_EFFICIENCY = 0.95, 0.9
ROCE_LATENCY_US = 10  # Our own: Ethernet switches and their error correction take longer than InfiniBand's.
READ_LATENCY_MS = 2
INFERENCE_LATENCY_MS, INFERENCE_REQUESTS_S = 250, 100
_TCP_HEADERS = 52  # IP, TCP and timestamps
_ROCE_HEADERS = 44  # IP, UDP, the transport header and its checksum
_FRAME_OVERHEAD = 38  # preamble, header, checksum and gap


def derive_targets(cluster: Cluster, hosts: list[Node]) -> dict[str, Target]:
    """The targets by name. One that the description gives no basis for is absent."""
    targets = {**_ethernet(cluster), **_rails(cluster), **_shared_read(cluster, hosts), **_s3(cluster)}
    targets |= _clients(cluster, hosts) | job_targets(cluster, hosts) | _inference(cluster)
    for name in ("shared_read", "s3_read", "s3_write"):
        if own := chosen(getattr(cluster.targets, f"{name}_gbytes_s"), "gbytes_s", f"{name}_gbytes_s"):
            targets[name] = own
    return targets


def _ethernet(cluster: Cluster) -> dict[str, Target]:
    efficiency = cluster.targets.ethernet_efficiency or ETHERNET_EFFICIENCY
    targets = {}
    for name in ("management", "data"):
        network = cluster.networks.get(name)
        if network and network.speed_gbits_s:
            payload = (network.mtu - _TCP_HEADERS) / (network.mtu + _FRAME_OVERHEAD)
            source = (
                f"{network.speed_gbits_s:g} Gb/s link x {payload:.3f} TCP payload at MTU {network.mtu} x {efficiency}"
            )
            targets[f"ethernet_{name}"] = Target(
                round(network.speed_gbits_s * payload * efficiency, 4), "gbits_s", source
            )
    return targets


def _rails(cluster: Cluster) -> dict[str, Target]:
    ports = [port for group in cluster.groups.values() for port in cluster.hardware(group).ports("compute")]
    if not ports:
        return {}
    given, link = cluster.targets, min(link_gbits_s(cluster, port) for port in ports)
    payload, source = 1.0, f"{link:g} Gb/s on the slowest rail"
    latency = Target(LATENCY_US, "us", "the 99th percentile that Imbue's cluster-health allows")
    if roce := cluster.roce:
        payload = roce.path_mtu / (roce.path_mtu + _ROCE_HEADERS + _FRAME_OVERHEAD)
        source += f" x {payload:.3f} RDMA payload at MTU {roce.mtu}"
        latency = Target(ROCE_LATENCY_US, "us", "a bound for the 99th percentile across three Ethernet switches")

    def rate(usual: float, memory: str) -> Target:
        efficiency = given.rail_efficiency or usual
        derived = Target(round(link * payload * efficiency, 4), "gbits_s", f"{source} x {efficiency}{memory}")
        return chosen(given.rail_gbits_s, "gbits_s", "rail_gbits_s") or derived

    targets = {"rail": rate(RAIL_EFFICIENCY, "")}
    if any(cluster.hardware(group).gpus for group in cluster.groups.values()):
        targets["rail_gpu"] = rate(GPU_RAIL_EFFICIENCY, " from GPU memory")
    return targets | {"rail_latency": chosen(given.rail_latency_us, "us", "rail_latency_us") or latency}


def storage_supply(hosts: Iterable[Node]) -> float:
    """In GB/s."""
    return sum(host.hardware.read_gbytes_s or 0 for host in hosts if host.state == "active")


def _clients(cluster: Cluster, hosts: list[Node]) -> dict[str, Target]:
    if not cluster.storage.shared:
        return {}
    given, supply = cluster.targets, storage_supply(hosts)
    loose = Target(READ_LATENCY_MS, "ms", "ten times the 0.2 ms with which Continental and SVA illustrate a read")
    targets = {"read_latency": chosen(given.read_latency_ms, "ms", "read_latency_ms") or loose}
    for profile, hardware in {host.profile: host.hardware for host in hosts if host.role == "gpu"}.items():
        links = hardware.storage_gbytes_s()
        source = f"the lesser of {links:g} GB/s of links and {supply:g} GB/s of storage servers x {CLIENT_EFFICIENCY}"
        derived = Target(round(min(links, supply) * CLIENT_EFFICIENCY, 4), "gbytes_s", source)
        if (target := chosen(given.client_read_gbytes_s, "gbytes_s", "client_read_gbytes_s") or derived).value:
            targets[f"client_read_{profile}"] = target
    return targets


def _shared_read(cluster: Cluster, hosts: list[Node]) -> dict[str, Target]:
    active = [host for host in hosts if host.state == "active"]
    supply = storage_supply(hosts)
    clients = Counter(host.group for host in active if host.role == "gpu")
    demand = sum(count * cluster.hardware(cluster.groups[name]).storage_gbytes_s() for name, count in clients.items())
    if not (cluster.storage.shared and supply and demand):
        return {}
    source = (
        f"the lesser of {supply:g} GB/s of storage servers and {demand:g} GB/s of client links x {STORAGE_EFFICIENCY}"
    )
    return {"shared_read": Target(round(min(supply, demand) * STORAGE_EFFICIENCY, 4), "gbytes_s", source)}


def _s3(cluster: Cluster) -> dict[str, Target]:
    """Floors that tell a sick service from a healthy one. The description says nothing of drive speeds."""
    network = cluster.networks.get(cluster.storage.s3.network) if cluster.storage.s3 else None
    if not (network and network.speed_gbits_s):
        return {}
    link = min(network.speed_gbits_s, 10)
    basis = f"one link of {link:g} Gb/s (10 at most) / 8"
    return {
        "s3_read": Target(link / 8 * 0.5, "gbytes_s", f"{basis} x 0.5"),
        "s3_write": Target(link / 8 * 0.25, "gbytes_s", f"{basis} x 0.25"),
    }


def _inference(cluster: Cluster) -> dict[str, Target]:
    if not (cluster.kubernetes and cluster.kubernetes.inference_probe):
        return {}

    def target(name: str, unit: str, default: float) -> Target:
        own = chosen(getattr(cluster.targets, f"{name}_{unit}"), unit, f"{name}_{unit}")
        return own or Target(
            default, unit, "a bound that tells a sick server from a sound one, for a tiny model on a CPU"
        )

    return {
        "inference_latency": target("inference_latency", "ms", INFERENCE_LATENCY_MS),
        "inference": target("inference", "requests_s", INFERENCE_REQUESTS_S),
    }
