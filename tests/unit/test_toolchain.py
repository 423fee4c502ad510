import hashlib
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from rackwright.base.cache import cached
from rackwright.base.errors import RackwrightError
from rackwright.lab.cgroups import own_groups
from rackwright.toolchain.downloads import Download, fetch, pinned
from rackwright.toolchain.install import BOOTSTRAP, REQUIREMENTS


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def mirror(tmp_path):
    (tmp_path / "noarch").mkdir()
    (tmp_path / "noarch/a.conda").write_bytes(b"content")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_comes_from_the_mirror_once(tmp_path, mirror):
    download = Download("noarch", "a.conda", hashlib.sha256(b"content").hexdigest())
    assert fetch(download, mirror).read_bytes() == b"content"
    (tmp_path / "noarch/a.conda").unlink()
    assert fetch(download, mirror).read_bytes() == b"content"


@pytest.mark.parametrize(("file", "says"), [("a.conda", "is pinned"), ("b.conda", "404")])
def test_a_wrong_or_missing_download_is_refused_and_not_kept(tmp_path, mirror, file, says):
    with pytest.raises(RackwrightError, match=says):
        fetch(Download("noarch", file, "0" * 64), mirror)
    assert not list((tmp_path / "cache").rglob("*.conda"))


def test_a_build_that_was_cut_off_starts_again():
    def cut_off(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("kind", "inputs", cut_off)
    folder = cached("kind", "inputs", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]
    assert cached("kind", "inputs", cut_off) == folder != cached("kind", "others", lambda _: None)


def test_everything_is_pinned_with_a_checksum():
    assert all(len(entry.sha256) == 64 for entries in pinned().values() for entry in entries)
    for file in (BOOTSTRAP, REQUIREMENTS):
        for line in file.read_text().replace("\\\n", "").splitlines():
            assert re.fullmatch(r"[\w.-]+==\S+( +--hash=sha256:\w{64})+", line)


def test_the_lab_finds_its_callers_cgroups_under_both_versions():
    hybrid = "9:name=systemd:/a\n4:cpu,cpuacct:/\n0::/b\n"
    found = [str(path).removeprefix("/sys/fs/cgroup/") for path in own_groups(hybrid, False) + own_groups(hybrid, True)]
    assert found == ["systemd/a", "cpu,cpuacct", "unified/b", "b"]
