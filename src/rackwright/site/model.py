"""The shape of cluster.yml. The docstrings here become the help text that editors show."""

from ipaddress import IPv4Address
from typing import Annotated, Literal

from pydantic import Field

from rackwright.site import fields as f
from rackwright.site.acceptance import Targets, Validation
from rackwright.site.access import Access
from rackwright.site.automation import Automation
from rackwright.site.fields import AnyCase, OneOrMore, Section
from rackwright.site.gpu import GpuStack
from rackwright.site.hardware import EthernetName, Profile, shipped_names, shipped_profile
from rackwright.site.infiniband import InfiniBand
from rackwright.site.kubernetes import ImageReference, Kubernetes, Sha256
from rackwright.site.layers import Layers, Takeover
from rackwright.site.monitoring import Monitoring
from rackwright.site.mounts import Mount
from rackwright.site.networks import Network, NetworkName
from rackwright.site.provisioning import Bmcs, Foreman
from rackwright.site.ranges import expand
from rackwright.site.repair import Repair
from rackwright.site.roce import Roce
from rackwright.site.scale import Ingest, Scale
from rackwright.site.slurm import Slurm

FORMAT = 1

NodeState = Literal["active", "maintenance", "spare", "retired"]
Role = Literal["management", "gpu", "cpu", "login", "storage"]
Scheduler = Literal["kubernetes", "slurm"]
OperatingSystem = Literal["ubuntu-22.04", "ubuntu-24.04", "debian-12", "debian-13"]


class GroupVersions(Section):
    nvidia_driver: f.Version | None = None
    kernel: f.Version | None = None
    pytorch_image: ImageReference | None = None
    """The image in which validation runs its benchmarks on these nodes."""


class Group(Section):
    """Numbered nodes of one kind. Node N is address `offset + N - first_number` of every network."""

    role: AnyCase[Role]
    """Management nodes are the control planes. Jobs run on gpu and cpu nodes, and are submitted on login nodes."""
    scheduler: AnyCase[Literal[Scheduler, "none"]] | None = None
    """By default Kubernetes, or Slurm in a site that has no kubernetes section. `none` is for an adopted cluster."""
    nodes: f.NodeNames
    """A name with no number, such as head, takes a group of its own with the capacity 1."""
    profile: f.Name
    offset: f.Count
    capacity: f.Count
    """How many numbers, and so addresses, the group reserves."""
    first_number: Annotated[int, Field(ge=0)] = 1
    subnet_offset: f.Count = 10
    """In place of `offset` in a subnet of its own, or of a rack: the number of its first node there."""
    racks: f.RackRange | None = None
    per_rack: f.Count | None = None
    """Nodes in each rack, when `racks` is a range."""
    state: AnyCase[NodeState] = "active"
    interfaces: dict[EthernetName, OneOrMore[f.Interface]] = {}
    """Replaces the profile's ports on the networks that it names."""
    system_disks: OneOrMore[f.Device] | None = None
    """Replaces the profile's system disks, which an installation erases."""
    data_disks: OneOrMore[f.Device] | None = None
    """Replaces the profile's data disks."""
    versions: GroupVersions = GroupVersions()
    """Replaces the site's versions on these nodes."""


class NodeSettings(Section):
    """What differs for one node, or for a range of nodes."""

    state: AnyCase[NodeState] | None = None
    """Only active nodes are converged and validated. Every state keeps the node's number reserved."""
    scheduler: AnyCase[Scheduler] | None = None
    """Replaces its group's. After a change, run playbooks/move.yml."""
    addresses: dict[Literal["management", "bmc", "data", "ipoib"], IPv4Address] = {}
    """Addresses that the node already has, in place of derived ones."""


class Fabric(Section):
    """The shape of the InfiniBand fat tree. Beside a cables.csv, it describes the switches and how the list grows."""

    speed: AnyCase[Literal["edr", "hdr", "ndr", "xdr"]]
    switch_ports: Annotated[int, Field(ge=4, le=256)]
    levels: Annotated[int, Field(ge=2, le=3)] = 2
    rail_optimised: bool = False
    oversubscription: Annotated[float, Field(ge=1, le=16)] = 1
    """Leaf downlinks for each uplink. 1 is non-blocking."""
    split_ports: bool = False
    """A leaf port carries two half-rate links, for adapters of the switch's own generation or later."""
    storage: AnyCase[Literal["shared", "separate"]] = "shared"
    """Whether storage ports join the compute fabric or one of their own."""


