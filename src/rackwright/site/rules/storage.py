"""Rules about Storage Scale, ingest and the racks' caches."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from rackwright.base.versions import numbers
from rackwright.site import gpu_versions as known
from rackwright.site.model import Cluster
from rackwright.site.problems import Place, Problem, suggest
from rackwright.site.ranges import expand
from rackwright.site.rules.layers import unknown_teams
from rackwright.site.rules.subject import Subject
from rackwright.site.scale import Fileset, Owner

_SCALE: Place = ("storage", "scale")
_OWNER = (*_SCALE, "owner")
_MOST_QUORUM_NODES = 9
_AUTHENTICATION_NEEDS = {
    "userdefined": (),
    "ldap": ("servers", "user", "base_dn", "netbios_name"),
    "ad": ("servers", "user", "netbios_name", "unix_ids"),
}
Misfit = tuple[Place, str, str]


def _teams_buckets(cluster: Cluster) -> list[str]:
    return [name for name, bucket in cluster.buckets().items() if bucket.team]


def _managed(cluster: Cluster) -> Iterator[Misfit]:
    scale, version = cluster.storage.scale, cluster.versions.scale or ""
    assert scale
    if not scale.accept_licence:
        message = "every node gets a Storage Scale licence designation"
        yield _SCALE, message, "If the site holds the licences, add 'accept_licence: true'."
    if not re.fullmatch(r"[0-9]{1,2}(\.[0-9]{1,3}){2,3}", version):
        yield ("versions", "scale"), "the storage layer needs versions.scale", "Give it as 5.2.3 or 5.2.3.1."
    elif cluster.layers.gpu != "managed":  # Else the rules of the GPU stack say it.
        oldest = known.OLDEST_KERNELS.get(cluster.versions.os or "", "")
        kernel = max((numbers(cluster.for_group(n).versions.kernel or oldest) for n in cluster.groups), default=())
        for limit in [limit for limit in known.build_limits("scale", version) if limit.kernel_from <= kernel][-1:]:
            yield ("versions", "scale"), limit.reason, "Change the version, or the nodes' kernel."


def layer(subject: Subject) -> Iterator[Problem]:
    cluster, storage = subject.cluster, subject.cluster.storage
    if storage.scale and not (storage.shared and storage.shared.kind == "scale"):
        message = "storage.scale describes a shared file system of another kind"
        yield subject.problem(_SCALE, message, "Give storage.shared a mount and 'kind: scale'.")
    if cluster.layers.storage == "managed" and storage.scale:
        yield from (subject.problem(*misfit) for misfit in _managed(cluster))
    elif cluster.layers.storage == "managed" and not subject.written(*_SCALE):
        remedy = "Add storage.scale, or set it to external. Rackwright mounts any other under storage.mounts."
        yield subject.problem(("layers", "storage"), "only Storage Scale can be managed", remedy)


def clients(subject: Subject) -> Iterator[Problem]:
    scale = subject.cluster.storage.scale
    if not (scale and subject.all_groups_valid()):
        return
    servers = {n.name: n for n in subject.nodes if n.state in ("active", "maintenance") and not n.hardware.appliance}
    if off := [name for name, node in servers.items() if scale.network not in node.addresses]:
        message = f"{off[0]} has no address on the network '{scale.network}'"
        yield subject.problem((*_SCALE, "network"), message, "Choose a network that every node is on.")
    quorum = expand(scale.quorum) if scale.quorum else [n.name for n in servers.values() if n.role == "management"]
    place = (*_SCALE, "quorum")
    if absent := [name for name in quorum if name not in servers]:
        remedy = suggest(absent[0], servers, "Name nodes that are active or in maintenance.")
        yield subject.problem(place, f"quorum node {absent[0]} is no server in service", remedy)
    elif len(quorum) % 2 == 0 or len(quorum) > _MOST_QUORUM_NODES:
        yield subject.problem(place, f"there are {len(quorum)} quorum nodes", "Name 1, 3, 5, 7 or 9 in 'quorum'.")
    elif 2 * sum(servers[name].state == "active" for name in quorum) < len(quorum):
        message = f"most of the quorum nodes {', '.join(quorum)} are in maintenance, which loses quorum"
        yield subject.problem(place, message, "Take fewer out at once.")
    if (scale.cluster or subject.cluster.domain) == scale.owner.cluster:
        message = f"both Scale clusters are called {scale.owner.cluster}"
        yield subject.problem((*_OWNER, "cluster"), message, "Name the clients' in storage.scale.cluster.")


def _fileset(cluster: Cluster, owner: Owner, name: str, fileset: Fileset) -> Iterator[Misfit]:
    path, others = owner.path(name), {owner.path(other) for other in owner.filesets if other != name}
    if name == "root":
        yield (), "the fileset 'root' is the file system's own", "Rename it."
    if path in others:
        yield ("path",), f"two filesets are at {path}", "Give each a path of its own."
    elif "/" in path and str(PurePosixPath(path).parent) not in others:
        yield ("path",), f"no fileset is the parent of {path}", "Describe the parent as a fileset too."
    if fileset.worm and fileset.worm.mode.startswith("compliant") and fileset.worm.irreversible_for != name:
        message = f"in mode {fileset.worm.mode} not even root can delete a retained file or {name} itself, ever after"
        yield ("worm",), message, f"To consent, add 'irreversible_for: {name}'."
    if fileset.pool and not owner.pools:
        yield ("pool",), "there is no policy without the owner's pools", "Add 'pools: {hot: NAME}' to the owner."
    if fileset.cold_after_days and not (owner.pools and owner.pools.cold not in (None, fileset.pool, owner.pools.hot)):
        yield ("cold_after_days",), "there is no other pool to move to", "Name it in the owner's pools.cold."
    for key in (key for key in ("nfs", "smb") if getattr(fileset, key) and not owner.protocols):
        yield (key,), "there is no protocol node to export it", "Add 'protocols' to the owner."
    if copy := fileset.s3_copy:
        if fileset.worm:
            yield ("s3_copy",), "an AFM fileset cannot be WORM", "Lock the bucket instead."
        if not owner.gateways:
            yield ("s3_copy",), "there is no node to make the copy", "Add 'gateways' to the owner."
        if not (copy.endpoint or copy.bucket in _teams_buckets(cluster)):
            yield ("s3_copy",), f"no team of the site owns a bucket {copy.bucket}", "Add it, or give an 'endpoint'."
        elif not copy.endpoint and copy.bucket in cluster.ingested():
            yield ("s3_copy",), f"{copy.bucket} is ingested too, so files would go round", "Use another bucket."


def layout(subject: Subject) -> Iterator[Problem]:
    if not subject.cluster.storage.scale:
        return
    owner = subject.cluster.storage.scale.owner
    for name, fileset in owner.filesets.items():
        place = (*_OWNER, "filesets", name)
        yield from unknown_teams(subject, (*place, "team"), [fileset.team] if fileset.team else [])
        for where, message, remedy in _fileset(subject.cluster, owner, name, fileset):
            yield subject.problem((*place, *where), message, remedy)
    if owner.protocols:
        login, place = owner.protocols.authentication, (*_OWNER, "protocols", "authentication")
        for key in _AUTHENTICATION_NEEDS[login.type]:
            if not (getattr(login, key) or subject.written(*place, key)):
                yield subject.problem(place, f"authentication by {login.type} needs '{key}'", "Add it.")


def ingest(subject: Subject) -> Iterator[Problem]:
    cluster, storage = subject.cluster, subject.cluster.storage
    if not storage.ingest:
        return
    if missing := [key for key in ("shared", "s3") if not getattr(storage, key)]:
        if not subject.written("storage", missing[0]):
            yield subject.problem(("storage", "ingest"), f"ingest needs storage.{missing[0]}", "Describe it.")
        return
    owned, folders = _teams_buckets(cluster), cluster.ingested()
    filesets = [storage.scale.owner.path(name) for name in storage.scale.owner.filesets] if storage.scale else []
    for bucket, folder in folders.items():
        place = ("storage", "ingest", "buckets", bucket)
        if bucket not in owned:
            remedy = suggest(bucket, owned, "Give the bucket a team.")
            yield subject.problem(place, f"no team owns a bucket {bucket}", remedy)
        elif any(PurePosixPath(folder).is_relative_to(folders[other]) for other in folders if other != bucket):
            yield subject.problem(place, f"{folder} takes another bucket's files too", "Use folders side by side.")
        elif any(PurePosixPath(path).is_relative_to(folder) for path in filesets):
            message = f"{folder} is a fileset, and a file cannot be moved into it whole"
            yield subject.problem(place, message, f"Use a folder in it, such as {folder}/incoming.")


def caches(subject: Subject) -> Iterator[Problem]:
    cluster, storage, place = subject.cluster, subject.cluster.storage, ("storage", "s3", "cache")
    if not (storage.s3 and storage.s3.cache and cluster.layers.blob_cache != "off" and subject.all_groups_valid()):
        return
    for layer in (layer for layer in ("ca", "minio") if getattr(cluster.layers, layer) == "off"):
        yield subject.problem(place, f"a cache needs the layer {layer}", "Set that to managed or external.")
    servers = {node.name: node for node in subject.nodes if not node.hardware.appliance}
    named = sorted(storage.s3.cache.names())
    if absent := [name for name in named if name not in servers]:
        remedy = suggest(absent[0], servers, "Name nodes of a group.")
        yield subject.problem((*place, "nodes"), f"there is no server {absent[0]}", remedy)
    elif off := [n for n in named if servers[n].state == "active" and storage.s3.network not in servers[n].addresses]:
        message = f"{off[0]} has no address on S3's network '{storage.s3.network}'"
        yield subject.problem((*place, "nodes"), message, "Name a node that has one.")
    folder, shared = PurePosixPath(storage.s3.cache.folder), [storage.shared.mount] if storage.shared else []
    for other in (storage.scratch_mount, "/tmp", "/var/tmp", "/dev/shm", "/home", *storage.mounts, *shared):
        if folder.is_relative_to(other):
            message = f"users can write to {other}, and so could take the cache's place and read all teams' blobs"
            yield subject.problem((*place, "folder"), message, "Name a folder that is root's alone, on a local disk.")
            break


RULES = (layer, clients, layout, ingest, caches)
