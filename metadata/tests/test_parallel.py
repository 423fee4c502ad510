"""Tasks and trials side by side. Tasks wait for each other's files, so no test depends on a time."""

from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import optuna
import pytest

from helpers import Bench, contents, fetched
from rwmeta import Client, Search, StopEarly, TaskFailed
from rwmeta.service.backend import laptop_backend
from rwmeta.service.collect import collect
from rwmeta.workflow.early import MedianRule, StoppedEarly, read_progress
from rwmeta.workflow.search import best_trial

ALONE = 'mkdir "$HERE/busy"; sleep 0.1; rmdir "$HERE/busy"'


def test_independent_tasks_run_at_once(bench):
    tasks = [bench.scripted(name, f'touch "$HERE/{name}"; await a; await b; await c') for name in "abc"]
    assert [outcome.build.task for outcome in bench.run(*tasks, parallel=3)] == ["a", "b", "c"]


@pytest.mark.parametrize(("parallel", "needs"), [(1, {}), (4, {"gpus": 1}), (4, {"cpus": 3}), (2, {"cpus": 64})])
def test_tasks_take_turns_where_slots_or_gpus_are_short(bench, parallel, needs):
    bench.run(*(bench.scripted(name, ALONE, **needs) for name in "abc"), parallel=parallel)
    assert bench.states() == ["succeeded"] * 3


def test_a_failure_stops_only_what_depends_on_it(bench):
    tasks = [
        bench.task("bad", "echo broken; exit 3; /out"),
        bench.task("child", "touch /out/f", ["bad"]),
        bench.task("grandchild", "true", ["child"]),
        bench.task("other", "touch /out/f"),
        bench.task("next", "exit 4", ["other"]),
    ]
    with pytest.raises(TaskFailed, match=r"(?s)w/bad: task bad ended with status 3.*w/next: .*status 4"):
        bench.run(*tasks, parallel=1)
    record = bench.record()
    assert (record.state, {task.task: task.state for task in record.tasks}) == (
        "failed",
        {"bad": "failed", "child": "skipped", "grandchild": "skipped", "other": "succeeded", "next": "failed"},
    )
    assert bench.output() == "broken\n"


def search(bench, script, **settings):
    described = {"metric": "m", "goal": "maximize", "space": {"x": {"low": 0, "high": 99}}} | settings
    return bench.scripted("t", script, args=["{{ params.x }}"], search=described)


def test_trials_run_side_by_side_and_one_that_fails_is_passed_over(bench):
    script = """
        touch "$HERE/trial-$1"; [ "$(ls "$HERE" | grep -c trial-)" -lt 3 ] || touch "$HERE/all"; await all
        [ $1 != 71 ]; echo $1 > out/x; echo "{\\"m\\": $1}" > "$RWMETA_METRICS"
    """
    bench.run(search(bench, script, trials=3), parallel=3)
    assert {attempt.part: attempt.state for attempt in bench.record().attempts} == {
        "x=54": "succeeded",
        "x=71": "failed",
        "x=60": "succeeded",
    }
    assert fetched(bench.client, "t") == {"x": b"60\n"}


def test_a_search_proposes_the_same_trials_whichever_ends_first(monkeypatch):
    order, suggest = [], optuna.Trial.suggest_float

    def noted(*arguments, **options):
        """Trials are numbered as they are proposed: their threads may start in any order."""
        order.append(suggest(*arguments, **options))
        return order[-1]

    monkeypatch.setattr(optuna.Trial, "suggest_float", noted)

    def proposed(seed=0, parallel=3, wait=False):
        order.clear()
        ended = [Event() for _ in range(30)]

        def trial(chosen, _):
            place = order.index(chosen["x"])
            if wait and place % 10 == 0:  # The next one ends before it.
                assert ended[place + 1].wait(60)
            ended[place].set()
            return SimpleNamespace(metrics={"m": abs(chosen["x"] - 0.3)}), []

        space = {"x": {"low": 0.0, "high": 1.0}}
        best_trial(
            Search(metric="m", goal="minimize", trials=30, seed=seed, parallel=parallel, space=space), trial, print
        )
        return list(order)

    assert proposed() == proposed(wait=True)
    assert proposed(seed=1) != proposed() != proposed(parallel=1)


def test_a_bad_trial_is_stopped_early_and_not_started_again(bench):
    # The trials have x = 54, 71, 60 and 42 (after 54 again). One under 60 after the first would never end by itself.
    script = """
        echo "1 $1" >> "$RWMETA_PROGRESS"; [ $1 -ge 54 ] || await never
        echo $1 > out/x; echo "{\\"m\\": $1}" > "$RWMETA_METRICS"
    """
    task = search(bench, script, trials=5, parallel=1, stop_early={"after_trials": 2})
    best = bench.run(task)[0].build
    assert (best.params, bench.states()) == ({"x": 71}, [*["succeeded"] * 3, "reused", "stopped"])
    assert "at step 1, behind the median of 62.5" in bench.record().attempts[-1].message
    bench.ran()
    assert (bench.run(task)[0].build, bench.ran(), bench.states()) == (best, [], [*["reused"] * 4, "stopped"])
    assert not [path for path in (bench.client.home / "jobs").iterdir() if path.is_dir()]


@pytest.mark.parametrize(
    ("progress", "step"),
    [([(0, 9), (1, 3)], 1), ([(0, 1), (1, 3)], None), ([(1, 2)], None), ([(1, float("nan"))], 1), ([(2, 9)], None)],
)
def test_the_median_rule_needs_enough_trials_and_takes_the_best_value_so_far(progress, step):
    rule = MedianRule(StopEarly(after_trials=2, after_step=1), False, [[(0, 0), (1, 1), (2, 0)], [(0, 0), (1, 3)]])
    with pytest.raises(StoppedEarly, match=f"at step {step},") if step else nullcontext():
        rule(progress)


def test_progress_is_read_in_whole_lines_and_a_bad_one_is_refused():
    (file := Path("progress")).write_text("1 0.5\n\n2 nan\r\n2 0.7\n3 0.")
    assert read_progress(file, finished=False) == [(1, 0.5), (2, 0.7)]
    file.write_text("1 0.5\n0.6\n")
    with pytest.raises(TaskFailed, match="RWMETA_PROGRESS: line 2 is not"):
        read_progress(file, finished=True)


def test_on_a_laptop_a_build_that_is_refused_leaves_only_drafts_for_the_collector(monkeypatch):
    """Small outputs share their last commit with the build."""
    with Client() as client:
        bench, backend = Bench(client), laptop_backend(client.home)
        task = bench.scripted("t", "echo 1 | tee out/a out/b; head -c 2000000 /dev/zero > large/f")
        task["outputs"].append({"name": "large", "mount_path": "large"})
        with monkeypatch.context() as patch:
            patch.setattr("rwmeta.service.builds.load", lambda _, ids: [1 / 0 for _ in ids])
            with pytest.raises(ZeroDivisionError):
                bench.run(task)
        assert (list(client.builds()), [volume.name for volume in client.volumes()]) == ([], ["w.code"])
        collect(backend, timedelta(0))
        assert b"1\n" not in contents(backend.store.root).values()
        assert [link.volume for link in bench.run(task)[0].build.outputs] == ["local/t", "local/large"]
        assert (bench.ran(), fetched(client, "t")) == (["t"], {"a": b"1\n", "b": b"1\n"})
