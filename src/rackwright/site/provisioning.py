"""The BMC and Foreman settings in cluster.yml. The docstrings here become the help text that editors show."""

from ipaddress import IPv4Address
from typing import Annotated, Literal

from pydantic import Field

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, OneOrMore, Section

UBUNTU_RELEASES = {"ubuntu-22.04": "jammy", "ubuntu-24.04": "noble"}
Label = Annotated[str, f.matching(r"[\w(][\w ()./+:@-]{0,127}", "letters, digits, spaces and simple punctuation")]
PlainUrl = Annotated[str, f.matching(r"http://[\w.:-]+/[\w./+-]*[\w]/?", "the form http://HOST/FOLDER")]


class Bmcs(Section):
    protocol: AnyCase[Literal["redfish", "ipmi"]] = "redfish"
    user: Label = "admin"
    """The account that the BMCs are delivered with."""
    users: dict[f.GroupName, Label] = {}
    """For each group whose BMCs are delivered with another account, that account. Dell's is root."""
    firmware: dict[f.GroupName, dict[Label, Label]] = {}
    """For each group, the version of each component, by its Redfish id or name. IPMI knows only `BMC`."""

    def user_of(self, group: str) -> str:
        return self.users.get(group, self.user)


class Server(Section):
    """A host outside the cluster, on the management network, that has an operating system already."""

    name: f.Name
    address: IPv4Address
    interface: f.Interface
    """Its port on that network, where it serves DHCP."""
    verify_bmc_certificates: bool = True
    """Foreman's own power buttons then refuse a BMC with a factory certificate. Installations do not use them."""


class DgxOs(Section):
    groups: Annotated[OneOrMore[f.GroupName], Field(min_length=1)]
    medium: PlainUrl
    autoinstall: str
    """NVIDIA's autoinstall file for these servers, copied from the ISO. Relative to the site's folder."""


class Foreman(Section):
    server: Server | None = None
    """The host that Rackwright installs Foreman on."""
    url: f.HttpsUrl | None = None
    """In place of `server`: a Foreman that exists."""
    ca_file: str | None = None
    """The CA of that Foreman's certificate, relative to the site's folder."""
    user: Label = "admin"
    proxy: f.Domain | None = None
    """The smart proxy that has DHCP, TFTP and BMC. By default the server itself."""
    organization: Label = "Default Organization"
    location: Label = "Default Location"
    os: AnyCase[Literal["ubuntu-22.04", "ubuntu-24.04"]] | None = None
    """By default versions.os."""
    medium: PlainUrl
    """Ubuntu's server ISO, unpacked. The ISO itself must be at the same address with .iso added."""
    dgx_os: DgxOs | None = None
    authorized_keys: str | None = None
    """A file of the public keys that may log in as ssh_user, relative to the site's folder."""
    batch: Annotated[int, Field(ge=1, le=1024)] = 16
    """How many hosts install at once."""
    timeout_s: Annotated[int, Field(ge=10, le=86_400)] = 3600
    """For one host, from power-on until it answers SSH."""
