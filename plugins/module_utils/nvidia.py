"""The names of NVIDIA's packages, which differ by vendor, system and branch."""

import re
from collections.abc import Collection
from typing import Any

# Only one of each can be at work on a node.
_EXCLUSIVE = re.compile(r"nvidia-(.*kernel.*-dkms|dkms.*|fabricmanager(-[0-9]+)?)")
PATTERNS = ("*nvidia*", "libnv*", "libcuda*", "cuda-drivers*", "libxnvctrl*")
"""Every package that is released with the driver has one of these names."""
DCGM_3, DCGM_4 = "datacenter-gpu-manager", "datacenter-gpu-manager-4"
DCGM_EXPORTER = "datacenter-gpu-manager-exporter"


def branch(version: str) -> int:
    return int(version.partition(".")[0])


def pin(version: str) -> str:
    """apt's preference for this version of the driver."""
    return f"Package: {' '.join(PATTERNS)}\nPin: version {version}-*\nPin-Priority: 1001\n"


def driver_packages(params: dict[str, Any], system: str) -> list[str]:
    """Those that must have exactly the driver's version. The first holds the kernel modules."""
    number, kind = branch(params["version"]), ("-open" if params["modules"] == "open" else "")
    own = params["source"] == "nvidia"
    if system == "debian" and own:
        names = [f"nvidia-kernel{kind}-dkms", "nvidia-driver-cuda"]
    elif system == "debian":
        names = [f"nvidia{kind}-kernel-dkms", "nvidia-smi", "libcuda1"]
    elif own:
        names = [f"nvidia-{part}{f'-{number}' if number < 590 else ''}{kind}" for part in ("dkms", "driver")]
    else:
        names = [f"nvidia-{part}-{number}-server{kind}" for part in ("dkms", "headless")]
        names.append(f"nvidia-utils-{number}-server")
    if params["nvswitch"]:
        suffix = "" if own and number >= 580 else f"-{number}"
        names += [f"nvidia-fabricmanager{suffix}", f"libnvidia-nscq{suffix}"]
    return names


def companions(params: dict[str, Any], system: str, kernel: str) -> list[str]:
    """What the driver needs, in any version. A Blackwell's NVSwitches are run by a subnet manager of their own."""
    nvlink5 = params["nvswitch"] and params["architecture"] == "blackwell"
    return [
        f"linux-headers-{kernel.lower()}",
        *(["nvidia-persistenced"] if system == "debian" else []),
        *(["nvlsm", "infiniband-diags"] if nvlink5 else []),
    ]


def conflicts(installed: Collection[str], wanted: Collection[str]) -> list[str]:
    """The kernel modules and fabric managers of another branch or kind."""
    return [name for name in installed if _EXCLUSIVE.fullmatch(name) and name not in wanted]


def dcgm_packages(params: dict[str, Any]) -> list[str]:
    """DCGM 4. CUDA 13 does not run on Volta, and profiling metrics before Hopper need the proprietary part."""
    cuda = 13 if branch(params["version"]) >= 580 and params["architecture"] != "volta" else 12
    return [f"{DCGM_4}-cuda{cuda}", f"{DCGM_4}-proprietary", *([DCGM_EXPORTER] if params["exporter"] else [])]


def tool_packages(params: dict[str, Any], installed: Collection[str]) -> list[str]:
    """The tools that can be installed at once. DCGM 4 cannot while the node has DCGM 3, as DGX OS 6 does."""
    toolkit = ["nvidia-container-toolkit"] if params["container_toolkit"] else []
    return toolkit + (dcgm_packages(params) if params["dcgm"] and DCGM_3 not in installed else [])


def at_version(name: str, version: str) -> str:
    """As apt takes a release of DOCA: 3.1 is any 3.1.x, and 3.1.0 any build of that."""
    return f"{name}={version}{'*' if '-' in version else '-*' if version.count('.') > 1 else '.*'}"
