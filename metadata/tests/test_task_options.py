"""Retries, timeouts, checkpoints, secrets and lists, and what --set, --task, --force and --dry-run do."""

import json
import os
import tempfile
from pathlib import Path

import pytest

from helpers import commit, contents, fetched, folder, put, until
from rwmeta import Invalid, NotFound, Task, TaskFailed
from rwmeta.workflow import processes
from rwmeta.workflow.output import Tail, hiding
from rwmeta.workflow.values import typed

COUNTS = 'echo >> "$RWMETA_CHECKPOINTS/steps"; [ "$(wc -l < "$RWMETA_CHECKPOINTS/steps")" -ge 4 ]; touch out/f'


def test_a_retry_and_a_later_run_find_the_checkpoint_which_goes_with_success(bench):
    with pytest.raises(TaskFailed, match="status 1"):
        bench.run(bench.scripted("t", COUNTS, retries=1))
    assert bench.states() == ["failed"] * 2
    bench.run(bench.scripted("t", COUNTS, retries=5, memory="1Gi"))
    assert bench.states() == ["failed", "succeeded"]
    assert not [path for path in (bench.client.home / "jobs").iterdir() if path.is_dir()]


@pytest.mark.parametrize("change", [{"force": True}, {"params": {"a": 2}}])
def test_other_settings_or_force_find_no_checkpoint(bench, change):
    task = bench.scripted("t", COUNTS, retries=2, params={"a": 1})
    for choices in ({}, change):
        with pytest.raises(TaskFailed):
            bench.run(task, **choices)


def test_the_next_run_goes_on_from_a_forced_runs_checkpoint_and_not_from_the_one_before(bench):
    script = 'cat "$HERE/run" >> "$RWMETA_CHECKPOINTS/f"; cp "$RWMETA_CHECKPOINTS/f" out/f; grep -q 3 out/f'
    task = bench.scripted("t", script)
    for run, force in (("1", False), ("2", True)):
        Path("run").write_text(run)
        with pytest.raises(TaskFailed):
            bench.run(task, force=force)
    Path("run").write_text("3")
    bench.run(task)
    assert fetched(bench.client, "t") == {"f": b"23"}


def test_task_needs_no_input_of_the_tasks_that_it_leaves_out(bench):
    train, label = bench.task("model", "touch /out/f", kind="model"), bench.task("label", "true")
    label["inputs"] = [{"name": "model", "version": "production", "mount_path": "/model"}]
    bench.run(train, label, tasks=["model"])
    assert (bench.ran(), bench.client.stale()) == (["model"], [])
    with pytest.raises(NotFound, match="task label, input at /model"):
        bench.run(train, label, tasks=["label"])


@pytest.mark.parametrize("name", ["rate", "b.rate"])
def test_set_is_refused_if_it_reaches_only_tasks_that_are_left_out(bench, name):
    tasks = bench.task("a", "true", params={"size": 1}), bench.task("b", "true", params={"rate": 1})
    with pytest.raises(Invalid, match=f"no task that would run has {name} in its params. They have: size$"):
        bench.run(*tasks, tasks=["a"], params={name: 2})


