"""Rules about Kubernetes and the teams' shares of it."""

import re
from collections.abc import Iterator
from itertools import permutations
from pathlib import PurePosixPath

from rackwright.base.versions import numbers
from rackwright.site.kubernetes import OLDEST, RELEASES, VERSIONS, release_path
from rackwright.site.problems import Place, Problem, suggest
from rackwright.site.quotas import Pools, QuotaError
from rackwright.site.rules.subject import Subject


def needs(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    if not cluster.kubernetes or cluster.layers.kubernetes != "managed":
        return
    parts: dict[Place, object] = {
        ("kubernetes", "address"): cluster.kubernetes.address,
        ("networks", "pods"): cluster.networks.get("pods"),
        ("networks", "services"): cluster.networks.get("services"),
        ("storage", "shared"): cluster.storage.shared,
        ("storage", "s3"): cluster.storage.s3,
        ("versions", "kubernetes"): cluster.versions.kubernetes,
    }
    for place, value in parts.items():
        if not value and not subject.written(*place):
            yield subject.problem(("kubernetes",), f"Kubernetes needs {'.'.join(map(str, place))}", "Add it.")
    for layer in ("ca", "minio", "storage", "postgresql", "registry"):
        if getattr(cluster.layers, layer) == "off":
            message = f"Kubernetes needs the {layer} layer"
            yield subject.problem(("layers", layer), message, "Set it to managed or external.")
    if cluster.versions.os == "debian-12":
        message = "Debian 12's containerd has no CDI, by which pods get their GPUs"
        yield subject.problem(("versions", "os"), message, "Use Debian 13 or Ubuntu.")
    etcd = cluster.kubernetes.images.get("etcd")
    if etcd and ("/etcd:" not in etcd or "@" in etcd):
        message = "kubeadm takes only an image that is named etcd, by its tag"
        yield subject.problem(("kubernetes", "images", "etcd"), message, "Use the form REGISTRY/PATH/etcd:TAG.")


def release(subject: Subject) -> Iterator[Problem]:
    cluster, place = subject.cluster, ("versions", "kubernetes")
    version = cluster.versions.kubernetes
    if not (cluster.kubernetes and cluster.layers.kubernetes == "managed" and version):
        return
    if not re.fullmatch(r"1\.[0-9]{1,3}\.[0-9]{1,3}", version):
        yield subject.problem(place, f"'{version}' is no full version of Kubernetes", "Use the form 1.36.4.")
    elif numbers(version) < OLDEST:
        yield subject.problem(place, f"Kubernetes {version} is too old", f"Use {OLDEST[0]}.{OLDEST[1]} or later.")
    elif version not in (*VERSIONS, *cluster.kubernetes.checksums):
        remedy = (
            f"Add kubernetes.checksums: {{{version}: {{kubeadm: SHA256, kubelet: SHA256, kubectl: SHA256}}}}. "
            f"Each is at {RELEASES}/{release_path(version, 'PROGRAM')}.sha256."
        )
        yield subject.problem(place, f"Kubernetes {version} is not pinned", remedy)


def control_planes(subject: Subject) -> Iterator[Problem]:
    kubernetes = subject.cluster.kubernetes
    if not (kubernetes and subject.all_groups_valid()):
        return
    names = [n.name for n in subject.nodes if n.role == "management" and n.state in ("active", "maintenance")]
    if not names:
        yield subject.problem(("kubernetes",), "there is no control plane", "Add a group with the role management.")
        return
    if (database := kubernetes.database_node) and database not in names:
        message = f"PostgreSQL's node {database} is no management node in service"
        remedy = suggest(database, names, "Name another, or remove database_node.")
        yield subject.problem(("kubernetes", "database_node"), message, remedy)


def teams(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    if not ((cluster.kubernetes or cluster.slurm) and subject.all_groups_valid()):
        return
    try:
        Pools(subject.nodes).deal(cluster.teams)
    except QuotaError as error:
        team, key, message, remedy = error.args
        yield subject.problem(("teams", team, key), message, remedy)
    folders = {name: PurePosixPath(cluster.team_folder(name)) for name in cluster.teams}
    others = {"the datasets": PurePosixPath(cluster.datasets_folder())} | {f"team {n}": p for n, p in folders.items()}
    others["the homes"] = PurePosixPath(cluster.homes_folder())
    for (first, outer), (second, inner) in permutations(others.items(), 2):
        if inner.is_relative_to(outer) and (inner != outer or first < second):
            message = f"the folder of {second}, {inner}, lies within that of {first}"
            yield subject.problem(("teams",), message, "Give each team a 'folder' of its own.")


RULES = (needs, release, control_planes, teams)
