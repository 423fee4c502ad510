"""apt with a state of its own, for packages that this machine does not install. It needs no root."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from rackwright.base.errors import RackwrightError
from rackwright.base.manifest import entry_of
from rackwright.base.paths import cache_root
from rackwright.operations.bundle.gather import link

DEBIAN = "http://deb.debian.org"
"""The distribution's own archive, for a machine or site that names no mirror."""
_INSTALL = ("install", "--yes", "--no-install-recommends")
_TIED = ("libnss-systemd", "libpam-systemd", "openssh-server", "python3", "systemd-resolved", "systemd-sysv")
BASE = ("?essential", "apt", *(f"?exact-name({name})" for name in (*_TIED, "systemd-timesyncd", "udev")))
"""What a machine has already, and must upgrade in step with a library that a new package needs."""


class UnavailableError(RackwrightError):
    """The sources do not offer what was asked for."""


def _run(*command: str | Path, cwd: Path | None = None) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise RackwrightError(f"this machine has no {command[0]}: install apt and apt-utils") from None


@dataclass(frozen=True)
class Apt:
    options: Sequence[str]

    def get(self, *arguments: str) -> None:
        done = _run("apt-get", "-q", *self.options, *arguments)
        if done.returncode:
            raise RackwrightError(
                f"`apt-get {' '.join(arguments)}` failed:\n{done.stdout[-2000:]}{done.stderr[-4000:]}"
            )

    def download(self, folder: Path, packages: Sequence[str]) -> None:
        self.get(f"-oDir::Cache::Archives={folder}", *_INSTALL, "--download-only", "--", *packages)

    def gather(self, folder: Path, packages: Sequence[str]) -> None:
        """Link the packages and all that they depend on into ``folder``, from the cache."""
        asked = _run("apt-get", "-q", *self.options, *_INSTALL, "--print-uris", "--", *packages)
        if asked.returncode:
            cause = asked.stdout.partition("unmet dependencies:")[2] + asked.stderr
            cause = re.sub("E: Couldn't find any package by .*", "", cause)  # It has said so already.
            raise UnavailableError(" ".join(cause.split())[:1000])
        archives, files = cache_root() / "bundle-apt", {}
        archives.mkdir(parents=True, exist_ok=True)
        for uri, name, sha256 in re.findall(r"^'(.+)' (\S+) \d+ (?:SHA256:)?(\S*)$", asked.stdout, re.MULTILINE):
            # apt would keep any file of the right name and size.
            if (archives / name).exists() and entry_of(archives / name).sha256 != sha256:
                (archives / name).unlink()
            files[name] = Path(unquote(uri.removeprefix("file:"))) if uri.startswith("file:") else archives / name
        self.download(archives, packages)
        link(folder, files.items())


@contextmanager
def private(sources: Mapping[str, str] | None, settings: Mapping[str, object] = {}, pins: str = "") -> Iterator[Apt]:
    """It starts from a system with nothing installed. ``sources`` are texts by file name, or this machine's own."""
    with tempfile.TemporaryDirectory() as made:
        scratch = Path(made)
        for name in ("lists/partial", "archives/partial", "sources", "preferences.d"):
            (scratch / name).mkdir(parents=True)
        texts = {"status": "", "preferences": pins} | {f"sources/{n}": text for n, text in (sources or {}).items()}
        for name, text in texts.items():
            (scratch / name).write_text(text)
        chosen: dict[str, object] = {
            "Dir::State::Lists": scratch / "lists",
            "Dir::State::status": scratch / "status",
            "Dir::State::extended_states": scratch / "extended_states",
            "Dir::Cache": scratch,
            "Dir::Cache::Archives": scratch / "archives",
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "APT::Sandbox::User": "root",
            "APT::Architecture": "amd64",
            "APT::Architectures": "amd64",
            "APT::Get::Always-Include-Phased-Updates": "true",
            "Acquire::ForceHash": "SHA256",
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
        }
        if sources is not None:
            chosen |= {"Dir::Etc::SourceList": "/dev/null", "Dir::Etc::SourceParts": scratch / "sources"}
            chosen |= {"Dir::Etc::Preferences": scratch / "preferences", "APT::Default-Release": ""}
            chosen |= {"Dir::Etc::PreferencesParts": scratch / "preferences.d"}
        apt = Apt([f"-o{key}={value}" for key, value in {**chosen, **settings}.items()])
        if sources is None:  # One broken third-party source makes `update` fail. Only the downloads have to work.
            _run("apt-get", *apt.options, "update")
        else:
            apt.get("update", "--error-on=any")
        yield apt


def index(folder: Path) -> None:
    """Make the folder a flat repository."""
    for package in folder.glob("*%3a*"):  # An epoch's escaped colon would be escaped again in the URL.
        package.rename(package.with_name(package.name.replace("%3a", ".")))
    done = _run("apt-ftparchive", "packages", ".", cwd=folder)
    if done.returncode:
        raise RackwrightError(f"cannot index the packages in {folder}: {done.stderr[-4000:]}")
    records = sorted(record for record in done.stdout.split("\n\n") if record)  # They come in the disk's order.
    (folder / "Packages").write_text("".join(f"{record}\n\n" for record in records))


def source_line(folder: Path) -> str:
    """For a flat repository whose files were verified."""
    return f"deb [trusted=yes] copy:{folder.as_uri().removeprefix('file://')} ./"