class SharedFileSystem(Section):
    mount: f.MountPoint
    kind: AnyCase[Literal["scale", "other"]] = "other"
    block_size_mib: f.Rate | None = None


class ObjectLock(Section):
    """Default retention. It can be set only when the bucket is made."""

    mode: AnyCase[Literal["governance", "compliance"]] = "governance"
    days: Annotated[int, Field(ge=1, le=36_500)]
    irreversible_for: str | None = None
    """Compliance mode binds the administrator too. Give the bucket's name here to consent."""


class Bucket(Section):
    team: f.TeamName | None = None
    """The team that reads and writes it."""
    readers: OneOrMore[f.TeamName] = []
    versioning: bool = False
    object_lock: ObjectLock | None = None


class Build(Section):
    """A program to download. The file is the executable itself, for Linux on x86_64."""

    url: f.Url
    sha256: Sha256


class BlobCache(Section):
    """Caches for lazy readers of volumes. Each serves the nodes of its own rack."""

    nodes: Annotated[OneOrMore[f.NodeNames], Field(min_length=1)]
    size_gib: Annotated[int, Field(ge=1, le=50_000)] = 200
    """On each node."""
    folder: f.Folder = "/var/cache/rackwright-blobs"
    """On a local disk. Only root may be able to write to it, and to the folders above it."""

    def names(self) -> set[str]:
        return {name for entry in self.nodes for name in expand(entry)}


class S3(Section):
    nodes: f.NodeRange | None = None
    """The MinIO servers. The set cannot change once it holds data."""
    network: AnyCase[EthernetName] = "management"
    endpoint: f.HttpsUrl | None = None
    """The address of an external service."""
    build: Build | None = None
    """A maintained MinIO server, in place of the pinned one."""
    buckets: dict[f.BucketName, Bucket] = {}
    """Beside these, each team has the bucket team-NAME."""
    cache: BlobCache | None = None


class Storage(Section):
    shared: SharedFileSystem | None = None
    mounts: dict[f.MountPoint, Mount] = {}
    """What every node mounts, by mount point. One of them may be `shared`."""
    scratch_mount: f.MountPoint = "/raid"
    s3: S3 | None = None
    scale: Scale | None = None
    ingest: Ingest | None = None


class Team(Section):
    gid: f.UnixId
    gpus: f.GpuCount | None = None
    """The GPUs that it can always get, in all or by model. Teams that name none share equally what the others leave."""
    borrow_gpus: f.GpuCount | None = None
    """The most idle GPUs that it may use beyond its own, until their owner wants them. By default all."""
    folder: f.Subfolder | None = None
    """On the shared file system. By default projects/NAME."""


class User(Section):
    uid: f.UnixId
    """Also the id of the user's own group."""
    teams: OneOrMore[f.TeamName] = []
    admin: bool = False
    """Gives sudo without a password."""
    ssh_keys: OneOrMore[f.SshKey] = []


class Versions(Section):
    os: AnyCase[OperatingSystem] | None = None
    """DGX OS 6 is ubuntu-22.04, and DGX OS 7 is ubuntu-24.04."""
    kernel: f.Version | None = None
    """As `uname -r` prints it."""
    nvidia_driver: f.Version | None = None
    ofed: f.Version | None = None
    scale: f.Version | None = None
    kubernetes: f.Version | None = None


class AptSource(Section):
    url: f.Url
    suites: Annotated[OneOrMore[f.Word], Field(min_length=1)]
    """For a flat repository: `./`."""
    components: OneOrMore[f.Word] = []
    signed_by: f.Folder | None = None
    """A keyring on the node."""
    trusted: bool = False
    """Take the packages without a signature."""


class Mirror(Section):
    apt: list[AptSource] = []
    """These replace the distribution's own sources."""
    conda: f.Url | None = None
    """A copy of the conda-forge files that downloads.json lists."""
    kubernetes: f.Url | None = None
    """A copy of the Kubernetes project's downloads, for a release in kubernetes.checksums."""
    images: f.Url | None = None
    """A registry that holds each image under its first registry's name, such as nvcr.io/nvidia/pytorch."""


