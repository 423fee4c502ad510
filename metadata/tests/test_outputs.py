"""Finished work is kept whole, and a task cannot harm what is stored."""

import math
import os
import time
from pathlib import Path

import pytest

from helpers import Bench, contents, fetched, folder, put
from rwmeta import TaskFailed


def test_links_among_outputs_and_to_inputs_are_stored_as_their_files(bench):
    script = "echo w > /out/step; ln -s /out/step /out/last; ln -s /out/step /more/best; ln -s /data/file /out/in; "
    task = bench.task("t", script + "ln -s /data /more/all; ln -s ../data/file /more/near", ["data"])
    task["outputs"].append({"name": "more", "mount_path": "/more"})
    bench.run(task)
    assert fetched(bench.client, "t") == {"step": b"w\n", "last": b"w\n", "in": b"one"}
    assert fetched(bench.client, "more") == {"best": b"w\n", "all/file": b"one", "near": b"one"}


def test_an_empty_folder_reaches_the_next_task_and_a_copy(bench):
    first = bench.task("a", "mkdir -p /out/bus/night /out/car; touch /out/car/1")
    bench.run(first, bench.task("b", "(cd /a; find . | sort) > /out/f", ["a"]))
    assert fetched(bench.client, "b")["f"].split() == [b".", b"./bus", b"./bus/night", b"./car", b"./car/1"]
    bench.client.get("a", "out")
    assert sorted(map(str, Path("out").rglob("*"))) == ["out/bus", "out/bus/night", "out/car", "out/car/1"]
    assert bench.client.create("again", "out").digest == bench.client.version("a").digest


def test_a_metric_that_is_not_finite_is_kept(either):
    bench = Bench(either.red)
    script = """touch /out/f; echo '{"a": 1, "b": NaN, "c": -Infinity, "d": null}' > "$RWMETA_METRICS" """
    bench.run(bench.task("t", script, completions=2))
    (build,) = either.red.lineage("t").builds
    assert [math.isnan(value) or value for value in build.metrics.values()] == [1, True, -math.inf, True]
    assert bench.engine.reproduce(build.id).differences == []


def test_completions_run_side_by_side_and_end_when_one_fails(bench):
    count = os.cpu_count() + 2
    wait = f"until [ $(ls /out | wc -l) = {count} ]; do sleep .05; done"
    meet = f"touch /out/$JOB_COMPLETION_INDEX; timeout 120 sh -c '{wait}'"
    bench.run(bench.task("t", meet, completions=count))
    assert len(fetched(bench.client, "t")) == count
    with pytest.raises(TaskFailed, match=r"completion 1\) ended with status 1"):
        bench.run(bench.task("t", "[ $JOB_COMPLETION_INDEX = 0 ]; sleep 3600", completions=2))


def test_a_list_of_an_inputs_paths_is_valid_in_a_later_run(bench):
    listing = bench.task("list", "find /data -type f > /out/f", ["data"])
    bench.run(listing)
    bench.client.prune_cache(days=-1)
    bench.run(listing, bench.task("use", "xargs cat < /list/f > /out/f", ["data", "list"]))
    assert (bench.ran(), fetched(bench.client, "use")) == (["list", "use"], {"f": b"one"})


@pytest.mark.parametrize("mount", ["/in", "in"])
def test_a_task_that_edits_its_input_and_hides_it_harms_no_version(bench, mount):
    script = f"touch -r {mount}/file was; chmod -R u+w {mount}/; printf two > {mount}/file; touch -r was {mount}/file"
    with pytest.raises(TaskFailed, match=f"its input at {mount} was changed while it ran"):
        bench.run(bench.task("t", script) | {"inputs": [{"name": "data", "mount_path": mount}]})
    assert fetched(bench.client, "data") == contents(bench.client.mount("data")) == {"file": b"one"}


def with_data(bench, name, script, **more):
    """The script finds the volume `data` in $1."""
    return bench.scripted(name, script, args=["/in"], **more) | {"inputs": [{"name": "data", "mount_path": "/in"}]}


@pytest.mark.parametrize("repaired", [False, True])
@pytest.mark.parametrize("edit", ['printf two > "$1/file"', 'rm "$1/file"'])
def test_a_task_whose_input_another_edits_meanwhile_leaves_no_build_or_checkpoint(bench, edit, repaired):
    put(bench.client, "data", "one")
    reads = """
        touch "$HERE/started"; await edited; cat "$1"/* >> "$RWMETA_CHECKPOINTS/f" || true; touch "$HERE/read"
        await end; cp "$RWMETA_CHECKPOINTS/f" out/f
    """
    edits = f'await started; chmod -R u+w "$1"; {edit}; touch "$HERE/edited"; await read'
    # The editor's retry mounts the input again, which repairs it before the reader ends.
    edits = f'if [ -e "$HERE/read" ]; then touch "$HERE/end"; else {edits}; fi' if repaired else edits
    if not repaired:
        Path("end").touch()
    reader = with_data(bench, "reader", reads)
    with pytest.raises(TaskFailed, match="task reader: its input at /in was changed while it ran"):
        bench.run(reader, with_data(bench, "editor", edits, retries=int(repaired)), parallel=2)
    bench.run(reader)
    assert fetched(bench.client, "reader") == {"f": b"one"}


