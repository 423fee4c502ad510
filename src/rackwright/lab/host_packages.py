"""What the lab needs from the machine's own distribution."""

import platform
import shutil
import subprocess
from pathlib import Path

from rackwright.base import offline_bundle
from rackwright.base.cache import say
from rackwright.base.errors import RackwrightError
from rackwright.lab.home import run
from rackwright.operations.bundle import apt

PACKAGES = (
    "apt-utils",
    "debian-archive-keyring",
    "iproute2",
    "mmdebstrap",
    "mount",
    "openssh-client",
    "systemd-container",
)
FOR_MACHINES = (
    "dnsmasq-base",
    "dosfstools",
    "e2fsprogs",
    "fdisk",
    "mtools",
    "ovmf",
    "qemu-system-x86",
    "squashfs-tools",
)
_INSTALL = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy", "--no-install-recommends", "install")


def inputs() -> str:
    """A bundle's packages fit only the release that they were gathered on."""
    release = platform.freedesktop_os_release()
    return repr((release["ID"], release.get("VERSION_ID"), PACKAGES))


def _install_from_bundle(bundle: Path, packages: list[str]) -> None:
    source = apt.source_line(offline_bundle.part(bundle, "host", inputs()))
    state = {
        "Dir::State::status": "/var/lib/dpkg/status",
        "Dir::State::extended_states": "/var/lib/apt/extended_states",
    }
    with apt.private({"bundle.list": source}, state) as private:
        run(*_INSTALL, *private.options, "--no-remove", *packages)


def install(also: tuple[str, ...] = ()) -> None:
    if not shutil.which("apt-get"):
        raise RackwrightError("the lab runs on Debian and Ubuntu, and this machine has no apt")
    installed = run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\\n").splitlines()
    if missing := [package for package in (*PACKAGES, *also) if f"installed {package}" not in installed]:
        say(f"  Installing on this machine, with apt: {', '.join(missing)}")
        if bundle := offline_bundle.root():
            _install_from_bundle(bundle, missing)
            return
        # One broken third-party source makes `update` fail. Only the installation has to work.
        subprocess.run(["apt-get", "-qq", "update"], capture_output=True, check=False)
        run(*_INSTALL, *missing)
