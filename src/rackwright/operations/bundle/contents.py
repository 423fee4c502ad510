"""What goes into a site's bundle."""

import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from rackwright.adapters.images import catalogue, metadata
from rackwright.base.cache import cached
from rackwright.base.paths import cache_root
from rackwright.operations.bundle import images, packages
from rackwright.operations.bundle.gather import Part, link, link_tree
from rackwright.operations.deploy import kueue_chart, provider
from rackwright.plan import Plan
from rackwright.site.kubernetes import release_path
from rackwright.site.model import Build
from rackwright.toolchain import downloads, kubernetes
from rackwright.toolchain.install import BOOTSTRAP, REQUIREMENTS, run

_FOR_BUILDS_AND_TESTS = ("go", "groovy", "java", "coredns")
_FOR_THE_LAB = ("lab-", "kubernetes-server-")
_OLD_PLATFORMS = ("manylinux2014", "manylinux2010", "manylinux1")


def conda(names: Collection[str]) -> Part:
    """These of downloads.json, and what the workflows' image is made of."""
    pins = downloads.pinned()
    wanted = {entry for name in names for entry in pins[name]} | set(metadata.conda_packages("workflows"))
    files = {f"{entry.subdir}/{entry.file}": entry for entry in sorted(wanted, key=repr)}
    return Part("conda", repr(files), lambda to: link(to, ((path, downloads.fetch(e)) for path, e in files.items())))


def _download_wheels(requirements: Path, glibc: int) -> Path:
    platforms = (*(f"manylinux_2_{minor}" for minor in range(glibc, 4, -1)), *_OLD_PLATFORMS)
    pip: list[str | Path] = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    pip += ["--no-deps", "--require-hashes", "--only-binary=:all:", "--cache-dir", cache_root() / "pip"]
    pip += [*(f"--platform={name}_x86_64" for name in platforms), "--requirement", requirements]
    return cached("wheels", f"{glibc}\n{requirements.read_text()}", lambda folder: run([*pip, "--dest", folder]))


def wheels(also: Sequence[Path] = ()) -> Part:
    """For the toolchain, our images and scripts/rwmeta. Each file has the oldest glibc 2.x that it is pinned for."""
    files = dict.fromkeys((BOOTSTRAP, REQUIREMENTS, *also), 35)
    files |= dict.fromkeys(map(metadata.requirements, ("server", "workflows", "runtime")), 34)

    def fill(folder: Path) -> None:
        for requirements, glibc in files.items():
            link_tree(folder, _download_wheels(requirements, glibc))

    return Part("wheels", repr([file.read_text() for file in files]), fill)


def charts() -> Part:
    return Part("charts", repr(kueue_chart.pinned()), lambda folder: link_tree(folder / "kueue", kueue_chart.folder()))


def kubernetes_release(version: str, checksums: Mapping[str, str], mirror: str | None) -> Part:
    """The programs of a release that the site pins."""

    def fill(folder: Path) -> None:
        for name, sha256 in checksums.items():
            link(folder, [(release_path(version, name), kubernetes.fetch(version, name, sha256, mirror))])

    return Part(kubernetes.FOLDER, repr((version, checksums)), fill)


def builds(minio: Build) -> Part:
    """The programs that the site names by URL."""
    return Part(
        "builds", minio.sha256, lambda to: link(to, [("minio", downloads.site_build("minio", minio.url, minio.sha256))])
    )


def parts(
    plan: Plan, sources: Sequence[Path] = (), also: Sequence[str] = (), without: Sequence[str] = ()
) -> list[Part]:
    """``sources`` and ``also`` are for apt, and ``without`` names images."""
    names = [
        name for name in downloads.pinned() if not (name in _FOR_BUILDS_AND_TESTS or name.startswith(_FOR_THE_LAB))
    ]
    found = [packages.part(plan, sources, also), conda(names), wheels()]
    if plan.s3 and plan.s3.build:
        found.append(builds(plan.s3.build))
    if plan.deploys:
        found += [charts(), Part("bin", provider.version(), lambda folder: link_tree(folder, provider.download()))]
    settings, version = plan.cluster.kubernetes, plan.cluster.versions.kubernetes
    if settings and version and (checksums := settings.checksums_of(version)):
        found.append(kubernetes_release(version, checksums, plan.cluster.mirror.kubernetes))
    return [*found, images.part(catalogue.pulled(plan), without)]


def not_gathered(plan: Plan) -> Mapping[str, str]:
    """What is known before any source is asked."""
    cluster, lacking = plan.cluster, {}
    if not cluster.versions.kernel and (plan.managed("gpu") or plan.managed("storage")):
        lacking["the kernel's headers"] = "The drivers are built against them. Set versions.kernel."
    if cluster.foreman:
        lacking["the installation media"] = "Carry the ISOs, and serve them at foreman.medium."
    if cluster.foreman and cluster.foreman.server:
        lacking["Foreman's packages"] = "Its installer chooses them as it runs. Give its host a copy of its repository."
    return lacking
