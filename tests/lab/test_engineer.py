"""A new person's days, from a host that is no node and has only rwmeta and their file. The tests run in order."""

import json
import os
import pty
import re
import subprocess
import sys
import time
import uuid

import pytest
from lab_tools import LAB, kubectl, lab, on, run, secrets, until
from sites import ROOT, lab_copy
from user_tools import LET_IN, REFUSED, SEARCH, Laptop, Person, apply, pod

from rackwright.adapters.images import metadata
from rackwright.adapters.images.registry import Registry

pytestmark = pytest.mark.full
NEW = {"uid": 2003, "teams": ["vision"]}
WAITS = """
name: hold
tasks:
  - {name: all, completions: 4, gpus: 4, code: [], command: [bash, -c, 'trap exit TERM; sleep 900 & wait']}
"""


@pytest.fixture(scope="module")
def newcomer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("newcomer")
    site = lab_copy(folder / "site", lambda site: site["users"].update(newcomer=NEW))
    apply(site)
    yield Person("newcomer", folder, site)
    if not kubectl("get", "namespace", "user-2003-vision", check=False).returncode:
        apply(LAB)


@pytest.fixture(scope="module")
def laptop(newcomer):
    laptop = Laptop()
    laptop.put("newcomer.json", newcomer.file.read_text())
    assert "You are newcomer, in the team vision of lab" in laptop("rwmeta login newcomer.json").stdout
    yield laptop
    lab("power", "spare01", "off")


def job(laptop, name):
    return next((entry for entry in laptop.json("rwmeta jobs") if entry["name"] == name), {})


def free(laptop):
    return [quota["free"] for quota in laptop.json("rwmeta quota")["quotas"]]


def test_joining_gives_a_home_with_a_quota_and_the_same_ids_everywhere(newcomer):
    assert newcomer.statuses() == LET_IN
    for node in ("mgmt01", "gpu01", "gpu04"):
        assert on(node, "id -G newcomer; stat -c %u:%a /shared/homes/newcomer").split() == ["2003", "3001", "2003:700"]
    assert re.search(r":2003:.*:10485760:", on("ess01", "/usr/lpp/mmfs/bin/mmrepquota -u -n essfs1:homes -Y"))


def test_they_upload_train_on_two_nodes_follow_it_and_find_metrics_and_lineage(newcomer, laptop, speech):
    points = run(sys.executable, ROOT / "examples/training/make_data.py").stdout
    laptop.put("points/circle.csv", f"# {uuid.uuid4()}\n{points}")
    for name in ("workflow.yml", "fit.py"):
        laptop.put(f"project/{name}", (ROOT / "examples/submit" / name).read_text())
    laptop("rwmeta volumes create --name points --path points")
    name = laptop("rwmeta submit project/workflow.yml 2>/dev/null").stdout.strip()
    followed = laptop(f"rwmeta logs --follow {name}").stdout
    assert len(re.findall(r"^\[0\] step \d+: loss .* on 8 ranks$", followed, re.MULTILINE)) == 3, followed
    assert job(laptop, name)["state"] == "finished"

    (build,) = laptop.json("rwmeta lineage --name circle-model")["builds"]
    assert build["metrics"]["accuracy"] > 0.9
    assert len(build["nodes"]) == 2
    assert {link["volume"] for link in build["inputs"]} == {"vision/points", "vision/circle.code"}
    laptop("rwmeta volumes get --name circle-model --to model && test -s model/weights.pt")
    search = "import mlflow; print(mlflow.search_runs(experiment_names=['vision/circle'])['metrics.accuracy'][0])"
    found = laptop(f'eval "$(rwmeta env)"; /opt/conda/bin/python -c "{search}"').stdout
    assert float(found.split()[-1]) == build["metrics"]["accuracy"]

    assert speech.ask("metadata", "/v1/volumes/vision/points/versions/latest").status_code == 404
    assert newcomer.ask("metadata", "/v1/volumes/vision/points/versions/latest").status_code == 200
    assert "circle" not in speech.ask("mlflow", SEARCH).text


def test_they_rebuild_on_the_cluster_what_new_data_has_made_stale(laptop):
    laptop("sed -i '$d' points/circle.csv && rwmeta volumes create --name points --path points")
    assert "ran    circle/fit" in laptop("rwmeta submit --stale --follow").stdout
    assert "Nothing is stale" in laptop("rwmeta submit --stale").stdout


def test_they_erase_a_file_from_the_laptop_and_the_clusters_cache_drops_it(laptop):
    cached = "find /shared/projects/vision/.rwmeta -name circle.csv"
    assert on("gpu01", cached)
    erased = laptop("rwmeta volumes erase --name points --path circle.csv --reason asked --yes").stdout
    assert "The caches hold no erased file" in erased, erased
    assert re.search(r"model circle-model version \d+, experiment, stale", erased), erased
    assert not on("gpu01", cached)
    laptop("rwmeta workflows retire circle")


