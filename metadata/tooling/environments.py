"""Pinned environments in the user's cache. This runs on a bare system Python 3.10."""

import json
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from rackwright.base.cache import cached, say
from rackwright.base.errors import RackwrightError
from rackwright.base.offline_bundle import wheel_options
from rackwright.base.paths import PACKAGE, cache_root
from rackwright.toolchain.downloads import Download, pinned
from rackwright.toolchain.install import install_conda, installers, run

METADATA = Path(__file__).resolve().parents[1]
PINS = Path(__file__).with_name("pins")
SYSTEM_TRUST = Path("/etc/ssl/certs/ca-certificates.crt")
_WITH_SPARK = ("drives", "petastorm")  # Their Python comes with PyTorch and Java.


def _conda(name: str) -> list[Download]:
    return [Download(**entry) for entry in json.loads((PINS / "conda.json").read_text())[name]]


def install_program(name: str, prefix: Path) -> Path:
    """Link a program that pins/conda.json names from the cache into ``prefix``. Return its bin folder."""
    install_conda(_conda(name), prefix)
    return prefix / "bin"


def fuse_variables(prefix: Path) -> dict[str, str]:
    """Install libfuse, and return the variables by which it is found. Any user but root needs fuse3 too."""
    install_program("fuse", prefix)
    return {"FUSE_LIBRARY_PATH": f"{prefix}/lib/libfuse3.so", "PATH": f"{os.environ['PATH']}:{prefix}/sbin"}


def _python(name: str) -> Sequence[Download]:
    return _conda("drives") if name in _WITH_SPARK else pinned()["python"]


def base(name: str) -> Path:
    """The conda packages on which an environment stands."""
    return cached("rwmeta-python", str(_python(name)), lambda folder: install_conda(_python(name), folder))


def packages(name: str) -> Path:
    """A virtual environment that holds pins/NAME.txt."""
    requirements, python = PINS / f"{name}.txt", _python(name)

    def install(prefix: Path) -> None:
        say(f"Installing rwmeta's {name} environment in {prefix} (once for all clones)")
        uv: list[str | Path] = [installers() / "bin/uv", "--quiet", "--system-certs", "--cache-dir"]
        uv.append(cache_root() / "uv")
        shared = ["--system-site-packages"] if name in _WITH_SPARK else []
        run([*uv, "venv", "--no-project", *shared, "--python", base(name) / "bin/python", prefix])
        uv += ["pip", "install", *wheel_options()]
        run([*uv, "--python", prefix, "--require-hashes", "--requirements", requirements])

    return cached("rwmeta-packages", f"{python}{requirements.read_text()}", install)


def commands(name: str) -> Path:
    """A folder with ``rwmeta`` and ``python``, which see an environment's packages and this checkout's source."""
    prefix = packages(name)
    sources = os.pathsep.join(map(str, (METADATA / "src", METADATA, PACKAGE.parent)))

    def write(folder: Path) -> None:
        # Bytecode is kept in the cache: never in the checkout, and never compiled twice.
        settings = [f"PYTHONPATH={sources}", f"PYTHONPYCACHEPREFIX={cache_root() / 'rwmeta-bytecode'}"]
        python = shlex.join(["env", "-uPYTHONHOME", "-uPYTHONDONTWRITEBYTECODE", *settings, f"{prefix}/bin/python"])
        # rwmeta changes no variable, since its tasks inherit them and may use another Python.
        start = f"import sys; sys.path[0:0] = [{str(METADATA / 'src')!r}]; import rwmeta.__main__"
        bytecode = f"-Xpycache_prefix={cache_root() / 'rwmeta-bytecode'}"
        rwmeta = shlex.join([f"{prefix}/bin/python", "-I", "-Xutf8", bytecode, "-c", start])
        for command, line in (("python", python), ("python3", python), ("rwmeta", rwmeta)):
            (folder / command).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
            (folder / command).chmod(0o755)
        if name in _WITH_SPARK:
            (folder / "java").symlink_to(base(name) / "bin/java")

    return cached("rwmeta-commands", f"{sources}\n{prefix}\n{Path(__file__).read_text()}", write)


def enter(name: str, command: Sequence[str], own_python: bool = True) -> NoReturn:
    """Become ``command`` of an environment. With ``own_python`` off, its children find the user's Python first."""
    try:
        folder = commands(name)
    except RackwrightError as error:
        print(f"rwmeta: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    path = [str(folder), os.environ.get("PATH", os.defpath)]
    # This Python has a trust store of its own, which lacks the organisation's CAs.
    trust = {"SSL_CERT_FILE": str(SYSTEM_TRUST)} if SYSTEM_TRUST.exists() else {}
    env = {**trust, **os.environ, "PATH": os.pathsep.join(path if own_python else reversed(path))}
    os.execve(folder / command[0], list(command), env)
