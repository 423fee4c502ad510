"""The Kubernetes settings in cluster.yml. The docstrings here become the help text that editors show."""

from ipaddress import IPv4Address
from typing import Annotated, Literal

from pydantic import Field

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, Section

VERSIONS = ("1.33.4", "1.34.3")
"""Those that downloads.json pins. Any later one needs kubernetes.checksums."""
OLDEST = (1, 33)
RELEASES = "https://dl.k8s.io"

ImageName = Literal[
    "pause",
    "etcd",
    "coredns",
    "kueue",
    "nvidia-device-plugin",
    "rdma-device-plugin",
    "pytorch",
    "triton",
    "pytorch-volta",
    "triton-volta",
]
_REFERENCE = r"[a-z0-9-]+(\.[a-z0-9-]+)+(:\d+)?(/[a-z0-9][a-z0-9._-]*)+:\w[\w.-]*(@sha256:[0-9a-f]{64})?"
ImageReference = Annotated[str, f.matching(_REFERENCE, "the form REGISTRY/PATH:TAG, with or without @sha256:DIGEST")]
Variable = Annotated[str, f.matching(r"[A-Za-z_]\w*", "the name of an environment variable")]
Setting = Annotated[int | bool | str, Field(union_mode="left_to_right")]  # The loader gives every value as text.
Release = Annotated[str, f.matching(r"1\.[0-9]{1,3}\.[0-9]{1,3}", "a full version, such as 1.36.4")]
Sha256 = Annotated[AnyCase[str], f.matching(r"[0-9a-f]{64}", "a SHA-256 of 64 hexadecimal digits")]


def release_path(version: str, program: str) -> str:
    """Where a program is under RELEASES. Its checksum is beside it, with .sha256 added."""
    return f"release/v{version}/bin/linux/amd64/{program}"


class Checksums(Section):
    """The SHA-256 of each program of a release, for x86-64."""

    kubeadm: Sha256
    kubelet: Sha256
    kubectl: Sha256


class Tuning(Section):
    """Settings in the programs' own words. A key replaces Rackwright's, and its first dot goes one level down."""

    kubelet: dict[f.Word, Setting] = Field(default={})
    kube_proxy: dict[f.Word, Setting] = Field(default={})
    """It is read only when the cluster is founded."""
    containerd: dict[Variable, Setting] = Field(default={})
    """Of its CRI plugin."""


class Kubernetes(Section):
    """The version is versions.kubernetes. The management nodes are the control planes."""

    address: IPv4Address | None = None
    """A free address on the management network. It moves to a control plane whose API answers.
    Only an external Kubernetes goes without."""
    checksums: dict[Release, Checksums] = Field(default={})
    """By version. A release that is listed here is taken from the Kubernetes project."""
    pod_network: AnyCase[Literal["routed", "external"]] = "routed"
    """With `external` the site installs a CNI plugin of its own, which finds each node's subnet in its podCIDR."""
    bgp_asn: Annotated[int, Field(ge=1, lt=2**32 - 1)] = 64512
    reserved_gib: f.Count = 8
    """Memory that pods cannot have, beside the Storage Scale pagepool."""
    database_node: f.Name | None = None
    """The management node that is PostgreSQL's first primary, or that runs an external one. By default the first."""
    datasets: f.Subfolder | None = None
    """What every team mounts read-only. By default the fileset, or else the folder, `datasets`."""
    environment: dict[Variable, Annotated[str, f.editors_allow({"type": "number"})]] = Field(default={})
    """Variables for every job, such as NCCL's and UCX's."""
    images: dict[ImageName, ImageReference] = Field(default={})
    """Replacements for those in images.json. Those for Volta are used only in a site that has Blackwell too."""
    inference_probe: bool = True
    """Keep a Triton with a tiny model on a management node, for validation to measure."""
    tuning: Tuning = Tuning()

    def checksums_of(self, version: str | None) -> dict[str, str]:
        """By program, or none if downloads.json is to pin the release."""
        return self.checksums[version].model_dump() if version in self.checksums else {}
