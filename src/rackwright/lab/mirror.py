"""The lab's mirror: all that the roles download, laid out as an air-gapped site would serve it."""

import re
import shutil
import tempfile
from pathlib import Path

import yaml

from rackwright.lab import home, image
from rackwright.lab.foreman.package import INSTALLER
from rackwright.lab.gpu import packages as gpu_packages
from rackwright.lab.home import run
from rackwright.lab.package import Package
from rackwright.lab.scale import packages as scale_packages
from rackwright.paths import content_root
from rackwright.toolchain import downloads
from rackwright.toolchain.cache import cached
from rackwright.toolchain.install import CONTROLLER

KERNEL, OFEDS = "99.0.0-lab", ("3.1.0", "3.2.0")
_FOR_UPGRADES = [Package(f"linux-{part}-{KERNEL}") for part in ("image", "headers")]
_FOR_UPGRADES += [Package("doca-ofed", version) for version in OFEDS]


def role_packages() -> list[str]:
    """The union of every role's ``*_packages`` default."""
    packages: set[str] = set()
    for file in content_root().glob("roles/*/defaults/main.yml"):
        for name, value in yaml.safe_load(file.read_text()).items():
            if name.endswith("_packages"):
                packages.update(value)
    return sorted(packages)


def _perftest() -> Package:
    """Its version puts it before Debian's, which finds no adapter."""
    program = "#!/usr/bin/python3 -S\n" + Path(__file__).with_name("perftest.py").read_text()
    return Package("perftest", "99", files={f"usr/bin/ib_write_{kind}": program for kind in ("bw", "lat")})


def build(root: Path) -> None:
    packages = [*role_packages(), "slapd", "ldap-utils"]  # The tests run a directory on the spare.
    status = (root / "var/lib/dpkg/status").read_text()
    links = {Path("apt"): cached("lab-apt", repr((packages, status)), lambda folder: download(folder, root, packages))}
    stand_ins = [*gpu_packages.packages(), *scale_packages.packages(), INSTALLER, _perftest(), *_FOR_UPGRADES]
    links[Path("stand-ins")] = cached("lab-apt", repr(stand_ins), lambda folder: _build_stand_ins(folder, stand_ins))
    links[Path("v2")] = home.IMAGES
    for name, entries in downloads.pinned().items():
        if len(entries) == 1 and name not in ("go", "glibc", *CONTROLLER):  # The programs that nodes get.
            links.update({Path("conda", entry.subdir, entry.file): downloads.fetch(entry) for entry in entries})
    shutil.rmtree(home.MIRROR, ignore_errors=True)
    for link, target in links.items():
        (home.MIRROR / link).parent.mkdir(parents=True, exist_ok=True)
        (home.MIRROR / link).symlink_to(target)


def _index(folder: Path) -> None:
    (folder / "Packages").write_text(run("apt-ftparchive", "packages", ".", cwd=folder))


def _build_stand_ins(folder: Path, packages: list[Package]) -> None:
    for package in packages:
        package.build(folder)
    _index(folder)


def download(folder: Path, root: Path, packages: list[str], components: str = "main") -> None:
    """Fetch what the image lacks for these packages, and index it as a flat repository."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "lists/partial").mkdir(parents=True)
        sources = Path(scratch, "sources.list")
        sources.write_text(re.sub(r" main$", f" {components}", (root / "etc/apt/sources.list").read_text(), flags=re.M))
        settings = {
            "Dir::Etc::SourceList": sources,
            "Dir::Etc::SourceParts": root / "etc/apt/sources.list.d",
            "Dir::Etc::PreferencesParts": root / "etc/apt/preferences.d",
            "Dir::Etc::Trusted": image.keyring(),
            "Dir::State::Lists": f"{scratch}/lists",
            "Dir::State::status": root / "var/lib/dpkg/status",
            "Dir::State::extended_states": f"{scratch}/extended_states",
            "Dir::Cache": scratch,
            "Dir::Cache::Archives": folder,
            "APT::Sandbox::User": "root",
            "APT::Default-Release": "",
            "Acquire::Retries": 3,
        }
        apt = ["apt-get", "-q", *(f"-o{key}={value}" for key, value in settings.items())]
        run(*apt, "update", "--error-on=any")
        run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *packages)
    for package in folder.glob("*%3a*"):  # An epoch's escaped colon would be escaped again in the URL.
        package.rename(package.with_name(package.name.replace("%3a", ".")))
    _index(folder)
