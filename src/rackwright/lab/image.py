"""The root file system that every node starts from: a minimal Debian, as an installer would leave it."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from rackwright.base import manifest, offline_bundle
from rackwright.base.cache import cached
from rackwright.base.errors import UsageError
from rackwright.lab import host_packages
from rackwright.lab.home import IMAGE, run, site
from rackwright.operations.bundle import apt

SUITE = "trixie"
USER, UID = "ops", 1000
PACKAGES = (
    *("systemd", "systemd-sysv", "dbus", "libpam-systemd", "udev", "netplan.io", "iproute2", "iputils-ping"),
    *("openssh-server", "sudo", "python3", "ca-certificates", "procps", "wget"),
    "libumad2sim0",
)
# These act on the kernel, which is the host's.
MASKED = (
    *("systemd-binfmt.service", "proc-sys-fs-binfmt_misc.automount", "systemd-modules-load.service"),
    *("sys-kernel-debug.mount", "sys-kernel-tracing.mount", "fstrim.timer", "systemd-sysctl.service"),
)
# Each of these names in /usr/local/sbin runs the real program on ibsim.
SIMULATED = (
    *("opensm", "ibnetdiscover", "iblinkinfo", "ibqueryerrors", "ibstat", "ibroute", "ibtracert"),
    *("perfquery", "saquery", "sminfo", "smpquery"),
)
MMDEBSTRAP = (
    *("setpriv", "--pdeathsig=TERM"),  # Left running, it would write into the next run's build.
    *("unshare", "--mount", "--propagation=private", "mmdebstrap", "--mode=root", "--variant=apt"),
    "--dpkgopt=force-unsafe-io",
)
_OVERLAY = Path(__file__).with_name("rootfs")


def keyring() -> str:
    return os.environ.get("RACKWRIGHT_DEBIAN_KEYRING", "/usr/share/keyrings/debian-archive-keyring.gpg")


def debian_mirror() -> list[str]:
    """The Debian mirror that this machine uses. With none, as on Ubuntu, mmdebstrap takes its default."""
    if chosen := os.environ.get("RACKWRIGHT_DEBIAN_MIRROR"):
        return [chosen]
    listing = ("apt-get", "indextargets", "--format=$(REPO_URI)")
    mirrors = run(*listing, "Origin: Debian", "Label: Debian").split()
    # Before the first `apt-get update`, apt knows its sources' addresses but not their labels.
    mirrors += [uri for uri in run(*listing, "--no-release-info").split() if uri.rstrip("/").endswith("/debian")]
    return mirrors[:1]


def debian_source(suite: str = SUITE) -> str:
    (url,) = debian_mirror() or [f"{apt.DEBIAN}/debian"]
    return f"deb {url} {suite} main\n"


def bundle_source() -> str | None:
    """That of the bundle, if there is one."""
    if not (bundle := offline_bundle.root()):
        return None
    if (name := manifest.read(bundle).site) != site().cluster.name:
        raise UsageError(f"{offline_bundle.VARIABLE} names the bundle of the site {name}, and the lab needs its own")
    return apt.source_line(offline_bundle.part(bundle, "apt"))


def _origin(root: Path) -> list[object]:
    """The last arguments of mmdebstrap. apt's own user may have no way into the bundle."""
    if source := bundle_source():
        return ['--aptopt=APT::Sandbox::User "root"', SUITE, root, source]
    return [SUITE, root, *debian_mirror()]


def extracted(packages: tuple[str, ...]) -> Path:
    """A root that holds only these programs, so that none of them is installed on the machine."""

    def unpack(folder: Path) -> None:
        host_packages.install()
        run(
            *("unshare", "--mount", "--propagation=private", "mmdebstrap", "--mode=root", "--variant=extract"),
            *(f"--keyring={keyring()}", f"--include={','.join(packages)}", *_origin(folder / "root")),
        )

    return cached("lab-tools", repr((SUITE, packages)), unpack) / "root"


def keep(make: Callable[[], Path]) -> None:
    """Build the lab's image unless it has one: nodes keep the image that their disks were laid over."""
    if not IMAGE.exists():
        IMAGE.unlink(missing_ok=True)
        IMAGE.symlink_to(make())


def build() -> Path:
    files = {path.relative_to(_OVERLAY): path.read_text() for path in sorted(_OVERLAY.rglob("*")) if path.is_file()}
    return cached("lab-images", repr((SUITE, PACKAGES, MASKED, SIMULATED, USER, files)), _build) / "root"


def _build(folder: Path) -> None:
    root = folder / "root"
    run(
        *MMDEBSTRAP,
        *(f"--keyring={keyring()}", "--dpkgopt=path-exclude=/usr/share/doc/*"),
        *("--dpkgopt=path-exclude=/usr/share/locale/*/*", f"--include={','.join(PACKAGES)}"),
        *_origin(root),
    )
    if offline_bundle.root():  # The image outlives the bundle, so it keeps no trace of it.
        (root / "etc/apt/apt.conf.d/99mmdebstrap").unlink()
        (root / "etc/apt/sources.list").write_text(debian_source())
    run("chroot", root, "useradd", "--create-home", "--shell=/bin/bash", f"--uid={UID}", USER)
    for source in _OVERLAY.rglob("*"):
        if source.is_file():
            target = root / source.relative_to(_OVERLAY)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            target.chmod(0o755 if target.parent.name == "sbin" else 0o644)
    for name in SIMULATED:
        (root / "usr/local/sbin" / name).symlink_to("lab-umad")
    run("systemctl", f"--root={root}", "mask", *MASKED)
    units = ("lab-mounts", "lab-devices", "lab-kernel", "systemd-networkd")
    run("systemctl", f"--root={root}", "enable", *(f"{unit}.service" for unit in units))
    forget_identity(root)


def forget_identity(root: Path) -> None:
    """Remove what the build made up, or took from this machine, and each node must have of its own."""
    for key in root.glob("etc/ssh/ssh_host_*"):
        key.unlink()
    for name in ("machine-id", "resolv.conf", "hostname"):
        (root / "etc" / name).unlink(missing_ok=True)
        (root / "etc" / name).touch()
