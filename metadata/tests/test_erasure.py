"""Erased bytes are gone from the store, the caches and any restored database, and lineage says what saw them."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from helpers import Bench, as_administrator, back_up, contents, fetched, folder, new_build, put, record
from rwmeta import Client, Conflict, NotFound, TaskFailed, api
from rwmeta.service.collect import collect

FACE = b"a face"


def holding(content=FACE):
    """The files of all homes, caches and folder stores that hold some bytes."""
    return [name for name, data in contents(".").items() if content in data and not name.startswith("source")]


def store(client, volume, files):
    return client.create(volume, folder(files, f"source/{volume}{len(list(Path('source').glob('*')))}"))


def erase(client, name="data", **what):
    return client.erase(name, **what, reason="request 7", dry_run=False)


def names(versions):
    return [(version.name, version.version) for version in versions]


def test_a_file_goes_from_every_version_volume_and_cache_and_the_rest_stays(either):
    red, bob = either.red, either.member("bob")
    store(red, "data", {"faces/1.png": FACE, "road": "1"})
    store(red, "data", {"renamed.png": FACE, "road": "2"})
    store(red, "copy", {"x": FACE, "y": "3"})
    red.configure("copy", shared=True)
    store(either.blue, "own", {"x": FACE})
    guest = Client(either.service.url, either.tokens["blue"], home="guest")
    mounted = [client.mount(volume) for client, volume in ((red, "data"), (bob, "copy"), (guest, "red/copy"))]

    preview = red.erase("data", path="./faces/", reason="request 7")
    assert (preview.done, either.has_blob(FACE), list(red.erasures())) == (False, True, [])
    done = erase(red, path="faces/1.png")
    assert preview.erased == done.erased
    assert [(share.volume, share.example) for share in done.erased] == [
        ("copy", "x"),
        ("data", "faces/1.png"),
        ("data", "renamed.png"),
    ]
    assert (either.has_blob(FACE), contents(mounted[0])) == (False, {"road": b"2"})
    for client in (bob, guest):
        list(client.volumes())
    assert [name for name in holding() if not name.startswith("store/blue")] == []
    assert (fetched(red, "data", 1), contents(bob.mount("copy")), red.verify("data")) == (
        {"road": b"1"},
        {"y": b"3"},
        [],
    )
    assert fetched(either.blue, "own") == {"x": FACE}
    with pytest.raises(NotFound, match="only team red"):
        erase(either.blue, "red/copy", path="y")
    with pytest.raises(Conflict, match="'again' cannot be stored: red-ci erased"):
        store(red, "data", {"again": FACE})
    assert erase(red, path="faces/1.png").erased == []


def test_what_was_derived_is_listed_stale_refused_and_rebuilt(either):
    bench, red = Bench(either.red), either.red
    store(red, "data", {"face": FACE, "road": "1"})
    count = bench.task("count", "echo same > /out/f", ["data"])
    train = bench.task("model", """cp /count/f /out; echo '{"a": 1}' > "$RWMETA_METRICS" """, ["count"], kind="model")
    bench.run_file(count, train, committed=True)
    with pytest.raises(TaskFailed):
        bench.run(bench.task("left", "cp /data/face /out/other-name; false", ["data"]), name="failed")
    derived = [("count", 1), ("model", 1)]
    assert names(red.derived("data", "face").versions) == derived
    assert names(erase(red, path="face").derived.versions) == derived
    assert holding() == []
    assert (red.version("model").stale, red.lineage("count").builds[0].inputs[0].erased_files) == (True, 1)
    assert [stale.task for stale in red.stale()] == ["count", "model"]
    red.set_thresholds("model", "validated", api.Thresholds(at_least={"a": 1}))
    with pytest.raises(Conflict, match="has been erased"):
        red.promote("model", 1, "validated")
    with pytest.raises(Conflict, match="cannot be reproduced"):
        bench.engine.reproduce(1)

    assert [outcome.reused for outcome in bench.engine.rebuild()] == [False, False]
    assert (red.stale(), red.promote("model", 2, "validated").stale) == ([], False)
    after = red.derived("data", "face")
    assert (names(after.versions), [entry.reason for entry in after.erasures]) == (derived, ["request 7"])


def test_a_build_that_was_running_is_refused_and_one_on_a_stale_version_is_stale(laptop):
    read = store(red := laptop.red, "data", {"face": FACE, "road": "1"})
    record(red, "clean", ["data"], ["clean"])
    running = new_build(red, "train", [], ["model"])
    running.inputs = [api.Use(volume="data", version=1, digest=read.digest)]
    erase(red, path="face")
    with pytest.raises(Conflict, match="while train read it"):
        red.record(running)
    assert record(red, "train", ["clean"], ["model"]).outputs[0].stale
    assert not record(red, "other", ["data"], ["other"]).outputs[0].stale


def test_a_version_or_a_volume_takes_the_bytes_that_only_it_holds(either):
    red = either.red
    store(red, "data", {"common": "0", "a": "first"})
    record(red, "trial", [], ["data"], current=False)
    store(red, "data", {"common": "0", "face": FACE})
    store(red, "other", {"licence": "0"})
    preview, done = red.erase("data", version=3, reason="wrong"), erase(red, version=3)
    assert (preview.kept, preview.blobs) == (done.kept, 1)
    assert [(share.volume, share.version) for share in done.kept] == [("data", 1), ("other", 1)]
    assert (either.has_blob(FACE), fetched(red, "data")) == (False, {"common": b"0", "a": b"first"})
    with pytest.raises(NotFound, match="was erased"):
        red.mount("data", 3)
    erase(red)
    with pytest.raises(NotFound, match="no latest version"):
        red.version("data")
    assert (either.has_blob(b"first"), fetched(red, "other")) == (False, {"licence": b"0"})
    red.configure("data", keep=1)
    assert store(red, "data", {"a": "first"}).version == 4
    assert (collect(either.backend).versions, fetched(red, "data")) == (0, {"a": b"first"})


@pytest.mark.parametrize("what", [{"path": "face"}, {"version": 1}, {}])
def test_a_restore_does_not_bring_it_back(either, what):
    store(red := either.red, "data", {"face": FACE, "road": "1"})
    record(red, "train", ["data"], ["model"])
    restore = back_up(either.backend.database)
    erase(red, **what)
    erased = red.version("data", 1)
    restore()
    assert (red.version("data", 1), red.version("model").stale, either.has_blob(FACE)) == (erased, True, False)
    assert [entry.reason for entry in red.erasures()] == ["request 7"]


@pytest.mark.parametrize("what", [{"path": "face"}, {}])
def test_bytes_that_only_a_backup_lists_go_too(cluster, what):
    store(red := cluster.red, "data", {"face": FACE, "road": "1"})
    restore = back_up(cluster.backend.database)
    put(red, "data", "2")
    red.configure("data", keep=1)
    as_administrator(
        cluster.backend.database, f"ALTER DATABASE {{name}} SET rwmeta.oldest_backup = '{datetime.now(UTC)}'"
    )
    assert (collect(cluster.backend).versions, cluster.has_blob(FACE)) == (1, True)
    erase(red, **what)
    assert not cluster.has_blob(FACE)
    restore()
    assert red.version("data", 1).files == len(what)


def test_bytes_that_a_running_upload_puts_back_are_collected(laptop):
    store(laptop.red, "data", {"face": FACE, "road": "1"})
    draft = laptop.red.draft("new", folder({"face": FACE}, "source/draft"))
    erase(laptop.red, path="face")
    laptop.overwrite_blob(FACE, FACE)
    with pytest.raises(Conflict):
        laptop.red._seal(draft)
    collect(laptop.backend)
    assert holding() == []


def test_every_cache_in_the_teams_folder_drops_it_at_once(laptop, monkeypatch):
    store(laptop.red, "data", {"face": FACE, "road": "1"})
    with Client(laptop.service.url, laptop.tokens["red"], home="team/.rwmeta/2003") as colleague:
        colleague.mount("data")
    monkeypatch.setenv("RWMETA_TEAM_FOLDER", "team")
    erase(laptop.red, path="face")
    assert holding() == []
