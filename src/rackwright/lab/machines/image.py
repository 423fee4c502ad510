"""The disk image that every virtual machine starts from, and the installer's medium that holds it."""

import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

from rackwright.base.cache import cached
from rackwright.lab import home, image
from rackwright.lab.home import run
from rackwright.lab.stand_ins.package import Package, lay_out
from rackwright.operations.bundle import apt

DISK, MEDIUM, KERNEL, INSTALLER = "disk.img", "medium.iso", "vmlinuz", "installer.img"
SHIM, NETWORK_GRUB = "shimx64.efi", "grubx64.efi"
"""What ``build`` leaves, beside the package lists in root/."""
DRIVE_BYTES = 8 * 2**30  # sparse
ROOT_OFFSET = 65 * 2**20
PACKAGES = (
    *("systemd", "systemd-sysv", "dbus", "libpam-systemd", "udev", "netplan.io", "iproute2", "iputils-ping"),
    *("openssh-server", "sudo", "python3", "ca-certificates", "procps", "wget", "login", "cloud-init"),
    *("initramfs-tools", "busybox", "zstd", "grub-efi-amd64", "grub-efi-amd64-signed", "shim-signed"),
    *("nfs-kernel-server", "rdma-core", "ibverbs-providers"),
    *("mdadm", "xfsprogs", "fio"),  # The roles would install these, which takes eight minutes under emulation.
)
_KERNEL_OPTIONS = (
    "mitigations=off norandmaps audit=0 init_on_alloc=0 cryptomgr.notests fsck.mode=skip "  # To spare the emulator.
    "systemd.default_device_timeout_sec=900 "  # A boot on busy cores outlasts the default.
    "console=ttyS0 quiet systemd.show_status=yes"
)
_LEFT_OUT = (
    *("/usr/share/doc/*", "/usr/share/man/*", "/usr/share/locale/*/*"),
    *(f"*/modules/*/kernel/{part}/*" for part in ("sound", "drivers/gpu", "drivers/media", "drivers/net/wireless")),
)
_MASKED = ("rpcbind.service", "rpcbind.socket", "nfs-blkmap.service", "rpc-statd-notify.service", "user@.service")
# Each runs at every reload of systemd, and a machine needs none.
_GENERATORS = ("debug", "gpt-auto", "hibernate-resume", "rc-local", "run", "ssh", "system-update", "sysv", "tpm2")
_SUITES = {"debian-12": "bookworm", "debian-13": "trixie"}
_OVERLAY = Path(__file__).with_name("rootfs")


def suite() -> str:
    return _SUITES[str(home.plan().cluster.versions.os)]


def kernels(folder: Path) -> list[str]:
    """The releases that the archive had when the image in ``folder`` was built. It has the first, and not the last."""
    return (folder / "kernels").read_text().split()


def _offered_kernels() -> list[str]:
    """The archive's two latest releases of Debian's standard kernel, so that there is one to upgrade to."""
    with apt.private({"debian.list": image.debian_source(suite())}, {"Dir::Etc::Trusted": image.keyring()}) as private:
        names = run("apt-cache", *private.options, "pkgnames", "linux-image-")
    releases = re.findall(r"^linux-image-(\d[\d.-]+(?:\+deb[\d+]+)?-amd64)$", names, re.MULTILINE)
    return sorted(releases, key=lambda release: [int(number) for number in re.findall(r"\d+", release)])[-2:]


def _overlay() -> dict[str, str]:
    files = {str(p.relative_to(_OVERLAY)): p.read_text() for p in sorted(_OVERLAY.rglob("*")) if p.is_file()}
    files["usr/local/sbin/lab-install"] = "#!/usr/bin/python3\n" + Path(__file__).with_name("installer.py").read_text()
    files["etc/default/grub.d/lab.cfg"] = (
        f'GRUB_TIMEOUT=0\nGRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX="{_KERNEL_OPTIONS}"\n'
    )
    return files | {f"etc/systemd/system-generators/systemd-{name}-generator": "" for name in _GENERATORS}


def build() -> Path:
    system = cached("lab-images", repr((suite(), PACKAGES, _LEFT_OUT)), _bootstrap)
    return cached("lab-images", repr((system.name, _MASKED, _overlay())), partial(_build, system))


