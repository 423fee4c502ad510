"""The GPU settings in cluster.yml. The docstrings here become the help text that editors show."""

from typing import Annotated, Literal

from pydantic import Field

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, OneOrMore, Section

MigProfile = Annotated[AnyCase[str], Field(pattern=r"^[1-7]g\.[0-9]{1,3}gb([+-][a-z.]{1,8})?$")]
_ARMOURED = r"^\s*-----BEGIN PGP PUBLIC KEY BLOCK-----[A-Za-z0-9+/=:().\s-]+-----END PGP PUBLIC KEY BLOCK-----\s*$"


class Repository(Section):
    """NVIDIA's CUDA repository for the nodes' system, or a copy of it."""

    url: f.Url
    key: Annotated[str, Field(pattern=_ARMOURED)]
    """The text of its public key, which apt verifies every package against."""


class MigLayout(Section):
    nodes: f.NodeRange
    gpus: OneOrMore[Annotated[int, Field(ge=0)]] = Field(default=[])
    """Their indices. By default all."""
    instances: Annotated[OneOrMore[MigProfile], Field(min_length=1)]
    """What each of these GPUs is split into, such as [3g.40gb, 3g.40gb]."""


class GpuStack(Section):
    """The driver's version is versions.nvidia_driver."""

    packages: AnyCase[Literal["nvidia", "distribution"]] = "nvidia"
    """Whose packages of the driver to install. DGX OS keeps its own."""
    repository: Repository | None = None
    """Leave it out if the nodes' sources, or mirror.apt, have NVIDIA's packages already."""
    modules: AnyCase[Literal["auto", "open", "proprietary"]] = "auto"
    """`auto` is open from branch 560 on, except on Volta."""
    gpudirect: AnyCase[Literal["auto", "dmabuf", "peermem", "none"]] = "auto"
    """`auto` is DMA-BUF with the open modules, peermem with the others, and none without compute adapters."""
    acs: AnyCase[Literal["disable", "keep"]] = "disable"
    """ACS on the bridges above GPUs and adapters. Keep it where they are passed through to virtual machines."""
    container_toolkit: bool = True
    dcgm: bool = True
    exporter: bool = True
    """DCGM's Prometheus exporter, on port 9400."""
    diag_level: Annotated[int, Field(ge=1, le=4)] = 1
    """Of `dcgmi diag` in a validation. From 2 up it loads the GPUs. Without a managed scheduler, 2 by default."""
    mig: list[MigLayout] = Field(default=[])
    """A later entry replaces an earlier one on the GPUs that it names. MIG is off on all others."""
