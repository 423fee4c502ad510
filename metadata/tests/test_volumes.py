import os
import random
from pathlib import Path

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import contents, digest, entry, fetched, folder, put
from rwmeta import Conflict, Damaged, Invalid, NotFound, RwmetaError, api, limits
from rwmeta.client import digests
from rwmeta.client.upload import Uploader
from rwmeta.manifest import Manifest
from rwmeta.service.tables import files

AWKWARD = {
    "a b.txt": b"space",
    "caf\u00e9": b"composed",
    "cafe\u0301": b"decomposed",
    "two\nlines": b"newline",
    "empty": b"",
    "a/%2F?#&'\";--\\": b"signs",
    "a.b": b"sorts before the folder a",
    "a/deep/er/" + "x" * 255: b"long",
    "\U0001f697": b"",
}


@pytest.fixture
def moved(monkeypatch):
    """The paths whose bytes were sent."""
    paths, move = [], Uploader._move

    def counting(self, found, file, location):
        paths.append(file.path)
        move(self, found, file, location)

    monkeypatch.setattr(Uploader, "_move", counting)
    return paths


def test_awkward_names_and_empty_files_round_trip_across_pages(either, monkeypatch):
    source = folder(AWKWARD)
    (source / "a b.txt").chmod(0o755)
    monkeypatch.setattr(limits, "PAGE", 2)
    version = either.red.create("v", source)
    assert (version.version, version.files, version.size_bytes) == (1, 9, sum(map(len, AWKWARD.values())))
    either.red.get("v", "out")
    assert contents("out") == contents(either.red.mount("v")) == AWKWARD
    assert [name for name in AWKWARD if Path("out", name).stat().st_mode & 0o100] == ["a b.txt"]
    pages = either.red._connection.pages(api.StoredFile, "/volumes/-/v/versions/1/files", limit=2)
    assert [file.path for page in pages for file in page] == sorted(AWKWARD)


def test_a_large_file_goes_in_parts(cluster):
    data = random.Random(1).randbytes(2 * limits.WHOLE_BYTES + 1)
    put(cluster.red, "v", data)
    assert digest(fetched(cluster.red, "v")["file"]) == digest(data)


def test_a_second_version_sends_only_new_bytes_and_leaves_the_first(either, moved):
    first, second = {"same": b"1", "edited": b"2", "gone": b"3"}, {"same": b"1", "edited": b"4", "renamed": b"3"}
    either.red.create("v", folder(first))
    moved.clear()
    either.red.create("v", folder(second))
    assert moved == ["edited"]
    assert (fetched(either.red, "v", 1), fetched(either.red, "v")) == (first, second)
    changes = {change.path: change.change for change in either.red.diff("v", 1)}
    assert changes == {"edited": "changed", "gone": "removed", "renamed": "added"}


def test_an_unchanged_file_is_not_read_again_but_an_edit_that_keeps_size_and_time_is(laptop, monkeypatch):
    monkeypatch.setattr(digests, "SETTLE_SECONDS", -1)
    source = folder({"a": "1", "b": "2"})
    laptop.red.create("v", source)
    before = (source / "b").stat()
    while (source / "b").stat().st_ctime_ns == before.st_ctime_ns:
        (source / "b").write_text("3")
        os.utime(source / "b", ns=(before.st_atime_ns, before.st_mtime_ns))
    read, real = [], digests.digest_and_size
    monkeypatch.setattr(digests, "digest_and_size", lambda path: (read.append(Path(path).name), real(path))[1])
    laptop.red.create("v", source)
    assert read == ["b"]
    assert fetched(laptop.red, "v") == {"a": b"1", "b": b"3"}


