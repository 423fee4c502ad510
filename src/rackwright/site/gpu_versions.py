"""Which GPUs, drivers, kernels, OFEDs and Storage Scales cannot work together.

These are outer bounds. What passes them may still be missing from its vendor's support matrix.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from rackwright.base.versions import numbers
from rackwright.site.hardware import Profile
from rackwright.site.model import Cluster

FIRST_BRANCH = {"volta": 384, "turing": 410, "ampere": 450, "ada": 520, "hopper": 520, "blackwell": 570}
LAST_VOLTA_BRANCH = 580
FIRST_OPEN_BRANCH = {"distribution": 515, "nvidia": 560}
OLDEST_KERNELS = {"ubuntu-22.04": "5.15", "debian-12": "6.1", "ubuntu-24.04": "6.8", "debian-13": "6.12"}
# From this release and before that one, a kernel module does not build on this kernel or a later one.
_BREAKS = {
    # After the backports in the changelog of Debian's nvidia-open-gpu-kernel-modules.
    "nvidia_driver": [
        ("495", "525", "6.2"),
        ("525", "525.116", "6.4"),
        ("525", "535.230", "6.13"),
        ("545", "550.142", "6.13"),
        ("545", "570.153", "6.15"),
    ],
    # These two build only on the kernels that they know, so each bound is the first release after that kernel's.
    # DOCA numbers its releases below 4, and MLNX_OFED from 4 up.
    "ofed": [
        *(("1", "2.7", "6.8"), ("1", "2.10", "6.12")),
        *(("4", "5.5", "5.15"), ("4", "24.04", "6.8"), ("4", "25.01", "6.12")),
    ],
    "scale": [("1", "5.1.3", "5.15"), ("1", "5.2", "6.8"), ("1", "5.2.2", "6.12")],
}


@dataclass(frozen=True)
class Limit:
    """Something that a node's own kernel or system decides. Preflight applies it where the site pins neither."""

    key: str
    """The version that sets it."""
    reason: str
    kernel_from: tuple[int, ...] = ()
    kernel_below: tuple[int, ...] = (10**9,)
    system: str = ""
    """It refuses the kernels in that span, on the systems whose name starts with this."""
    unless_peer_memory: bool = False
    """It spares a node that has an OFED or NVIDIA's kernel. Only preflight can see that."""

    def plain(self) -> dict[str, object]:
        return {key: list(value) if isinstance(value, tuple) else value for key, value in vars(self).items()}


@dataclass(frozen=True)
class Stack:
    """What `auto` comes to on one kind of server."""

    branch: int
    modules: str
    gpudirect: str


def stack(cluster: Cluster, hardware: Profile) -> Stack:
    assert hardware.gpus
    settings = cluster.gpu
    branch = (numbers(cluster.versions.nvidia_driver or "") or (0,))[0]
    is_open = hardware.gpus.architecture != "volta" and branch >= FIRST_OPEN_BRANCH["nvidia"]
    modules = settings.modules if settings.modules != "auto" else "open" if is_open else "proprietary"
    usual = "none" if not hardware.ports("compute") else "dmabuf" if modules == "open" else "peermem"
    return Stack(branch, modules, usual if settings.gpudirect == "auto" else settings.gpudirect)


def build_limits(key: str, version: str) -> Iterator[Limit]:
    for first, fixed, kernel in _BREAKS[key]:
        if numbers(first) <= numbers(version) < numbers(fixed):
            reason = f"{key} {version} does not build on Linux {kernel} or later, which takes {fixed} at least"
            yield Limit(key, reason, kernel_from=numbers(kernel))


def limits(cluster: Cluster, hardware: Profile) -> Iterator[Limit]:
    for key in _BREAKS:
        version = getattr(cluster.versions, key)
        if version and not (key == "nvidia_driver" and cluster.gpu.packages == "distribution"):  # Those are patched.
            yield from build_limits(key, version)
    way = stack(cluster, hardware).gpudirect
    if way == "dmabuf":
        yield Limit("kernel", "GPUDirect by DMA-BUF takes Linux 5.12 or later", kernel_below=(5, 12))
    if way == "peermem" and cluster.infiniband.driver == "inbox" and not cluster.versions.ofed:
        yield Limit("os", "nvidia-peermem needs an OFED, since Debian's kernel has no peer memory", system="debian")
    if way == "peermem" and cluster.infiniband.driver == "inbox":
        # Canonical's "NVIDIA GPUDirect over Infiniband Migration Paths".
        reason = (
            "nvidia-peermem cannot load, since Ubuntu's kernels from 6.8 on have no peer memory. "
            "Use the linux-nvidia kernel or Linux 5.15, or set infiniband.driver to doca-ofed"
        )
        yield Limit("kernel", reason, kernel_from=(6, 8), system="ubuntu", unless_peer_memory=True)
