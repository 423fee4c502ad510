"""The record of a run, and the commands that read it."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from helpers import Bench, contents, folder, record, until
from rwmeta import Cancelled, Client, Conflict, Forbidden, NotFound, RwmetaError, TaskFailed, limits
from rwmeta.service.collect import collect
from rwmeta.workflow.record import Record, add_run

WAITS = 'echo started; touch "$HERE/started"; await go; echo went on'


def test_a_run_records_its_attempts_logs_nodes_and_times_for_its_team_alone(either, monkeypatch):
    bench = Bench(either.red)
    script = 'printf "a\\0\\377\\n1%%\\r9%%\\n"; [ -e "$HERE/once" ] || { touch "$HERE/once"; exit 7; }; touch out/f'
    (outcome,) = bench.run(bench.scripted("t", script, retries=1))
    run = either.member("ben").run(outcome.run)
    assert (run.state, run.created_by, run.tasks[0].build) == ("succeeded", "red-ci", outcome.build.id)
    assert [(a.state, a.nodes, a.build) for a in run.attempts] == [
        ("failed", outcome.build.nodes, None),
        ("succeeded", outcome.build.nodes, outcome.build.id),
    ]
    assert "status 7" in run.attempts[0].message
    assert all(attempt.started <= attempt.finished for attempt in run.attempts)
    assert "".join(log.text for log in either.red.logs(run.id, attempt=2)) == "a\\0\ufffd\n9%\n"
    assert ([r.id for r in either.red.runs(workflow="w")], list(either.red.runs(workflow="x"))) == ([run.id], [])
    assert list(either.blue.runs()) == []
    for ask in (either.blue.run, either.blue.cancel, lambda run: list(either.blue.logs(run))):
        with pytest.raises(NotFound):
            ask(run.id)
    collect(either.backend)
    assert bench.output()
    monkeypatch.setattr(limits, "LOG_DAYS", 0)
    collect(either.backend)
    assert not bench.output()


def test_a_run_is_watched_and_cancelled_by_its_owner_while_it_runs(bench, laptop, rwmeta):
    tasks = bench.scripted("t", WAITS), bench.task("next", "true", after=["t"])
    with ThreadPoolExecutor() as pool:
        running = pool.submit(bench.run, *tasks)
        until(lambda: list(bench.client.runs()) and bench.output() and bench.states() == ["running"])
        with pytest.raises(Forbidden, match="belongs to red-ci"):
            laptop.member("ben").cancel(1)
        assert rwmeta("runs cancel 1")[1].startswith("run 1: w, cancelled")
        assert isinstance(running.exception(), Cancelled)
    assert ([task.state for task in bench.record().tasks], bench.ran()) == (["cancelled"] * 2, ["t"])
    assert rwmeta("runs logs 1 --follow")[:2] == (1, "[t #1] started\n")
    assert rwmeta("runs show 1")[0] == 1


def test_show_indents_the_lines_of_a_failures_message(bench, rwmeta):
    with pytest.raises(TaskFailed):
        bench.run(bench.task("t", "false", params={"x": [1]}, foreach={"param": "x"}))
    assert "1 of 1 pieces failed:\n    x=1: task t ended" in rwmeta("runs show 1")[1]


def test_a_silent_run_is_lost_and_a_new_process_goes_on_with_its_record(bench, monkeypatch):
    recipes = bench.engine.prepare(bench.workflow(bench.task("t", "echo again")), bench.code, force=True)
    first = Record(bench.client, recipes, run := add_run(bench.client, recipes, job="w-1"))
    assert bench.record().state == "waiting"
    first.update(attempt := first.attempt(1, "", "0" * 64), state="running")
    first.log(attempt.number, "first\n")
    bench.client._connection.send("POST", f"/runs/{run}/start")
    first._flush()
    with monkeypatch.context() as patch:
        patch.setattr(limits, "SILENT_SECONDS", 0)
        assert (bench.record().state, bench.states()) == ("lost", ["lost"])
        patch.setattr(
            Record, "finish", lambda record, *_: (record._closing.set(), record._sender.join(), record._flush())
        )
        bench.engine.run_prepared(recipes, run=run)
    bench.engine.run_prepared(recipes, run=run)  # What it has forced already is not forced again.
    assert (bench.states(), bench.output()) == (["lost", "succeeded", "reused"], "first\nagain\n")
    with pytest.raises(Conflict, match="has ended"):
        bench.engine.run_prepared(recipes, run=run)


def test_news_that_the_service_missed_is_sent_again(bench, monkeypatch):
    send, failures = Record._send, [RwmetaError("away")]

    def failing_once(record, news):
        if news.logs and failures:
            Path("go").touch()
            raise failures.pop()
        send(record, news)

    monkeypatch.setattr(Record, "_send", failing_once)
    bench.run(bench.scripted("t", WAITS))
    assert (failures, bench.output(), bench.record().state) == ([], "started\nwent on\n", "succeeded")


def test_a_long_log_keeps_its_end(bench, rwmeta, monkeypatch):
    monkeypatch.setattr(limits, "LOG_KEPT", 100)
    monkeypatch.setattr(limits, "LOG_CHUNK", 30)
    bench.run(bench.task("t", "seq 1000"))
    assert (len(bench.output()) <= 130, bench.output()[-9:]) == (True, "999\n1000\n")
    assert "characters are left out]" in rwmeta("runs logs 1 --attempt 1")[1].splitlines()[0]


def test_builds_are_found_by_their_node(either):
    for name, nodes in {"a": ["gpu1", "gpu2"], "b": ["gpu10"], "c": ["gpu_"]}.items():
        record(either.red, name, [], [name], nodes=nodes)
    found = {node: [build.task for build in either.red.builds(node=node)] for node in ("gpu1", "gpu_", "gpu%", "")}
    assert (found, list(either.blue.builds(node="gpu1"))) == ({"gpu1": ["a"], "gpu_": ["c"], "gpu%": [], "": []}, [])


def test_curves_of_failed_and_reused_trials_open_together(bench, rwmeta, monkeypatch):
    script = 'echo $1 > "$RWMETA_TENSORBOARD/events"; [ $1 != 71 ]; echo "{\\"m\\": $1}" > "$RWMETA_METRICS"'
    search = {"metric": "m", "goal": "maximize", "trials": 2, "space": {"x": {"low": 0, "high": 99}}}
    for _ in range(2):
        bench.run(bench.scripted("t", script, args=["{{ params.x }}"], search=search))
    assert sorted(bench.states()) == ["failed", "reused"]
    stand_in = folder({"tensorboard": '#!/bin/sh\ncp -rL "${1#*=}" shown\n'}) / "tensorboard"
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", f"{stand_in.parent}:{os.environ['PATH']}")
    assert rwmeta("runs tensorboard 2")[0] == 0
    assert contents("shown") == {"w.t/x=54/events": b"54\n", "w.t/x=71/events": b"71\n"}
    with pytest.raises(TaskFailed):
        bench.run(bench.task("t", "false"))
    assert rwmeta("runs tensorboard 3")[0] == 2


def test_a_detached_run_goes_on_by_itself(bench, rwmeta):
    (bench.code / "w.yml").write_text(json.dumps({"name": "w", "tasks": [bench.scripted("t", WAITS)]}))
    assert rwmeta("workflows run --detach", bench.code / "w.yml")[:2] == (0, "1\n")
    until(Path("started").exists)
    Path("go").touch()
    assert rwmeta("runs logs 1 --follow")[0] == 0
    assert bench.output() == "started\nwent on\n"


def started(bench, script):
    """Start `rwmeta workflows run` with the signals that a terminal gives it, and wait until its task runs."""
    (bench.code / "w.yml").write_text(json.dumps({"name": "w", "tasks": [bench.scripted("t", script)]}))
    start = "import os, signal as s; del os.environ['PYTHONPATH']; s.signal(s.SIGINT, s.default_int_handler); "
    start += "s.signal(s.SIGHUP, s.SIG_DFL); import rwmeta.__main__"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    python = [sys.executable, f"-Xpycache_prefix={sys.pycache_prefix}", "-c", start]
    process = subprocess.Popen([*python, "workflows", "run", bench.code / "w.yml"], env=env)
    until(Path("started").exists)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_ctrl_c_a_kill_or_a_closed_terminal_ends_the_tasks_and_the_record_says_so(number):
    with Client() as client:
        with started(bench := Bench(client), f"trap 'echo saved; exit' TERM; {WAITS}") as process:
            process.send_signal(number)
        assert (process.returncode, bench.record().state, bench.states()) == (130, "cancelled", ["cancelled"])
        assert bench.output().endswith("saved\n")


def test_what_a_task_printed_while_its_client_was_dead_is_in_the_next_runs_log():
    with Client() as client:
        with started(bench := Bench(client), WAITS) as process:
            process.kill()
        Path("go").touch()
        bench.engine.run(bench.code / "w.yml")
        assert (bench.ran(), bench.output()) == (["t"], "started\nwent on\n")
