"""Lazy reading, through the kernel's FUSE and through fsspec."""

import errno
import io
import multiprocessing
import os
import pickle
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pandas as pd
import pyarrow.dataset
import pytest

from helpers import contents, digest, folder, put, until
from rwmeta import Conflict, Damaged, RwmetaError, itself, limits
from rwmeta.client import blobs
from rwmeta.client.http import Http
from rwmeta.lazy import content, mounts, tree
from rwmeta.lazy.filesystem import FileSystem
from tooling.environments import fuse_variables

LARGE = random.Random(0).randbytes(2 * content.BLOCK_BYTES + 5)
FILES = {"a/1": b"1", "a.txt": b"2", "a0": b"", "a/b/é 3": b"3", "large": LARGE}


@pytest.fixture
def to(tmp_path_factory, monkeypatch):
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("this user cannot open /dev/fuse")
    for name, value in fuse_variables(tmp_path_factory.mktemp("fuse") / "prefix").items():
        monkeypatch.setenv(name, value)
    yield (place := Path("my data").absolute())
    if mounts.is_mounted(place):
        mounts.unmount(place)


@pytest.fixture
def fetches(monkeypatch):
    """The size of each request to the store."""
    sizes, stream = [], blobs._stream

    def noting(connection, file, part=None):
        sizes.append(len(part) if part else file.size)
        return stream(connection, file, part)

    monkeypatch.setattr(blobs, "_stream", noting)
    return sizes


def system(site, team="red", **options):
    return FileSystem(url=site.service.url, token=site.tokens[team], retries=0, **options)


def cached(site):
    return list(site.red._cache.blocks.glob("??/*"))


def test_a_mount_shows_the_version_and_fetches_only_what_is_read(laptop, rwmeta, to):
    source = folder(FILES)
    (source / "empty").mkdir()
    (source / "a/1").chmod(0o755)
    laptop.red.create("v", source)
    assert rwmeta("volumes mount --name v --lazy --to", to)[:2] == (0, f"{to}\n")
    put(laptop.red, "v", "a later version")
    assert (sorted(path.name for path in to.iterdir()), cached(laptop)) == (["a", "a.txt", "a0", "empty", "large"], [])
    assert ((to / "a/1").read_bytes(), [block.stem for block in cached(laptop)]) == (b"1", [digest(b"1")])
    assert (contents(to), list((to / "empty").iterdir()), (to / "a/2").exists()) == (FILES, [], False)
    assert laptop.red.create("again", to).digest == laptop.red.version("v", 1).digest
    with os.scandir(to / "a") as listing:
        assert {entry.inode() for entry in listing} == {(to / "a" / name).stat().st_ino for name in "1b"}
    with pytest.raises(OSError, match="Read-only"):
        (to / "a/1").write_text("x")
    assert "mounted at" in rwmeta("volumes mount --name v --lazy --to", to)[2]
    with (to / "a/1").open():
        assert "busy" in rwmeta("volumes unmount", to)[2]
    assert (rwmeta("volumes unmount", to)[0], list(to.iterdir()), rwmeta("volumes unmount", to)[0]) == (0, [], 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--name w --lazy --to new", "no volume"),
        ("--name v --lazy --to .", "not an empty"),
        ("--name v --to x", "need --lazy"),
    ],
)
def test_a_mount_that_cannot_be_made_says_why(laptop, rwmeta, to, line, cause):
    put(laptop.red, "v", "1")
    status, _, said = rwmeta(f"volumes mount {line}")
    assert (status, cause in said, Path("new").exists()) == (2, True, False)


def test_damage_an_erasure_and_a_killed_mount_give_errors_and_never_less_data(laptop, rwmeta, to):
    laptop.red.create("v", folder(FILES))
    laptop.overwrite_blob(LARGE, LARGE[:-1] + b"x")
    with subprocess.Popen(
        itself.command(["volumes", "mount", "--name=v", "--lazy", "--foreground", f"--to={to}"])
    ) as it:
        try:
            until(lambda: mounts.is_mounted(to) or it.poll())
            with pytest.raises(OSError, match="Input/output"), (to / "large").open("rb") as file:
                file.read(1)
            assert (to / "a/1").read_bytes() == b"1"
            laptop.red.erase("v", path="a/1", reason="test", dry_run=False)
            for read in (lambda: list((to / "a").iterdir()), (to / "a/1").read_bytes):
                with pytest.raises(OSError, match="Input/output"):
                    read()
        finally:
            it.kill()
    with pytest.raises(OSError, match=os.strerror(errno.ENOTCONN)):
        list(to.iterdir())
    assert rwmeta("volumes unmount", to)[0] == 0


