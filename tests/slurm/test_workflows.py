"""A user's workflows as Slurm jobs, from the login node, with their records in the site's metadata service."""

import json
import shlex
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from lab_tools import on, until
from slurm_tools import LOGIN, SPEECH, VISION, account
from user_tools import Person
from workflow_tools import COMMIT, WAIT, Search, example

from rackwright.adapters.images import conda, metadata
from rackwright.lab import access, home

pytestmark = pytest.mark.full
VENV = "rwmeta-venv"
START = f". ~/{VENV}/bin/activate; export RWMETA_RUNNER=slurm"


def send(content, line):
    """Run a line as the user, with this on its standard input."""
    command = ["sudo", "runuser", "--login", VISION.name, "--command", shlex.quote(line)]
    subprocess.run(access.ssh_command(home.host(LOGIN), command), input=content, check=True)


def write(folder, files):
    for name, text in files.items():
        send(text.encode(), f"mkdir -p {folder} && cat >{folder}/{name}")


def rwmeta(line, check=True):
    """Return its standard output. Its errors are shown only if they fail the test."""
    return VISION(f"{START}; python -m rwmeta {line} 2>rwmeta.log" + " || ! cat rwmeta.log" * check, check=check)


@pytest.fixture(scope="module", autouse=True)
def _installed(tmp_path_factory):
    """As the manual says, except that pip has no index here: the packages are those of the site's image."""
    VISION(f"rm -rf {VENV}; python3 -m venv {VENV}; {START}; pip --version")
    packages = VISION(f"echo ~/{VENV}/lib/python3.13/site-packages")
    for layer in metadata.workflows().layers[-2:]:
        tar = subprocess.check_output([Path(sys.prefix, "bin/zstd"), "-dc", layer.build() / "blob"])
        send(tar, f"tar -x -C {packages} --strip-components={conda.PACKAGES.count('/') + 2}")
    write(".", {"me.json": Person(VISION.name, tmp_path_factory.mktemp("vision")).file.read_text()})
    rwmeta("login me.json")
    yield
    VISION(f"rm -rf {VENV} me.json rwmeta.log line-*; chmod -R u+w .local/share/rwmeta; rm -rf .local/share/rwmeta")


@pytest.fixture
def search():
    search = Search(rwmeta, f"line-{uuid.uuid4().hex[:6]}")
    yield search
    rwmeta(f"runs cancel {search.run}", check=False)
    rwmeta(f"workflows retire {search.name}", check=False)


def jobs(name):
    listing = on(LOGIN, "squeue --noheader --format='%A %T %j'").splitlines()
    return {number: state for number, state, its in map(str.split, listing) if its.startswith(name)}


def test_a_search_runs_side_by_side_outlives_a_preemption_and_a_failed_trial_and_is_promoted(search):
    gate = VISION(f"echo ~/{search.name}.go")
    write(search.name, example(search.name, gpus=1, gate=gate))
    VISION(f"cd {search.name} && {COMMIT}")
    own = [VISION.running("--gpus=4") for _ in range(2)]  # The team's quota, so that the trials borrow.
    search.run = search.json(f"workflows run {search.name}/workflow.yml --detach")["run"]
    search.side_by_side(2)  # A node has two cores.
    borrowers = [number for number, state in jobs(search.name).items() if state == "RUNNING"]

    owner = SPEECH.running("--gpus=4")
    until(lambda: all(account(job)[:1] in (["PREEMPTED"], ["REQUEUED"]) for job in borrowers), 120, 2)
    VISION(f"touch {gate}")
    SPEECH.end(owner)
    VISION.end(*own)

    winner = search.winner()
    search.check_that_it_survived()
    search.promote(winner)
    rwmeta(f"volumes get --name {search.name} --version production --to {search.name}.model")
    assert round(json.loads(VISION(f"cat {search.name}.model/1/line.json"))["slope"]) == 3
    until(lambda: not jobs(search.name))


def test_a_task_on_two_nodes_hides_its_secret_and_a_cancelled_run_leaves_no_job(search):
    script = 'echo "rank $JOB_COMPLETION_INDEX sees $CUDA_VISIBLE_DEVICES and $KEY"; sleep 900'
    task = {"name": "t", "completions": 2, "gpus": 1, "secrets": ["KEY"], "code": [], "command": ["sh", "-c", script]}
    write(search.name, {"workflow.yml": json.dumps({"name": search.name, "tasks": [task]})})
    start = f"{START}; KEY=hunter2 python -m rwmeta workflows run {search.name}/workflow.yml --detach 2>/dev/null"
    search.run = int(VISION(start))
    until(lambda: all(f"rank {n} sees 0 and ***" in rwmeta(f"runs logs {search.run}") for n in (0, 1)), WAIT, 3)
    until(lambda: [len(attempt["nodes"]) for attempt in search.attempts("running")] == [2], 60, 3)
    assert search.json(f"runs cancel {search.run}")["state"] == "cancelled"
    assert not jobs(search.name)
    assert not VISION("grep -rl hunter2 .local/share/rwmeta", check=False)
