import json
import os
import pty
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from helpers import commit, contents, folder, put
from rwmeta import Client
from rwmeta.cli.main import main
from tooling.environments import METADATA

WORKFLOW = """\
name: w
tasks:
  - name: train
    kind: model
    command: [sh, -c, 'echo noise; cp /in/a /out; echo {\\"score\\": 1} > "$RWMETA_METRICS"']
    inputs: [{name: data, mount_path: /in}]
    outputs: [{name: model, mount_path: /out}]
"""
SESSION = [
    (0, "volumes create --name data --path one", "data version 1: 1 file, 1 bytes"),
    (0, "workflows check code/w.yml", "train"),
    (0, "workflows run code/w.yml", "ran    w/train: build 1, red/model version 1, score 1"),
    (0, "workflows run code/w.yml --dry-run", "reuse  w/train: build 1"),
    (0, "runs list", "run 1: w, succeeded"),
    (0, "runs show 1", "  attempt 1: succeeded, build 1, 0:"),
    (0, "runs logs 1 --task train", "[train #1] noise\n"),
    (0, "runs cancel 1", "run 1: w, succeeded"),
    (0, "builds --node none", "No builds"),
    (0, "volumes create --name data --path two", "data version 2: 2 files"),
    (0, "volumes diff --name data", "changed  a\nadded    new\\nline\\x1b\n"),
    (0, "volumes files --name data --version 1", "1  a\n"),
    (1, "stale", "w/train: data changed from version 1 to 2"),
    (0, "rebuild", "red/model version 2"),
    (0, "stale", "Nothing is stale"),
    (0, "reproduce 1", "Build 3 is identical to build 1"),
    (0, "lineage --name model --svg g.svg --openlineage g.jsonl", "from    red/data version 2"),
    (0, "lineage --name model --downstream", "No build is downstream"),
    (0, "builds --model model", "score=1.0"),
    (0, "thresholds --name model --stage validated --at-least score=1", "are set"),
    (0, "promote --name model --to validated", "model version 2 is in stage validated"),
    (0, "audit --name model", "red-ci: promoted version 2 to validated"),
    (0, "rights list", "granted production to red-ci"),
    (0, "lineage --name data --path a", "model model version 2, validated"),
    (0, "volumes erase --name data --path a --version 1 --reason asked", "Nothing was erased"),
    (
        0,
        "volumes erase --name data --path a --version 1 --reason asked --yes",
        "model model version 1, experiment, stale",
    ),
    (0, "volumes erasures", "red-ci erased data version 1 a: asked"),
    (0, "volumes drop-erased", "hold no erased file"),
    (0, "workflows retire w", "Retired w: train"),
    (0, "volumes set --name data --shared --keep 3", "shared, keeps 3"),
    (0, "volumes list", "red/model: latest version 2"),
    (0, "volumes list --name model", "model, validated"),
    (0, "demote --name model --version 2 --to experiment", "model version 2 is in stage experiment"),
    (0, "volumes get --name model --to out", "model version 2"),
    (0, "volumes verify --name data", "Sound"),
    (0, "volumes mount --name data", "/cache/red/views/"),
    (0, "volumes prune-cache", "removed: 0"),
    (0, "steps split --input rows --output splits", "rows"),
    (0, "steps drift --previous rows --current rows", "No drift"),
    (0, "admin add-token --team green --name ci", "rwm_"),
    (0, "admin grant --team green --name ci --right grant", "Granted"),
    (0, "admin tokens", "green ci"),
    (0, "admin revoke-token --team green --name ci", "Revoked"),
    (0, "admin collect", "Removed 0 versions"),
]


@pytest.mark.parametrize("as_json", [False, True])
def test_every_command_in_words_and_as_json(rwmeta, as_json):
    folder({"one/a": "1", "two/a": "2", "two/new\nline\x1b": "", "rows/a.csv": "latitude,longitude,label\n1,2,x"}, ".")
    commit(folder({"w.yml": WORKFLOW}, "code"))
    for expected, line, words in SESSION:
        status, output, errors = rwmeta(line + " --json" * as_json)
        assert status == expected, (line, errors)
        assert isinstance(json.loads(output), dict | list) if as_json else words in output, (line, output)
    assert contents("out") == {"a": b"2"}
    assert len(Path("g.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("line", "expected", "words"),
    [
        ("volumes get --name nothing --to out", 2, "no volume red/nothing"),
        ("volumes create --name ../x --path .", 2, "is not a name"),
        ("volumes diff --name data", 2, "no version before 1"),
        ("volumes set --name data --keep -1", 2, "keep"),
        ("thresholds --name data --stage validated", 2, "at least one"),
        ("thresholds --name data --stage validated --at-least a=nan", 2, "finite"),
        ("promote --name data --to validated", 1, "not a model"),
        ("thresholds --name data --stage validated --at-least a=1 --at-least a=2", 2, "given twice"),
        ("rights grant --name dev --right production", 2, "lacks the right 'grant'"),
        ("volumes erase --name data --path other --reason asked", 2, "no file 'other'"),
        ("volumes erase --name data --path= --reason asked --yes", 2, "not a plain relative path"),
        ("runs show 9", 2, "has no run 9"),
        ("volumes get --name data --version production --to out", 2, "no version in production"),
        ("workflows retire none", 2, "no workflow none"),
        ("volumes verify --name data", 1, "damaged  file"),
        ("volumes get --name data --to out", 1, "are damaged"),
    ],
)
def test_a_fault_exits_1_and_bad_input_2(rwmeta, laptop, line, expected, words):
    put(laptop.red, "data", "1")
    laptop.overwrite_blob(b"1", b"2")
    status, *printed = rwmeta(line)
    assert (status, words in "".join(printed)) == (expected, True), printed


def test_half_of_the_services_settings_is_refused(monkeypatch):
    monkeypatch.setenv("RWMETA_STORE", "store")
    assert main(["admin", "collect"]) == 2


def test_the_script_needs_no_set_up_shows_progress_and_writes_nothing_into_the_checkout():
    before = set(METADATA.rglob("*"))
    script, (screen, terminal) = METADATA.parent / "scripts/rwmeta", pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    create = [sys.executable, script, "volumes", "create", "--name", "v", "--path", folder({"a": "1"})]
    subprocess.run(create, env=env, check=True, stderr=terminal)
    assert b"B/s" in os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)
    with Client() as client:
        assert contents(client.mount("v")) == {"a": b"1"}
    assert set(METADATA.rglob("*")) == before


def test_the_client_imports_nothing_from_an_extra():
    heavy = "{'fastapi', 'sqlalchemy', 'boto3', 'pandas', 'optuna', 'mlflow'}"
    code = f"import sys, rwmeta.cli.main; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-Bc", code], cwd=METADATA / "src") == b"set()\n"
