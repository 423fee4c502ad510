"""Signed URLs last minutes, and transfers that take longer go on for as long as their token does."""

import time
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from helpers import fetched, folder, put
from rwmeta import Denied, api
from rwmeta.client.http import Http
from rwmeta.service import s3, tokens

FILES = {f"{number}.bin": bytes([number]) * 10 for number in range(5)}


def expired(monkeypatch, reply, then=lambda: None):
    """A reply of this type that lists several files arrives after its URLs have expired. Returns S3's refusals."""
    call, request, refusals = Http.call, Http.request, []

    def late(self, kind, method, path, body=None, **query):
        if kind is not reply or query.get("limit") == 1 or (body and len(body.files) == 1):
            return call(self, kind, method, path, body, **query)
        with monkeypatch.context() as short:
            short.setattr(s3, "URL_LIFE", timedelta(seconds=1))
            answer = call(self, kind, method, path, body, **query)
        time.sleep(2.1)
        then()
        return answer

    def counting(self, *arguments, **options):
        answer = request(self, *arguments, **options)
        refusals.extend([answer] * (answer.status == 403))
        return answer

    monkeypatch.setattr(Http, "call", late)
    monkeypatch.setattr(Http, "request", counting)
    return refusals


def test_every_kind_of_url_lasts_ten_minutes(cluster):
    store = cluster.backend.store
    urls = [*store.read_locations(["a"]), *store.write_locations({"a": 1}), store.part_location("a", "handle", 1)]
    assert [parse_qs(urlsplit(url).query)["X-Amz-Expires"] for url in urls] == [["600"]] * 3


def test_an_upload_renews_its_urls(cluster, monkeypatch):
    refusals = expired(monkeypatch, api.Wanted)
    cluster.red.create("drives", folder(FILES))
    assert (len(refusals), fetched(cluster.red, "drives")) == (len(FILES), FILES)


def test_a_download_renews_its_urls_on_every_page(cluster, monkeypatch):
    cluster.red.create("drives", folder(FILES))
    pages = Http.pages
    monkeypatch.setattr(Http, "pages", lambda *given, **query: pages(*given, **{"limit": 3} | query))
    refusals = expired(monkeypatch, api.Page[api.StoredFile])
    assert (fetched(cluster.red, "drives"), len(refusals)) == (FILES, len(FILES))


def test_a_revoked_token_gets_no_new_url(cluster, monkeypatch):
    put(cluster.red, "drives", b"private")
    database, store = cluster.backend.database, cluster.backend.store
    expired(monkeypatch, api.Page[api.StoredFile], lambda: tokens.revoke(database, store, "red", "red-ci"))
    with pytest.raises(Denied):
        fetched(cluster.red, "drives")
