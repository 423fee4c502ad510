"""Which files are a task's code, and when a commit holds them."""

from pathlib import Path

import pytest

from helpers import commit, fetched, folder, git
from rwmeta import Engine, Invalid


def stored(bench, place=None, **more):
    """Run a task. Return its code's files, and its commit."""
    bench.code = place or bench.code
    build = bench.run(bench.task("t", "true", **more))[0].build
    return [file.path for file in bench.client.files("w.code", build.inputs[0].version)], build.commit


def with_submodule(root):
    commit(library := folder({"rate": "1", ".gitignore": "*.key"}))
    commit(folder({"main.py": ""}, root))
    git(root, "submodule", "-q", "add", library, "lib")
    return commit(root)


@pytest.mark.parametrize("code", [None, ["lib/rate", "main.py"]])
def test_a_submodule_is_code_and_counts_as_committed_only_at_the_recorded_commit(bench, code):
    head = with_submodule(bench.code)
    folder({"lib/private.key": "1"}, bench.code)
    assert stored(bench, code=code) == (["lib/rate", "main.py"], head)
    folder({"lib/rate": "2"}, bench.code)
    assert stored(bench, code=code)[1] is None
    commit(bench.code / "lib")
    assert stored(bench, code=code)[1] is None
    head = commit(bench.code)
    assert stored(bench, code=code)[1] == head


@pytest.mark.parametrize("code", [None, ["lib"]])
def test_a_submodule_that_is_not_checked_out_is_refused(bench, code):
    with_submodule(bench.code)
    git(bench.code, "submodule", "-q", "deinit", "-f", "lib")
    with pytest.raises(Invalid, match="lib is not checked out"):
        stored(bench, code=code)


def test_a_nested_repository_and_a_linked_folder_are_code_that_the_commit_may_not_hold(bench):
    root = folder({"pipe/main.py": "", "common/a.py": "", "secret.json": "", ".gitignore": "secret.json"})
    (root / "pipe/common").symlink_to("../common")
    (root / "pipe/settings.json").symlink_to("../secret.json")
    head = commit(root)
    assert stored(bench, root / "pipe") == (["common/a.py", "main.py"], head)
    commit(folder({"b.py": ""}, root / "pipe/nested"))
    assert stored(bench) == (["common/a.py", "main.py", "nested/b.py"], None)
    (root / "pipe/nested").rename("moved")
    (root / "pipe/away").symlink_to(folder({"c.py": ""}))
    commit(root)
    assert stored(bench) == (["away/c.py", "common/a.py", "main.py"], None)


def test_code_can_reach_a_sibling_folder_and_is_rebuilt_with_no_checkout(bench):
    root = folder(
        {"a/pipe/main.sh": "cat ../lib/rate > out/f", "a/lib/rate": "1", "a/lib/x.log": "", ".gitignore": "*.log"}
    )
    head, bench.code = commit(root), root / "a/pipe"
    task = bench.task("t", "sh main.sh", code=["main.sh", "../lib"], outputs=[{"name": "t", "mount_path": "out"}])
    build = bench.run(task)[0].build
    assert (build.commit, fetched(bench.client, "t")) == (head, {"f": b"1"})
    assert sorted(fetched(bench.client, "w.code")) == ["lib/rate", "pipe/main.sh"]
    root.rename("gone")
    assert bench.engine.reproduce(build.id).differences == []


def test_by_products_are_no_code(bench, monkeypatch):
    head = commit(folder({"main.py": ""}, bench.code))
    left = ["mlflow.db", "mlflow.db-journal", "mlruns/0/meta.yaml", "__pycache__/a.pyc", "runs.sqlite"]
    folder(dict.fromkeys(left, ""), bench.code)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{bench.code}/runs.sqlite")
    assert stored(bench) == stored(bench, code=["."]) == (["main.py"], head)


@pytest.mark.parametrize("refusal", ["broken", "absent"])
def test_what_git_ignores_stays_out_when_git_refuses_the_checkout(bench, refusal):
    commit(folder({"main.py": "", "a.key": "", "sub/b.key": "", ".gitignore": "*.key"}, bench.code))
    if refusal == "broken":
        folder({".git/config": "[broken", ".git/info/exclude": "local", "local": ""}, bench.code)
    else:
        (bench.code / ".git").rename("moved")
    assert stored(bench) == (["main.py"], None)


def test_an_edit_that_the_index_was_told_to_overlook_is_not_committed(bench):
    commit(folder({"main.py": "1"}, bench.code))
    git(bench.code, "update-index", "--assume-unchanged", "main.py")
    folder({"main.py": "2"}, bench.code)
    assert stored(bench)[1] is None


def test_a_workflow_in_python_is_no_tasks_code_and_the_commit_must_hold_what_it_imports(bench):
    source = "import settings_of_w\nfrom rwmeta import *\n"
    source += "workflow = Workflow(name='w', tasks=[Task(name='t', command=['true'], code=['lib'])])"
    head = commit(root := folder({"w.py": source, "lib/a": "", "settings_of_w.py": "", ".gitignore": "__pycache__"}))
    engine = Engine(bench.client)
    assert engine.prepare(root / "w.py")[0].commit == head
    Path(root, "settings_of_w.py").write_text("# edited")
    assert engine.prepare(root / "w.py")[0].experiment == "settings_of_w.py is not committed"
    Path(root, "w.py").write_text(source.replace(", code=['lib']", ""))
    engine.prepare(root / "w.py")
    assert [file.path for file in bench.client.files("w.code")] == ["lib/a", "settings_of_w.py"]


def test_the_commit_must_hold_the_settings_that_a_workflow_in_python_reads(bench):
    source = "from pathlib import Path\nfrom rwmeta import *\nword = Path(__file__).with_name('word').read_text()\n"
    source += "workflow = Workflow(name='w', tasks=[Task(name='t', command=['echo', word], code=[])])"
    head = commit(root := folder({"w.py": source, "word": "a"}))
    folder({"unread": ""}, root)
    assert bench.engine.prepare(root / "w.py")[0].commit == head
    folder({"word": "b"}, root)
    assert bench.engine.prepare(root / "w.py")[0].experiment == "word is not committed"