def test_a_mount_in_the_foreground_ends_cleanly_on_sigterm(laptop, rwmeta, to):
    put(laptop.red, "v", "1")
    command = itself.command(["volumes", "mount", "--name=v", "--lazy", "--foreground", f"--to={to}"])
    with subprocess.Popen(command) as it:
        until(lambda: (to / "file").exists() or it.poll())
        it.terminate()
    assert (it.returncode, mounts.is_mounted(to)) == (0, False)


def test_any_range_is_right_and_a_file_is_fetched_once(either, fetches):
    either.red.create("v", folder(FILES))
    rng, edges = random.Random(1), [0, 1, content.BLOCK_BYTES - 1, content.BLOCK_BYTES, len(LARGE) - 1, len(LARGE) + 9]
    ranges = [rng.choices([*edges, -3, None], k=2) for _ in range(30)]
    for files in (system(either), system(either)):
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda ends: files.cat_file("v/large", *ends), ranges))  # noqa: B023
        assert found == [LARGE[start:end] for start, end in ranges]
    assert fetches == [len(LARGE)]


@pytest.mark.parametrize("damage", [b"", b"other bytes"])
def test_a_damaged_cache_changes_no_result(either, fetches, damage):
    either.red.create("v", folder(FILES))
    system(either).cat(["v/large", "v/a/1"])
    for chosen, again in ((".1", [content.BLOCK_BYTES]), (".index", [len(LARGE)]), (".0", [content.BLOCK_BYTES, 1])):
        for block in (block for block in cached(either) if block.suffix == chosen):
            block.unlink()
            block.write_bytes(damage)
        fetches.clear()
        assert (system(either).cat_file("v/large"), system(either).cat_file("v/a/1"), fetches) == (LARGE, b"1", again)


@pytest.mark.parametrize("damage", [None, LARGE[:5], LARGE[::-1]], ids=["lost", "short", "other"])
@pytest.mark.parametrize("indexed", [False, True])
def test_damage_in_the_store_is_an_error_and_is_reported(either, damage, indexed):
    put(either.red, "v", LARGE)
    if indexed:
        system(either).cat_file("v/file")
        next(block for block in cached(either) if block.suffix == ".1").unlink()
    either.overwrite_blob(LARGE, damage)
    with pytest.raises(Damaged):
        system(either).cat_file("v/file", content.BLOCK_BYTES, content.BLOCK_BYTES + 1)
    assert [file.damaged for file in either.red.files("v")] == [True]


def test_the_cache_keeps_its_bound_and_a_file_may_be_larger(laptop):
    bound, rng = limits.LEAST_LAZY_CACHE_BYTES, random.Random(2)
    files = {str(number): rng.randbytes(3 << 20) for number in range(8)} | {"huge": rng.randbytes(bound + 1)}
    laptop.red.create("v", folder(files))
    for name, data in files.items():
        assert system(laptop, cache_bytes=bound).cat_file(f"v/{name}") == data
        assert 0 < sum(block.stat().st_size for block in cached(laptop)) <= bound


def test_a_cache_that_cannot_be_written_fails_no_read(laptop):
    put(laptop.red, "v", LARGE)
    folder({"blocks": b"a file in its place"}, laptop.red._cache.folder)
    assert system(laptop).cat_file("v/file") == LARGE


def test_folders_are_listed_whole_whatever_their_shape(either):
    paths = [f"{name}/{number}" for name in ("a", "a b", "a-", "b/c") for number in range(70)]
    paths += [f"many/{number}{end}" for number in range(400) for end in ("/f", ".x", "é")] + ["a!", "a0"]
    either.red.create("v", folder(dict.fromkeys(paths, b"")))
    assert system(either).find("v") == sorted(f"v/{path}" for path in paths)


