"""Where users come from, and how they get in. The docstrings here become the help text that editors show."""

from typing import Annotated, Literal

from pydantic import Field

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, OneOrMore, Section
from rackwright.site.scale import DirectoryName

LdapUrl = Annotated[AnyCase[str], f.matching(r"ldaps?://[\w.-]+(:\d+)?/?", "the form ldaps://HOST or ldap://HOST")]
IssuerUrl = Annotated[str, f.matching(r"https://[\w.:/~%+-]+", "an https address with no query")]
Claim = Annotated[str, f.matching(r"[A-Za-z_]\w*", "the name of a claim, such as preferred_username")]


class Directory(Section):
    """The site's LDAP. Each team is its POSIX group of the same name and gid."""

    servers: Annotated[OneOrMore[LdapUrl], Field(min_length=1)]
    """With ldap://, StartTLS is demanded."""
    base_dn: DirectoryName
    bind_dn: DirectoryName | None = None
    """Its password is the secret directory_password. With none, the nodes ask anonymously."""
    layout: AnyCase[Literal["rfc2307", "rfc2307bis", "ad"]] = "rfc2307"
    """rfc2307 lists a group's members in memberUid, and the others in member."""
    ca_file: str | None = None
    """The servers' CA, relative to the site's folder. By default those that the nodes trust."""


class Oidc(Section):
    issuer: IssuerUrl
    client_id: Annotated[str, f.matching(r"\w[\w.:/@-]*", "letters, digits and . : / @ -")]
    """Of a public client that may redirect to http://localhost:8000."""
    username_claim: Claim = "preferred_username"
    """It holds the login name, and users must not be able to change it."""
    ca_file: str | None = None
    """The provider's CA, relative to the site's folder. By default the public ones."""


class Access(Section):
    directory: Directory | None = None
    oidc: Oidc | None = None
    """Users log in to Kubernetes through this provider, and their file holds no token for it."""
    kubeconfig_days: Annotated[int, Field(ge=1, le=366)] = 90
    own_certificate: bool = False
    """The ingress proxy shows the secret door_certificate: a certificate, its chain up to the root, and its key."""
