"""Rules about the file systems that Rackwright mounts."""

from collections.abc import Iterator

from rackwright.site import addresses
from rackwright.site.mounts import NFS
from rackwright.site.problems import Problem
from rackwright.site.rules.subject import Subject


def mounts(subject: Subject) -> Iterator[Problem]:
    storage = subject.cluster.storage
    taken = {storage.scratch_mount: "the nodes' scratch"}
    if storage.shared and storage.shared.kind == "scale":
        taken[storage.shared.mount] = "Storage Scale"
    for path, mount in storage.mounts.items():
        place = ("storage", "mounts", path)
        if path in taken:
            yield subject.problem(place, f"{path} is the mount point of {taken[path]}", "Use another folder.")
        if mount.type in NFS and ":/" not in mount.source:
            yield subject.problem((*place, "source"), f"{mount.source} names no export", "Use the form SERVER:/PATH.")
        if not mount.rdma_server:
            continue
        on_rdma = [s for name, s in addresses.subnets(subject.cluster).items() if name.startswith(("ipoib", "rail"))]
        group = next(filter(None, (subnet.group_at(mount.rdma_server) for subnet in on_rdma)), None)
        if mount.type not in NFS:
            yield subject.problem((*place, "rdma_server"), "'rdma_server' is for NFS", "Remove it.")
        elif mount.names_transport():
            message = "'options' names a transport, so 'rdma_server' would not be used"
            yield subject.problem((*place, "rdma_server"), message, "Remove one of the two.")
        elif group and subject.cluster.groups[group].role not in ("management", "storage"):
            message = f"duplicate address: {mount.rdma_server} is among those that group {group} reserves"
            yield subject.problem((*place, "rdma_server"), message, "Give the server an address outside that group's.")
        elif not any(subnet.has_host(mount.rdma_server) for subnet in on_rdma):
            message = f"{mount.rdma_server} is neither on the ipoib network nor on a RoCE rail"
            yield subject.problem((*place, "rdma_server"), message, "Give the server's address on one of them.")


RULES = (mounts,)
