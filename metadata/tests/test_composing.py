"""Versions that are made without their whole folder."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import boto3
import pytest
import sqlalchemy as sa

from helpers import contents, digest, fetched, folder, new_build, put, record
from rwmeta import Conflict, Invalid, NotFound, Source, api, limits
from rwmeta.client import compose
from rwmeta.client.importing import Prefix
from rwmeta.service.collect import collect
from rwmeta.service.tables import files
from tooling import servers

DRIVES = {"d1/front/1.jpg": b"1", "d1/rear/1.jpg": b"2", "d1.txt": b"3", "d10/front/1.jpg": b"4", "d2/log": b"5"}


def rows(site):
    with site.backend.database.reading() as db:
        return db.scalar(sa.select(sa.func.count()).select_from(files))


def only(*paths):
    return {path: DRIVES[path] for path in paths}


def test_a_change_stores_rows_for_what_changed_and_gives_the_digest_of_the_whole_folder(either):
    red = either.red
    red.create("v", folder(DRIVES))
    red.add("v", folder({"log": b"new", "map": b"6"}), "d2")
    red.add("v", folder({"d1.txt": b"3"}), ".")
    last = red.remove("v", "d1", match="*/map")
    assert rows(either) == len(DRIVES) + 2
    wanted = only("d1.txt", "d10/front/1.jpg") | {"d2/log": b"new"}
    assert (fetched(red, "v", 1), fetched(red, "v")) == (DRIVES, wanted)
    whole = red.create("whole", folder(wanted))
    assert (last.digest, last.files, last.size_bytes) == (whole.digest, whole.files, whole.size_bytes)
    assert [(line.change, line.path) for line in red.diff("v", 1, 2)] == [("changed", "d2/log"), ("added", "d2/map")]
    assert list(red.builds()) == []


def test_changes_at_the_same_time_lose_no_file(either):
    sources = {f"d{number}": folder({"log": str(number)}) for number in range(8)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda to: either.red.add("v", sources[to], to), sources))
    assert fetched(either.red, "v") == {f"d{number}/log": str(number).encode() for number in range(8)}


@pytest.mark.parametrize("seed", range(3))
def test_every_version_stays_whole_through_changes_erasures_and_retention(either, seed):
    red, rng, model = either.red, random.Random(seed), {}
    model[red.create("v", folder({"keep": b"keep"})).version] = {"keep": b"keep"}
    for turn in range(25):
        latest, action = red.version("v").version, rng.choice("aaarrbekc")
        now, others = model[latest], sorted(model[latest].keys() - {"keep"})
        if action == "a":
            new = {rng.choice("pqrs"): f"{turn} {copy}".encode() for copy in range(2)}
            model[red.add("v", folder(new), ".").version] = now | new
        elif action == "r" and others:
            path = rng.choice(others)
            model[red.remove("v", path).version] = {name: data for name, data in now.items() if name != path}
        elif action == "b" and others:
            gone = now[path := rng.choice(others)]
            red.erase("v", path=path, version=latest, reason="test", dry_run=False)
            model = {number: {p: d for p, d in held.items() if d != gone} for number, held in model.items()}
        elif action == "e" and len(model) > 1:
            del model[number := rng.choice([latest, *model])]
            red.erase("v", version=number, reason="test", dry_run=False)
        elif action == "k":  # As when a workflow reuses an older version.
            with either.backend.database.writing() as db:
                db.execute(sa.text(f"UPDATE volumes SET latest = {rng.choice(list(model))}"))
        elif action == "c":
            red.configure("v", keep=3)
            collect(either.backend, timedelta(0))
            model = {version.version: model[version.version] for version in red.versions("v") if version.files}
        for number, held in model.items():
            listed = {file.path: file.digest for file in red.files("v", number)}
            assert listed == {path: digest(data) for path, data in held.items()}
    assert [red.verify("v", number) for number in model] == [[]] * len(model)
    red.erase("v", reason="test", dry_run=False)
    assert (rows(either), either.has_blob(b"keep")) == (0, False)


def test_a_change_that_cannot_be_made_leaves_the_latest_as_it_is(either):
    red = either.red
    red.create("v", folder(DRIVES))
    refused = {
        "both as a file and as a folder": lambda: red.add("v", folder({"d1": b"0"}), "."),
        "not a plain relative path": lambda: red.add("v", folder({"a": b"0"}), "../up"),
        "no file or folder 'd'": lambda: red.remove("v", ["d2", "d"]),
        "'' is not a plain": lambda: red.remove("v", ""),
        "matches '\\*.JPG'": lambda: red.remove("v", match="*.JPG"),
        "no path and no pattern": lambda: red.remove("v", []),
        "leave v with no file": lambda: red.remove("v", match="*"),
    }
    for message, change in refused.items():
        with pytest.raises(Invalid, match=message):
            change()
    assert (red.version("v").version, fetched(red, "v")) == (1, DRIVES)
    red.remove("v", "d2")
    assert fetched(red, "v") == {path: data for path, data in DRIVES.items() if path != "d2/log"}


@pytest.mark.parametrize(
    ("choice", "wanted"),
    [
        ({"paths": "d1"}, ["d1/front/1.jpg", "d1/rear/1.jpg"]),
        ({"paths": ["./d2/", "d1.txt", "d2/log"]}, ["d1.txt", "d2/log"]),
        ({"match": "*/front/*"}, ["d1/front/1.jpg", "d10/front/1.jpg"]),
        ({"match": ["d1/*.jpg"], "paths": ["d1/rear"]}, ["d1/front/1.jpg", "d1/rear/1.jpg"]),
    ],
)
def test_a_subset_and_a_partial_copy_hold_what_was_chosen(either, choice, wanted):
    either.red.create("v", folder(DRIVES))
    either.red.subset("part", "v", **choice)
    either.red.get("v", "out", **choice)
    assert fetched(either.red, "part") == contents("out") == only(*wanted)


def test_a_join_puts_versions_in_folders_and_refuses_two_files_at_one_path(either):
    red = either.red
    for volume, content in (("a", "1"), ("a", "2"), ("b", "2")):
        put(red, volume, content)
    red.join("all", ["a", "b", Source("a", 1, "old/a")])
    assert fetched(red, "all") == {"file": b"2", "old/a/file": b"1"}
    with pytest.raises(Invalid, match="'file' differs between b and"):
        red.join("all", [Source("a", 1), "b"])
    with pytest.raises(Invalid, match="longer than 1024"):
        red.join("all", [Source("a", to="/".join(["é" * 127] * 4) + "/a")])
    either.blue.configure(put(either.blue, "theirs", "3").name, shared=True)
    with pytest.raises(Invalid, match="another team's"):
        red.join("all", ["a", "blue/theirs"])
    assert red.version("all").version == 1


def test_a_model_is_traced_through_a_subset_and_can_be_promoted(laptop):
    red = laptop.red
    red.create("v", folder(DRIVES))
    red.subset("part", "v", match="d1/*")
    red.remove("part", "d1/rear")
    record(red, "train", ["part"], ["model"], kind="model")
    assert sorted(build.task for build in red.lineage("model").builds) == ["remove", "subset", "train"]
    record(red, "score", ["model"], ["report"], kind="report", metrics={"recall": 1})
    red.set_thresholds("model", "validated", api.Thresholds(at_least={"recall": 0.5}))
    assert (red.promote("model", 1, "validated").stage, red.stale()) == ("validated", [])
    with pytest.raises(Invalid, match="reserved"):
        red.record(new_build(red, "t", [], ["x"], workflow=api.COMPOSED))


def test_an_erasure_marks_what_was_made_from_the_file_and_nothing_else(either):
    red = either.red
    red.create("v", folder(DRIVES))
    for name, path in (("with", "d1"), ("without", "d2")):
        red.subset(name, "v", paths=path)
        record(red, name, [name], [f"{name}-model"])
    red.join("joined", ["with-model"])
    red.add("joined", folder({"more": b"x"}), ".")
    assert {version.name for version in red.derived("v", "d1/rear").versions} == {"with", "with-model", "joined"}
    erasure = red.erase("v", path="d1/rear", reason="test", dry_run=False)
    assert [version.name for version in erasure.derived.versions] == ["joined", "joined", "with-model"]
    assert fetched(red, "with") == only("d1/front/1.jpg")
    assert red.add("with-model", folder({"more": b"y"}), ".").stale


def test_a_subset_whose_source_is_erased_meanwhile_is_not_made(laptop, monkeypatch):
    laptop.red.create("v", folder(DRIVES))
    copy = compose._copy

    def then_erase(*arguments):
        use = copy(*arguments)
        laptop.red.erase("v", path="d1/rear", reason="test", dry_run=False)
        return use

    monkeypatch.setattr(compose, "_copy", then_erase)
    with pytest.raises(Conflict, match="erased from red/v"):
        laptop.red.subset("part", "v", paths="d1")


def test_too_many_files_are_refused_before_any_is_sent(laptop, monkeypatch):
    red = laptop.red
    red.create("v", folder(DRIVES))
    monkeypatch.setattr(limits, "VERSION_FILES", 5)
    for make in (lambda: red.create("big", folder(DRIVES | {"x": b"x"})), lambda: red.join("big", ["v", "v"])):
        with pytest.raises(Invalid, match="more than 5 files"):
            make()
    assert rows(laptop) == 5
    with pytest.raises(Invalid, match="more than 5 files"):
        red.add("v", folder({"x": b"x"}), ".")


@pytest.mark.parametrize(
    "table",
    ["path\nd1.txt\nd2/log\n", "\ufeffNight scenes\n\nscore;Path\r\n0,5; d1.txt \r\n;\r\n0,7;./d2/log\r\n1;d1.txt"],
)
def test_the_commands(laptop, rwmeta, table):
    Path("t.csv").write_text(table)
    assert rwmeta("volumes add --name v --to . --path", folder(DRIVES))[0] == 0
    assert rwmeta("volumes subset --name part --from v --table t.csv")[1].startswith("part version 1: 2 files")
    assert rwmeta("volumes remove --name v --table t.csv --match d1/*")[1].startswith("v version 2: 1 file,")
    assert rwmeta("volumes join --name all --from v@1=old --from part")[1].startswith("all version 1: 7 files")
    assert rwmeta("volumes get --name all --to out --path old/d2")[0] == 0
    assert contents("out") == {"old/d2/log": b"5"}
    status, _, said = rwmeta("volumes subset --name part --from v --table t.csv")
    assert (status, "t.csv:" in said, "no file or folder 'd1.txt'" in said) == (2, True, True)


@pytest.mark.parametrize(("table", "cause"), [("path\n", "no row"), ("path,n\n,1\n", "t.csv:2"), ("a\n1\n", "header")])
def test_a_table_that_names_nothing_selects_nothing(laptop, rwmeta, table, cause):
    Path("t.csv").write_text(table)
    laptop.red.create("v", folder(DRIVES))
    status, _, said = rwmeta("volumes get --name v --to out --table t.csv")
    assert (status, cause in said, Path("out").exists()) == (2, True, False)


def test_a_table_tells_a_name_with_spaces_from_the_one_without(laptop, rwmeta):
    laptop.red.create("v", folder({" a": b"1", "a": b"2", "b": b"3", "c": b"4"}))
    Path("t.csv").write_text('file\n" a"\n b \n')
    assert rwmeta("volumes remove --name v --table t.csv --column file")[0] == 0
    assert fetched(laptop.red, "v") == {"a": b"2", "c": b"4"}
    assert "need --table" in rwmeta("volumes get --name v --to out --column file")[2]
    Path("t.csv").write_bytes("path\né\n".encode("cp1252"))
    assert "t.csv:2: the path is not UTF-8: save" in rwmeta("volumes get --name v --to out --table t.csv")[2]


def test_a_folder_is_listed_as_empty_only_while_it_is(either):
    def with_folders(held, *names):
        root = folder(held)
        for name in names:
            (root / name).mkdir()
        return root

    either.red.create("v", with_folders({"b/1": b"1"}, "a", "c"))
    changed = either.red.add("v", with_folders({"a/deep/2": b"2"}, "b"), ".")
    assert changed.digest == either.red.create("w", with_folders({"b/1": b"1", "a/deep/2": b"2"}, "c")).digest
    assert either.red.verify("v", 1) == []


def test_a_model_is_not_changed_by_hand_and_damage_is_not_copied(laptop):
    red = laptop.red
    record(red, "train", [], ["model"], kind="model")
    with pytest.raises(Invalid, match="is a model"):
        red.add("model", folder({"README": b"x"}), ".")
    put(red, "v", "good")
    laptop.overwrite_blob(b"good", b"evil")
    red.verify("v")
    with pytest.raises(Conflict, match="damaged in the store"):
        red.join("all", ["v"])


def test_an_import_fetches_each_object_once(cluster, monkeypatch):
    s3, bucket, got, fetch = boto3.client("s3"), servers.new_bucket(), [], Prefix.fetch
    for key, data in {**{f"in/{path}": data for path, data in DRIVES.items()}, "in/e/": b"", "inner": b"no"}.items():
        s3.put_object(Bucket=bucket, Key=key, Body=data)

    def noting(prefix, source):
        got.extend([source] * (not os.path.exists(source)))  # noqa: PTH110
        return fetch(prefix, source)

    monkeypatch.setattr(Prefix, "fetch", noting)
    cluster.red.import_s3("v", f"s3://{bucket}/in", ".")
    assert (fetched(cluster.red, "v"), len(got)) == (DRIVES, 5)
    s3.put_object(Bucket=bucket, Key="in/d2/log", Body=b"6")
    cluster.red.import_s3("v", f"s3://{bucket}/in/", ".")
    assert (fetched(cluster.red, "v"), len(got), rows(cluster)) == (DRIVES | {"d2/log": b"6"}, 6, 6)
    cluster.blue.import_s3("v", f"s3://{bucket}/in/d2", "to")
    assert fetched(cluster.blue, "v") == {"to/log": b"6"}
    for url, cause in {f"s3://{bucket}/i": "no object", "s3://nothing": "NoSuchBucket", "in": "not like"}.items():
        with pytest.raises(Invalid, match=cause):
            cluster.red.import_s3("v", url, ".")
    with pytest.raises(NotFound):
        cluster.red.version("v", 3)
