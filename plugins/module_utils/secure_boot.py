"""Whether the kernel would load a module that DKMS has built."""

import re
from pathlib import Path


def _variable(root: Path, name: str) -> bytes:
    """Shim keeps a long list of keys in mok-variables alone."""
    firmware = root / "sys/firmware/efi"
    paths = [*firmware.glob(f"efivars/{name}-*"), *firmware.glob(f"mok-variables/{name}")]
    return b"".join(path.read_bytes() for path in paths)


def is_on(root: Path) -> bool:
    """`mokutil --disable-validation` turns it off for the kernel alone."""
    return _variable(root, "SecureBoot").endswith(b"\1") and not _variable(root, "MokSBStateRT").endswith(b"\1")


def dkms_certificate(root: Path) -> Path:
    files = [*root.glob("etc/dkms/framework.conf"), *sorted(root.glob("etc/dkms/framework.conf.d/*.conf"))]
    settings = "\n".join(file.read_text(errors="replace") for file in files)
    if chosen := re.findall(r"""^\s*mok_certificate=["']?(/[^"'\s]+)""", settings, re.MULTILINE):
        return Path(chosen[-1])
    is_ubuntu = re.search(r"^ID=\W?ubuntu", (root / "etc/os-release").read_text(), re.MULTILINE)
    return Path("/var/lib/shim-signed/mok/MOK.der" if is_ubuntu else "/var/lib/dkms/mok.pub")


def trusts_dkms(root: Path) -> bool:
    """A list of keys holds each certificate as it is."""
    file = root / dkms_certificate(root).relative_to("/")
    certificate = file.read_bytes() if file.is_file() else b""
    return bool(certificate) and any(certificate in _variable(root, name) for name in ("MokListRT", "db"))
