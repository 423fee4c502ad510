"""A file system that Rackwright mounts. The docstrings here become the help text that editors show."""

from ipaddress import IPv4Address
from typing import Annotated

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, OneOrMore, Section

NFS = ("nfs", "nfs4")


class Mount(Section):
    type: Annotated[AnyCase[str], f.matching(r"[a-z][a-z0-9._-]*", "a file system's type, such as nfs or lustre")]
    """As `mount -t` takes it. Rackwright installs NFS's client. Any other must be installed already."""
    source: Annotated[str, f.matching(r"[\w/][\w.:,@/=+-]*", "a source with no spaces, such as nas01:/export")]
    options: OneOrMore[Annotated[str, f.matching(r"[\w.:,@/=+-]+", "options such as noatime,nconnect=8")]] = []
    rdma_server: IPv4Address | None = None
    """The NFS server's address on IPoIB or on a RoCE rail. The nodes that are on that subnet mount it over RDMA."""

    def names_transport(self) -> bool:
        return any(option.partition("=")[0] in ("proto", "tcp", "rdma") for option in ",".join(self.options).split(","))
