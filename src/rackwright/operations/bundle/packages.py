"""The nodes' packages: those that the roles install, with all that they depend on, as one flat repository."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from ansible_collections.rackwright.cluster.plugins.module_utils import gpfs, nvidia

from rackwright.base.errors import RackwrightError, UsageError
from rackwright.base.paths import content_root
from rackwright.operations.bundle import apt
from rackwright.operations.bundle.gather import Part
from rackwright.plan import Plan, gpu_variables
from rackwright.site.provisioning import UBUNTU_RELEASES

_DEBIAN_RELEASES = {"debian-12": "bookworm", "debian-13": "trixie"}
PYXIS = ("enroot", "enroot+caps", "nvslurm-plugin-pyxis")
_STANZA = "Types: deb\nURIs: {}\nSuites: {}\nComponents: {}\nSigned-By: /usr/share/keyrings/{}-archive-keyring.gpg\n\n"


@dataclass(frozen=True)
class Request:
    """Packages that a node installs together."""

    what: str
    packages: tuple[str, ...]
    lacking: str = ""
    """What to do if no source has them. Without it, that is an error."""
    driver: str | None = None
    """The NVIDIA driver of the nodes that install them, if it may not be the site's."""


def role_packages() -> list[str]:
    """The union of every role's ``*_packages`` default."""
    packages: set[str] = set()
    for file in content_root().glob("roles/*/defaults/main.yml"):
        for name, value in yaml.safe_load(file.read_text()).items():
            if name.endswith("_packages"):
                packages.update(value)
    return sorted(packages)


def _gpu_requests(plan: Plan, system: str) -> Iterator[Request]:
    advice = (
        "" if plan.cluster.gpu.repository else "Name NVIDIA's repository in --sources. DGX OS keeps its own driver."
    )
    for group in sorted({host.group for host in plan.hosts.values()}):
        variables = gpu_variables.group_variables(plan, group)
        if not variables:
            continue
        params = {name.removeprefix("gpu_"): value for name, value in variables.items()}
        version = params["version"] = params["driver_version"]
        driver = [f"{name}={version}-*" for name in nvidia.driver_packages(params, system)]
        driver += [name for name in nvidia.companions(params, system, "") if not name.startswith("linux-headers-")]
        yield Request(f"NVIDIA's driver {version} for the group {group}", tuple(driver), advice, version)
        if tools := nvidia.tool_packages(params, ()):
            yield Request(f"NVIDIA's tools for the group {group}", tuple(tools), advice, version)


def requests(plan: Plan) -> list[Request]:
    cluster, versions = plan.cluster, plan.cluster.versions
    if not versions.os:
        raise UsageError(f"{plan.site.folder / 'cluster.yml'}: versions.os: set it, since it decides the packages")
    found = [Request("the base system", apt.BASE), Request("the roles' packages", tuple(role_packages()))]
    found += _gpu_requests(plan, versions.os.partition("-")[0])
    for kernel in sorted(filter(None, {cluster.for_group(name).versions.kernel for name in cluster.groups})):
        parts = ("image", "headers", *(["modules-extra"] if versions.os.startswith("ubuntu") else []))
        advice = "Name its repository in --sources."
        found += [Request(f"the {p} of Linux {kernel}", (f"linux-{p}-{kernel.lower()}",), advice) for p in parts]
    if cluster.slurm and cluster.slurm.pyxis and plan.has_own_slurm:
        found.append(Request("Enroot and Pyxis", PYXIS, "Name a repository of your builds of them in --sources."))
    if cluster.infiniband.driver == "doca-ofed" and plan.managed("infiniband"):
        ofed = nvidia.at_version("doca-ofed", versions.ofed) if versions.ofed else "doca-ofed"
        found.append(Request("DOCA-OFED", (ofed,), "Name its repository in --sources."))
    if cluster.storage.scale and plan.managed("storage"):
        version = gpfs.package_version(versions.scale or "")
        exact = (f"{name}={version}" for name in gpfs.exact_packages(cluster.storage.scale.edition))
        advice = "It is an entitled download from IBM. Name a repository of its packages in --sources."
        found.append(Request("Storage Scale's prerequisites", gpfs.PREREQUISITES))
        found.append(Request(f"Storage Scale {versions.scale}", (*exact, gpfs.GSKIT), advice))
    return found


def distribution_sources(system: str) -> str:
    if name := UBUNTU_RELEASES.get(system):
        suites, components = f"{name} {name}-updates {name}-security", "main restricted universe multiverse"
        return _STANZA.format("http://archive.ubuntu.com/ubuntu", suites, components, "ubuntu")
    name, components = _DEBIAN_RELEASES[system], "main contrib non-free non-free-firmware"
    archives = {"debian": f"{name} {name}-updates", "debian-security": f"{name}-security"}
    return "".join(_STANZA.format(f"{apt.DEBIAN}/{a}", s, components, "debian") for a, s in archives.items())


def _sources(plan: Plan, chosen: Sequence[Path]) -> dict[str, str]:
    sources = {}
    for number, file in enumerate(chosen):
        if file.suffix not in (".list", ".sources"):
            raise UsageError(f"--sources {file}: apt tells the format by the name, so end it in .list or .sources")
        try:
            sources[f"{number}{file.suffix}"] = file.read_text()
        except (OSError, ValueError) as error:
            raise UsageError(f"--sources {file}: {error}") from None
    sources = sources or {"distribution.sources": distribution_sources(plan.cluster.versions.os or "")}
    if repository := plan.cluster.gpu.repository:
        key = "".join(f"\n {line.strip() or '.'}" for line in repository.key.strip().splitlines())
        sources["nvidia.sources"] = f"Types: deb\nURIs: {repository.url}\nSuites: /\nSigned-By:{key}\n"
    return sources


def _gather(private: apt.Apt, folder: Path, wanted: list[Request]) -> dict[str, str]:
    """Return what no source has, with the advice."""
    lacking = {}
    for request in wanted:
        try:
            private.gather(folder, request.packages)
        except apt.UnavailableError as error:
            if not request.lacking:
                raise RackwrightError(f"the package sources cannot supply {request.what}: {error}") from None
            lacking[request.what] = f"{request.lacking} apt says: {error}"
    return lacking


def part(plan: Plan, sources: Sequence[Path] = (), also: Sequence[str] = ()) -> Part:
    """``sources`` replace the distribution's own. ``also`` are further packages."""
    wanted, texts, driver = requests(plan), _sources(plan, sources), plan.cluster.versions.nvidia_driver

    def fill(folder: Path) -> dict[str, str]:
        lacking: dict[str, str] = {}
        by_driver = defaultdict(list)
        for request in (*wanted, *(Request(f"--package {name}", (name,)) for name in also)):
            by_driver[request.driver or driver].append(request)
        for version, some in by_driver.items():
            with apt.private(texts, pins=nvidia.pin(version) if version else "") as private:
                lacking |= _gather(private, folder, some)
        apt.index(folder)
        return lacking

    return Part("apt", repr((plan.cluster.versions.os, [request.packages for request in wanted])), fill)
