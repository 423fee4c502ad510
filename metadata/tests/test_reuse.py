"""Whatever can change a task's result is in its key, or withheld from it."""

import os
import random
import venv
from pathlib import Path

import pytest

from helpers import Bench, commit, contents, fetched, folder, put
from rwmeta import Client, TaskFailed, limits


def result(bench, task):
    """Run a task, and return its file and why it ran."""
    (outcome,) = bench.run(task)
    return (bench.client.mount(task["name"]) / "f").read_text().strip(), outcome.reason


def new_python(name):
    venv.create(name, symlinks=True)
    return Path(name, "bin/python").absolute(), next(Path(name).absolute().glob("lib/*/site-packages"))


def test_a_variable_is_withheld_unless_it_is_passed_and_then_it_counts(bench, monkeypatch):
    script = 'echo "${RATE-none} ${TZ-}" > /out/f'
    monkeypatch.setenv("RATE", "secret-1")
    monkeypatch.setenv("TZ", "UTC")
    assert result(bench, bench.task("t", script)) == ("none UTC", "it has not run before")
    monkeypatch.setenv("RATE", "secret-2")
    assert result(bench, bench.task("t", script)) == ("none UTC", None)
    monkeypatch.setenv("TZ", "CET")
    assert result(bench, bench.task("t", script)) == ("none CET", "the variable TZ changed since build 1")
    passing = bench.task("t", script, pass_env=["RATE"])
    assert result(bench, passing)[0] == "secret-2 CET"
    monkeypatch.setenv("RATE", "secret-3")
    assert result(bench, passing) == ("secret-3 CET", "the variable RATE changed since build 3")
    assert "secret-3" not in bench.client.build(4).model_dump_json()


@pytest.mark.parametrize(
    ("way", "start"),
    [
        *((way, "{bin}/python -B main.py") for way in ("PYTHONPATH", "env", "pth", "finder")),
        ("installed", "./main.py"),
        ("installed", ". {bin}/activate; python -B main.py"),
    ],
)
def test_a_module_counts_wherever_the_tasks_own_python_finds_it(bench, monkeypatch, way, start):
    python, packages = new_python("venv")
    place = packages if way == "installed" else folder({})
    folder({"main.py": f"#!{python} -B\nimport gain; print(gain.VALUE)"}, bench.code)
    (bench.code / "main.py").chmod(0o755)
    task = bench.task("t", f"{start.format(bin=python.parent)} > /out/f")
    if way == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(place))
    task["env"] |= {"PYTHONPATH": str(place)} if way == "env" else {}
    finder = f"import sys, types\nMAPPING = {{'gain': '{place}/gain'}}\n"
    finder += "sys.modules['gain'] = gain = types.ModuleType('gain')\n"
    finder += "exec(open(MAPPING['gain'] + '.py').read(), vars(gain))"
    added = {"pth": {"a.pth": str(place)}, "finder": {"a.pth": "import __editable__a", "__editable__a.py": finder}}
    folder(added.get(way, {}), packages)
    for value in ("1", "22"):
        folder({"gain.py": f"VALUE = {value}"}, place)
        assert result(bench, task)[0] == value
    assert result(bench, task) == ("22", None)


@pytest.mark.parametrize(
    "script",
    [
        *('cat "{0}/cal ib"', 'x=--in={0}; cat "${{x#*=}}"/*', "cat {0}/*ib", 'cat "$NAMED"'),
        *('cat "{{{{ params.file }}}}"', 'x=-f{0}; cat "${{x#-f}}"/*', "bash -c 'cat {0}/{{c..c}}al?ib'"),
        "grep -v '>' '{0}/cal ib' | tr -d '>'",
    ],
)
def test_an_outside_file_that_the_command_names_counts(bench, script):
    place = folder({"cal ib": "old"})
    task = bench.task("t", f"{script.format(place)} > /out/f")
    task["env"] |= {"NAMED": f"{place}/cal ib"} if "NAMED" in script else {}
    task["params"] = {"file": f"{place}/cal ib"} if "params" in script else {}
    assert [result(bench, task)[0], result(bench, task)[1]] == ["old", None]
    folder({"cal ib": "newer"}, place)
    content, reason = result(bench, task)
    assert (content, f"the file {place}" in reason) == ("newer", True)


def test_a_named_folder_counts_with_the_folders_that_it_links_to(bench):
    data, disk = folder({}), folder({"x": "old"})
    (data / "day1").symlink_to(disk)
    (disk / "loop").symlink_to(data)
    task = bench.task("t", f"cd {data}; cat day1/x > /out/f")
    assert [result(bench, task)[0], result(bench, task)[1]] == ["old", None]
    folder({"x": "newer"}, disk)
    assert result(bench, task)[0] == "newer"


def test_a_pattern_in_the_home_folder_counts_by_what_it_matches(bench, monkeypatch):
    monkeypatch.setenv("HOME", str(home := folder({"a.csv": "old"})))
    task = bench.task("t", "cat ~/*.csv > /out/f")
    assert result(bench, task)[0] == "old"
    folder({"other": ""}, home)
    assert result(bench, task) == ("old", None)
    folder({"b.csv": "er"}, home)
    assert result(bench, task)[0] == "older"