def test_a_broken_upload_is_invisible_and_resumes_with_the_folder_as_it_is_then(either, monkeypatch, moved):
    source = folder({"a": "1", "b": "2", "c": "3", "d": "4"})
    move = Uploader._move

    def editing(self, found, file, location):
        if file.path == "c":
            (source / "c").write_text("X")
        move(self, found, file, location)

    with monkeypatch.context() as patch:
        patch.setattr(limits, "PAGE", 2)
        patch.setattr(Uploader, "_move", editing)
        with pytest.raises(RwmetaError, match="c changed during the upload"):
            either.red.create("v", source)
    assert not either.has_blob(b"3")
    assert list(either.red.volumes()) == []
    with pytest.raises(NotFound):
        either.red.version("v", 1)
    (source / "b").unlink()
    moved.clear()
    assert either.red.create("v", source, resume_version=1).version == 1
    assert sorted(moved) == ["c", "d"]
    assert fetched(either.red, "v") == {"a": b"1", "c": b"X", "d": b"4"}
    assert either.red.create("v", source, resume_version=1).version == 1
    with pytest.raises(Conflict, match="sealed with other files"):
        either.red.create("v", folder({"z": "9"}), resume_version=1)
    with pytest.raises(NotFound, match="no upload of version 7"):
        either.red.create("v", source, resume_version=7)


def test_only_a_whole_draft_is_sealed_and_then_it_cannot_change(either):
    def refusal(path, body):
        reply = either.http("POST", path, body)
        assert reply.status == 409
        return reply.json()["detail"]

    manifest = Manifest()
    manifest.add(api.File(**entry("a", b"abc")))
    listing, sent = {"attempt": 1, "files": [entry("a", b"abc")]}, {"digests": [digest(b"abc")]}
    draft = {"name": "v", "version": 1, "digest": manifest.digest}
    either.http("POST", "/uploads/v", {})
    either.http("POST", "/uploads/v/1/files", listing)
    assert "lacks the bytes of 'a'" in refusal("/seal", draft)
    assert "the store has none" in refusal("/uploads/v/1/stored", sent)
    either.overwrite_blob(b"abc", b"ab")
    assert "the store has 2" in refusal("/uploads/v/1/stored", sent)
    either.overwrite_blob(b"abc", b"abc")
    either.http("POST", "/uploads/v/1/stored", sent)
    assert "do not have the digest" in refusal("/seal", draft | {"digest": "0" * 64})
    assert "another client" in refusal("/uploads/v/1/files", listing | {"attempt": 2})
    assert [either.http("POST", "/seal", draft).status for _ in range(2)] == [200, 200]
    assert "is sealed" in refusal("/uploads/v/1/files", listing)


@pytest.mark.parametrize("damage", [b"gold", b"go", b"good and more", None])
def test_a_damaged_blob_is_found_never_served_and_repaired_by_storing_it_again(either, damage):
    source = folder({"a": "good", "b": "fine"})
    either.red.create("v", source)
    either.overwrite_blob(b"good", damage)
    with pytest.raises(Damaged, match="'a'"):
        either.red.get("v", "out")
    assert not Path("out").exists()
    with pytest.raises(Damaged, match="'a'"):
        either.red.mount("v")
    assert either.red.verify("v") == ["a"]
    put(either.red, "another", "good")
    assert either.red.verify("v") == []
    either.red.get("v", "out")
    assert contents("out") == contents(either.red.mount("v")) == contents(source)


def test_a_blob_restored_from_a_backup_is_sound_again(laptop):
    put(laptop.red, "v", "good")
    for content, damaged in ((b"gold", True), (b"good", False)):
        laptop.overwrite_blob(b"good", content)
        laptop.red.verify("v")
        assert next(laptop.red.files("v")).damaged == damaged


def test_a_manifest_that_was_edited_in_the_database_is_not_served(laptop):
    laptop.red.create("v", folder({"a": "1", "b": "2"}))
    with laptop.backend.database.writing() as db:
        db.execute(sa.delete(files).filter_by(path="b"))
    for action in (laptop.red.verify, laptop.red.mount, lambda name: laptop.red.get(name, "out")):
        with pytest.raises(Damaged, match="manifest"):
            action("v")


def test_mounted_versions_are_read_only_and_share_their_files(either):
    for content in "12":
        either.red.create("v", folder({"dir/same": "0", "own": content}))
    one, two = either.red.mount("v", 1), either.red.mount("v", 2)
    assert (one / "dir/same").samefile(two / "dir/same")
    assert not (one / "own").samefile(two / "own")
    assert not any(path.stat().st_mode & 0o222 for path in (one, *one.rglob("*")))
    assert either.red.prune_cache(days=1) == 0
    assert either.red.prune_cache(days=-1) == 2
    assert {Path(name).suffix for name in contents(either.red.home / "cache")} == {".lock", ".mount"}
    assert contents(either.red.mount("v", 1)) == {"dir/same": b"0", "own": b"1"}


