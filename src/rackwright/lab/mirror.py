"""The lab's mirror: all that the roles download, laid out as an air-gapped site would serve it."""

import re
import shlex
import shutil
from pathlib import Path

from rackwright.base.cache import cached
from rackwright.base.errors import RackwrightError
from rackwright.lab import access, home, image
from rackwright.lab.stand_ins import mstflint, perftest
from rackwright.lab.stand_ins.foreman.package import INSTALLER
from rackwright.lab.stand_ins.gpu import packages as gpu_packages
from rackwright.lab.stand_ins.package import DESCRIPTION, Package
from rackwright.lab.stand_ins.scale import packages as scale_packages
from rackwright.operations.bundle import apt
from rackwright.operations.bundle.packages import role_packages
from rackwright.site.roster import Node
from rackwright.toolchain import downloads
from rackwright.toolchain.install import CONTROLLER

KERNEL, OFEDS = "99.0.0-lab", ("3.1.0", "3.2.0")
_FOR_UPGRADES = [Package(f"linux-{part}-{KERNEL}") for part in ("image", "headers")]
_FOR_UPGRADES += [Package("doca-ofed", version) for version in OFEDS]


def packages() -> list[str]:
    return [*role_packages(), "slapd", "ldap-utils"]  # The tests run a directory on the spare.


def _perftest() -> Package:
    """Its version puts it before Debian's, which finds no adapter."""
    program = "#!/usr/bin/python3 -S\n" + Path(perftest.__file__).read_text()
    return Package("perftest", "99", files={f"usr/bin/ib_write_{kind}": program for kind in ("bw", "lat")})


def repository(root: Path, wanted: list[str]) -> Path:
    """The folder of what the system in ``root`` lacks for these packages."""
    status = (root / "var/lib/dpkg/status").read_text()
    return cached("lab-apt", repr((wanted, status)), lambda folder: download(folder, root, wanted))


def build(root: Path) -> None:
    links = {Path("apt"): repository(root, packages())}
    stand_ins = [*gpu_packages.packages(), *scale_packages.packages(), INSTALLER, _perftest(), *_FOR_UPGRADES]
    stand_ins.append(mstflint.PACKAGE)
    links[Path("stand-ins")] = cached("lab-apt", repr(stand_ins), lambda folder: _build_stand_ins(folder, stand_ins))
    links[Path("v2")] = home.IMAGES
    for name, entries in downloads.pinned().items():
        if len(entries) == 1 and name not in ("go", "glibc", *CONTROLLER):  # The programs that nodes get.
            links |= _conda(entries)
    lay_out(links | (apptainer() if home.plan().has_own_slurm else {}))


def _conda(entries: list[downloads.Download]) -> dict[Path, Path]:
    return {Path("conda", entry.subdir, entry.file): downloads.fetch(entry) for entry in entries}


def apptainer() -> dict[Path, Path]:
    """Return its files in the mirror."""
    return _conda(downloads.pinned()["apptainer"])


def renew_stand_ins(host: Node) -> None:
    """Reinstall the stand-ins that a node got from another revision of the lab. Their versions are the vendors'."""
    build = "-".join((home.MIRROR / name).resolve().name for name in ("apt", "stand-ins"))
    mark = "/var/lib/lab-stand-ins"
    programs = sorted(Path(__file__).with_name("rootfs").glob("usr/local/sbin/*"))  # Those of the node image.
    script = "".join(
        f"printf %s {shlex.quote(file.read_text())} | install /dev/stdin /usr/local/sbin/{file.name}\n"
        for file in programs
    )
    script += f"""
        test "$(cat {mark} 2>/dev/null)" != {build} || exit 0
        # This build may be older than the one before, and apt would then keep that one's index.
        rm -f /var/lib/apt/lists/*_Packages* /var/lib/apt/lists/*Release
        names=$(dpkg-query -Wf '${{db:Status-Status}} ${{Package}}=${{Version}} ${{Description}}\\n' |
          awk '$1 != "config-files" && /{DESCRIPTION}/ {{print $2}}')
        if [ -n "$names" ]; then
          apt-get -qq update && apt-get clean || exit
          apt-get -qq install --reinstall --fix-broken --allow-change-held-packages \\
            -oDpkg::Options::=--force-overwrite $names || exit
        fi
        echo {build} >{mark}"""
    if (done := access.on_node(host, script)).returncode:
        raise RackwrightError(f"cannot renew the stand-ins on {host.name}: {(done.stdout + done.stderr)[-1000:]}")


def lay_out(links: dict[Path, Path]) -> None:
    shutil.rmtree(home.MIRROR, ignore_errors=True)
    for link, target in links.items():
        (home.MIRROR / link).parent.mkdir(parents=True, exist_ok=True)
        (home.MIRROR / link).symlink_to(target)


def _build_stand_ins(folder: Path, packages: list[Package]) -> None:
    for package in packages:
        package.build(folder)
    apt.index(folder)


def download(folder: Path, root: Path, packages: list[str], components: str = "main") -> None:
    """Fetch what the image lacks for these packages, and index it as a flat repository."""
    own = re.sub(r" main$", f" {components}", (root / "etc/apt/sources.list").read_text(), flags=re.M)
    settings = {"Dir::Etc::Trusted": image.keyring(), "Dir::State::status": root / "var/lib/dpkg/status"}
    with apt.private({"debian.list": image.bundle_source() or own}, settings) as private:
        private.download(folder, packages)
    apt.index(folder)
