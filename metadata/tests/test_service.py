"""Teams, tokens, limits and the schema."""

import pytest
import sqlalchemy as sa
import urllib3
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from helpers import digest, entry, fetched, put, record
from rwmeta import Client, Conflict, Denied, Invalid, NotFound, RwmetaError, api, limits
from rwmeta.service import tokens
from rwmeta.service.database import REVISION
from rwmeta.service.tables import schema
from tooling.servers import free_port


def test_a_team_cannot_read_or_alter_anothers_private_volume(either):
    red, blue = either.red, either.blue
    put(red, "data", "private")
    build = record(red, "train", ["data"], ["model"], key="0" * 64)
    attempts = [
        lambda: blue.version("red/data"),
        lambda: list(blue.versions("red/data")),
        lambda: blue._connection.send("GET", "/volumes/red/data/versions/1/files"),
        lambda: blue.mount("red/data"),
        lambda: blue.configure("red/data", shared=True),
        lambda: blue.lineage("red/model"),
        lambda: list(blue.builds(dataset="red/data")),
        lambda: list(blue.audit("red/model")),
        lambda: blue.build(build.id),
        lambda: blue._connection.send("PUT", "/current", api.Current(build=build.id)),
        lambda: blue.record(
            api.NewBuild(**{**dict(build), "inputs": [{"volume": "red/data", "version": 1}], "outputs": []})
        ),
    ]
    for attempt in attempts:
        with pytest.raises(NotFound):
            attempt()
    assert list(blue.volumes()) == list(blue.builds()) == []

    # Knowing a digest gives no access to the bytes, and no way to have them replaced.
    either.http("POST", "/uploads/data", {}, "blue")
    wanted = either.http("POST", "/uploads/data/1/files", {"attempt": 1, "files": [entry("f", b"private")]}, "blue")
    assert "/blue/blobs/" in wanted.json()["locations"][digest(b"private")]
    assert either.http("POST", "/uploads/data/1/stored", {"digests": [digest(b"private")]}, "blue").status == 409
    either.http("POST", "/blobs/findings", {"damaged": [digest(b"private")]}, "blue")
    put(blue, "data", "blue's own")
    assert not next(red.files("data")).damaged
    assert fetched(red, "data") == {"file": b"private"}


def test_a_shared_volume_can_be_read_and_built_on_but_not_changed(either):
    put(either.red, "data", "1")
    either.red.configure("data", shared=True)
    assert fetched(either.blue, "red/data") == {"file": b"1"}
    record(either.blue, "train", ["red/data"], ["model"])
    for attempt in (
        lambda: either.blue.configure("red/data", keep=1),
        lambda: either.blue.promote("red/data", 1, "validated"),
        lambda: either.blue.set_thresholds("red/data", "validated", api.Thresholds(at_least={"a": 0})),
    ):
        with pytest.raises(NotFound, match="only team red"):
            attempt()
    put(either.red, "data", "2")
    assert either.blue.stale()[0].reasons == ["red/data changed from version 1 to 2"]
    assert either.red.stale() == either.red.lineage("data", 1, "downstream").builds == []
    either.red.configure("data", shared=False)
    assert either.blue.stale() == []


def test_a_signed_url_opens_one_blob_for_reading(cluster):
    put(cluster.red, "v", "1")
    put(cluster.blue, "v", "1")
    url = cluster.http("GET", "/volumes/-/v/versions/1/files?locations=true").json()["items"][0]["location"]
    assert urllib3.request("GET", url).data == b"1"
    assert urllib3.request("GET", url.replace("/red/", "/blue/")).status == 403
    assert urllib3.request("PUT", url, body=b"2").status == 403


def test_every_route_of_the_api_needs_a_token(laptop):
    paths = urllib3.request("GET", f"{laptop.service.url}/openapi.json").json()["paths"]
    routes = [(method, path[3:]) for path in paths for method in paths[path] if path.startswith("/v1")]
    assert len(routes) > 20
    assert {laptop.http(method.upper(), path, team="wrong").status for method, path in routes} == {401}


def test_a_token_ends_when_it_is_revoked_and_is_not_stored(laptop):
    database = laptop.backend.database
    with database.reading() as db:
        assert laptop.tokens["red"] not in str(db.execute(sa.text("SELECT * FROM tokens")).all())
    with pytest.raises(Conflict):
        tokens.add(database, "red", "red-ci")
    tokens.revoke(database, laptop.backend.store, "red", "red-ci")
    with pytest.raises(Denied):
        list(laptop.red.volumes())
    assert [holder.team for holder in tokens.holders(database)] == ["blue"]


def test_a_laptop_checks_requests_as_the_service_does():
    with Client() as client:
        assert (client.team, put(client, "a", "1").version) == ("local", 1)
        for path, query in (("/volumes", {"limit": 1001}), (f"/builds/{2**63}", {}), ("/volumes/-/a/derived", {})):
            with pytest.raises(Invalid, match=r"(limit|build|path): Input should be"):
                client._connection.send("GET", path, **query)
        with pytest.raises(NotFound, match="no /v1/nothing"):
            client._connection.send("GET", "/nothing")


def test_lists_are_paged(either):
    for name in ("b", "a", "a", "a.b"):
        put(either.red, name, name)
    each = either.red._connection.each
    assert [volume.name for volume in each(api.Volume, "/volumes", limit=1)] == ["a", "a.b", "b"]
    assert [version.version for version in each(api.Version, "/volumes/-/a/versions", limit=1)] == [1, 2]


def test_requests_past_a_limit_are_refused(cluster):
    cluster.http("POST", "/uploads/v", {})
    many = [entry(f"f{index}", b"") for index in range(limits.PAGE + 1)]
    two_sizes = [entry("a", b"1"), entry("b", b"1") | {"size": 2}]
    for listed in (many, many[:1] * 2, two_sizes, [entry("a", b"") | {"size": limits.FILE_BYTES + 1}]):
        assert cluster.http("POST", "/uploads/v/1/files", {"attempt": 1, "files": listed}).status == 422
    for path in ("/volumes?limit=1001", "/volumes?after=%00", f"/builds/{2**63}", "/volumes/-/a%20b/versions"):
        assert cluster.http("GET", path).status == 422
    for header, value, status in (
        ("Content-Length", limits.REQUEST_BYTES + 1, 413),
        ("Transfer-Encoding", "chunked", 411),
    ):
        headers = {header: str(value), "Connection": "close"}
        assert urllib3.request("POST", f"{cluster.service.url}/v1/seal", headers=headers).status == status


def test_metrics_count_requests_by_route_and_status(laptop):
    laptop.http("GET", "/builds/5")
    page = urllib3.request("GET", f"{laptop.service.url}/metrics").data.decode()
    assert 'rwmeta_request_seconds_count{route="get_build",status="404"}' in page


def test_a_service_that_is_down_is_named():
    with (
        Client(f"http://127.0.0.1:{free_port()}", retries=1) as client,
        pytest.raises(RwmetaError, match="cannot reach"),
    ):
        list(client.volumes())


def test_the_migrations_make_the_schema_and_a_later_one_is_refused(either):
    with either.backend.database.writing() as db:
        context = MigrationContext.configure(db)
        assert (compare_metadata(context, schema), context.get_current_revision()) == ([], REVISION)
        db.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Invalid, match="later release"):
        either.backend.database.migrate()
