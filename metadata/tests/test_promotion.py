import pytest

from helpers import Bench, back_up, folder, put, record
from rwmeta import Conflict, Forbidden, TaskFailed, api
from rwmeta.service import rights

GOOD = {"accuracy": 0.9, "loss": 0.1}


def model(client, upstream=None, **facts):
    put(client, "raw", "1")
    record(client, "clean", ["raw"], ["data"], **upstream or {})
    record(client, "train", ["data"], ["model"], **{"kind": "model", "metrics": GOOD, **facts})
    client.set_thresholds("model", "validated", api.Thresholds(at_least={"accuracy": 0.9}, at_most={"loss": 0.1}))


def test_a_model_goes_up_one_stage_at_a_time_and_all_is_audited(either):
    model(red := either.red)
    with pytest.raises(Conflict, match=r"production has no thresholds.*one at a time"):
        red.promote("model", 1, "production")
    for _ in range(2):
        assert red.promote("model", 1, "validated", "it's <good>").stage == "validated"
    red.set_thresholds("model", "production", api.Thresholds(at_least={"recall": 0.5}))
    record(red, "score", ["model"], [], kind="report", metrics={"recall": 0.6})
    red.promote("model", 1, "production")
    assert red.version("model").stage == "production"
    audit = list(red.audit("model"))
    assert [entry.action for entry in audit] == ["thresholds", "refused", "promoted", "thresholds", "promoted"]
    assert (audit[2].by, audit[2].detail["reason"], audit[2].detail["metrics"]) == ("red-ci", "it's <good>", GOOD)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"metrics": GOOD | {"accuracy": 0.89}}, "accuracy is 0.89, below 0.9"),
        ({"metrics": GOOD | {"loss": 0.2}}, "loss is 0.2, above 0.1"),
        ({"metrics": {"loss": 0}}, "no build reports its accuracy"),
        ({"kind": "dataset"}, "not a model"),
        ({"upstream": {"commit": None}}, r"\(w/clean\) has no commit"),
        ({"upstream": {"image": "trainer:latest"}}, "has no image digest"),
        ({"nodes": []}, "has no nodes"),
    ],
)
def test_a_model_that_falls_short_stays_an_experiment(laptop, change, cause):
    model(laptop.red, **change)
    with pytest.raises(Conflict, match=cause):
        laptop.red.promote("model", 1, "validated")
    assert laptop.red.version("model").stage == "experiment"


def test_a_model_from_nowhere_is_refused(laptop):
    model(laptop.red)
    put(laptop.red, "model", "by hand")
    record(laptop.red, "train", [], ["model"], kind="model", metrics=GOOD)
    for version, cause in ((2, "no recorded build made it"), (3, "names no input")):
        with pytest.raises(Conflict, match=cause):
            laptop.red.promote("model", version, "validated")


def test_a_report_on_two_models_speaks_for_neither(laptop):
    model(laptop.red, metrics={})
    record(laptop.red, "rival", ["data"], ["rival"], kind="model")
    record(laptop.red, "compare", ["model", "rival"], [], kind="report", metrics=GOOD)
    with pytest.raises(Conflict, match="no build reports"):
        laptop.red.promote("model", 1, "validated")


def report(client, recall, inputs=("model",), task="score", **facts):
    return record(client, task, inputs, [], kind="report", metrics={"recall": recall}, **facts)


def refusal(client, volume="model", version=1):
    """Why a model cannot be validated at a recall of 0.9, or None once it is."""
    client.set_thresholds(volume, "validated", api.Thresholds(at_least={"recall": 0.9}))
    try:
        client.promote(volume, version, "validated")
    except Conflict as error:
        return str(error)
    return None


def test_the_worst_current_report_counts_and_one_that_was_replaced_does_not(either):
    model(red := either.red, metrics={"recall": 0.1})
    report(red, 0.4, task="night")
    report(red, 0.95, task="day")
    assert "recall is 0.4, below 0.9, in build 3 (w/night)" in refusal(red)
    report(red, 0.99, task="night", current=False)
    assert "recall is 0.4" in refusal(red)
    report(red, 0.92, task="night")
    report(red, 0.2, task="night", commit=None, current=False)
    assert refusal(red) is None


