"""The virtual machines' mirror: Debian's own packages, and the installer's medium. Nothing in it is a stand-in."""

from pathlib import Path

from rackwright.lab import mirror
from rackwright.lab.machines import image
from rackwright.operations.bundle.packages import role_packages


def build(folder: Path) -> None:
    """``folder`` is the image's. The mirror also has the next kernel, for an upgrade."""
    wanted = [*role_packages(), "linux-image-amd64", f"linux-headers-{image.kernels(folder)[-1]}"]
    medium = {
        "medium.iso": image.MEDIUM,
        "medium/casper/vmlinuz": image.KERNEL,
        "medium/casper/initrd": image.INSTALLER,
    }
    links = {Path(path): folder / name for path, name in medium.items()}
    links |= mirror.apptainer()
    mirror.lay_out({Path("apt"): mirror.repository(folder / "root", wanted), **links})