def test_a_retry_gets_the_input_as_it_is_stored(bench):
    put(bench.client, "data", "one")
    script = 'cp "$1/file" out/f; if mkdir "$HERE/once"; then chmod u+w "$1/file"; printf two > "$1/file"; exit 1; fi'
    bench.run(with_data(bench, "t", script, retries=1))
    assert fetched(bench.client, "t") == {"f": b"one"}


def test_a_new_file_or_time_in_an_input_fails_no_task(bench):
    put(bench.client, "data", "one")
    adds = with_data(bench, "adds", 'chmod u+w "$1"; touch "$1/file" "$1/labels.cache"')
    bench.run(adds, with_data(bench, "lists", 'ls "$1" > out/f', after=["adds"]), parallel=2)
    assert (bench.ran(), fetched(bench.client, "lists")) == (["adds", "lists"], {"f": b"file\n"})


@pytest.mark.parametrize("reader_fails", [False, True])
@pytest.mark.parametrize("afterwards", ["true", 'rm "$1/more"'])
def test_a_file_that_one_task_adds_to_an_input_is_in_no_build_of_another(bench, afterwards, reader_fails):
    put(bench.client, "data", "one")
    reads = f"""
        touch "$HERE/started"; await added; cat "$1"/* >> "$RWMETA_CHECKPOINTS/f"; seen=$(ls "$1"); touch "$HERE/read"
        await end; cp "$RWMETA_CHECKPOINTS/f" out/f; {'[ "$seen" = file ]' * reader_fails}
    """
    adds = f"""
        await started; chmod u+w "$1"; printf two > "$1/more"; touch "$HERE/added"; await read
        {afterwards}; touch "$HERE/end"
    """
    bench.run(with_data(bench, "reader", reads), with_data(bench, "adder", adds), parallel=2)
    assert fetched(bench.client, "reader") == {"f": b"one"}
    assert sorted(bench.states()) == ["preempted", "preempted", "succeeded", "succeeded"]


def test_an_added_file_counts_though_a_third_task_has_had_it_removed(bench):
    put(bench.client, "data", "one")
    reads = 'touch "$HERE/started"; await added; cat "$1"/* > out/f; touch "$HERE/read"; await end'
    adds = 'await started; chmod u+w "$1"; printf two > "$1/more"; touch "$HERE/added"; await end'
    gate, third = bench.scripted("gate", "await read"), with_data(bench, "third", 'touch "$HERE/end"', after=["gate"])
    bench.run(with_data(bench, "reader", reads), with_data(bench, "adder", adds), gate, third, parallel=4)
    assert fetched(bench.client, "reader") == {"f": b"one"}


def test_tasks_that_only_read_an_input_share_it_and_run_once(bench):
    put(bench.client, "data", "one")
    meets = 'touch "$HERE/{}"; await {}; cat "$1/file"'
    bench.run(*(with_data(bench, a, meets.format(a, b)) for a, b in ("ab", "ba")), parallel=2)
    assert bench.states() == ["succeeded", "succeeded"]


@pytest.mark.parametrize("damage", [None, b"go"])
def test_a_create_over_a_lost_blob_sends_it_again(either, damage):
    put(either.red, "old", "good")
    either.overwrite_blob(b"good", damage)
    put(either.red, "new", "good")
    assert fetched(either.red, "new") == fetched(either.red, "old") == {"file": b"good"}


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_get_that_is_killed_while_it_shows_the_files_goes_on(laptop, monkeypatch, exists, renames):
    files = {"a": b"1", "b": b"2", "c/d": b"3"}
    laptop.red.create("v", folder(files))
    to, rename, done = folder({}, "out") if exists else Path("out"), Path.rename, []

    def dying(source, target):
        done.append(rename(source, target))
        if len(done) > min(renames, 2 if exists else 1):
            raise KeyboardInterrupt
        return done[-1]

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", dying)
        with pytest.raises(KeyboardInterrupt):
            laptop.red.get("v", to)
    laptop.red.get("v", to)
    assert (contents(to), list(Path().rglob("*partial*"))) == (files, [])


def test_a_changed_file_is_newer_by_a_whole_second_even_if_its_bytes_are_old(laptop):
    times = []
    for label in "373":
        laptop.red.create("v", folder({"label": label, "same": "0"}))
        before = time.time()
        view = laptop.red.mount("v")
        times.append([(view / name).stat().st_mtime for name in ("label", "same")])
        assert before - 0.01 < times[-1][0] < time.time() + 0.01
    assert len({int(label) for label, _ in times}) == 3
    assert len({same for _, same in times}) == 1