def test_a_script_that_is_named_counts_with_the_modules_that_it_imports_from_its_folder(bench):
    tools = {"main.py": "import util; print(util.V)", "util.py": "from deep.inner import V", "deep/inner.py": "V = 1"}
    folder(tools, bench.code / "tools")
    head = commit(bench.code)
    task = bench.task("t", f"python3 -B {bench.code}/tools/main.py > /out/f", code=[])
    assert bench.run(task)[0].build.commit == head
    folder({"tools/unused.py": ""}, bench.code)
    assert result(bench, task) == ("1", None)
    folder({"tools/deep/inner.py": "V = 22"}, bench.code)
    (outcome,) = bench.run(task)
    assert (outcome.reused, outcome.build.commit, "inner.py is not as" in outcome.experiment) == (False, None, True)


def test_a_build_whose_outside_file_changed_while_it_ran_is_never_reused(bench):
    file = folder({"f": "old"}) / "f"
    task = bench.task("t", f"sed -i s/old/new/ {file}; cat {file} > /out/f")
    bench.run(task)
    file.write_text("old")
    assert result(bench, task)[1]


@pytest.mark.parametrize(("damage", "read_bytes"), [(None, 0), (b"x", 0), (b"gold\n", 100)])
def test_an_output_that_is_missing_or_damaged_is_made_again(either, monkeypatch, damage, read_bytes):
    monkeypatch.setattr(limits, "REREAD_BYTES", read_bytes)
    bench = Bench(either.red)
    bench.run(task := bench.task("t", "echo good > /out/f"))
    assert bench.run(task)[0].reused
    either.overwrite_blob(b"good\n", damage)
    assert bench.run(task)[0].reason == "red/t version 1 is damaged, missing or erased"
    assert fetched(either.red, "t", 1) == {"f": b"good\n"}


def test_an_edit_of_one_task_in_a_committed_workflow_reruns_only_what_depends_on_it(bench):
    def tasks(rate):
        last = bench.task("last", "cp /middle/f /out", ["middle"])
        middle = bench.task("middle", "echo {{ params.rate }} > /out/f", ["first"], params={"rate": rate})
        return bench.task("first", "cp /data/file /out", ["data"]), middle, last

    bench.run_file(*tasks(1), committed=True)
    assert [outcome.reason for outcome in bench.run_file(*tasks(2))] == [
        None,
        "the parameter rate changed since build 2",
        "the input middle at /middle changed since build 3",
    ]


def test_a_helper_that_the_commit_does_not_hold_costs_the_commit_and_is_not_rebuilt_with(bench, monkeypatch):
    folder({"lib/gain.py": "VALUE = 1", "main.py": "import gain; print(gain.VALUE)"}, bench.code)
    monkeypatch.setenv("PYTHONPATH", f"{bench.code}/lib:{folder({'unused.py': ''})}")
    task = bench.task("t", "python3 -B main.py > /out/f", ["data"], code=["main.py"])
    head = commit(bench.code)
    assert bench.run(task)[0].build.commit == head
    folder({"lib/gain.py": "VALUE = 22"}, bench.code)
    (outcome,) = bench.run(task)
    assert (outcome.build.commit, "gain.py is not as commit" in outcome.experiment) == (None, True)
    put(bench.client, "data", "two")
    with pytest.raises(TaskFailed, match=r"gain\.py is not as commit"):
        bench.engine.rebuild()
    monkeypatch.setenv("PYTHONPATH", str(folder({"gain.py": "VALUE = 3"})))
    assert "is not in the workflow's repository" in bench.run(task)[0].experiment


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 6))])
def test_after_random_edits_a_run_with_reuse_equals_a_run_from_nothing(laptop, monkeypatch, seed):
    """Each value comes from a small set, so that old builds often fit again."""
    rng, bench = random.Random(seed), Bench(laptop.red)
    outside, helpers = folder({}), folder({})
    monkeypatch.setenv("PYTHONPATH", str(helpers))
    kinds = ["data", "code", "sibling", "param", "env", "passed", "withheld", "outside", "helper", "commit", "damage"]
    state = dict.fromkeys(kinds, "0")

    def outputs(bench):
        put(bench.client, "data", state["data"])
        first = bench.task("a", f"cat /data/file a.txt {outside}/f > /out/f", ["data"], code=["a.txt"])
        script = "echo $(cat /a/f b.txt) {{ params.p }} $SET $PASSED ${WITHHELD-} > /out/f"
        second = bench.task("b", script, ["a"], code=["b.txt"], params={"p": state["param"]}, pass_env=["PASSED"])
        second["env"]["SET"] = state["env"]
        third = bench.task("c", "python3 -Bc 'import helper' | cat - /b/f > /out/f", ["b"], code=[])
        outcomes = bench.run(first, second, third)
        return [contents(bench.client._mount_for_task(bench.client.version(name))) for name in "abc"], outcomes

    reused = 0
    for step, kind in enumerate(rng.sample(kinds, len(kinds)) + rng.choices(kinds, k=3 if seed == 0 else 20)):
        state[kind] = rng.choice([value for value in "012" if value != state[kind]])
        folder({"a.txt": state["code"], "b.txt": state["sibling"]}, bench.code)
        folder({"f": state["outside"]}, outside)
        folder({"helper.py": f"print({state['helper']})"}, helpers)
        for name in ("passed", "withheld"):
            monkeypatch.setenv(name.upper(), state[name])
        if kind == "commit":
            commit(bench.code)
        if kind == "damage":
            laptop.overwrite_blob((state["data"] + state["code"] + state["outside"]).encode(), os.urandom(3))
        made, outcomes = outputs(bench)
        reused += sum(outcome.reused for outcome in outcomes)
        with Client(laptop.service.url, laptop.new_team(f"fresh{step}"), home=f"fresh{step}") as client:
            fresh = Bench(client)
            fresh.code = bench.code
            assert made == outputs(fresh)[0], (step, kind)
    assert reused > 5