@pytest.mark.parametrize(
    ("recall", "facts", "cause"),
    [
        (0.95, {"commit": None}, "w/score must evaluate it, since its code was not committed"),
        (0.4, {"commit": None, "current": False}, "no current report from committed code gives its recall"),
        (float("nan"), {}, "its recall is nan"),
        (float("inf"), {}, "its recall is inf"),
    ],
)
def test_trainings_figure_does_not_stand_in_for_an_evaluation(laptop, recall, facts, cause):
    model(laptop.red, metrics={"recall": 0.99})
    report(laptop.red, recall, **facts)
    assert cause in refusal(laptop.red)


def test_a_report_on_an_old_test_set_or_by_an_old_method_is_not_current(laptop):
    model(red := laptop.red, metrics={"recall": 0.99})
    put(red, "test-set", "1")
    report(red, 0.95, ["model", "test-set"])
    put(red, "test-set", "2")
    assert "test-set has changed since" in refusal(red)
    report(red, 0.95, ["model", "test-set"])
    record(red, "train", ["data"], ["model"], kind="model", metrics={"recall": 0.99})
    assert "it has not run on this version" in refusal(red, version=2)
    report(red, 0.4, ["model", "test-set"], params={"strict": True})
    assert "its code or settings have changed since" in refusal(red)
    report(red, 0.4, ["model", "test-set"])
    assert refusal(red) is None


def test_a_comparison_counts_against_each_model_and_for_the_one_that_it_names(laptop):
    model(red := laptop.red, metrics={"recall": 0.99})
    record(red, "rival", ["data"], ["rival"], kind="model")
    report(red, 0.4, ["rival", "model"])
    assert "say in `evaluates`" in refusal(red)
    report(red, 0.95, ["rival", "model"], recipe={"evaluates": "model"})
    assert "no build reports its recall" in refusal(red, "rival")
    assert refusal(red) is None


def pipeline(bench, score="0.95"):
    extract = bench.task("extract", "cat word /data/file > /out/f", ["data"], code=["word"])
    own = """echo '{"recall": 0.99}' > "$RWMETA_METRICS" """
    train = bench.task("model", f"cp /extract/f /out; {own}", ["extract"], kind="model", code=[])
    written = f"""echo '{{"recall": {score}}}' > "$RWMETA_METRICS" """
    return extract, train, bench.task("score", written if score else "false", ["model"], kind="report", code=[])


def test_edit_run_commit_run_promote_and_equal_bytes_keep_their_descendants(either):
    bench, red = Bench(either.red), either.red
    put(red, "data", "1")
    folder({"word": "a"}, bench.code)
    bench.run_file(*pipeline(bench), committed=True)
    folder({"word": "b"}, bench.code)
    bench.run_file(*pipeline(bench))
    assert "(w/extract) has no commit" in refusal(red, version=2)
    assert [outcome.reused for outcome in bench.run_file(*pipeline(bench), committed=True)] == [False, True, True]
    assert refusal(red, version=red.version("model").version) is None
    assert [build.task for build in red.lineage("extract", 3, "downstream").builds] == ["model", "score"]
    assert [bool(build.commit) for build in red.lineage("model").builds if build.task == "extract"] == [False, True]


def test_an_evaluation_that_has_only_failed_is_not_passed_over(bench):
    folder({"word": "a"}, bench.code)
    with pytest.raises(TaskFailed):
        bench.run_file(*pipeline(bench, score=None), committed=True)
    assert "w/score must evaluate it, and has never succeeded" in refusal(bench.client)


def test_a_committed_evaluation_that_now_fails_leaves_its_old_figure_no_say(either):
    bench, red = Bench(either.red), either.red
    put(red, "data", "1")
    folder({"word": "a"}, bench.code)
    bench.run_file(*pipeline(bench), committed=True)
    with pytest.raises(TaskFailed):
        bench.run_file(*pipeline(bench, score=None), committed=True)
    assert "w/score has changed and not succeeded since" in refusal(red)
    put(red, "data", "2")
    bench.engine.rebuild()
    assert "w/score has changed and not succeeded since" in refusal(red, version=2)
    bench.run_file(*pipeline(bench), committed=True)
    with pytest.raises(TaskFailed):
        bench.run_file(*pipeline(bench, score=None))  # An experiment changes nothing for the team.
    assert refusal(red, version=2) is None