def _bootstrap(folder: Path) -> None:
    """Install Debian. Like a server, it gets the package that follows the latest kernel, but in an old version."""
    releases = _offered_kernels()
    (folder / "kernels").write_text("\n".join(releases))
    Package("linux-image-amd64", "0", depends=(f"linux-image-{releases[0]}",)).build(folder)
    run(
        *image.MMDEBSTRAP,
        *(f"--keyring={image.keyring()}", f"--include={','.join(PACKAGES)},linux-image-{releases[0]}"),
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in _LEFT_OUT),
        f'--customize-hook=chroot "$1" dpkg --install /dev/stdin <{folder / "linux-image-amd64_0.deb"}',
        *(suite(), folder / "root", *image.debian_mirror()),
    )


def _build(system: Path, folder: Path) -> None:
    run("cp", "--archive", system / "root", system / "kernels", folder)
    root, kernel = folder / "root", kernels(folder)[0]
    lay_out(root, _overlay())
    run("systemctl", f"--root={root}", "mask", *_MASKED)
    run("systemctl", f"--root={root}", "enable", "systemd-networkd.service")
    image.forget_identity(root)
    for name, source in {
        KERNEL: f"boot/vmlinuz-{kernel}",
        SHIM: "usr/lib/shim/shimx64.efi.signed",
        NETWORK_GRUB: "usr/lib/grub/x86_64-efi-signed/grubnetx64.efi.signed",
    }.items():
        shutil.copyfile(root / source, folder / name)
    _make_initramfs(root, kernel, folder / INSTALLER, "BOOT=install\nRUNSIZE=50%\n")
    _make_initramfs(root, kernel, root / f"boot/initrd.img-{kernel}", "")
    _make_disk(root, kernel, folder / DISK)
    (folder / "root-offset").write_text(str(ROOT_OFFSET))
    squash = ("-comp", "zstd", "-Xcompression-level", 3, "-b", "1M", "-quiet", "-no-progress")
    run("mksquashfs", folder / DISK, folder / "root-offset", folder / MEDIUM, *squash)


def _make_initramfs(root: Path, kernel: str, initramfs: Path, settings: str) -> None:
    file = root / "etc/initramfs-tools/conf.d/once"
    file.write_text(settings)
    mounted = f"mount -t proc lab {root}/proc && chroot {root} mkinitramfs -o /initramfs {kernel}"
    run("unshare", "--mount", "--propagation=private", "sh", "-c", mounted)
    (root / "initramfs").replace(initramfs)
    file.unlink()


def _make_disk(root: Path, kernel: str, disk: Path) -> None:
    """The image ends with its files, and its root grows at the first boot. GPT would need the end of the drive."""
    boot = f"linux /boot/vmlinuz-{kernel} root=LABEL=system ro {_KERNEL_OPTIONS}\ninitrd /boot/initrd.img-{kernel}\n"
    lay_out(root, {"boot/grub/grub.cfg": f"{boot}boot\n", "boot/efi/.mount-point": ""})  # Until update-grub runs.
    esp = disk.with_name("EFI") / "BOOT"
    search = "search --label --set=root system\nset prefix=($root)/boot/grub\nconfigfile $prefix/grub.cfg\n"
    lay_out(esp.parent, {"BOOT/grub.cfg": search, "debian/grub.cfg": search})
    shutil.copyfile(disk.with_name(SHIM), esp / "BOOTX64.EFI")
    shutil.copyfile(root / "usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed", esp / "grubx64.efi")

    run("truncate", f"--size={DRIVE_BYTES}", disk)
    table = f"start=2048, size={ROOT_OFFSET // 512 - 2048}, type=ef\ntype=83\n"
    subprocess.run(["sfdisk", "--quiet", disk], input=table, text=True, check=True)
    run("mkfs.vfat", "-F", 16, "-s", 4, "-n", "ESP", "--offset=2048", disk, ROOT_OFFSET // 1024 - 1024)
    run("mcopy", "-s", "-i", f"{disk}@@1M", esp.parent, "::")
    size_mib = int(run("du", "--summarize", "--block-size=1M", root).split()[0]) + 200
    options = ("-q", "-F", "-t", "ext4", "-L", "system", "-E", f"offset={ROOT_OFFSET},nodiscard")
    run("mke2fs", *options, "-d", root, disk, f"{size_mib}M")
    run("truncate", f"--size={ROOT_OFFSET + size_mib * 2**20}", disk)