def test_a_mounted_folder_that_was_changed_is_made_again(cluster):
    put(cluster.red, "v", "good")
    file = cluster.red.mount("v") / "file"
    file.parent.chmod(0o755)
    (file.parent / "extra").touch()
    assert contents(cluster.red.mount("v")) == {"file": b"good"}
    for silently in (False, True):
        before = file.stat()
        file.chmod(0o644)
        file.write_text("gold")
        if silently:
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert contents(cluster.red.mount("v", rehash=silently)) == {"file": b"good"}


@pytest.mark.parametrize("path", ["../out", "/etc/x", "a/../../b", "a//b", ".", "", "a\0b", "a/" * 600 + "b"])
def test_a_path_that_leaves_its_folder_is_refused_by_the_service_and_by_the_client(laptop, path):
    laptop.http("POST", "/uploads/v", {})
    assert laptop.http("POST", "/uploads/v/1/files", {"attempt": 1, "files": [entry(path, b"")]}).status == 422
    with pytest.raises(ValueError, match="path"):
        api.StoredFile(**entry(path, b""))


def test_links_are_stored_as_what_they_point_to_and_only_inside_the_folder(laptop):
    source, outside = folder({"dir/a": "1"}), folder({"private": "2"})
    (source / "alias").symlink_to("dir/a")
    (source / "away").symlink_to(outside)
    with pytest.raises(Invalid, match="away is a link that leads out"):
        laptop.red.create("v", source)
    laptop.red.create("v", source, follow_links=True)
    laptop.red.get("v", "out")
    assert contents("out") == {"alias": b"1", "away/private": b"2", "dir/a": b"1"}
    assert not any(path.is_symlink() for path in Path("out").rglob("*"))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda root: (root / "loop").symlink_to("."), "a folder that holds it"),
        (lambda root: (root / "dangling").symlink_to("nothing"), "link to nothing"),
        (lambda root: os.mkfifo(root / "pipe"), "not a regular file"),
        (lambda root: (root / os.fsdecode(b"caf\xe9")).touch(), "not UTF-8"),
        (lambda root: None, "holds no file"),
        (lambda root: root.rmdir(), "does not exist"),
    ],
)
def test_what_cannot_be_stored_is_named(laptop, make, cause):
    make(source := folder({}))
    with pytest.raises(Invalid, match=cause):
        laptop.red.create("v", source)


def test_get_writes_through_no_link_and_over_no_file(laptop):
    version, outside = laptop.red.create("v", folder({"dir/a": "1"})), folder({})
    (folder({}, "out") / "dir").symlink_to(outside)
    with pytest.raises(Invalid, match="not an empty folder"):
        laptop.red.get("v", "out")
    Path("out/dir").rename(folder({}, f"next/.rwmeta-partial-{version.digest[:16]}/files") / "dir")
    with pytest.raises(Invalid, match="holds a link"):
        laptop.red.get("v", "next")
    assert contents(outside) == {}
    laptop.red.get("v", "out")
    assert [path.name for path in Path("out").iterdir()] == ["dir"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.sets(st.lists(st.sampled_from(["a", "a.", "a0", "b"]), min_size=1, max_size=3).map("/".join), max_size=6))
def test_a_manifest_is_refused_exactly_when_a_file_is_a_folder_too(paths):
    manifest = Manifest()
    try:
        for path in sorted(paths):
            manifest.add(api.File(**entry(path, b"")))
    except Invalid:
        manifest.files = -1
    assert (manifest.files == -1) == any(other.startswith(f"{path}/") for path in paths for other in paths)


def test_the_digest_of_a_manifest_never_changes(laptop):
    expected = digest(b"rwmeta manifest 1\0" + digest(b"abc").encode() + b" 3 0 file\0")
    assert put(laptop.red, "v", "abc").digest == expected