def predict(client, volume="model", task="predict", **facts):
    return record(client, task, [volume, "test-set"], [f"{volume}-says"], **facts)


def test_a_report_on_a_models_predictions_judges_the_model(either):
    model(red := either.red, metrics={"recall": 0.99})
    put(red, "test-set", "1")
    predict(red)
    report(red, 0.1, ["model-says"])
    assert "its recall is 0.1, below 0.9" in refusal(red)
    report(red, 0.95, ["model-says"])
    predict(red, params={"strict": True})
    assert "its code or settings have changed since" in refusal(red)
    report(red, 0.95, ["model-says"])
    put(red, "test-set", "2")
    assert "test-set has changed since" in refusal(red)
    predict(red)
    report(red, 0.95, ["model-says"])
    record(red, "train", ["data"], ["model"], kind="model", metrics={"recall": 0.99})
    assert "it has not run on this version" in refusal(red, version=2)
    predict(red)
    report(red, 0.2, ["model-says"])
    assert "its recall is 0.2" in refusal(red, version=2)
    assert refusal(red) is None


def test_a_report_on_the_predictions_of_two_models_counts_for_the_one_that_it_names(laptop):
    model(red := laptop.red, metrics={})
    put(red, "test-set", "1")
    record(red, "rival", ["data"], ["rival"], kind="model")
    for volume in ("model", "rival"):
        predict(red, volume, task=f"predict-{volume}")
    report(red, 0.95, ["model-says", "rival-says"])
    assert "say in `evaluates`" in refusal(red)
    report(red, 0.95, ["model-says", "rival-says"], recipe={"evaluates": "model-says"})
    assert "no build reports its recall" in refusal(red, "rival")
    assert refusal(red) is None


def test_a_report_on_predictions_that_has_only_failed_is_not_passed_over(bench):
    folder({"word": "a"}, bench.code)
    says = bench.task("says", "cp /model/f /out", ["model"], code=[])
    score = bench.task("score", "false", ["says"], kind="report", code=[])
    with pytest.raises(TaskFailed):
        bench.run_file(*pipeline(bench)[:2], says, score, committed=True)
    assert "w/score must evaluate it, and has never succeeded" in refusal(bench.client)


def test_only_who_may_change_thresholds_can_pass_over_a_retired_report_and_that_is_on_record(laptop):
    model(red := laptop.red, metrics={})
    report(red, 0.95)
    report(red, 0.1, workflow="night")
    assert "its recall is 0.1" in refusal(red)
    (bob := laptop.member("bob")).retire("night")
    with pytest.raises(Conflict, match=r"night/score\), which has been retired, and bob lacks the right 'thresholds'"):
        bob.promote("model", 1, "validated")
    assert refusal(red) is None
    assert list(red.audit("model"))[-1].detail["retired"] == ["its recall is 0.1, below 0.9, in build 4 (night/score)"]


def test_thresholds_and_production_are_rights_that_are_on_record_and_outlive_a_restore(either):
    model(red := either.red)
    bob, low = either.member("bob"), api.Thresholds(at_least={"accuracy": 0})
    red.set_thresholds("model", "production", low)
    with pytest.raises(Forbidden, match="bob lacks the right 'thresholds'"):
        bob.set_thresholds("model", "validated", low)
    bob.promote("model", 1, "validated")
    with pytest.raises(Conflict, match="bob lacks the right 'production'"):
        bob.promote("model", 1, "production")
    assert [entry.action for entry in red.audit("model") if entry.by == "bob"] == ["refused", "promoted", "refused"]
    with pytest.raises(Forbidden, match="'grant'"):
        bob.set_right("bob", "production")

    granting = api.RightChange(name="red-ci", right="grant", granted=True)
    rights.change(either.backend.database, either.backend.store, "red", "admin", granting)
    for right in ("thresholds", "production"):
        red.set_right("bob", right)
    restore = back_up(either.backend.database)
    red.set_right("bob", "thresholds", granted=False)
    restore()
    with pytest.raises(Forbidden):
        bob.set_thresholds("model", "validated", low)
    assert bob.promote("model", 1, "production").stage == "production"
    assert [(entry.by, entry.granted) for entry in bob.rights()][-2:] == [("red-ci", True), ("red-ci", False)]
    assert {entry.name for entry in either.blue.rights()} == {"blue-ci"}
