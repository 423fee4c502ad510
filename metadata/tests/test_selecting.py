"""Conditions on a table's rows, and the parts of scoring that need no server."""

import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from helpers import contents, folder
from rwmeta import Invalid
from rwmeta.cli import steps
from rwmeta.steps.conditions import Condition
from rwmeta.steps.score import score

TABLE = "path;Night;label\na;0,9;Bus\nb;0,10;car\nc;1;bus\nd;9e-1;=7\n"


@pytest.mark.parametrize(
    ("where", "wanted"),
    [
        (["night > 0.8"], "acd"),
        (["night>=0,9", "night<1"], "ad"),
        (["night = 1.0"], "c"),
        (["label == 'bus'"], "ac"),
        (["Label != bus"], "bd"),
    ],
)
def test_rows_are_chosen_by_their_values(laptop, rwmeta, where, wanted):
    laptop.red.create("v", folder(dict.fromkeys("abcd", b"")))
    Path("t.csv").write_text(TABLE)
    assert rwmeta("volumes get --name v --to out --table t.csv", *(f"--where={one}" for one in where))[0] == 0
    assert "".join(sorted(contents("out"))) == wanted


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("label > 1", "t.csv:2: 'Bus' in the column label is not a number"),
        ("dark > 1", "dark"),
        ("night > 1", "no row"),
    ],
)
def test_a_query_that_cannot_be_answered_says_why(laptop, rwmeta, where, cause):
    laptop.red.create("v", folder({"a": b""}))
    Path("t.csv").write_text(TABLE)
    status, _, said = rwmeta("volumes remove --name v --table t.csv --where", where)
    assert (status, cause in said) == (2, True)


@pytest.mark.parametrize(
    "text", ["night", "> 1", "a => 1", "a <> 1", "a > dark", "a > nan", "a > 1,500", "a = x and b > 1", "a ="]
)
def test_what_is_not_one_condition_is_refused(text):
    with pytest.raises(Invalid):
        Condition.read(text)


def test_a_slow_model_gets_few_requests_at_once_and_its_text_stays_text():
    waiting, most, lock = set(), [], threading.Lock()

    def ask(files):
        """A stand-in for Triton."""
        with lock:
            waiting.add(files[0])
            most.append(len(waiting))
        time.sleep(0.05)
        waiting.remove(files[0])
        return [{"label": f"={file.decode()}", "x": -1} for file in files]

    model = SimpleNamespace(ask=ask, model="m", version=3, max_batch=2)
    assert score(folder({name: name for name in "abcdefghij"}), Path("out"), model, [], 8, 2)["files"] == 10
    assert Path("out/scores.csv").read_text().splitlines()[1:] == [f"{name},m,3,'={name},-1" for name in "abcdefghij"]
    assert (len(most), max(most) <= 2) == (5, True)


def test_the_token_goes_only_to_the_sites_proxy(monkeypatch):
    monkeypatch.setenv("RWMETA_TOKEN", "secret")
    monkeypatch.setenv("INFERENCE_URL", "https://proxy")
    assert steps._server(SimpleNamespace(url="http://other", release=None)) == ("http://other", "")
    assert steps._server(SimpleNamespace(url=None, release="team/m")) == ("https://proxy/team/m", "secret")


def test_long_whole_numbers_are_compared_exactly_and_every_table_counts(laptop, rwmeta):
    laptop.red.create("v", folder(dict.fromkeys("abc", "x")))
    folder({"1.csv": "path,t\na,1700000000000000001\nb,1700000000000000002\n"}, ".")
    folder({"2.csv": "path,t\nc,1700000000000000003\n"}, ".")
    assert rwmeta("volumes get --name v --to out --table 1.csv --table 2.csv --where t>1700000000000000001")[0] == 0
    assert sorted(contents("out")) == ["b", "c"]
