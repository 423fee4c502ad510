"""An experiment is its author's, and the team's latest versions and rebuilds come from committed code."""

import pytest

from helpers import Bench, commit, fetched, folder, put
from rwmeta import NotFound, TaskFailed


def seen(client, volume):
    return (client._mount_for_task(client.version(volume)) / "f").read_text()


def test_uncommitted_code_and_what_is_built_on_it_are_the_latest_for_the_author_only(either):
    bench, colleague = Bench(either.red), either.member("bob")
    put(either.red, "data", "1")
    folder({"word": "real"}, bench.code)
    first = bench.task("a", "cat word /data/file > /out/f", ["data"], code=["word"])
    second = bench.task("b", "cp /a/f /out", ["a"], code=[])
    bench.run_file(first, committed=True)
    bench.run_file(second, name="other", committed=True)
    folder({"word": "debug"}, bench.code)
    assert bench.run_file(first)[0].experiment == "word is not committed"
    assert bench.run_file(second, name="other")[0].experiment == "a comes from an experiment"
    assert [seen(client, name) for client in (either.red, colleague) for name in "ab"] == ["debug1"] * 2 + ["real1"] * 2
    assert ({volume.name: volume.latest for volume in colleague.volumes()}["a"], colleague.stale()) == (1, [])
    put(colleague, "data", "2")
    bench.engine.rebuild()
    assert [seen(client, "b") for client in (either.red, colleague)] == ["real2"] * 2


def test_uncommitted_code_stays_its_authors_in_the_code_volume_and_through_links_from_outside_git(bench, laptop):
    task = bench.task("t", "cp word /out/f", code=["word"])
    folder({"word": "real"}, bench.code)
    bench.run_file(task, committed=True)
    folder({"word": "debug"}, bench.code)
    links = folder({})
    for name in ("w.yml", "word"):
        (links / name).symlink_to(bench.code / name)
    assert bench.engine.run(links / "w.yml")[0].experiment == "word is not committed"
    colleague = laptop.member("bob")
    assert (seen(colleague, "t"), fetched(colleague, "w.code")) == ("real", {"word": b"real"})
    assert fetched(bench.client, "w.code") == {"word": b"debug"}


def test_a_volume_with_only_experiments_has_no_latest_for_a_colleague(bench, laptop):
    commit(bench.code)
    bench.run_file(bench.task("t", "printf x > /out/f"))
    colleague = laptop.member("bob")
    with pytest.raises(NotFound, match="has no latest version"):
        colleague.version("t")
    assert (seen(bench.client, "t"), fetched(colleague, "t", 1)) == ("x", {"f": b"x"})


def test_an_uncommitted_workflow_retires_no_task(bench):
    bench.run_file(bench.task("a", "true", ["data"]), bench.task("b", "true", ["data"]), committed=True)
    bench.run_file(bench.task("a", "true", ["data"]))
    put(bench.client, "data", "two")
    assert [stale.task for stale in bench.client.stale()] == ["a", "b"]


def test_a_failed_trial_does_not_end_a_search_and_a_losing_one_is_never_the_latest(bench):
    script = """printf $1 > /out/f; [ $1 != 7 ]; echo '{"loss": '$(echo $1 | sed s/6/NaN/)} > "$RWMETA_METRICS" """
    search = {"metric": "loss", "goal": "minimize", "trials": 5, "space": {"x": {"low": 1, "high": 9}}}
    task = bench.task("t", script, args=["{{ params.x }}"], search=search | {"metric": "other", "trials": 2})
    with pytest.raises(TaskFailed, match="every trial failed"):
        bench.run(task)
    with pytest.raises(NotFound):
        bench.client.version("t")
    bench.run(task | {"search": search})
    assert sorted(build.params["x"] for build in bench.client.builds()) == [4, 5, 6]
    assert (len(bench.ran()), seen(bench.client, "t")) == (5, "4")


@pytest.mark.parametrize("raised", ["uncommitted", "committed", "outside Git"])
def test_accepting_a_drift_accepts_that_one_change(bench, raised):
    def gate(limit, committed):
        script = f"[ $(( $(cat /data/file) - $(cat /old/file) )) -le {limit} ]"
        task = bench.task("gate", script, ["data"])
        task["inputs"].append({"name": "data", "version": "previous", "mount_path": "/old"})
        return bench.run_file(task, committed=committed and raised != "outside Git")

    for count in ("10", "10"):
        put(bench.client, "data", count)
    gate(5, committed=True)
    put(bench.client, "data", "50")
    with pytest.raises(TaskFailed):
        gate(5, committed=True)
    gate(1000, committed=raised == "committed")
    gate(5, committed=True)
    assert (gate(5, committed=True)[0].reused, bench.client.stale()) == (True, [])
    put(bench.client, "data", "90")
    with pytest.raises(TaskFailed):
        bench.engine.rebuild()
    put(bench.client, "data", "53")
    bench.engine.rebuild()


def test_what_comes_after_an_uncommitted_check_is_an_experiment(bench):
    tasks = bench.task("gate", "sh check", code=["check"]), bench.task("t", "touch /out/f", code=[], after=["gate"])
    folder({"check": "false"}, bench.code)
    with pytest.raises(TaskFailed):
        bench.run_file(*tasks, committed=True)
    folder({"check": "true"}, bench.code)
    assert bench.run_file(*tasks)[1].experiment == "it comes after gate, which is an experiment"


def test_a_broken_workflow_holds_up_only_what_needs_it_and_can_be_retired(bench):
    bench.run(bench.task("bad", "grep one /data/file > /out/f", ["data"]), name="a")
    bench.run(bench.task("needs", "cat /bad/f /data/file > /out/f", ["bad", "data"]), name="b")
    bench.run(bench.task("good", "cp /data/file /out/f", ["data"]), name="c")
    put(bench.client, "data", "two")
    bench.ran()
    with pytest.raises(TaskFailed, match=r"a/bad: task bad ended.*\nb/needs: it needs a task that failed"):
        bench.engine.rebuild()
    assert (sorted(bench.ran()), seen(bench.client, "good")) == (["bad", "good"], "two")
    assert bench.client.retire("a") == ["bad"]
    assert bench.engine.rebuild("c") == []
    bench.engine.rebuild()
    assert (bench.ran(), bench.client.stale()) == (["needs"], [])
