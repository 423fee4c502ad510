"""A download is tried again after a fault that may pass, and only then."""

import hashlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from rackwright.base.errors import RackwrightError
from rackwright.base.waiting import polls
from rackwright.toolchain import downloads

BODY = b"0123456789"


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Download from a server that gives these answers in turn, and return those that were not needed."""
    monkeypatch.setattr(downloads, "RETRY_PAUSES_S", (0, 0, 0))
    answers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (answer := answers.pop(0)) == "hang up":
                return
            self.send_response(answer if isinstance(answer, int) else 200)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write({"cut": BODY[:4], "other": BODY[::-1]}.get(answer, BODY))

    def download(*given):
        answers.extend(given)
        url = f"http://127.0.0.1:{server.server_port}"
        downloads.save_verified(url, "file", hashlib.sha256(BODY).hexdigest(), tmp_path / "file")
        return answers

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield download
        server.shutdown()


def test_an_outage_and_a_cut_connection_are_outlasted(download, tmp_path):
    assert download(503, "hang up", "cut", 200, 404) == [404]
    assert (tmp_path / "file").read_bytes() == BODY


@pytest.mark.parametrize(
    ("answers", "words"), [([503] * 4, "503"), (["cut"] * 4, "after 4 bytes"), ([404], "404"), (["other"], "is pinned")]
)
def test_a_lasting_fault_is_told(download, answers, words):
    with pytest.raises(RackwrightError, match=words):
        download(*answers, 200)


def test_a_wait_looks_at_once_and_again_at_its_deadline(monkeypatch):
    clock = [0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    monkeypatch.setattr("time.sleep", lambda seconds: clock.append(clock.pop() + seconds))
    assert [clock[0] for _ in polls(5, every=2)] == [0, 2, 4, 6]
    assert len(list(polls(0, every=2))) == 1
