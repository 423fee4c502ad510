#!/usr/bin/python
"""Decides whether a node may be converged. It changes nothing."""

import json
import platform
import re
from functools import partial
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import kubernetes_version as versions
from ..module_utils import pending, secure_boot

DOCUMENTATION = """
module: preflight
short_description: Refuse a node that Rackwright must not converge
description:
  - Gives every reason at once, and warns of changes that are pending on the node.
options:
  layers: {description: The layers that will be built on this node., type: list, elements: str, default: []}
  takeover: {description: The layers in which foreign work may be replaced., type: list, elements: str, default: []}
  ports: {description: The Ethernet ports that must exist., type: list, elements: str, default: []}
  infiniband_driver: {description: The InfiniBand stack that is to be installed., type: str, default: inbox}
  gpu_kernel: {description: The kernel that the GPU driver is built for. By default the running one., type: str}
  gpu_limits:
    description: Each refuses the kernels from C(kernel_from) up to C(kernel_below) on a C(system), with its C(reason).
    type: list
    elements: dict
    default: []
  scale_limits: {description: The same for Storage Scale., type: list, elements: dict, default: []}
  minio_drives: {description: The number of drives in the whole MinIO pool., type: int}
  minio_mount: {description: The folder under which MinIO's drives are mounted., type: str, default: /srv/minio}
  kubernetes_identity: {description: What cannot change once the node has joined., type: dict, default: {}}
  scheduler: {description: The one that is to run this node's jobs., type: str, choices: [kubernetes, slurm]}
"""
EXAMPLES = """
- name: Refuse a node that has a GPU driver of another's
  rackwright.cluster.preflight:
    layers: [base, gpu]
    ports: [eno1]
"""

ARGUMENTS = {
    "layers": {"type": "list", "elements": "str", "default": []},
    "takeover": {"type": "list", "elements": "str", "default": []},
    "ports": {"type": "list", "elements": "str", "default": []},
    "infiniband_driver": {"type": "str", "default": "inbox"},
    "gpu_kernel": {"type": "str"},
    "gpu_limits": {"type": "list", "elements": "dict", "default": []},
    "scale_limits": {"type": "list", "elements": "dict", "default": []},
    "minio_drives": {"type": "int"},
    "minio_mount": {"type": "str", "default": "/srv/minio"},
    "kubernetes_identity": {"type": "dict", "default": {}},
    "scheduler": {"type": "str", "choices": ["kubernetes", "slurm"]},
}
SUPPORTED = ("ubuntu-22.04", "ubuntu-24.04", "debian-12", "debian-13")


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def _system_name(root: Path) -> str:
    release = dict(re.findall(r'^(\w+)="?([^"\n]*)', _text(root / "etc/os-release"), re.MULTILINE))
    return f"{release.get('ID')}-{release.get('VERSION_ID')}"


def _system(root: Path) -> list[str]:
    name = _system_name(root)
    return [] if name in SUPPORTED else [f"{name} is not supported. Install one of: {', '.join(SUPPORTED)}."]


def _foreign(layer: str, what: str, params: dict[str, Any]) -> list[str]:
    if layer in params["takeover"]:
        return []
    return [
        f"Rackwright did not write {what}. Add '{layer}' to the site's takeover, or set layers.{layer} to external."
    ]


def _ethernet(root: Path, params: dict[str, Any]) -> list[str]:
    reasons = []
    present = sorted(path.name for path in (root / "sys/class/net").iterdir())
    if absent := [port for port in params["ports"] if port not in present]:
        reasons.append(
            f"There is no port {', '.join(absent)}. Set the group's 'interfaces' from: {', '.join(present)}."
        )
    ifupdown = [root / "etc/network/interfaces", *root.glob("etc/network/interfaces.d/*")]
    if used := [path for path in ifupdown if re.search(r"^\s*iface\s+(?!lo\s)", _text(path), re.MULTILINE)]:
        reasons.append(
            f"ifupdown runs this node's network ({used[0]}). Move it to netplan, or set layers.ethernet to external."
        )
    if others := sorted(str(path) for path in root.glob("etc/netplan/*.yaml") if "rackwright" not in path.name):
        reasons += _foreign("ethernet", ", ".join(others), params)
    return reasons


