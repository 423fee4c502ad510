"""A MinIO server that the site names by URL and checksum."""

import hashlib
import os
import shutil
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from sites import edited, plan_of

from rackwright.base import offline_bundle
from rackwright.base.errors import RackwrightError
from rackwright.operations.bundle import contents, gather
from rackwright.site import InvalidSiteError
from rackwright.toolchain.downloads import site_build

PROGRAM = b"\x7fELF and so on"
SHA256 = hashlib.sha256(PROGRAM).hexdigest()


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv(offline_bundle.VARIABLE, "")
    monkeypatch.setenv("no_proxy", "*")
    (tmp_path / "server").write_bytes(PROGRAM)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as files:
        Thread(target=files.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{files.server_port}/server"
        files.shutdown()


def naming(folder, url, sha256):
    return plan_of(
        folder / "site", edited("    buckets:", f"    build: {{url: '{url}', sha256: {sha256}}}\n    buckets:")
    )


def test_a_bundle_carries_the_build_to_a_controller_that_cannot_download_it(tmp_path, url, monkeypatch):
    build = naming(tmp_path, url, SHA256).s3.build
    gather.gather(tmp_path / "bundle", "small", [contents.builds(build)], {})
    (tmp_path / "server").unlink()
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setenv(offline_bundle.VARIABLE, str(tmp_path / "bundle"))
    program = site_build("minio", **build.model_dump())
    assert (program.read_bytes(), os.access(program, os.X_OK)) == (PROGRAM, True)


def test_another_file_a_package_or_none_is_refused(tmp_path, url):
    with pytest.raises(RackwrightError, match=f"has SHA-256 {SHA256}"):
        site_build("minio", url, "0" * 64)
    with pytest.raises(RackwrightError, match="cannot download server2"):
        site_build("minio", f"{url}2", SHA256)
    (tmp_path / "server").write_bytes(b"!<arch>")
    with pytest.raises(RackwrightError, match="no Linux executable"):
        site_build("minio", url, hashlib.sha256(b"!<arch>").hexdigest())


def test_the_checksum_must_be_whole(tmp_path):
    with pytest.raises(InvalidSiteError, match="64 hexadecimal digits"):
        naming(tmp_path, "https://files.test/minio", SHA256[1:])
