"""Lazy reading through a rack's cache: the real nginx, before the real MinIO."""

import os
import random
import signal
import uuid
from urllib.parse import urlsplit

import pytest
import urllib3

from helpers import folder, until
from rwmeta import Damaged, Invalid, api
from rwmeta.client import blobs
from rwmeta.lazy import content, rack
from rwmeta.lazy.filesystem import FileSystem
from tooling.rack_cache import Meter, RackCache

LARGE = random.Random(0).randbytes(2 * content.BLOCK_BYTES + 5)
FILES = {"large": LARGE, "small": b"small bytes", "empty": b""}


@pytest.fixture(scope="module")
def meter(new_bucket):
    return Meter(os.environ["AWS_ENDPOINT_URL"])


@pytest.fixture
def cache(cluster, meter, monkeypatch):
    """All that it fetches goes through the meter."""
    cluster.red.create("v", folder(FILES))
    with RackCache(meter.url) as started:
        for name, value in started.variables.items():
            monkeypatch.setenv(name, value)
        yield started


@pytest.fixture
def direct(monkeypatch):
    """The files that readers have asked the store itself for."""
    paths, stream = [], blobs._stream
    monkeypatch.setattr(blobs, "_stream", lambda *given: paths.append(given[1].path) or stream(*given))
    return paths


def node(site, monkeypatch):
    """A reader with nothing in its own cache."""
    monkeypatch.setenv("RWMETA_HOME", uuid.uuid4().hex)
    return FileSystem(url=site.service.url, token=site.tokens["red"], retries=0, skip_instance_cache=True)


def read(files):
    return {name: files.cat_file(f"v/{name}") for name in FILES}


def listed(site, path):
    return next(
        site.red._connection.each(api.StoredFile, "/volumes/red/v/versions/1/files", under=path, locations=True)
    )


def ask(cache, url, method="GET", **headers):
    signed = urlsplit(url)
    headers = {"Host": signed.netloc, "Range": "bytes=0-10"} | headers
    with urllib3.PoolManager(ca_certs=cache.ca_file, retries=False) as pool:
        return pool.request(method, f"{cache.url}{signed.path}?{signed.query}", headers=headers)


def test_four_nodes_fetch_a_version_from_the_store_once(cluster, cache, meter, direct, monkeypatch):
    before = meter.sent
    assert [read(node(cluster, monkeypatch)) for _ in range(4)] == [FILES] * 4
    assert (len(LARGE) < meter.sent - before < 1.01 * len(LARGE), set(direct) <= {"empty"}) == (True, True)


def test_a_cached_blob_is_only_for_those_whom_the_store_would_give_it(cluster, cache):
    url = listed(cluster, "small").location
    assert [(reply.data, reply.headers["X-Cache"]) for reply in (ask(cache, url), ask(cache, url))] == [
        (b"small bytes", "MISS"),
        (b"small bytes", "HIT"),
    ]
    path, other = url.split("?")[0], listed(cluster, "large").location.split("?")[1]
    refused = [f"{path}?{other}", f"{path}?X-Amz-Date=1", path, f"{url}&tagging", url.replace("/blobs/", "/x/")]
    assert [ask(cache, one).status for one in refused] == [403, 403, 400, 400, 400]
    assert (ask(cache, url, "PUT").status, ask(cache, url, Range="bytes=0-").status) == (405, 400)
    cluster.red.erase("v", path="small", reason="test", dry_run=False)
    reply = ask(cache, url)
    assert (reply.status, b"small bytes" in reply.data) == (500, False)


def test_damage_in_the_cache_changes_no_result_and_is_mended(cluster, cache, direct, monkeypatch):
    read(node(cluster, monkeypatch))
    until(lambda: not list(cache.folder.glob("blocks/*/*/*.*")))  # nginx renames a block once it has sent it.
    for file in (kept := list(cache.folder.glob("blocks/*/*/*"))):
        file.write_bytes(file.read_bytes()[:-1] + b"!")
    assert (len(kept), read(node(cluster, monkeypatch)), set(direct) <= {"empty"}) == (4, FILES, True)
    until(lambda: ask(cache, listed(cluster, "small").location).data == FILES["small"])
    assert not listed(cluster, "small").damaged


def test_damage_in_the_store_is_still_an_error(cluster, cache, monkeypatch):
    cluster.overwrite_blob(FILES["small"], b"other bytes")
    with pytest.raises(Damaged, match="'small' are damaged"):
        node(cluster, monkeypatch).cat_file("v/small")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_cache_that_dies_or_hangs_in_a_file_changes_no_result_and_is_left_alone(cluster, cache, monkeypatch, how):
    asked, real = [], rack.RackCaches._ask

    def dying(self, url, anew, part, file):
        asked.append(part.start)
        if part.start:
            os.killpg(cache.process.pid, how)
            monkeypatch.setattr(rack, "_TIMEOUT", urllib3.Timeout(0.2))
        return real(self, url, anew, part, file)

    monkeypatch.setattr(rack.RackCaches, "_ask", dying)
    try:
        assert (read(node(cluster, monkeypatch)), asked) == (FILES, [0, content.BLOCK_BYTES])
    finally:
        os.killpg(cache.process.pid, signal.SIGKILL)


def test_an_address_with_no_tls_is_refused(cluster, monkeypatch):
    cluster.red.create("v", folder(FILES))
    monkeypatch.setattr(rack, "SITE_FILE", folder({"caches": "http://127.0.0.1:1\n"}) / "caches")
    with pytest.raises(Invalid, match="must start with https://"):
        read(node(cluster, monkeypatch))
    monkeypatch.setenv("RWMETA_BLOB_CACHES", "")
    assert read(node(cluster, monkeypatch)) == FILES