def _has_our_ofed(root: Path) -> bool:
    """The role's file names DOCA-OFED before it is installed, and the package is held afterwards."""
    modules = _text(root / "etc/modules-load.d/rackwright-infiniband.conf")
    is_held = "Package: doca-ofed\nStatus: hold " in _text(root / "var/lib/dpkg/status")
    return "doca-ofed" in modules or bool(modules and is_held)


def _infiniband(root: Path, params: dict[str, Any]) -> list[str]:
    """The inbox stack replaces nothing, so only DOCA-OFED can be in another's way."""
    ofed = root / "usr/bin/ofed_info"
    if params["infiniband_driver"] == "inbox" or not ofed.exists() or _has_our_ofed(root):
        return []
    return _foreign("infiniband", f"the OFED that {ofed} belongs to", params)


def _outside(root: Path, kernel: str, limits: list[dict[str, Any]]) -> list[str]:
    numbers = [int(number) for number in re.findall("[0-9]+", kernel)[:3]]
    if "-nvidia" in kernel or (root / "usr/bin/ofed_info").exists():
        limits = [limit for limit in limits if not limit.get("unless_peer_memory")]
    return [
        f"This node has {_system_name(root)} with Linux {kernel}, and {limit['reason']}."
        for limit in limits
        if limit["kernel_from"] <= numbers < limit["kernel_below"] and _system_name(root).startswith(limit["system"])
    ]


def _gpu(root: Path, params: dict[str, Any]) -> list[str]:
    reasons = _outside(root, params["gpu_kernel"] or platform.release(), params["gpu_limits"])
    if (root / "etc/dgx-release").exists():  # It keeps its own driver, which NVIDIA has signed.
        return reasons
    if (root / "usr/bin/nvidia-uninstall").exists():
        reasons.append("NVIDIA's .run installer put a driver here, which no package can replace. Run nvidia-uninstall.")
    elif not (root / "etc/modprobe.d/rackwright-gpu.conf").exists():
        found = [path for name in ("usr/bin/nvidia-smi", "sys/module/nvidia") if (path := root / name).exists()]
        reasons += _foreign("gpu", f"the NVIDIA driver that {found[0]} belongs to", params) if found else []
    if secure_boot.is_on(root) and not secure_boot.trusts_dkms(root):
        reasons.append(
            "Secure Boot is on, and would refuse the NVIDIA modules, since it trusts no key that DKMS signs with. "
            f"Install dkms, enrol {secure_boot.dkms_certificate(root)} with `mokutil --import`, or turn it off."
        )
    return reasons


def _minio(root: Path, params: dict[str, Any]) -> list[str]:
    reasons = []
    if platform.machine() != "x86_64":
        reasons.append(f"MinIO is pinned for x86_64, and this node is {platform.machine()}.")
    units = [path for folder in ("etc", "lib") if (path := root / folder / "systemd/system/minio.service").exists()]
    if units and not (root / "etc/minio/root.env").exists():
        reasons += _foreign("minio", str(units[0]), params)
    for layout in root.glob(f"{params['minio_mount'].lstrip('/')}/*/.minio.sys/format.json"):
        try:
            drives = sum(map(len, json.loads(layout.read_text())["xl"]["sets"]))
        except (OSError, ValueError, KeyError):
            continue  # A damaged drive must not block the converge of a healthy pool.
        if params["minio_drives"] not in (None, drives):
            reasons.append(
                f"The MinIO pool was made with {drives} drives, and would not start with {params['minio_drives']}. "
                "Put storage.s3.nodes and their data_disks back as they were."
            )
        break
    return reasons


def _storage(root: Path, params: dict[str, Any]) -> list[str]:
    reasons = _outside(root, platform.release(), params["scale_limits"])
    if (root / "var/mmfs/gen/mmsdrfs").exists() and not (root / "etc/profile.d/rackwright-scale.sh").exists():
        reasons += _foreign("storage", "the Storage Scale cluster in /var/mmfs/gen/mmsdrfs", params)
    if secure_boot.is_on(root):
        reasons.append("Secure Boot is on, and would refuse the modules that mmbuildgpl makes. Turn it off.")
    return reasons