class Cluster(Section):
    """A Rackwright site."""

    format: Annotated[int, Field(ge=FORMAT, le=FORMAT)]
    name: f.Name
    domain: f.Domain
    state_url: f.StateUrl
    """Where the lock and the host keys live, outside the cluster."""
    secrets_file: str = "secrets.yml"
    """Relative to the site's folder."""
    ssh_user: f.Account | None = None
    """The account that Ansible logs in to. It needs sudo."""
    dns_servers: OneOrMore[IPv4Address] = []
    time_servers: OneOrMore[f.Domain] = []
    """With none, the management nodes keep time among themselves."""
    versions: Versions = Versions()
    layers: Layers = Layers()
    takeover: OneOrMore[AnyCase[Takeover]] = []
    """Layers in which Rackwright may replace what it did not build."""
    networks: dict[NetworkName, Network]
    racks: OneOrMore[f.RackRange] = []
    profiles: dict[f.Key, Profile] = {}
    groups: dict[f.GroupName, Group]
    nodes: dict[f.NodeNames, NodeSettings] = {}
    bmc: Bmcs = Bmcs()
    foreman: Foreman | None = None
    fabric: Fabric | None = None
    infiniband: InfiniBand = InfiniBand()
    roce: Roce | None = None
    gpu: GpuStack = GpuStack()
    storage: Storage = Storage()
    kubernetes: Kubernetes | None = None
    slurm: Slurm | None = None
    teams: dict[f.TeamName, Team] = {}
    users: dict[f.Account, User] = {}
    access: Access = Access()
    automation: Automation | None = None
    monitoring: Monitoring = Monitoring()
    repair: Repair = Repair()
    mirror: Mirror = Mirror()
    targets: Targets = Targets()
    validation: Validation = Validation()

    def profile_names(self) -> list[str]:
        return [*self.profiles, *shipped_names()]

    def buckets(self) -> dict[str, Bucket]:
        """The described buckets, and each team's own."""
        buckets = {f"team-{team}": Bucket(team=team) for team in self.teams}
        for name, bucket in self.storage.s3.buckets.items() if self.storage.s3 else ():
            buckets[name] = bucket.model_copy(update={"team": bucket.team or buckets.get(name, bucket).team})
        return buckets if self.storage.s3 else {}

    def ingested(self) -> dict[str, str]:
        """The buckets that are copied to the shared file system, with their folders there."""
        if not self.storage.ingest:
            return {}
        return self.storage.ingest.buckets or {f"team-{team}": f"ingest/{team}" for team in self.teams}

    def team_folder(self, team: str) -> str:
        return self.teams[team].folder or f"projects/{team}"

    def datasets_folder(self) -> str:
        owner = self.storage.scale and self.storage.scale.owner
        default = owner.path("datasets") if owner and "datasets" in owner.filesets else "datasets"
        return (self.kubernetes and self.kubernetes.datasets) or default

    def homes_folder(self) -> str:
        owner = self.storage.scale and self.storage.scale.owner
        homes = [name for name in owner.filesets if owner.use(name) == "homes"] if owner else []
        return owner.path(homes[0]) if owner and homes else "homes"

    def pagepool_gib(self) -> int:
        return self.storage.scale.pagepool_gib if self.storage.scale else 0

    def default_scheduler(self) -> Scheduler | None:
        return "kubernetes" if self.kubernetes else "slurm" if self.slurm else None

    def for_group(self, name: str) -> "Cluster":
        """The cluster with the versions that a group's nodes have."""
        own = self.groups[name].versions.model_dump(exclude_none=True, exclude={"pytorch_image"})
        return self.model_copy(update={"versions": self.versions.model_copy(update=own)}) if own else self

    def hardware(self, group: Group) -> Profile:
        """The group's profile with its own ports and disks applied; empty if the profile is unknown."""
        profile = self.profiles.get(group.profile)
        if profile is None:
            profile = shipped_profile(group.profile) if group.profile in shipped_names() else Profile()
        if self.roce:
            profile = profile.model_copy(update={"hcas": [self.roce.as_rail(hca) for hca in profile.hcas]})
        disks = group.model_dump(include={"system_disks", "data_disks"}, exclude_none=True)
        return profile.model_copy(update={"interfaces": {**profile.interfaces, **group.interfaces}, **disks})
