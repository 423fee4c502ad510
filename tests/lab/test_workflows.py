"""A user's search on Kubernetes, from `rwmeta submit` to Triton. The tests run in order."""

import json
import os
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab_tools import on, run, until
from sites import ROOT
from workflow_tools import COMMIT, WAIT, Search, example

pytestmark = pytest.mark.full
NAME = f"line-{uuid.uuid4().hex[:6]}"
GATE = f"/shared/projects/vision/{NAME}"


def logged_in(person):
    def rwmeta(line, check=True):
        command, env = [ROOT / "scripts/rwmeta", *line.split()], os.environ | {"RWMETA_HOME": f"{person.folder}/home"}
        done = subprocess.run(command, cwd=person.folder, env=env, capture_output=True, text=True, check=False)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    rwmeta(f"login {person.file}")
    return rwmeta


@pytest.fixture(scope="module")
def search(vision):
    (vision.folder / "code").mkdir()
    for name, text in example(NAME, gpus=4, gate=f"/team/{NAME}").items():
        (vision.folder / "code" / name).write_text(text)
    search = Search(logged_in(vision), NAME)
    yield search
    for job in search.json("jobs"):
        if job["name"].startswith(NAME):
            search.rwmeta(f"cancel {job['name']}")
    search.rwmeta(f"workflows retire {NAME}", check=False)
    on("gpu01", f"rm -f {GATE}")


def submit(search, vision):
    run("sh", "-c", COMMIT, cwd=vision.folder / "code")
    search.run = search.json("submit code/workflow.yml")["run"]


def test_a_search_runs_side_by_side_outlives_a_preemption_and_a_failed_trial_and_is_promoted(search, vision, speech):
    submit(search, vision)
    search.side_by_side(4)  # On all 16 GPUs, of which 8 are the other team's.
    assert len({node for attempt in search.attempts("running") for node in attempt["nodes"]}) == 4

    task = {"name": "owner", "gpus": 4, "code": [], "command": ["bash", "-c", "true"]}
    (speech.folder / "owner.yml").write_text(json.dumps({"name": NAME, "tasks": [task]}))
    owner = logged_in(speech)
    owner("submit --follow owner.yml")
    owner(f"workflows retire {NAME}")
    until(lambda: search.attempts("preempted"), WAIT, 3)
    on("gpu01", f"install -m 644 /dev/null {GATE}")

    winner = search.winner()
    search.check_that_it_survived()
    search.promote(winner)
    assert "rwmeta-" not in vision.kubectl("get", "jobs", "--output=name").stdout


def test_the_runs_page_opens_through_the_proxy_for_its_team_alone(search, vision, speech):
    page = f"/ui/run?id={search.run}"
    assert "preempted" in vision.ask("metadata", page).text
    assert speech.ask("metadata", page).status_code == 404


def test_a_task_that_exits_0_when_its_pod_is_taken_away_goes_on_from_its_checkpoint(vision):
    script = """
        if [ -e $RWMETA_CHECKPOINTS/saved ]; then : > out/whole; exit; fi
        trap ': > $RWMETA_CHECKPOINTS/saved; : > out/half; exit 0' TERM; echo Held; sleep 900 & wait
    """
    one = Search(logged_in(vision), name := f"{NAME}-stops")
    task = {
        "name": "t",
        "code": [],
        "command": ["bash", "-c", script],
        "outputs": [{"name": name, "mount_path": "out"}],
    }
    (vision.folder / "stops.yml").write_text(json.dumps({"name": name, "tasks": [task]}))
    one.run = one.json("submit stops.yml")["run"]
    one.side_by_side(1)
    vision.kubectl("delete", "pods", "--selector=app.kubernetes.io/name=rwmeta-tasks")
    one.winner()
    assert [attempt["state"] for attempt in one.record()["attempts"]] == ["preempted", "succeeded"]
    assert [file["path"] for file in one.json(f"volumes files --name {name}")] == ["whole"]
    one.rwmeta(f"workflows retire {name}")


@pytest.fixture
def served(search, vision):
    helm = ("helm", f"--kubeconfig={vision.kubeconfig}", "--namespace=user-2001-vision")
    values = ("--values=examples/training/inference-values.yaml", f"--set=model.production={NAME}")
    run(*helm, "install", NAME, "charts/inference", *values)
    try:
        vision.kubectl("rollout", "status", f"deployment/{NAME}", "--timeout=300s")
        yield f"/vision-dev/{NAME}/v2/models/{NAME}/infer"
    finally:
        run(*helm, "uninstall", NAME)


def test_triton_serves_the_winner_takes_the_next_and_rolls_back_with_no_failed_request(search, vision, served):
    def ask():
        """Return the version that answers and its slope, or the error."""
        request = {"inputs": [{"name": "X", "datatype": "FP32", "shape": [2, 1], "data": [0, 1]}]}
        reply = vision.ask("inference", served, method="POST", json=request)
        if reply.status_code != 200:
            return reply.status_code, reply.text
        at_0, at_1 = reply.json()["outputs"][0]["data"]
        return int(reply.json()["model_version"]), round(at_1 - at_0)

    def load():
        answers = set()
        while not stop.wait(0.1):
            answers.add(ask())
        return answers

    first, stop = search.winner()["outputs"][0]["version"], threading.Event()
    until(lambda: ask() == (first, 3))
    file = vision.folder / "code/workflow.yml"
    file.write_text(file.read_text().replace("slope: 3", "slope: 2").replace("trials: 10", "trials: 2"))
    submit(search, vision)
    better = search.winner()
    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(load) for _ in range(2)]
        try:
            second = search.promote(better)
            until(lambda: ask() == (second, 2), 180)
            search.rwmeta(f"demote --name {NAME} --version production --to validated")
            until(lambda: ask() == (first, 3), 180)
        finally:
            stop.set()
    assert {answer for client in clients for answer in client.result()} == {(first, 3), (second, 2)}
    (pod,) = json.loads(vision.kubectl("get", "pods", f"-lapp.kubernetes.io/instance={NAME}", "-ojson").stdout)["items"]
    assert [container["restartCount"] for container in pod["status"]["containerStatuses"]] == [0, 0]
