"""The database goes back to a backup while the service runs, and the store does not."""

from datetime import UTC, datetime

import pytest

from helpers import as_administrator, as_schema, back_up, fetched, put
from rwmeta import Denied, Invalid, RwmetaError
from rwmeta.service import tokens
from rwmeta.service.backend import open_backend
from rwmeta.service.collect import Collected, collect


def set_time(site, setting, text=None):
    text = text or datetime.now(UTC).isoformat()
    as_administrator(site.backend.database, f"ALTER DATABASE {{name}} SET rwmeta.{setting} = '{text}'")
    return text


def replace(site, *contents):
    """Store versions of a volume that keeps only its newest."""
    for content in contents:
        put(site.red, "v", content)
    site.red.configure("v", keep=1)


def test_a_revoked_token_stays_revoked(either):
    database = either.backend.database
    restore = back_up(database)
    tokens.revoke(database, either.backend.store, "red", "red-ci")
    restore()
    with pytest.raises(Denied):
        list(either.red.volumes())
    assert list(either.blue.volumes()) == []
    assert [holder.team for holder in tokens.holders(database)] == ["blue"]


def test_a_command_after_a_restore_does_not_list_a_revoked_token_and_its_name_is_free(tmp_path):
    places = f"sqlite:///{tmp_path}/db", str(tmp_path / "store")
    backend = open_backend(*places)
    tokens.add(backend.database, "red", "ci")
    restore = back_up(backend.database)
    tokens.revoke(backend.database, backend.store, "red", "ci")
    restore()
    assert tokens.holders(open_backend(*places).database) == []
    new = tokens.add(backend.database, "red", "ci")
    assert tokens.identify(open_backend(*places).database, new).name == "ci"


def test_nobody_is_served_from_a_restored_database_until_the_records_can_be_read(cluster, monkeypatch):
    def away(*_):
        raise RwmetaError("the S3 store failed")

    back_up(cluster.backend.database)()
    with monkeypatch.context() as patch:
        patch.setattr(cluster.backend.store, "records", away)
        assert cluster.http("GET", "/me").status == 503
    assert cluster.http("GET", "/me").status == 200


def test_a_backup_with_an_older_schema_is_migrated_with_no_restart(either):
    put(either.red, "v", "1")
    as_schema(either.backend.database, "0002")
    back_up(either.backend.database)()
    put(either.red, "v", "2")
    assert fetched(either.red, "v", 1) == {"file": b"1"}


def test_a_blob_stays_until_the_backups_that_list_it_are_gone(cluster):
    replace(cluster, "old", "new")
    oldest = set_time(cluster, "oldest_backup")
    restore = back_up(cluster.backend.database)
    assert collect(cluster.backend) == Collected(versions=1, blobs_kept_for_backups=1)
    assert collect(cluster.backend) == Collected(blobs_kept_for_backups=1)
    restore()
    set_time(cluster, "oldest_backup", oldest)
    assert fetched(cluster.red, "v", 1) == {"file": b"old"}
    collect(cluster.backend)
    set_time(cluster, "oldest_backup")
    assert collect(cluster.backend) == Collected(blobs=1, size_bytes=3)
    assert not cluster.has_blob(b"old")


def test_a_blob_that_is_used_again_is_unused_only_from_its_last_use(cluster):
    replace(cluster, "old", "new")
    set_time(cluster, "oldest_backup")
    collect(cluster.backend)
    replace(cluster, "old", "new")
    set_time(cluster, "oldest_backup")
    assert collect(cluster.backend) == Collected(versions=2, blobs_kept_for_backups=1)


def test_after_a_restore_a_blob_stays_for_the_newer_backups(cluster):
    replace(cluster, "old", "new")
    set_time(cluster, "oldest_backup")
    collect(cluster.backend)
    oldest = datetime.now(UTC).isoformat()
    restore_older = back_up(cluster.backend.database)
    put(cluster.red, "other", "old")
    restore_newer = back_up(cluster.backend.database)
    restore_older()
    set_time(cluster, "oldest_backup", oldest)
    restored = set_time(cluster, "restored_at")
    assert collect(cluster.backend) == Collected(blobs_kept_for_backups=1)
    restore_newer()
    assert fetched(cluster.red, "other") == {"file": b"old"}
    restore_older()
    set_time(cluster, "restored_at", restored)
    set_time(cluster, "oldest_backup")
    assert collect(cluster.backend).blobs == 1


def test_a_backup_does_not_claim_an_unused_blob_that_was_collected_later(cluster):
    replace(cluster, "old", "new")
    set_time(cluster, "oldest_backup")
    collect(cluster.backend)
    set_time(cluster, "oldest_backup")
    restore = back_up(cluster.backend.database)
    assert collect(cluster.backend).blobs == 1
    restore()
    put(cluster.red, "v", "old")
    assert fetched(cluster.red, "v") == {"file": b"old"}


def test_a_setting_that_is_no_time_stops_the_collector(cluster):
    replace(cluster, "old", "new")
    set_time(cluster, "oldest_backup", "last week")
    with pytest.raises(Invalid, match=r"rwmeta\.oldest_backup is 'last week'"):
        collect(cluster.backend)
    assert cluster.has_blob(b"old")
