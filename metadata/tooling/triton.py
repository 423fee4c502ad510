"""The real Triton for tests: the server of NVIDIA's wheel, with the Python that the lab gives it."""

import shutil
import sys
from pathlib import Path

from rackwright.base.cache import cached
from rackwright.base.paths import PACKAGE, cache_root
from rackwright.toolchain.downloads import pinned
from rackwright.toolchain.install import install_conda, installers, run

_WHEEL = PACKAGE / "lab/triton-requirements.txt"
_SERVER = "wheel/pytriton/tritonserver"


def _install(folder: Path) -> None:
    install_conda(pinned()["lab-triton"], folder / "python")
    uv: list[str | Path] = [installers() / "bin/uv", "pip", "install", "--quiet", "--system-certs", "--no-deps"]
    uv += ["--cache-dir", cache_root() / "uv", "--python", sys.executable, "--target", folder / "wheel"]
    run([*uv, "--require-hashes", "--requirements", _WHEEL])
    server = folder / _SERVER
    shutil.copy(server / "python_backend_stubs/3.12/triton_python_backend_stub", server / "backends/python")


def triton(python: Path | None = None) -> tuple[list[str], dict[str, str]]:
    """Return the start of its command, which listens only for HTTP on loopback, and its variables.

    ``python`` is the prefix of another Python 3.12 for its models.
    """
    folder = cached("rwmeta-triton", f"{pinned()['lab-triton']}{_WHEEL.read_text()}", _install)
    server, python = folder / _SERVER, python or folder / "python"
    command = [f"{server}/bin/tritonserver", f"--backend-directory={server}/backends", "--http-address=127.0.0.1"]
    # It starts each model through bash.
    env = {"PATH": f"{python}/bin:/bin", "PYTHONHOME": str(python), "LD_LIBRARY_PATH": f"{python}/lib"}
    return [*command, "--allow-grpc=false", "--allow-metrics=false"], env | {"AWS_EC2_METADATA_DISABLED": "true"}
