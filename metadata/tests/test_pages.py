"""The read-only pages. The slow test opens them in Chromium."""

import os
import re
import shutil
import subprocess
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from html import unescape
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urljoin

import pytest
import urllib3

from helpers import PINS, Bench, commit, folder, put
from rwmeta import Client, TaskFailed, api, limits
from rwmeta.client.viewer import Viewer

HOSTILE = "<img src=x onerror=alert(1)>\"'&"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name == "href"]

    def handle_data(self, data):
        self.text += f"{data} "


def work(client):
    """Two versions of a dataset, a promoted model with a report, and a run that fails. Each has hostile text."""
    bench = Bench(client)
    client.create("data", folder({"file": "1", "same": "1", "gone": "1"}))
    client.create("data", folder({"file": "2", "same": "1", HOSTILE: "1"}))
    train = bench.task("model", "cp /data/file /out/f", ["data"], kind="model", params={"p": HOSTILE})
    score = bench.task("score", """echo '{"recall": 0.93}' > "$RWMETA_METRICS" """, ["model"], kind="report")
    bad = bench.task(
        "bad", 'echo "$1"; false', args=["{{ params.p }}"], params={"p": [HOSTILE]}, foreach={"param": "p"}
    )
    commit(bench.code)
    with pytest.raises(TaskFailed):
        bench.run(train, score, bad, parallel=1)
    client.set_thresholds("model", "validated", api.Thresholds(at_least={"recall": 0.9}))
    client.promote("model", 1, "validated", HOSTILE)


def crawl(start, fetch):
    pages, queue = {}, [start]
    for url in queue:
        if url not in pages and url.startswith(start):
            pages[url] = Page(fetch(url))
            queue += [urljoin(url, link).partition("#")[0] for link in pages[url].links]
    return {url.removeprefix(start): page for url, page in pages.items()}


def getter(token=None):
    def get(url):
        reply = urllib3.request("GET", url, headers=urllib3.make_headers(basic_auth=token and f"me:{token}"))
        assert (reply.status, reply.headers["Content-Security-Policy"][:18]) == (200, "default-src 'none'"), url
        return reply.data.decode()

    return get


@contextmanager
def viewing(client):
    with Viewer(client._connection, 0) as viewer:
        threading.Thread(target=viewer.serve_forever, args=(0.05,), daemon=True).start()
        yield viewer.url
        viewer.shutdown()


def check(pages, team):
    assert not {tag for page in pages.values() for tag in page.tags} & {"img", "script", "form"}
    for url, words in {
        "": ["run 1 w failed"],
        "run?id=1": ["model: succeeded", "bad: failed", f"bad p={HOSTILE}"],
        "log?run=1&attempt=2": [f"{HOSTILE}\n"],
        f"diff?name={team}%2Fdata&old=1&new=2": [f"file added {HOSTILE} changed file removed gone"],
        f"version?name={team}%2Fmodel&version=1": [
            "w/score recall=0.93",
            f"promoted validated {HOSTILE}",
            "w/model #1",
        ],
        "build?id=1": [f"p={HOSTILE}"],
    }.items():
        assert all(word in pages[url].text for word in words), (url, pages[url].text)


def test_every_link_leads_to_a_page_in_which_text_stays_text_for_the_team_alone(either, monkeypatch):
    work(either.red)
    monkeypatch.setenv("RWMETA_MLFLOW_URL", "https://mlflow.example.com/")
    pages = crawl(start := f"{either.service.url}/ui/", getter(either.tokens["red"]))
    check(pages, "red")
    assert "https://mlflow.example.com/#/experiments?workspace=team-red" in pages["build?id=2"].links
    for url in pages:
        reply = urllib3.request("GET", start + url)
        assert (reply.status, reply.headers["WWW-Authenticate"][:5]) == (401, "Basic")
        other = urllib3.request("GET", start + url, headers={"Authorization": f"Bearer {either.tokens['blue']}"})
        assert other.status == 404 if "?" in url else "<table>" not in other.data.decode()
    basic = urllib3.make_headers(basic_auth=f"me:{either.tokens['red']}")
    assert urllib3.request("POST", f"{either.service.url}/v1/runs/1/cancel", headers=basic).status == 401


def test_a_laptop_shows_them_only_to_whoever_has_the_address():
    with Client() as client, viewing(client) as url:
        work(client)
        check(crawl(url, getter()), "local")
        for wrong in (re.sub(r"/\w{32}/", f"/{'0' * 32}/", url), f"{url}../v1/me", url.replace("/ui/", "/v1/me")):
            assert urllib3.request("GET", wrong).status == 404
        assert urllib3.request("POST", url).status == 501


def test_long_differences_are_paged_with_nothing_lost(laptop, monkeypatch):
    for names in ("abeg", "cdfg"):
        laptop.red.create("v", folder(dict.fromkeys(names, "1")))
    monkeypatch.setattr(limits, "PAGE", 2)
    pages = crawl(
        f"{laptop.service.url}/ui/diff",
        lambda url: getter(laptop.tokens["red"])(url + "?name=v&old=1&new=2" * ("?" not in url)),
    )
    listed = [found for page in pages.values() for found in re.findall(r"(?:added|removed) (\w)", page.text)]
    assert (listed, len(pages)) == (list("abcdef"), 3)


def chromium(url, *options):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "this test needs Chromium"
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    profile = f"--user-data-dir={Path('profile').absolute()}"
    offline += ["--disable-quic", "--no-first-run", "--disable-component-update", "--disable-sync"]
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [program, "--headless", *as_root, "--disable-gpu", profile, *offline, *options, url]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=600).stdout


@pytest.mark.full
def test_chromium_shows_them_and_a_lineage_of_1000_builds():
    with Client() as client, viewing(client) as url:
        work(client)
        served = crawl(url, getter())
        wanted = [page for page in served if re.match(r"$|run|log.*=2|diff|version.*model|build.*=1$", page)]
        check({page: Page(chromium(url + page, "--dump-dom")) for page in wanted}, "local")

        files, now, last = folder({"f": "1"}), datetime.now(UTC), [api.Use(volume="source", version=1)]
        put(client, "source", "1")
        for layer in range(251):  # Of four builds, each of which reads two of the layer before. The last has one.
            made = []
            for place in range(1 if layer == 250 else 3 if layer == 0 else 4):
                name = "final" if layer == 250 else f"step-{place}"
                read = last if layer == 250 else [last[place % len(last)], last[(place + 1) % len(last)]]
                facts = {"workflow": "deep", "task": name, "kind": "model", "started": now, "finished": now, **PINS}
                new = api.NewBuild(uid=uuid.uuid4(), inputs=read, outputs=[client.draft(name, files)], **facts)
                made.append(api.Use(volume=name, version=client.record(new).outputs[0].version))
            last = made
        lineage = f"{url}version?name=final&version=1"
        shown = chromium(lineage, "--dump-dom", "--window-size=1200,900", f"--screenshot={Path('shot.png').absolute()}")
        assert len(set(re.findall(r'<a href="\./build\?id=(\d+)"><rect', shown))) == 1000
        assert "1,000 builds, with this version" in unescape(shown)
        assert Path("shot.png").stat().st_size > 20_000  # An empty page takes a quarter of that.
