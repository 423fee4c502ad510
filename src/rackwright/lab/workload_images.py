"""CPU builds of PyTorch and Triton, which the lab's mirror serves under the names of NVIDIA's images."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from rackwright.acceptance.checks.nccl import COLLECTIVES
from rackwright.adapters.images import conda
from rackwright.adapters.images.oci import Image, Layer, texts
from rackwright.base import offline_bundle
from rackwright.base.paths import cache_root
from rackwright.lab import image
from rackwright.lab.cluster_images import holding
from rackwright.lab.stand_ins import nccl_tests
from rackwright.lab.stand_ins.gpu import torch_faults
from rackwright.toolchain.downloads import pinned
from rackwright.toolchain.install import install_conda, installers, run

# Each MPI has a libmpi and an mpiexec, so the second gets a prefix of its own.
MVAPICH = "/opt/mvapich"
_FAULTS = "/usr/local/lib/lab-faults"
TRITON_WHEEL = Path(__file__).with_name("triton-requirements.txt")
# Triton's S3 client does not start without it, and the wheel brings only the rest of OpenSSL.
_LEGACY = "usr/lib/x86_64-linux-gnu/ossl-modules/legacy.so"
OPENSSL = ("openssl-provider-legacy",)
_PYTHON = "lib/python3.??"
_PACKAGES = f"{_PYTHON}/site-packages"
_NEVER_USED = (
    *(f"{_PYTHON}/{name}" for name in ("ensurepip", "idlelib", "pydoc_data", "test", "tkinter", "turtledemo")),
    *(f"{_PACKAGES}/{name}" for name in ("numpy/**/tests", "numpy/f2py")),
    *("lib/libtcl*", "lib/libtk*", "lib/tcl*", "lib/tk*", "share/locale", "share/terminfo", "*-conda-linux-gnu"),
)
# libnl, which UCX loads, crashes on a file of classes that has the time 0, as all files in a layer have.
_LIBNL = "etc/libnl"
_NOT_FOR_TRAINING = (
    _LIBNL,
    "*bin/sshd",  # NVIDIA's image has none.
    *(f"{_PACKAGES}/{name}/**/tests" for name in ("mpmath", "networkx", "sympy")),
    *(f"{_PACKAGES}/torch/{name}" for name in ("include", "test", "testing/_internal/opinfo")),
    *(f"{_PACKAGES}/botocore/data/{name}/" for name in ("[!s]*", "s[!3]*")),
    *(f"{_PACKAGES}/{name}" for name in ("aiohttp", "databricks/sdk", "dns", "httpx", "pygments", "rich", "uvloop")),
    *("lib/libprotoc*", "lib/ucc/*cuda*", "lib/ucc/*nccl*", "lib/ucx/*cuda*", "bin/protoc*"),
    *("lib/libarcher*", "lib/libompd*"),
)


def images() -> dict[str, Image]:
    """By their keys in images.json."""
    shell = {"/bin/sh": f"{conda.PREFIX}/bin/bash", "/bin/bash": f"{conda.PREFIX}/bin/bash"}
    return {
        "pytorch": Image(
            [
                conda.glibc(),
                conda.environment("lab-pytorch", without=(*_NEVER_USED, *_NOT_FOR_TRAINING)),
                _mvapich(),
                _nccl_tests(),
                _torch_faults(),
                _links({**shell, "/usr/bin/env": f"{conda.PREFIX}/bin/env"}),
            ],
            env={"PATH": f"{conda.PATH}:{MVAPICH}/bin", "HOME": "/tmp", "PYTHONPATH": _FAULTS},
        ),
        "triton": Image(
            [
                conda.glibc(),
                conda.environment("lab-triton", without=_NEVER_USED),
                _triton(),
                holding(image.extracted(OPENSSL) / _LEGACY, _LEGACY),
                _links({**shell, "/opt/tritonserver": "/opt/wheel/pytriton/tritonserver"}),
            ],
            env={
                "PATH": f"/opt/tritonserver/bin:{conda.PATH}",
                "HOME": "/tmp",
                "PYTHONHOME": conda.PREFIX,
                "LD_LIBRARY_PATH": f"{conda.PREFIX}/lib",
            },
        ),
    }


def _links(targets: Mapping[str, str]) -> Layer:
    def fill(root: Path) -> None:
        for name, target in targets.items():
            link = root / name.lstrip("/")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)

    return Layer(repr(targets), fill)


def _mvapich() -> Layer:
    """With the OSU benchmarks, which its package holds under libexec/."""
    unused = ("conda-meta", "include", "share", _LIBNL)

    def fill(root: Path) -> None:
        prefix = root / MVAPICH.lstrip("/")
        install_conda(pinned()["lab-mvapich"], prefix, runs_at=MVAPICH)
        for name in unused:
            shutil.rmtree(prefix / name)
        for archive in list(prefix.rglob("*.a")):
            archive.unlink()

    return Layer(repr((pinned()["lab-mvapich"], MVAPICH, unused)), fill)


def _nccl_tests() -> Layer:
    """A stand-in."""
    files = {"usr/local/lib/nccl_tests.py": Path(nccl_tests.__file__).read_text()}
    for name in COLLECTIVES:
        files[f"usr/local/bin/{name}_perf_mpi"] = (
            f'#!/bin/sh\nexec python -IS /usr/local/lib/nccl_tests.py {name} "$@"\n'
        )
    return texts(files)


def _torch_faults() -> Layer:
    return texts({f"{_FAULTS.lstrip('/')}/sitecustomize.py": Path(torch_faults.__file__).read_text()})


def _triton() -> Layer:
    """The server and its Python backend, out of NVIDIA's wheel."""
    stub = "python_backend_stubs/3.12/triton_python_backend_stub"

    def fill(root: Path) -> None:
        wheel = root / "opt/wheel"
        run(
            [
                *(installers() / "bin/uv", "pip", "install", "--quiet", "--system-certs", "--link-mode=copy"),
                *("--cache-dir", cache_root() / "uv", "--python", sys.executable, "--target", wheel),
                *(*offline_bundle.wheel_options(), "--no-deps", "--require-hashes", "--requirements", TRITON_WHEEL),
            ]
        )
        server = wheel / "pytriton/tritonserver"
        shutil.copy(server / stub, server / "backends/python")
        shutil.rmtree(server / "python_backend_stubs")
        for library in wheel.glob("*.libs/libpython3*"):  # That of another stub.
            library.unlink()

    return Layer(repr((TRITON_WHEEL.read_text(), stub)), fill)
