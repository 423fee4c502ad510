"""Is the right file system mounted, writable, on each mount point of the description?"""

from typing import Any

from rackwright.acceptance.checks.check import CannotCheckError, Evidence, Result, fact, failed, on_each_host, passed
from rackwright.plan import Plan
from rackwright.plan.mounts import of_host
from rackwright.site.mounts import NFS
from rackwright.site.roster import Node

Mount = dict[str, Any]
"""An entry of ``findmnt --json``."""
_LOCAL_TYPES = ("btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "ramfs", "tmpfs", "vfat", "xfs", "zfs")
_SCRATCH_LABEL = "rw-scratch"


def _visible(mounts: list[Mount], folder: str) -> Mount | None:
    """The last mount on a folder hides those before it."""
    return next((each for each in reversed(mounts) if each["target"] == folder and each["fstype"] != "autofs"), None)


def _option(mount: Mount, name: str) -> str | None:
    return dict(option.partition("=")[::2] for option in mount["options"].split(",")).get(name)


def _writable(mount: Mount | None, folder: str, code: str) -> Result:
    if not mount:
        return failed(code, f"{folder} is not mounted")
    if "ro" in (options := mount["options"].split(",")):
        return failed(code, f"{folder} is mounted read-only")
    if "rw" not in options or not mount["fstype"]:
        raise CannotCheckError(f"cannot tell whether {folder} is writable: its options are {mount['options']!r}")
    transport = f" over {protocol}" if (protocol := _option(mount, "proto")) else ""
    return passed(f"{folder} is mounted ({mount['fstype']}{transport})")


def scratch(plan: Plan, evidence: Evidence, host: Node) -> Result:
    folder = plan.cluster.storage.scratch_mount
    mount = _visible(fact(evidence, host.name, "mounts"), folder)
    if mount and plan.mode("scratch") == "managed" and mount["label"] != _SCRATCH_LABEL:
        found = f"{mount['fstype']}, labelled {mount['label']}" if mount["label"] else f"{mount['fstype']}, no label"
        return failed("scratch.other_mount", f"{folder} is another file system ({found}) than that of the data disks")
    return _writable(mount, folder, "scratch.unmounted")


def _shared_mount(plan: Plan, evidence: Evidence, host: Node) -> Mount | None:
    assert plan.cluster.storage.shared
    return _visible(evidence.get(f"facts/{host.name}", {}).get("mounts", []), plan.cluster.storage.shared.mount)


def is_nfs_server(plan: Plan, evidence: Evidence, host: Node) -> bool:
    """Whether a node has the shared folder on a disk of its own, and another node mounts it from there."""
    mount = _shared_mount(plan, evidence, host)
    if not mount or mount["fstype"] not in _LOCAL_TYPES:
        return False
    links = evidence[f"facts/{host.name}"].get("links", [])
    own = {entry["local"] for link in links for entry in link["addr_info"]}
    others = (_shared_mount(plan, evidence, other) for other in plan.in_service())
    return any(_option(other, "addr") in own for other in others if other)


def other_than_shared(plan: Plan, evidence: Evidence, host: Node) -> str | None:
    """Say what a node has on the shared file system's mount point, if that is something else."""
    described, mount = plan.cluster.storage.shared, _shared_mount(plan, evidence, host)
    assert described
    # A stand-in is a local folder by nature, and its results are labelled as a stand-in's.
    if not mount or "storage" in (evidence[f"facts/{host.name}"].get("stand_ins") or ()):
        return None
    if described.kind == "scale" and mount["fstype"] != "gpfs":
        return f"{described.mount} is another file system ({mount['fstype']}) than Storage Scale's"
    if mount["fstype"] in _LOCAL_TYPES and len(plan.in_service()) > 1 and not is_nfs_server(plan, evidence, host):
        return f"{described.mount} is a local file system ({mount['fstype']}), which no other node mounts"
    return None


def shared(plan: Plan, evidence: Evidence, host: Node) -> Result:
    assert plan.cluster.storage.shared
    folder = plan.cluster.storage.shared.mount
    mount = _visible(fact(evidence, host.name, "mounts"), folder)
    if other := other_than_shared(plan, evidence, host):
        return failed("storage.other_mount", other)
    return _writable(mount, folder, "storage.unmounted")


def _as_described(mount: Mount | None, wanted: dict[str, Any]) -> Result:
    folder, kinds = wanted["path"], NFS if wanted["type"] in NFS else (wanted["type"],)
    if mount and wanted["type"] != "none" and mount["fstype"] not in kinds:
        return failed("storage.other_mount", f"{folder} is of the type {mount['fstype']}, not {wanted['type']}")
    if mount and "proto=rdma" in wanted["options"] and _option(mount, "proto") != "rdma":
        return failed("mounts.tcp", f"{folder} is mounted over {_option(mount, 'proto')}, not RDMA")
    if mount and "ro" in ",".join(wanted["options"]).split(","):
        return passed(f"{folder} is mounted ({mount['fstype']})")
    return _writable(mount, folder, "storage.unmounted")


def others(plan: Plan, evidence: Evidence, host: Node) -> Result:
    present = fact(evidence, host.name, "mounts")
    results = [_as_described(_visible(present, wanted["path"]), wanted) for wanted in of_host(plan, host)]
    return next((r for r in results if r.code), passed("; ".join(result.message for result in results)))


CHECKS = [
    on_each_host("scratch", scratch, "scratch"),
    on_each_host("shared", shared, "storage"),
    on_each_host("mounts", others, "mounts"),
]
