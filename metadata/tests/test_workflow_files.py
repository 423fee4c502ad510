"""What a workflow file may say, and what is refused before anything runs."""

import codecs
import json
from pathlib import Path

import pytest

from helpers import fetched, put
from rwmeta import Invalid, limits
from rwmeta.workflow.load import load

GOOD = """\
name: w
defaults: {gpus: 8, image: trainer, pull_secrets: [registry], env: {A: 1, B: no}}
tasks:
  - name: second
    command: [sh, -c, "touch ran"]
    args: [0.10, 007, true]
    gpus: 1
    env: {B: 2}
    params: {rate: 1e-3, name: 5, country: NO}
    inputs: [{from: first, mount_path: /in}]
    outputs: [{name: two, mount_path: /out}]
  - name: first
    command: ["true"]
    inputs: [{name: data, version: 1, mount_path: /data}]
    outputs: [{name: one, mount_path: /made}]
"""


def loaded(text):
    Path("w.yml").write_bytes(text.encode() if isinstance(text, str) else text)
    return load(Path("w.yml"))


def test_tasks_get_their_order_their_defaults_and_their_words_as_typed():
    first, second = loaded(GOOD).ordered()
    assert (first.name, first.gpus, first.image, first.pull_secrets) == ("first", 8, "trainer", ["registry"])
    assert (second.gpus, second.env, second.inputs[0].name) == (1, {"A": "1", "B": "2"}, "one")
    assert (second.args, second.params) == (["0.10", "007", "true"], {"rate": 0.001, "name": 5, "country": "NO"})


TYPED = {
    **{text: text for text in ("3.10", "007", "1234e56", "2031-02-03", "12:30", "0x1F", "2024_01", "no", "null", "+5")},
    **{"1e-3": 0.001, "0.50": 0.5, "0.00001": 1e-5, "2.0": 2.0, "-7": -7, "True": True, "1E6": 1e6},
    "0.12345678901234567890": "0.12345678901234567890",
}


def test_a_task_gets_each_parameter_as_it_was_typed(rwmeta, laptop):
    params = ", ".join(f"p{index}: {text}" for index, text in enumerate(TYPED))
    words = " ".join(f"{{{{ params.p{index} }}}}" for index in range(len(TYPED)))
    script = f'echo {words} > out/words; echo "$RWMETA_PARAMS" > out/json'
    outputs = "[{name: out, mount_path: out}]"
    task = f"name: t, code: [], params: {{{params}}}, command: [sh, -c, '{script}'], outputs: {outputs}"
    loaded(f"name: w\ntasks: [{{{task}}}]")
    assert rwmeta("workflows run w.yml")[0] == 0
    made = fetched(laptop.red, "out")
    assert made["words"].decode().split() == list(TYPED)
    assert [(value, type(value)) for value in json.loads(made["json"]).values()] == [
        (value, type(value)) for value in TYPED.values()
    ]


def test_an_alias_is_a_number_or_a_word_as_its_place_asks():
    search = "{metric: 007, goal: maximize, trials: 2, space: {v: {choices: [3.10, 3.1, 1e-2, '5']}}}"
    (task,) = loaded(
        "name: 2031-02-03\ntasks:\n"
        f"- {{name: t, params: {{1: &n 8}}, command: [*n, null, ~], gpus: *n, env: {{log: 010}}, search: {search}}}"
    ).tasks
    assert (task.params, task.command, task.gpus, task.env) == ({"1": 8}, ["8", "null", "~"], 8, {"log": "010"})
    assert (task.search.metric, task.search.space["v"].choices) == ("007", ["3.10", 3.1, 0.01, "5"])
    assert task.spellings == {"v": {"0.01": "1e-2"}}


@pytest.mark.parametrize("second", ["<<: *t, name: b, name: c", "<<: *t, <<: *t, name: b", "<<: {gpus: 1, gpus: 2}"])
def test_a_duplicate_key_is_refused_beside_a_merge_too(second):
    with pytest.raises(Invalid, match=r"w\.yml:4: found duplicate key"):
        loaded(f"name: w\ntasks:\n- &t {{name: a, command: [x]}}\n- {{{second}}}")


