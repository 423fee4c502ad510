"""scripts/test: its slow suites, and how it goes on after a failure."""

import re

import pytest
import runner
from sites import ROOT
from suites import SUITES, Suite

COMMANDS = [command for suite in SUITES.values() for command in suite.commands]


def test_every_file_with_a_slow_test_is_in_a_suite():
    named = {ROOT / path for command in COMMANDS for path in re.findall(r"\btests/[\w/.]+", command)}
    slow = {path for path in ROOT.glob("tests/*/test_*.py") if re.search(r"mark\.full\b", path.read_text())}
    assert {path for path in slow if not named & {path, path.parent}} == set()
    assert [path for path in named if not path.exists()] == []


def test_every_life_cycle_test_is_selected_by_a_suite():
    selections = [found for command in COMMANDS for found in re.findall(r"test_lifecycle.py -k '(.*)'", command)]
    words = {word for selection in selections for word in re.split(" or ", selection.partition(" and ")[0])}
    tests = re.findall(r"def (test_\w+)", (ROOT / "tests/lifecycle/test_lifecycle.py").read_text())
    assert [test for test in tests if not any(word in test for word in words)] == []


def test_a_failed_suite_stops_there_and_the_next_still_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Suite, "steps", lambda suite: list(suite.commands))
    monkeypatch.setattr("os.geteuid", lambda: 0)
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setitem(SUITES, "bad", Suite("", ("false", f"touch {tmp_path}/after")))
    monkeypatch.setitem(SUITES, "good", Suite("", (f"touch {tmp_path}/next",)))
    assert runner.main(["--suite=bad", "--suite=good"]) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["next"]
    assert "bad: false: FAILED" in capsys.readouterr().out
    assert runner.main(["--suite=good"]) == 0


def test_the_list_names_each_suite_and_an_unknown_one_is_refused(capsys):
    assert runner.main(["--list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(SUITES)
    with pytest.raises(SystemExit, match="2"):
        runner.main(["--suite=nothing"])