def test_an_unreachable_service_is_an_error_and_no_absence(laptop, monkeypatch):
    laptop.red.create("v", folder(FILES))
    (files := system(laptop)).ls("v")

    def refuse(*_, **__):
        raise RwmetaError("cannot reach it")

    monkeypatch.setattr(Http, "request", refuse)
    for ask in (files.exists, files.isfile, files.isdir, files.find, files.cat, lambda _: files.glob("v/a/*")):
        with pytest.raises(RwmetaError, match="cannot reach"):
            ask("v/a/1")


def test_an_expired_url_is_renewed(cluster):
    put(cluster.red, "v", "1")
    file = (files := system(cluster))._find("v/file")[2]
    file.location = file.location.replace("X-Amz-Signature=", "X-Amz-Signature=0")
    assert files.cat_file("v/file") == b"1"


def test_an_erasure_empties_the_cache_and_stops_a_reader_that_asks_nothing(laptop, monkeypatch):
    laptop.red.create("v", folder(FILES))
    (files := system(laptop, home="elsewhere")).cat(["v/large", "v/a/1"])
    laptop.red.erase("v", path="large", reason="test", dry_run=False)
    monkeypatch.setattr(tree, "CHECK_SECONDS", 0)
    with pytest.raises(Conflict, match="erased"):
        files.cat_file("v/large")
    assert [block.stem for block in Path("elsewhere/cache/red/blocks").glob("??/*")] == [digest(b"1")]


def test_a_file_that_is_erased_while_it_is_fetched_stays_in_no_cache(laptop, monkeypatch):
    laptop.red.create("v", folder(FILES))
    files, read = system(laptop), blobs.read_part

    def slowly(*arguments):
        data = read(*arguments)
        laptop.red.erase("v", path="a/1", reason="test", dry_run=False)
        files._tree("v").check()
        return data

    monkeypatch.setattr(blobs, "read_part", slowly)
    files.cat_file("v/a/1")
    assert cached(laptop) == []


def test_pruning_removes_the_blocks_that_nobody_has_read(laptop):
    put(laptop.red, "v", "1")
    system(laptop).cat_file("v/file")
    assert [(laptop.red.prune_cache(days), len(cached(laptop)))[1] for days in (1, -1)] == [1, 0]


def test_another_team_reads_only_a_shared_volume(laptop):
    put(laptop.red, "v", "1")
    with pytest.raises(RwmetaError, match="no volume red/v"):
        system(laptop, "blue").cat_file("red:v/file")
    laptop.red.configure("v", shared=True)
    assert system(laptop, "blue").cat_file("rwmeta://red:v@1/file") == b"1"


def test_pandas_and_pyarrow_read_urls(laptop, rwmeta):
    def parquet(*values):
        pd.DataFrame({"x": values}).to_parquet(data := io.BytesIO())
        return data.getvalue()

    laptop.red.create(
        "v", folder({"t.csv": "x\n1\n", "p/day=1/0.parquet": parquet(1, 2), "p/day=2/0.parquet": parquet(3)})
    )
    laptop.red.add("v", folder({"t.csv": "x\n2\n"}), ".")
    assert [pd.read_csv(f"rwmeta://{name}/t.csv").x[0] for name in ("v@1", "v")] == [1, 2]
    assert pd.read_parquet("rwmeta://v/p").x.tolist() == [1, 2, 3]
    table = pyarrow.dataset.dataset("v/p", filesystem=fsspec.filesystem("rwmeta"), partitioning="hive").to_table()
    assert table.to_pydict() == {"x": [1, 2, 3], "day": [1, 1, 2]}
    with pytest.raises(OSError, match="cannot be changed"):
        pd.DataFrame().to_csv("rwmeta://v/t.csv")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_workers_read_the_version_that_their_parent_found(laptop):
    put(laptop.red, "v", "1")
    (files := system(laptop)).ls("v")
    put(laptop.red, "v", "2")
    assert pickle.loads(pickle.dumps(files)).cat_file("v/file") == b"1"
    worker = multiprocessing.get_context("fork").Process(target=lambda: files.get_file("v/file", "copy"))
    worker.start()
    worker.join()
    assert Path("copy").read_bytes() == b"1"