@pytest.mark.parametrize("saved", [codecs.BOM_UTF8 + GOOD.encode(), GOOD.replace("\n", "\r\n"), GOOD.encode("utf-16")])
def test_a_file_saved_on_windows_reads_the_same(saved):
    assert loaded(saved) == loaded(GOOD)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "name: data, version: 1",
            "from: second",
            "w.yml:4: tasks.0: the tasks form a cycle: second -> first -> second",
        ),
        ("name: data, version: 1", "name: two", "form a cycle"),
        ("gpus: 1", "after: [second]", "form a cycle"),
        ("from: first", "from: frist", "w.yml:10: tasks.0.inputs.0.from: there is no task frist"),
        ("gpus: 1", "after: [third]", "w.yml:7: tasks.0.after: there is no task third"),
        ("from: first", "from: first, name: other", "outputs of first: one"),
        ("from: first", "from: first, version: 2", "cannot have a fixed version"),
        ("from: first, ", "", "needs a volume's name"),
        ("name: data,", "name: nothing,", "task first, input at /data: there is no volume red/nothing"),
        ("version: 1", "version: 2", "red/data has no version 2"),
        ("name: first", "name: second", "w.yml:12: tasks.1.name: two tasks are named second"),
        ("name: one", "name: two", "is an output of second already"),
        ("name: one", "name: w.code", "is for code"),
        ("gpus: 1", "gpu: 1", "w.yml:7: tasks.0.gpu: unknown field"),
        ("gpus: 1", "args: []", 'w.yml:7: found duplicate key "args"'),
        ("gpus: 1", "code: [missing.py]", "missing.py does not exist"),
        ("gpus: 1", "code: [../secret]", "lies outside the Git repository"),
        ("gpus: 1", "code: [/etc/passwd]", "not a plain relative path"),
        ("gpus: 1", "evaluates: one", "only a report evaluates"),
        ("/out", "/in/out", "w.yml:11: tasks.0.outputs.0.mount_path: the mount paths /in and /in/out overlap"),
        ("/out", "/../out", "not a plain relative path"),
        ("007", '"{{ params.rat }}"', "w.yml:6: tasks.0.args: rat is in neither"),
        ("gpus: 1", "search: {metric: m, goal: maximize, trials: 1, space: {x: {low: 2, high: 1}}}", "at most high"),
        ("name: w\n", "format: 2\nname: w\n", "w.yml:1: format"),
        ("    gpus: 1", "\tgpus: 1", "w.yml:7: "),
        ("gpus: 1", "gpus: !!python/object/apply:os.getpid []", "w.yml:7: could not determine a constructor"),
    ],
)
def test_a_bad_workflow_is_refused_before_anything_runs(rwmeta, laptop, old, new, message):
    put(laptop.red, "data", "1")
    Path("w.yml").write_text(GOOD.replace(old, new))
    status, _, errors = rwmeta("workflows run w.yml")
    assert (status, message in errors) == (2, True), errors
    assert [volume.name for volume in laptop.red.volumes()] == ["data"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is a mapping"),
        ("a: " + "[" * 5000, "nested 20 deep"),
        ("a: &a [*a]", "100000 values"),
        ("a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9)), "100000 values"),
        ("#" * (limits.WORKFLOW_BYTES + 1), "is larger than"),
    ],
    ids=["empty", "deep", "endless", "aliases", "large"],
)
def test_a_file_past_a_limit_is_refused(text, message):
    with pytest.raises(Invalid, match=message):
        loaded(text)


def test_a_workflow_in_python_is_the_same_thing():
    source = "from rwmeta import *\nworkflow = Workflow(name='w', tasks=[Task(name='t', command=['true'], %s)])"
    (file := Path("w.py")).write_text(source % "")
    assert load(file) == loaded("{name: w, tasks: [{name: t, command: [true]}]}")
    file.write_text(source % "inputs=[Input(from_='t', mount_path='/in')]")
    with pytest.raises(Invalid, match=r"w\.py:2: .*outputs of t"):
        load(file)
    file.write_text("")
    with pytest.raises(Invalid, match="must set the variable"):
        load(file)