def is_alive(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.parametrize("start", ["", "setsid"])
def test_a_timeout_ends_all_that_the_task_started_even_if_it_ignores_the_signal(bench, monkeypatch, start):
    monkeypatch.setattr(processes, "GRACE_SECONDS", 0.1)
    ready = Tail.read
    monkeypatch.setattr(Tail, "read", lambda *args, **more: (until(Path("pid").exists), ready(*args, **more)))
    script = f"""trap "" TERM; {start} sh -c 'echo $$ > p; mv p "$0/pid"; exec sleep 600' "$HERE" & wait"""
    with pytest.raises(TaskFailed, match=r"past its timeout of 0\.1 s"):
        bench.run(bench.scripted("t", script, timeout="0.1s"))
    until(lambda: not is_alive(Path("pid").read_text().strip()))


def test_a_task_that_succeeds_leaves_only_its_daemons_and_they_hold_up_no_later_run(bench, monkeypatch):
    monkeypatch.setattr(processes, "GRACE_SECONDS", 0.1)
    script = """
        sleep 600 & echo $! > "$HERE/child"
        setsid sh -c 'echo $$ > p; mv p "$0/daemon"; exec sleep 600' "$HERE" &
        await daemon
    """
    bench.run(task := bench.scripted("t", script))
    child, daemon = (int(Path(name).read_text()) for name in ("child", "daemon"))
    try:
        until(lambda: not is_alive(child))
        assert (bench.run(task)[0].reused, is_alive(daemon)) == (True, True)
    finally:
        os.kill(daemon, 9)


def test_what_a_tasks_last_child_writes_is_in_its_output(bench, monkeypatch):
    monkeypatch.setattr(processes, "GRACE_SECONDS", 600)
    bench.run(bench.scripted("t", "echo 1 > out/f; (sleep 0.5; echo 2 >> out/f; echo late) &"))
    assert (fetched(bench.client, "t"), bench.output()) == ({"f": b"1\n2\n"}, "late\n")


def test_a_secret_reaches_the_task_and_nothing_else(bench, laptop, monkeypatch, capfd):
    script = 'echo "$KEY and $PASSED" >&2; printf %s "$KEY" | wc -c > out/f; [ -e "$HERE/again" ]'
    task = bench.scripted("t", script, secrets=["KEY"], pass_env=["PASSED"])
    monkeypatch.setenv("PASSED", "hunter2-passed")
    with pytest.raises(Invalid, match="needs the secret KEY"):
        bench.run(task)
    monkeypatch.setenv("KEY", "hunter2\nhunter3")
    with pytest.raises(TaskFailed):
        bench.run(task)
    assert not [name for name, data in contents(".").items() if b"hunter" in data]
    Path("again").touch()
    bench.run(task)
    assert (fetched(bench.client, "t"), bench.output()) == ({"f": b"15\n"}, "***\n*** and ***\n")
    assert capfd.readouterr().err.endswith("***\n*** and ***\n")
    monkeypatch.setenv("KEY", "rotated")
    assert bench.run(task)[0].reused


def test_a_secret_is_hidden_when_it_is_escaped_and_in_a_failures_message(bench, monkeypatch):
    assert hiding(['a"\\/é'])(r""""a\"\\/\u00e9" 'a"\\/é' ?a%22%5C%2F%C3%A9""") == """"***" '***' ?***"""
    monkeypatch.setenv("KEY", "hunter2")
    script = """echo "{\\"$KEY\\": \\"x\\"}" > "$RWMETA_METRICS" """
    with pytest.raises(TaskFailed, match=r"numbers: \*\*\*"):
        bench.run(bench.scripted("t", script, secrets=["KEY"]))
    assert "hunter2" not in bench.record().model_dump_json()


def test_output_comes_in_whole_lines_so_that_a_secret_is_never_cut():
    given = []
    with tempfile.TemporaryFile(buffering=0) as file:
        tail = Tail(file.fileno(), lambda text: given.append(hiding(["hunter2"])(text)))
        for piece in (b"a hun", b"ter2 \xc3", b"\xa9\n", b"x" * (2 << 20) + b"hun", b"ter2\nb", b"ye"):
            file.write(piece)
            tail.read()
        tail.read(to_the_end=True)
    assert given == ["a *** é", "[a line of more than 1 MiB is left out]", "bye"]


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        ("timeout", "1h 30m", 5400),
        ("timeout", "2d", 172800),
        ("memory", "1.5 GB", 3 << 29),
        ("memory", "500Mi", 500 << 20),
    ],
)
def test_times_and_sizes_need_their_units(field, text, value):
    assert getattr(Task(name="t", command=["true"], **{field: text}), field) == value
    with pytest.raises(ValueError, match="such as"):
        Task(name="t", command=["true"], **{field: "16"})


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("3.10", "3.10"),
        ("'8'", "8"),
        ("a: b", "a: b"),
        ("x #1", "x #1"),
        ("", ""),
        ("[1, b]", [1, "b"]),
    ],
)
def test_a_value_on_the_command_line_is_read_as_in_a_file(text, value):
    assert typed(text).value == value


WORKFLOW = """\
name: w
defaults: {code: [], retries: 1, cpus: 0.5, timeout: 10m}
tasks:
  - name: a
    command: [sh, -c, 'printf "%s|" "$@" > /out/f; echo $$ > /out/pid', sh]
    args: ["{{ params.sizes }}", "-r{{ params.sizes }}"]
    params: {sizes: [1e-3, b c], rate: 1}
    inputs: [{name: data, mount_path: /in}]
    outputs: [{name: a, mount_path: /out}]
  - {name: b, command: ["true"], params: {rate: 1}, inputs: [{from: a, mount_path: /in}]}
  - {name: c, command: ["true"], code: [script]}
"""


def test_set_task_force_and_dry_run(rwmeta, laptop):
    red = laptop.red
    put(red, "data", "1")
    commit(folder({"w.yml": WORKFLOW, "script": ""}, "code"))

    def run(*options):
        status, output, errors = rwmeta("workflows run code/w.yml --json", *options)
        assert status == 0, errors
        return json.loads(output)

    def ran(*options):
        return {outcome["build"]["task"]: not outcome["reused"] for outcome in run(*options)}

    def planned(*options):
        return {plan["task"]: plan["action"] for plan in run("--dry-run", *options)}

    assert planned() == {"a": "run", "b": "maybe", "c": "run"}
    assert ([volume.name for volume in red.volumes()], list(red.runs())) == (["data"], [])
    assert ran("--task", "b") == {"a": True, "b": True}
    assert fetched(red, "a")["f"] == b"1e-3|b c|-r1e-3,b c|"
    assert planned() == {"a": "reuse", "b": "reuse", "c": "run"}
    assert planned("--set", "b.rate=2", "--task=b") == {"a": "reuse", "b": "run"}
    assert ran("--task=b", "--force") == {"a": False, "b": True}
    assert ran("--force") == {"a": True, "b": True, "c": True}
    assert (ran(), red.version("a").version) == ({"a": False, "b": False, "c": False}, 2)

    (outcome,) = run("--set", "sizes=0.50", "--task=a")
    assert (outcome["experiment"], outcome["build"]["params"]["sizes"]) == ("sizes is set for this run", [0.5])
    assert (fetched(red, "a")["f"], laptop.member("ben").version("a").version) == (b"0.50|-r0.50|", 2)
    for options, words in (("--set=x=1", "no task has x"), ("--task=x", "no task x"), ("--set=rate=[1", "not a list")):
        status, _, errors = rwmeta("workflows run code/w.yml", options)
        assert (status, words in errors) == (2, True)


def test_a_package_that_a_task_installs_counts_for_the_next(bench, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(packages := folder({"a-1.dist-info/RECORD": ""})))
    os.utime(packages, (0, 0))
    install = bench.scripted("install", f'mkdir "{packages}/b-1.dist-info"')
    build = bench.run(install, bench.task("t", "true", after=["install"]))[1].build
    assert "b-1" in bench.client.build(build.id).packages
