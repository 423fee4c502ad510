"""Layers made of the conda packages that downloads.json pins. The C library is one of them."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from rackwright.adapters.images.oci import Image, Layer
from rackwright.toolchain.downloads import Download, pinned, unpacked
from rackwright.toolchain.install import install_conda

PREFIX = "/opt/conda"
PATH = f"{PREFIX}/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PACKAGES = f"{PREFIX}/lib/python3.13/site-packages".lstrip("/")  # The toolchain's Python is that version too.
_LIBRARIES = ("ld-linux-x86-64", "libc", "libm", "libmvec", "libdl", "libpthread", "librt", "libutil", "libresolv")
_ONLY_FOR_BUILDS = ("include", "man", "share/man", "share/doc", "share/info", "conda-meta", "**/*.a")


def glibc() -> Layer:
    def fill(root: Path) -> None:
        (root / "lib64").mkdir()
        for name in _LIBRARIES:
            for library in unpacked("glibc").glob(f"*/sysroot/lib64/{name}.so.?"):
                shutil.copy(library, root / "lib64")
        (root / "etc").mkdir()
        (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n")
        (root / "etc/group").write_text("root:x:0:\nnogroup:x:65534:\n")
        (root / "tmp").mkdir()
        (root / "tmp").chmod(0o1777)

    return Layer(repr((pinned()["glibc"], _LIBRARIES)), fill)


def environment(name: str | Sequence[Download], without: Sequence[str] = ()) -> Layer:
    """The packages, or those pinned under a name, at PREFIX, less what matches a pattern in ``without``."""
    downloads = pinned()[name] if isinstance(name, str) else name
    patterns = (*_ONLY_FOR_BUILDS, *without)

    def fill(root: Path) -> None:
        prefix = root / PREFIX.lstrip("/")
        install_conda(downloads, prefix, runs_at=PREFIX)
        for path in [path for pattern in patterns for path in prefix.glob(pattern)]:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        compile_all(prefix / "bin/python", root, *prefix.glob("lib/python3.??"))

    return Layer(repr((downloads, PREFIX, patterns)), fill)


def compile_all(python: Path, root: Path, *folders: Path) -> None:
    """A layer has no file times, so bytecode that relies on them would be compiled again at every start."""
    compileall = ("-I", "-m", "compileall", "-qq", "-f", "-j0", "--invalidation-mode=unchecked-hash")
    command: list[str | Path] = [python, *compileall, "-s", root, "-p", "/", *folders]
    subprocess.run(command, check=False)  # Some packages ship files that are no Python of this version.


def python_image(*layers: Layer) -> Image:
    return Image([glibc(), *layers], env={"PATH": PATH, "HOME": "/tmp"})
