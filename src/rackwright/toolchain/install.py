"""Installs the toolchain: pip brings rattler and uv, rattler brings Python, uv brings the rest."""

import importlib.util
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from rackwright.base import offline_bundle
from rackwright.base.cache import cached, say
from rackwright.base.errors import RackwrightError
from rackwright.base.paths import cache_root
from rackwright.toolchain.downloads import Download, extracted, fetch, pinned, unpacked

BOOTSTRAP = Path(__file__).with_name("bootstrap.txt")
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
REPAIR_REQUIREMENTS = Path(__file__).with_name("repair.txt")
PROGRAMS = ("crane", "helm", "kubectl", "pulumi", "pulumi-language-python")
CONTROLLER = ("python", *PROGRAMS)
SYSTEM_TRUST = "/etc/ssl/certs/ca-certificates.crt"


def toolchain() -> Path:
    """Return the toolchain's prefix, installing it on first use."""
    return cached("toolchains", f"{[pinned()[name] for name in CONTROLLER]}{REQUIREMENTS.read_text()}", _install)


def installers() -> Path:
    """The folder of uv and py-rattler. The second is importable from here on."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise RackwrightError(f"the toolchain is pinned for Linux on x86_64, and this is {platform.platform()}")
    folder = cached("installers", BOOTSTRAP.read_text(), _install_installers)
    sys.path.append(str(folder))
    return folder


def _install(prefix: Path) -> None:
    started = time.monotonic()
    say(f"Installing the toolchain in {prefix} (once for all clones)")
    say("[1/3] installers")
    uv = installers() / "bin/uv"
    say("[2/3] Python, Pulumi, Helm and kubectl")
    install_conda(pinned()["python"], prefix)
    for name in PROGRAMS:
        for file in unpacked(name).glob(f"bin/{name}*"):
            (prefix / "bin" / file.name).hardlink_to(file)
    say("[3/3] Ansible and the other Python packages")
    run(
        [
            *(uv, "pip", "install", "--quiet", "--system-certs"),
            *("--cache-dir", cache_root() / "uv", "--python", prefix / "bin/python"),
            *(*offline_bundle.wheel_options(), "--require-hashes", "--requirements", REQUIREMENTS),
        ]
    )
    # The toolchain writes no bytecode when it runs, and without any, each command takes a second to start.
    # Of the thousands of modules in Ansible's collections, a few are used, and those are sent as source.
    compileall = ("-m", "compileall", "-q", "-j0", "-x", "/ansible_collections/|/ansible_test/")
    run([prefix / "bin/python", *compileall, *prefix.glob("lib/python3.??")])
    say(f"The toolchain is ready ({time.monotonic() - started:.0f} s)")


def _install_installers(target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pip = [*_pip(Path(scratch)), "install", *offline_bundle.wheel_options()]
        options = ("--quiet", "--no-deps", "--require-hashes", "--only-binary=:all:", "--disable-pip-version-check")
        run(
            [sys.executable, *pip, *options, "--target", target, "--requirement", BOOTSTRAP],
            env={**os.environ, "PIP_ROOT_USER_ACTION": "ignore"},
        )


def _pip(scratch: Path) -> list[str | Path]:
    if bundle := offline_bundle.root():
        return [next(offline_bundle.part(bundle, "wheels").glob("pip-*.whl")) / "pip"]
    return ["-m", "pip"] if importlib.util.find_spec("pip") else [_borrow_pip(scratch)]


def _borrow_pip(scratch: Path) -> Path:
    """Unpack the distribution's own pip wheel. This needs no root and installs nothing."""
    (scratch / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}"]
    apt.append("-oAPT::Sandbox::User=root")
    # One broken third-party source makes `update` fail. Only the download has to work.
    subprocess.run([*apt, "update"], stdout=sys.stderr, check=False)
    run([*apt, "download", "python3-pip-whl"], cwd=scratch)
    run(["dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch / "pip"])
    return next(scratch.glob("pip/**/pip-*.whl")) / "pip"


def install_conda(downloads: Sequence[Download], prefix: Path, runs_at: str | None = None) -> None:
    installers()
    import asyncio

    import rattler

    if not Path(SYSTEM_TRUST).exists():  # With no CA to trust, rattler crashes, even if it fetches nothing.
        (cas,) = (entry for entry in pinned()["python"] if entry.file.startswith("ca-certificates-"))
        os.environ.setdefault("SSL_CERT_FILE", str(extracted(cas) / "ssl/cacert.pem"))
    records = []
    for download in downloads:
        name, version, build = download.file.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, download.subdir, sha256=bytes.fromhex(download.sha256)
        )
        file = fetch(download)
        records.append(rattler.RepoDataRecord(package, file.name, file.as_uri(), file.parent.as_uri()))
    cache = cache_root() / "conda"
    asyncio.run(rattler.install(records, prefix, cache, show_progress=False, alternative_target_prefix=runs_at))


def run(command: list[str | Path], cwd: Path | None = None, env: dict[str, str] | None = None) -> None:
    """The output is held back, since an Ansible worker has no standard error that a child could write to."""
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        output = (done.stdout + done.stderr)[-4000:]
        raise RackwrightError(f"{output}The installation stopped at: {' '.join(map(str, command))}")
