import json
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from helpers import Bench, commit, fetched, folder, put
from rwmeta import Client, Invalid, TaskFailed, api, limits
from rwmeta.workflow.local import LocalRunner
from rwmeta.workflow.runner import Environment


def test_rebuild_runs_only_what_is_stale_across_workflows_with_no_checkout(either):
    bench, red = Bench(either.red), either.red
    for name in ("logs", "maps"):
        put(red, name, name)
    folder({"detect.sh": 'tr a-z A-Z < "$1"'}, bench.code)
    bench.run(bench.task("detect", "sh detect.sh /logs/file > /out/f", ["logs"]), name="z-detection")
    tiles = bench.task("tiles", "cp /maps/file /out/f", ["maps"])
    bench.run(tiles, bench.task("predict", "cat /detect/f /tiles/f > /out/f", ["detect", "tiles"]), name="prediction")
    bench.run(bench.task("plan", "cp /predict/f /out/f", ["predict"]), name="a-planning")
    bench.ran()
    shutil.rmtree(bench.code)

    put(red, "logs", "new")
    assert [stale.task for stale in red.stale()] == ["detect", "predict", "plan"]
    bench.engine.rebuild()
    assert (bench.ran(), red.stale(), fetched(red, "plan")) == (["detect", "predict", "plan"], [], {"f": b"NEWmaps"})

    put(red, "logs", "NEW")  # Detection gives the same bytes, so the change ends there.
    assert [outcome.reused for outcome in bench.engine.rebuild()] == [False, True, True]
    put(red, "logs", "logs")  # The first builds stand again.
    bench.engine.rebuild()
    assert (bench.ran(), red.stale(), fetched(red, "plan")) == (["detect"], [], {"f": b"LOGSmaps"})


def test_a_task_is_reused_until_one_of_its_pins_changes(bench, monkeypatch):
    def runs(**change):
        bench.run(bench.task("t", "true", ["data"], **change))
        return bench.ran() == ["t"]

    folder({"code.py": "1"}, bench.code)
    assert [runs(), runs(), runs(params={"a": 1}), runs(args=["x"]), runs()] == [True, False, True, True, False]
    folder({"code.py": "2"}, bench.code)
    assert runs()
    put(bench.client, "data", "two")
    assert runs()
    commit(bench.code)
    assert runs()
    commit(bench.code)
    assert not runs()
    monkeypatch.setattr(LocalRunner, "environment", lambda *_: Environment("other", [], {"its image": "other"}))
    assert runs()


def test_a_build_pins_the_commit_only_if_that_holds_its_code(bench):
    def pinned(**more):
        return bench.run(bench.task("t", "ls > /out/f", **more))[0].build

    head = commit(folder({"a.py": "1", "b.py": "1", ".gitignore": "*.log", "run.log": "1"}, bench.code))
    build = pinned()
    assert (build.commit, build.nodes, build.image[:13]) == (head, [platform.node()], "local@sha256:")
    assert fetched(bench.client, "t") == {"f": b"a.py\nb.py\n"}
    for edit in (lambda: folder({"b.py": "2"}, bench.code), (bench.code / "b.py").unlink):
        edit()
        assert (pinned(args=[edit.__name__]).commit, pinned(code=["a.py"]).commit) == (None, head)


def test_too_much_code_is_refused(bench, monkeypatch):
    monkeypatch.setattr(limits, "CODE_BYTES", 3)
    folder({"data.bin": "1234"}, bench.code)
    with pytest.raises(Invalid, match="put data in a volume"):
        bench.run(bench.task("t", "true"))


def test_a_fixed_version_and_a_removed_task_are_never_stale(bench):
    fixed = bench.task("fixed", "true") | {"inputs": [{"name": "data", "version": 1, "mount_path": "in"}]}
    bench.run(fixed, bench.task("dropped", "true", ["data"]))
    put(bench.client, "data", "two")
    assert [stale.task for stale in bench.client.stale()] == ["dropped"]
    bench.run(fixed)
    assert bench.client.stale() == []


def test_completions_share_their_outputs_and_parameters_stay_text(bench, monkeypatch):
    monkeypatch.setenv("RWMETA_TOKEN", "secret")
    text = "$(touch /out/x); ' /out {{ params.n }}"
    script = 'printf %s "$1$2${RWMETA_TOKEN-}" > /out/$JOB_COMPLETION_INDEX'
    bench.run(
        bench.task("t", script, completions=3, params={"s": text, "n": 2}, args=["{{params.s}}", "{{ params.n }}"])
    )
    assert fetched(bench.client, "t") == dict.fromkeys("012", f"{text}2".encode())


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 1 > /out/f; exit 3", "ended with status 3"),
        ("""echo '{"loss": "low"}' > "$RWMETA_METRICS" """, "loss: Input should be a valid number"),
        ("mkdir -p /out/empty; echo 1 > elsewhere", "wrote no file to its output bad at /out"),
        ("""echo '{"i": '$JOB_COMPLETION_INDEX} > "$RWMETA_METRICS" """, "another completion"),
    ],
)
def test_a_failed_task_leaves_no_version_and_stops_the_workflow(bench, script, message):
    first, last = bench.task("first", "touch /out/f"), bench.task("last", "true", after=["bad"])
    with pytest.raises(TaskFailed, match=message):
        bench.run(first, bench.task("bad", script, ["first"], completions=2), last)
    assert [volume.name for volume in bench.client.volumes()] == ["data", "first"]
    bench.ran()
    bench.run(first, bench.task("bad", "touch /out/f", ["first"]), last)
    assert bench.ran() == ["bad", "last"]


