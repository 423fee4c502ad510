"""Fetches what downloads.json pins, from conda-forge, a site's mirror of it or a bundle."""

import hashlib
import json
import os
import shutil
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from ssl import SSLEOFError
from urllib.error import HTTPError, URLError

from rackwright.base import offline_bundle
from rackwright.base.cache import cached, say
from rackwright.base.errors import RackwrightError

PINS = Path(__file__).with_name("downloads.json")
RETRY_PAUSES_S = (2, 8, 30)


@dataclass(frozen=True)
class Download:
    """One conda package."""

    subdir: str
    file: str
    sha256: str


def pinned() -> dict[str, list[Download]]:
    """Every download, by what it is for."""
    return {name: [Download(**entry) for entry in entries] for name, entries in json.loads(PINS.read_text()).items()}


def _download(url: str, target: Path) -> None:
    request = urllib.request.Request(url, headers={"User-Agent": "rackwright"})
    with urllib.request.urlopen(request, timeout=120) as reply, target.open("wb") as out:
        shutil.copyfileobj(reply, out)
        if out.tell() < int(reply.headers.get("Content-Length", 0)):
            raise ConnectionResetError(f"the connection ended after {out.tell()} bytes")


def _is_transient(error: Exception) -> bool:
    """A missing file, an unknown name, a closed port or a bad certificate stays as it is."""
    if isinstance(error, HTTPError):
        return error.code in (408, 429, 500, 502, 503, 504)
    cause = error.reason if isinstance(error, URLError) else error
    return isinstance(cause, ConnectionResetError | TimeoutError | IncompleteRead | SSLEOFError)


def save_verified(server: str, source: str, sha256: str, target: Path) -> None:
    """Download the file ``source`` of a server to ``target``, and keep it only if it has this checksum."""
    for pause_s in (*RETRY_PAUSES_S, None):
        try:
            _download(f"{server.rstrip('/')}/{source}", target)
            break
        except (OSError, HTTPException) as error:
            if pause_s is None or not _is_transient(error):
                raise RackwrightError(f"cannot download {source} from {server}: {error}") from error
            say(f"  {source}: {error}. Trying again in {pause_s} s")
            time.sleep(pause_s)
    found = hashlib.sha256(target.read_bytes()).hexdigest()
    if found != sha256:
        target.unlink()
        raise RackwrightError(f"{source} from {server} has SHA-256 {found}, but {sha256} is pinned")


def fetch(download: Download, mirror: str | None = None) -> Path:
    """Return the verified file from the cache, downloading it first if it is not there."""

    def build(folder: Path) -> None:
        from rattler import Channel

        source = f"{download.subdir}/{download.file}"
        if bundle := offline_bundle.root():
            channel = offline_bundle.file(bundle, f"conda/{source}").parents[1].as_uri()
        else:
            channel = mirror or os.environ.get("RACKWRIGHT_CONDA_MIRROR") or Channel("conda-forge").base_url
            say(f"  downloading {download.file}")
        save_verified(channel, source, download.sha256, folder / download.file)

    return cached("downloads", download.sha256, build) / download.file


def unpacked(name: str, mirror: str | None = None) -> Path:
    """Return the files of a pinned package that needs no other."""
    (download,) = pinned()[name]
    return extracted(download, mirror)


def extracted(download: Download, mirror: str | None = None) -> Path:
    from rattler.package_streaming import extract

    unpack: Callable[[Path, Path], object] = extract if download.file.endswith(".conda") else shutil.unpack_archive
    return cached("programs", download.sha256, lambda folder: unpack(fetch(download, mirror), folder))


def program(name: str, mirror: str | None = None) -> Path:
    """Return a pinned, statically linked program, ready to copy to a node. PACKAGE/NAME picks one of several."""
    package, _, inner = name.partition("/")
    return unpacked(package, mirror) / "bin" / (inner or package)


def site_build(name: str, url: str, sha256: str) -> Path:
    """Return a program that a site names by URL and checksum. A bundle carries it as builds/NAME."""

    def build(folder: Path) -> None:
        source = offline_bundle.file(bundle, f"builds/{name}").as_uri() if (bundle := offline_bundle.root()) else url
        origin, _, file = source.rpartition("/")
        target = folder / "bin" / name
        target.parent.mkdir()
        save_verified(origin, file, sha256, target)
        with target.open("rb") as content:
            if content.read(4) != b"\x7fELF":
                raise RackwrightError(f"{url} is no Linux executable. Name the program itself, not a package of it.")
        target.chmod(0o755)

    return cached("programs", f"{name} {sha256}", build) / "bin" / name
