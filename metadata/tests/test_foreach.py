import math
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from helpers import Bench, commit, fetched, folder
from rwmeta import Conflict, TaskFailed, api, limits
from rwmeta.workflow.pieces import gather_metrics

DRIVES = {"a/1": "1", "a/2": "2", "a-b/1": "3", "a0": "4", ".DS_Store": "x"}


def counting(bench, **each):
    script = 'find drives -type f | sort | xargs cat > out/seen; echo "$1" >> "$HERE/pieces"'
    each = {"param": "drive", "input": "drives"} | each
    return bench.scripted("t", script, ["drives"], args=["{{ params.drive }}"], foreach=each)


def pieces():
    found = sorted(Path("pieces").read_text().split()) if Path("pieces").exists() else []
    Path("pieces").unlink(missing_ok=True)
    return found


def test_each_piece_sees_its_own_files_and_only_a_changed_one_runs_again(either):
    bench, red = Bench(either.red), either.red
    red.create("drives", folder(DRIVES))
    first = bench.run(counting(bench))[0].build
    assert (pieces(), fetched(red, "t")) == (["a", "a-b", "a0"], {"a/seen": b"12", "a-b/seen": b"3", "a0/seen": b"4"})
    assert (bench.run(counting(bench))[0].build, pieces(), len(list(red.versions("t")))) == (first, [], 1)

    red.create("drives", folder({"a/1": "1", "a/2": "5", "a-b/1": "3", "new/1": "6"}))
    assert [stale.task for stale in red.stale()] == ["t"]
    (planned,) = bench.engine.plan(bench.engine.prepare(bench.workflow(counting(bench)), bench.code, dry=True))
    assert planned.reason.endswith(": 2 of 3 pieces")
    bench.engine.rebuild()
    assert (pieces(), fetched(red, "t")) == (["a", "new"], {"a/seen": b"15", "a-b/seen": b"3", "new/seen": b"6"})
    assert red.stale() == []


def test_a_foreach_goes_to_a_depth_and_is_reproduced_whole_or_by_the_piece(bench):
    bench.client.create("drives", folder(DRIVES))
    whole = bench.run(counting(bench, depth=2))[0].build
    assert pieces() == ["a-b/1", "a/1", "a/2", "a0"]
    assert (bench.engine.reproduce(whole.id).differences, len(pieces())) == ([], 4)
    piece = bench.client.build(whole.id).recipe["pieces"]["a/2"]
    assert (bench.engine.reproduce(piece).differences, pieces()) == ([], ["a/2"])


def test_an_erased_file_leaves_no_piece_that_was_made_from_it(bench):
    bench.client.create("drives", folder(DRIVES))
    bench.run(counting(bench))
    bench.client.erase("drives", path="a/2", reason="asked", dry_run=False)
    assert bench.client.version("t").stale
    bench.engine.rebuild()
    assert (fetched(bench.client, "t")["a/seen"], bench.client.version("t").stale) == (b"1", False)


def test_a_failed_piece_stops_no_other_and_is_the_only_one_to_run_again(bench):
    script = '[ "$1" != b/c ] || [ -e "$HERE/fixed" ]; echo "$1" > out/f'
    task = bench.scripted("t", script, args=["{{ params.v }}"], params={"v": ["b/c", 2, "d"]}, foreach={"param": "v"})
    with pytest.raises(TaskFailed, match="1 of 3 pieces failed:\nv=b/c: task t ended"):
        bench.run(task, parallel=1)
    assert (len(bench.ran()), "t" in [volume.name for volume in bench.client.volumes()]) == (3, False)
    Path("fixed").touch()
    bench.run(task)
    assert (bench.ran(), fetched(bench.client, "t")) == (["t"], {"b%2Fc/f": b"b/c\n", "2/f": b"2\n", "d/f": b"d\n"})


def test_a_model_is_judged_by_the_worst_piece_of_its_report(bench):
    train = bench.task("model", "cp /data/file /out/f", ["data"], kind="model")
    script = """echo '{"recall": '$1} > "$RWMETA_METRICS" """
    each = {"args": ["{{ params.r }}"], "params": {"r": [0.5, 1.0]}, "foreach": {"param": "r"}}
    report = bench.task("score", script, ["model"], kind="report", **each)
    commit(bench.code)
    assert bench.run(train, report)[1].build.metrics == {"recall.min": 0.5, "recall.mean": 0.75, "recall.max": 1}
    for metric, bound, refusal in (("recall.min", 0.6, "is 0.5, below"), ("recall", 0.1, "no current report")):
        bench.client.set_thresholds("model", "validated", api.Thresholds(at_least={metric: bound}))
        with pytest.raises(Conflict, match=refusal):
            bench.client.promote("model", 1, "validated")
    bench.client.set_thresholds("model", "validated", api.Thresholds(at_least={"recall.min": 0.5}))
    assert bench.client.promote("model", 1, "validated").stage == "validated"


def test_a_metric_that_a_piece_lacks_or_has_as_nan_gives_no_good_figure():
    found = gather_metrics([SimpleNamespace(metrics={"a": 1, "b": 1}), SimpleNamespace(metrics={"a": math.nan})])
    assert (list(found), all(map(math.isnan, found.values()))) == (["a.min", "a.mean", "a.max"], True)


def test_too_many_pieces_are_refused(bench, monkeypatch):
    monkeypatch.setattr(limits, "PIECES", 2)
    bench.client.create("drives", folder(DRIVES))
    with pytest.raises(TaskFailed, match="more than 2 files or folders"):
        bench.run(counting(bench))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"params": {"v": 1}}, "v must be a list"),
        ({"params": {"v": []}}, "v must be a list"),
        ({"params": {"v": [1, "1"]}}, "is there twice"),
        ({"params": {"v": [".."]}}, "cannot name the folder"),
        ({"foreach": {"param": "v", "input": "/none"}}, "no input has the mount path /none"),
        ({"foreach": {"param": "v", "input": "/data"}, "params": {"v": 1}}, "take it out of params"),
        ({"params": {"v": [1]}, "outputs": [{"name": "x.pieces", "mount_path": "o"}]}, "is for pieces"),
    ],
)
def test_a_foreach_that_cannot_run_is_refused(bench, more, message):
    with pytest.raises(ValidationError, match=message):
        bench.workflow(bench.task("t", "true", ["data"], foreach={"param": "v"}) | more)
