"""The targets of what runs as a job does: NCCL and MPI for each profile of GPU node, and training."""

from math import ceil, log2

from rackwright.plan.target import Target, chosen
from rackwright.site.fabric import link_gbits_s
from rackwright.site.hardware import Profile
from rackwright.site.model import Cluster
from rackwright.site.roster import Node

# Published all-reduces across nodes reach 368 to 384 GB/s on 8 NDR rails (nccl-tests issue 290), 192 on 8 HDR (NCCL
# issue 1576), and with Volta's PCIe about 40 on 4 EDR (nccl-tests issue 29).
NCCL_EFFICIENCY, VOLTA_EFFICIENCY = 0.925, 0.8
MARGIN = 0.95
# A healthy all-gather is published at 262 GB/s on 8 rails of 400 Gb/s, which is 0.74 of the all-reduce's floor.
OTHER_COLLECTIVES = 0.7
# Our own bound. It is wide because an NVSwitch can do an all-reduce's sums, and has no such help for the others.
OTHER_COLLECTIVES_IN_NODE = 0.5
# What a step of a ring takes beside its data, inside a node and between two. They are those of the protocol LL128 in
# NCCL's src/graph/tuning.cc. The protocol Simple has longer ones.
RING_STEP_IN_NODE_US, RING_STEP_NETWORK_US = 1.9, 4.0
MPI_EFFICIENCY = 0.9  # CSCS publishes 0.96 for osu_bw.
LATENCY_US = 4.2  # What Imbue's cluster-health asks of ib_write_lat.
SCALING_EFFICIENCY = 0.9


def job_targets(cluster: Cluster, hosts: list[Node]) -> dict[str, Target]:
    profiles = {host.profile: host.hardware for host in hosts if host.role == "gpu" and host.hardware.gpus}
    if not profiles:
        return {}
    given = cluster.targets
    scaling = chosen(given.scaling_efficiency and 100 * given.scaling_efficiency, "percent", "scaling_efficiency")
    targets = {
        "mpi_latency": chosen(given.mpi_latency_us, "us", "mpi_latency_us")
        or Target(LATENCY_US, "us", "what Imbue's cluster-health allows an RDMA write"),
        "scaling": scaling or Target(100 * SCALING_EFFICIENCY, "percent", "X-ScaleSolutions, OpenPOWER Summit 2019"),
    }
    for name, hardware in profiles.items():
        targets |= {f"{key}_{name}": target for key, target in _of_profile(cluster, hardware).items() if target}
    return targets


def _of_profile(cluster: Cluster, hardware: Profile) -> dict[str, Target | None]:
    assert hardware.gpus
    given, floor, ports = cluster.targets, hardware.gpus.all_reduce_gbytes_s, hardware.ports("compute")
    links = [link_gbits_s(cluster, port) for port in ports]
    node = chosen(given.nccl_node_gbytes_s, "gbytes_s", "nccl_node_gbytes_s")
    node = node or (Target(floor, "gbytes_s", "gpus.all_reduce_gbytes_s of the profile") if floor else None)
    pair = chosen(given.nccl_gbytes_s, "gbytes_s", "nccl_gbytes_s")
    mpi = chosen(given.mpi_gbytes_s, "gbytes_s", "mpi_gbytes_s")
    if not links:
        return {"nccl_node": node, "nccl": pair, "mpi": mpi}

    link, ratio = min(links), cluster.fabric.oversubscription if cluster.fabric else 1
    efficiency = VOLTA_EFFICIENCY if hardware.gpus.architecture == "volta" else NCCL_EFFICIENCY
    expected = len(links) * link / 8 * efficiency / ratio
    source = f"{len(links)} rails x {link:g} Gb/s / 8 x {efficiency} / {ratio:g} for blocking = {expected:.4g} expected"
    across = Target(round(expected * MARGIN, 4), "gbytes_s", f"{source}, x {MARGIN}", round(expected, 4))
    one_rail = f"one rail of {link:g} Gb/s / 8 x {MPI_EFFICIENCY} / {ratio:g} for blocking"
    return {
        "nccl_node": node,
        "nccl": pair or across,
        "mpi": mpi or Target(round(link / 8 * MPI_EFFICIENCY / ratio, 4), "gbytes_s", one_rail),
    }


def for_collective(all_reduce: Target, collective: str, gpus: int) -> Target:
    """Across nodes. In a ring all rails carry one stream, and in an all-to-all each GPU sends its own."""
    return _share(all_reduce, collective, OTHER_COLLECTIVES, gpus)


def for_collective_in_node(all_reduce: Target, collective: str, gpus: int, has_nvswitch: bool) -> Target:
    """Without an NVSwitch, some pairs of an all-to-all have no NVLink between them."""
    return _share(all_reduce, collective, OTHER_COLLECTIVES_IN_NODE, 1 if has_nvswitch else gpus)


def _share(all_reduce: Target, collective: str, share: float, streams: int) -> Target:
    if collective == "all_reduce":
        return all_reduce
    apart = streams if collective == "alltoall" else 1
    source = f"the all-reduce's {all_reduce.value:.4g} x {share}" + (f" / {apart} GPUs" if apart > 1 else "")
    return Target(round(all_reduce.value * share / apart, 4), all_reduce.unit, source)


def for_ring(pair: Target, nodes: int, gpus: int, size_bytes: int) -> Target:
    """The floor of a ring across ``nodes``, from that of a pair. Each further node adds the latency of its steps."""
    added_us = (nodes - 2) * ((gpus - 1) * RING_STEP_IN_NODE_US + RING_STEP_NETWORK_US)
    if added_us <= 0:
        return pair
    value = size_bytes / (size_bytes / pair.value + 1e3 * added_us)
    source = f"a pair's {pair.value:.4g}, with {added_us:.0f} us more for each lap of a ring of {nodes} nodes"
    return Target(round(value, 4), pair.unit, source)


def for_small_all_reduce(latency: Target, nodes: int) -> Target:
    hops = 2 * ceil(log2(nodes))
    return Target(latency.value * hops, "us", f"{hops} hops up and down a tree x {latency.value:g} us")