def _foreman(root: Path, params: dict[str, Any]) -> list[str]:
    if "foreman" in params["takeover"] or (root / "etc/rackwright/foreman-server").exists():
        return []
    servers = ("usr/sbin/dhcpd", "usr/sbin/kea-dhcp4", "etc/foreman/settings.yaml")
    found = [f"/{path}" for path in servers if (root / path).exists()]
    dnsmasq = [root / "etc/dnsmasq.conf", *root.glob("etc/dnsmasq.d/*")]
    found += [str(path) for path in dnsmasq if re.search(r"^\s*dhcp-range", _text(path), re.MULTILINE)]
    remedy = "Add 'foreman' to the site's takeover, or give foreman.url."
    return [f"Rackwright did not set up the DHCP server or Foreman that {path} belongs to. {remedy}" for path in found]


def _built_by_others(layer: str, theirs: str, ours: str, root: Path, params: dict[str, Any]) -> list[str]:
    found = sorted(root.glob(theirs))
    return _foreign(layer, str(found[0]), params) if found and not (root / ours).exists() else []


def _kubernetes(root: Path, params: dict[str, Any]) -> list[str]:
    reasons = _built_by_others("kubernetes", "etc/kubernetes/kubelet.conf", "etc/rackwright/kubernetes", root, params)
    if _system_name(root) == "debian-12":
        reasons.append("Debian 12's containerd has no CDI, by which pods get their GPUs. Install Debian 13 or Ubuntu.")
    if (root / "etc/rackwright/kubernetes/stopped").exists():
        reasons.append("A restore was cut off, and has left the API stopped. Run playbooks/restore.yml again.")
    joined = json.loads(_text(root / "etc/rackwright/kubernetes/joined.json") or "{}")
    return reasons + [
        f"The node joined Kubernetes with {key} {joined[key]}, which a converge cannot change to {value}. Put it back."
        for key, value in params["kubernetes_identity"].items()
        if joined.get(key, value) != value and not (key == "version" and versions.is_one_step_up(joined[key], value))
    ]


def _slurm(root: Path, params: dict[str, Any]) -> list[str]:
    signs = ("etc/slurm/slurm*.conf", "etc/default/slurm*", "etc/mysql/mariadb.conf.d/50-server.cnf")
    reasons = [
        reason for sign in signs for reason in _built_by_others("slurm", sign, "etc/rackwright/slurm", root, params)
    ]
    if _system_name(root) in ("ubuntu-22.04", "debian-12"):
        reasons.append(f"The Slurm of {_system_name(root)} is older than 23.11. Install Debian 13 or Ubuntu 24.04.")
    return reasons


def _other_scheduler(root: Path, params: dict[str, Any]) -> list[str]:
    """Two schedulers would each hand out the same GPUs."""
    marks = {"kubernetes": ("Slurm", "slurm/joined"), "slurm": ("Kubernetes", "kubernetes/joined.json")}
    other, mark = marks.get(params.get("scheduler", ""), ("", ""))
    if other and (root / "etc/rackwright" / mark).exists():
        return [f"The node is still in {other}. To change its scheduler, run playbooks/move.yml."]
    return []


def refusals(root: Path, params: dict[str, Any]) -> list[str]:
    reasons = _system(root) + _other_scheduler(root, params)
    rules = {"ethernet": _ethernet, "infiniband": _infiniband, "gpu": _gpu, "minio": _minio}
    rules |= {"storage": _storage, "foreman": _foreman, "kubernetes": _kubernetes, "slurm": _slurm}
    signs = {"postgresql": "etc/postgresql/*/*", "registry": "etc/docker/registry/config.yml"}
    for layer, theirs in (signs | {"monitoring": "etc/default/prometheus*"}).items():
        rules[layer] = partial(_built_by_others, layer, theirs, f"etc/rackwright/{layer}")
    for layer, rule in rules.items():
        if layer in params["layers"]:
            reasons += rule(root, params)
    return list(dict.fromkeys(reasons))


if __name__ == "__main__":
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    if found := refusals(Path("/"), module.params):
        module.fail_json(msg="\n".join(found))
    waiting = pending.outstanding()
    for entry in waiting:
        module.warn(f"Pending on {platform.node()}: {pending.describe(entry)}")
    module.exit_json(changed=False, pending=waiting)
