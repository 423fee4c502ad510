"""The storage.scale section of cluster.yml. No value here can hold a quote, a semicolon or a new line."""

from ipaddress import IPv4Address
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, OneOrMore, Section, matching

IamMode = Literal["advisory", "noncompliant", "compliant", "compliant-plus"]
Use = Literal["datasets", "projects", "homes", "scratch"]

ScaleName = Annotated[str, matching(r"[A-Za-z][\w-]{0,99}", "a letter, then letters, digits, _ and -")]
ClusterName = Annotated[str, matching(r"[A-Za-z0-9][\w.-]{0,114}", "a Scale cluster's name, as mmlscluster shows it")]
SettingName = Annotated[str, matching(r"[A-Za-z][A-Za-z0-9]{0,63}", "an attribute of mmchconfig")]
SettingValue = Annotated[
    str,
    BeforeValidator(lambda v: "yes" if v is True else "no" if v is False else str(v) if isinstance(v, int) else v),
    matching(r"\w[\w./ -]{0,1023}", "letters, digits, spaces, dots, slashes and hyphens"),
    f.editors_allow({"type": ["number", "boolean"]}),
]
DirectoryName = Annotated[
    str, matching(r"\w[\w =,.@-]{0,254}", "letters, digits, spaces and = , . @ -, as in ou=People,dc=example,dc=com")
]
Gibibytes = Annotated[int, Field(ge=1, le=2**32)]
Kept = Annotated[int, Field(ge=0, le=85)]  # Scale keeps 256 snapshots of a fileset.


class Snapshots(Section):
    """How many of each kind are kept."""

    hourly: Kept = 0
    daily: Kept = 0
    weekly: Kept = 0


class Worm(Section):
    mode: AnyCase[IamMode]
    """It can be raised, and never lowered."""
    irreversible_for: str | None = None
    """The compliant modes bind root too. Give the fileset's name here to consent."""


class S3Copy(Section):
    bucket: f.BucketName
    endpoint: f.HttpsUrl | None = None
    """By default the site's own S3."""


class NfsExport(Section):
    clients: Annotated[OneOrMore[f.Cidr], Field(min_length=1)]
    writable: bool = False


class SmbExport(Section):
    writable: bool = False


class Fileset(Section):
    use: AnyCase[Use] | None = None
    """It sets the folder's mode. By default the fileset's name, if that is one of these, and else projects."""
    path: f.Subfolder | None = None
    """Its place in the file system: at the top, or in another fileset's folder. By default its name."""
    team: f.TeamName | None = None
    quota_gib: Gibibytes | None = None
    user_quota_gib: Gibibytes | None = None
    """For each of the site's users."""
    inodes: Annotated[int, Field(ge=1024, le=2**40)] = 1_000_000
    """The most files that it holds. It is raised, and never lowered."""
    snapshots: Snapshots = Snapshots()
    worm: Worm | None = None
    pool: ScaleName | None = None
    """Where its new files go. By default the hot pool."""
    cold_after_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    """A file that nobody has read for this long moves to the cold pool."""
    s3_copy: S3Copy | None = None
    """AFM copies what is written to a bucket. Only a new fileset can get this."""
    nfs: NfsExport | None = None
    smb: SmbExport | None = None


class Pools(Section):
    hot: ScaleName
    cold: ScaleName | None = None


class Authentication(Section):
    """How the protocol nodes know their users. It is set once."""

    type: AnyCase[Literal["userdefined", "ldap", "ad"]] = "userdefined"
    servers: OneOrMore[f.Domain] = []
    user: DirectoryName | None = None
    """The bind DN, or the account that joins the domain. Its password is the secret scale_directory_password."""
    base_dn: DirectoryName | None = None
    netbios_name: Annotated[str, matching(r"[A-Za-z][A-Za-z0-9-]{0,14}", "up to 15 letters and digits")] | None = None
    unix_ids: Annotated[str, matching(r"[\w-]+\(\d+-\d+\)", "the form DOMAIN(1000-59999)")] | None = None
    """For ad: the ids that are taken from the directory's own attributes, so that they equal the nodes'."""
    tls: bool = True
    """For ldap. Scale takes the CA from /var/mmfs/tmp/ldap_cacert.pem, which its admin puts there."""


class Protocols(Section):
    nodes: Annotated[OneOrMore[f.Domain], Field(min_length=1)]
    """As the owning cluster names them. They have IBM's protocol packages."""
    addresses: Annotated[OneOrMore[IPv4Address], Field(min_length=1)]
    shared_root: f.Folder
    """A folder for CES's own state, best on a small file system of its own."""
    authentication: Authentication = Authentication()


class Owner(Section):
    """The cluster that owns the file system, such as an ESS."""

    cluster: ClusterName
    file_system: ScaleName
    contacts: Annotated[OneOrMore[f.Domain], Field(min_length=1, max_length=16)]
    """Names or addresses of some of its nodes, on the daemons' network."""
    address: IPv4Address | None = None
    """A node of it where root may log in. With none, `rackwright scale requests` writes to its admin."""
    public_key_file: str | None = None
    """With no address: the id_rsa.pub that its admin sends, relative to the site's folder."""
    mount: f.MountPoint | None = None
    """Where it mounts the file system. By default where the clients do."""
    gateways: OneOrMore[f.Domain] = []
    """Its nodes that make the copies to S3."""
    pools: Pools | None = None
    """With none, the file system's policy is left alone."""
    filesets: dict[ScaleName, Fileset] = {}
    protocols: Protocols | None = None

    def path(self, fileset: str) -> str:
        return self.filesets[fileset].path or fileset

    def use(self, fileset: str) -> str:
        return self.filesets[fileset].use or (fileset if fileset in get_args(Use) else "projects")

    def junction(self, fileset: str) -> str:
        return f"{self.mount}/{self.path(fileset)}"


class Scale(Section):
    """The client cluster, of all nodes in service."""

    accept_licence: bool = False
    """Rackwright designates each node's licence with --accept, for which the site must hold them."""
    edition: AnyCase[Literal["da", "dm", "ec", "std", "adv", "dev"]] = "da"
    """As in the package gpfs.license.EDITION."""
    cluster: ClusterName | None = None
    """By default the site's domain."""
    device: ScaleName | None = None
    """What the clients call the file system. By default what its owner does."""
    network: AnyCase[Literal["management", "data", "ipoib"]] = "management"
    """Where the daemons talk TCP."""
    quorum: f.NodeRange | None = None
    """The quorum nodes, which are the admin nodes too. By default the management nodes."""
    pagepool_gib: Annotated[int, Field(ge=1, le=4096)] = 16
    """Each node's cache, in pinned memory."""
    settings: dict[SettingName, SettingValue] = {}
    """Further attributes for mmchconfig. They replace Rackwright's own."""
    owner: Owner


class Ingest(Section):
    """Objects that land in a team's bucket are copied to the shared file system."""

    every_minutes: Annotated[int, Field(ge=1, le=10_080)] = 5
    buckets: dict[f.BucketName, f.Subfolder] = {}
    """The folder that each goes to. With none, each team-NAME goes to ingest/NAME."""