def test_an_input_is_a_real_folder_and_a_task_cannot_spoil_the_laptops_store():
    with Client() as client:
        put(client, "data", "one")
        bench = Bench(client)
        bench.run(bench.task("t", "find /data -type f | wc -l > /out/f", ["data"]))
        assert fetched(client, "t") == {"f": b"1\n"}
        with pytest.raises(TaskFailed, match="was changed while it ran"):
            bench.run(bench.task("t", "chmod u+w /data/file; echo x >> /data/file", ["data"]))
        assert (client.verify("data"), (client.mount("data") / "file").read_text()) == ([], "one")


def test_an_output_cannot_take_in_files_from_outside_through_a_link(bench):
    with pytest.raises(Invalid, match="leads out"):
        bench.run(bench.task("t", 'ln -s "$LOG" /out/link'))


def test_a_task_that_finished_is_not_run_again_when_its_record_was_lost(bench, monkeypatch):
    task = bench.task("t", "echo done > /out/f")
    with monkeypatch.context() as patch:
        patch.setattr(bench.client, "record", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            bench.run(task)
    bench.run(task)
    assert (bench.ran(), fetched(bench.client, "t")) == (["t"], {"f": b"done\n"})
    assert not [path for path in (bench.client.home / "jobs").iterdir() if path.is_dir()]


def test_two_runs_at_once_run_a_task_once(bench):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda other: other.run(bench.task("t", "sleep 0.3")), [bench, Bench(bench.client)])
    assert (bench.ran(), first[0].build) == (["t"], second[0].build)


def test_reproduce_uses_the_old_pins_and_tells_a_result_that_differs(bench):
    folder({"say": "old code "}, bench.code)
    steady = bench.task("steady", "cat say /data/file > /out/f", ["data"])
    random = bench.task("random", """echo $$ > /out/f; echo '{"m": '$$} > "$RWMETA_METRICS" """)
    builds = {outcome.build.task: outcome.build.id for outcome in bench.run(steady, random)}
    folder({"say": "new code "}, bench.code)
    put(bench.client, "data", "two")
    bench.run(steady)
    again = bench.engine.reproduce(builds["steady"])
    assert (again.differences, again.environment_changes, again.build.reproduces) == ([], [], builds["steady"])
    assert fetched(bench.client, "steady", again.build.outputs[0].version) == {"f": b"old code one"}
    assert fetched(bench.client, "steady") == {"f": b"new code two"}
    assert len(bench.engine.reproduce(builds["random"]).differences) == 2


def test_a_recipe_of_format_1_still_runs_and_a_later_one_is_refused(bench):
    build = bench.run(bench.task("t", "true", ["data"]))[0].build.id
    put(bench.client, "data", "two")
    recipe = json.loads(Path(__file__).with_name("recipe-1.json").read_text())
    bench.client._connection.send("PUT", "/current", api.Current(build=build, recipe=recipe | {"format": 2}))
    with pytest.raises(TaskFailed, match="later release"):
        bench.engine.rebuild()
    bench.client._connection.send("PUT", "/current", api.Current(build=build, recipe=recipe))
    bench.engine.rebuild()
    assert fetched(bench.client, "t") == {"file": b"two"}


def test_a_search_keeps_the_best_trial_goes_on_where_it_stopped_and_reaches_mlflow(bench, monkeypatch, tmp_path):
    script = """echo $1 > /out/x; echo '{"loss": '$(( ($1 - 40) * ($1 - 40) ))} > "$RWMETA_METRICS" """
    space = {"x": {"low": 0, "high": 1000}, "rate": {"low": 0.1, "high": 1, "log": True}, "c": {"choices": ["a", 2]}}

    def search(trials, metric="loss"):
        settings = {"metric": metric, "goal": "minimize", "trials": trials, "space": space}
        return bench.run(bench.task("t", script, ["data"], args=["{{ params.x }}"], search=settings))[0].build

    search(2)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/mlflow.db")
    best = search(4)
    assert (search(4), len(bench.ran())) == (best, 4)
    trials = {build.params["x"]: build.metrics["loss"] for build in bench.client.builds()}
    assert best.metrics["loss"] == min(trials.values())
    assert fetched(bench.client, "t") == {"x": b"%d\n" % best.params["x"]}

    from mlflow import MlflowClient

    runs = MlflowClient(uri).search_runs([MlflowClient(uri).get_experiment_by_name("red/w").experiment_id])
    assert sorted((int(run.data.params["x"]), run.data.metrics["loss"]) for run in runs) == sorted(trials.items())
    put(bench.client, "data", "two")
    bench.engine.rebuild()
    assert len(bench.ran()) == 4
    with pytest.raises(TaskFailed, match="wrote no accuracy"):
        search(1, "accuracy")


def test_drift_stops_a_workflow_and_a_refused_version_never_becomes_the_baseline(bench):
    def labels(cars, bikes):
        bench.client.create("labels", folder({"a.csv": "label\n" + "car\n" * cars + "bike\n" * bikes}))

    gate = {
        "name": "z-drift",
        "command": ["rwmeta", "steps", "drift", "--previous=/old", "--current=/new"],
        "inputs": [
            {"name": "labels", "mount_path": "/new"},
            {"name": "labels", "version": "previous", "mount_path": "/old"},
        ],
    }
    tasks = bench.task("train", "true", ["labels"], after=["z-drift"]), gate
    labels(50, 50)
    bench.run(*tasks)
    labels(95, 5)
    with pytest.raises(TaskFailed, match="z-drift"):
        bench.engine.rebuild()
    assert bench.ran() == ["train"]
    labels(52, 50)
    assert [link.version for link in bench.engine.rebuild()[0].build.inputs] == [3, 1]
    assert [outcome.reused for outcome in bench.run(*tasks)] == [True, True]