def test_a_jobs_files_carry_their_uid_and_a_failure_is_told(laptop):
    script = f"echo {uuid.uuid4()} | tee /team/newcomers; exit 3"
    task = {"name": "t", "code": [], "command": ["bash", "-c", script]}
    laptop.put("fails.yml", json.dumps({"name": "fails", "tasks": [task]}))
    done = laptop("rwmeta submit --follow fails.yml", check=False)
    assert (done.returncode, "ended with status 3" in done.stdout) == (1, True), done.stdout
    owners = on("gpu01", "cd /shared/projects/vision; find newcomers .rwmeta/2003 -printf '%U:%G\\n' | sort -u")
    assert owners == "2003:3001"


def test_they_cannot_be_a_colleague_or_enter_their_namespace(newcomer):
    assert "set runAsUser to 2003" in newcomer.create(pod(), "--dry-run=server").stdout
    assert "forbidden" in newcomer.create(pod(), "-nuser-2001-vision", "--dry-run=server").stdout
    for attempt in ("get secret tokens", "auth can-i create pods/exec"):
        assert newcomer.kubectl("-nuser-2001-vision", *attempt.split(), check=False).returncode


def test_they_see_why_a_job_waits_and_cancel_it(laptop):
    assert free(laptop) == [8]
    laptop.put("hold.yml", WAITS)
    laptop.put("more.yml", WAITS.replace("hold", "more"))
    first = laptop("rwmeta submit hold.yml").stdout.strip()
    until(lambda: "gpu04" in job(laptop, first)["reason"] and free(laptop) == [0], 300)
    second = laptop("rwmeta submit more.yml").stdout.strip()
    until(lambda: "insufficient unused quota for nvidia.com/gpu" in job(laptop, second)["reason"], 300)
    assert (job(laptop, second)["state"], job(laptop, second)["task"]) == ("waiting", "more/all")
    assert "0 of 8 free, 16 in use, 8 borrowed\nJobs of vision that wait: 1" in laptop("rwmeta quota").stdout
    for name in (second, first):
        laptop(f"rwmeta cancel {name}")
    until(lambda: free(laptop) == [8])
    assert "you have no job" in laptop(f"rwmeta cancel {first}", check=False).stdout


def test_a_shell_is_given_back_when_it_is_left_or_idle(laptop):
    done = laptop("echo 'id -u; touch kept; exit 5' | rwmeta shell --gpus 2", check=False)
    assert (done.returncode, done.stdout.split()[-1]) == (5, "2003")
    assert not job(laptop, "shell")

    near, far = pty.openpty()
    command = laptop.command("rwmeta shell --idle-minutes 0.4", "-tt")
    with subprocess.Popen(command, stdin=far, stdout=far, stderr=far) as shell:
        try:
            until(lambda: job(laptop, "shell").get("state") == "running")
            for _ in range(8):  # Twice the idle time.
                os.write(near, b"tty >typed\n")
                time.sleep(6)
            assert free(laptop) == [7]
            until(lambda: free(laptop) == [8])
            shell.wait(30)
        finally:
            shell.kill()
    assert on("gpu01", "cat /shared/homes/newcomer/typed").startswith("/dev/pts/")
    assert "its GPUs are given back" in laptop("rwmeta logs shell").stdout


def test_a_notebook_answers_on_the_laptop_and_is_given_back(laptop):
    assert "No module named jupyterlab" in laptop("rwmeta notebook", check=False).stdout
    image, keys = metadata.example(), secrets()
    path = f"vision/example:{image.tag}"
    Registry("registry.lab.test:5001", keys["registry_push_password"], keys["ca_certificate"]).push(image, path)
    command = laptop.command(f"rwmeta notebook --idle-minutes 0.5 --image registry.lab.test/{path}")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as notebook:
        try:
            url = notebook.stdout.readline().strip()
            assert '"name": "kept"' in laptop(f"wget -qO- {url.replace('/lab?', '/api/contents?')}").stdout
            assert laptop("wget -qO- http://127.0.0.1:8888/api/contents", check=False).returncode
            assert free(laptop) == [7]
            assert notebook.wait(180) == 0
        finally:
            notebook.kill()
    until(lambda: free(laptop) == [8])


def test_leaving_ends_every_credential_and_keeps_the_files(newcomer, laptop, vision):
    running = laptop("rwmeta submit hold.yml").stdout.strip()
    until(lambda: "gpu04" in job(laptop, running)["reason"], 300)
    apply(LAB)
    assert "user-2003" not in kubectl("get", "pods,workloads", "--all-namespaces").stdout
    until(lambda: newcomer.statuses() == REFUSED, 60)
    for line in ("rwmeta jobs", "rwmeta volumes list"):
        assert "revoked" in laptop(line, check=False).stdout
    assert vision.statuses() == LET_IN
    assert on("gpu01", "cd /shared; stat -c %u homes/newcomer/kept projects/vision/newcomers").split() == ["2003"] * 2
    assert vision.ask("metadata", "/v1/volumes/vision/circle-model/versions/latest").status_code == 200
