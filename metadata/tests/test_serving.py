"""A model's production version in Triton's repository. The slow test runs the inference chart's two commands."""

import json
import os
import shutil
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path

import pytest
import urllib3
from ruamel.yaml import YAML

from helpers import commit, contents, folder, new_build, put, until
from rackwright.toolchain.downloads import program
from rackwright.toolchain.install import installers
from rwmeta import Client, Engine, Invalid, NotFound, RwmetaError, api
from rwmeta.client.triton import Repository
from tooling.environments import METADATA, commands
from tooling.servers import free_port
from tooling.triton import triton


def promote(client, number):
    for stage in ("validated", "production"):
        client.set_thresholds("line", stage, api.Thresholds(at_most={"loss": 0.01}))
        client.promote("line", number, stage)
    return number


def release(client, files):
    """Record a model with these files, and promote it."""
    put(client, "data", "1")
    build = new_build(client, "fit", ["data"], [], kind="model", metrics={"loss": 0})
    build.outputs = [client.draft("line", folder(files))]
    return promote(client, client.record(build).outputs[0].version)


def held():
    return sorted(contents("models/repository/line"))


def test_the_repository_follows_promotion_and_demotion(laptop, rwmeta):
    def sync():
        return rwmeta("sync-triton --name red/line --to models")[:2]

    release(laptop.red, {"config.pbtxt": "# No version_policy.", "7/weights": "a", "labels": "a"})
    assert (sync(), held()) == (
        (0, "The repository has version 1 of red/line.\n"),
        ["1/weights", "config.pbtxt", "labels"],
    )
    written = Path("models/repository/line/config.pbtxt").stat()
    sync()
    assert Path("models/repository/line/config.pbtxt").stat().st_mtime_ns == written.st_mtime_ns
    for weights in "bc":
        release(laptop.red, {"config.pbtxt": "", "1/weights": weights})
        sync()
    assert held() == ["2/weights", "3/weights", "config.pbtxt"]
    laptop.red.demote("line", 3, "validated")
    sync()
    found = contents("models/repository/line")
    assert (found["2/weights"], b"specific { versions: 2 }" in found["config.pbtxt"]) == (b"b", True)
    for number in (1, 2):
        laptop.red.demote("line", number, "validated")
    assert (sync()[0], list(Path("models/repository").iterdir())) == (1, [])


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"1/weights": ""}, "must have a config.pbtxt"),
        ({"config.pbtxt": "", "weights": ""}, "one numbered folder"),
        ({"config.pbtxt": "", "1/weights": "", "2/weights": ""}, "one numbered folder"),
        ({"config.pbtxt": "max_batch_size: 1 version_policy: { all {} }", "1/weights": ""}, "no version_policy"),
    ],
)
def test_a_version_that_triton_could_not_serve_is_fetched_once_and_replaces_nothing(laptop, monkeypatch, files, words):
    release(laptop.red, {"config.pbtxt": "", "1/weights": ""})
    (repository := Repository(laptop.red, "line", Path("models"))).update()
    release(laptop.red, files)
    for _ in range(2):
        with pytest.raises(Invalid, match=f"red/line version 2 is no model for Triton: .*{words}"):
            repository.update()
        monkeypatch.setattr(Client, "get", None)
    assert held() == ["1/weights", "config.pbtxt"]


def test_a_lost_service_volume_or_blob_is_no_demotion(laptop):
    release(laptop.red, {"config.pbtxt": "", "1/weights": "a"})
    Repository(laptop.red, "line", Path("models")).update()
    release(laptop.red, {"config.pbtxt": "", "1/weights": "lost"})
    laptop.overwrite_blob(b"lost", None)
    with Client(f"http://127.0.0.1:{free_port()}", retries=0) as away:
        for client, error in ((away, RwmetaError), (laptop.blue, NotFound), (laptop.red, RwmetaError)):
            with pytest.raises(error):
                Repository(client, "red/line", Path("models")).update()
            assert held() == ["1/weights", "config.pbtxt"]


@contextmanager
def running(command, env, log):
    with Path(log).open("w") as file, subprocess.Popen(command, env=env, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def chart(site):
    """Run the pod's containers as processes. Yield Triton's address, and the path of its readiness probe."""
    installers()
    values = ["--set=model.production=line", "--set=rwmetaImage=unused"]
    rendered = subprocess.check_output([program("helm"), "template", METADATA.parent / "charts/inference", *values])
    (deployment,) = (document for document in YAML(typ="safe").load_all(rendered) if document["kind"] == "Deployment")
    server, sync = deployment["spec"]["template"]["spec"]["containers"]
    (mount,) = (mount for mount in server["volumeMounts"] if mount["name"] == "models")
    (repository := Path("models", mount["subPath"]).absolute()).mkdir(parents=True)
    (start, env), port = triton(), free_port()
    serve = [
        *start,
        f"--http-port={port}",
        *(word.replace("=/models", f"={repository}") for word in server["args"][1:]),
    ]
    follow = [commands("dev") / "rwmeta", *(word.replace("=/models", "=models") for word in sync["command"][1:])]
    login = {"RWMETA_URL": site.service.url, "RWMETA_TOKEN": site.tokens["red"]}
    with (
        running(serve, env | {"PYTHONDONTWRITEBYTECODE": "1"}, "triton.log"),  # As a read-only mount has it.
        running(follow, os.environ | login, "sync.log") as follower,
    ):
        yield f"http://127.0.0.1:{port}", server["readinessProbe"]["httpGet"]["path"]
    assert follower.returncode == 0


@pytest.mark.full
def test_triton_takes_the_examples_winners_and_rolls_back_with_no_failed_request(cluster):
    client, code = cluster.red, Path(shutil.copytree(METADATA / "example/search", "code"))
    http, stop = urllib3.PoolManager(maxsize=8, retries=False), threading.Event()

    def winner(slope):
        file = code / "workflow.yml"
        file.write_text(file.read_text().replace("slope: 3", f"slope: {slope}").replace("seconds: 0.1", "seconds: 0"))
        commit(code)
        return Engine(client).run(file)[0].build.outputs[0].version

    def ask():
        """Return the version that answers and its slope, or the error."""
        request = {"inputs": [{"name": "X", "datatype": "FP32", "shape": [2, 1], "data": [0, 1]}]}
        answer = http.request("POST", f"{url}/v2/models/line/infer", json=request).json()
        if "error" in answer:
            return answer["error"]
        return int(answer["model_version"]), round(answer["outputs"][0]["data"][1] - answer["outputs"][0]["data"][0])

    def is_ready():
        with suppress(urllib3.exceptions.HTTPError):
            return http.request("GET", url + probe).status == 200

    def load(request):
        answers = []
        while not stop.wait(0.005):
            answers.append(request())
        return answers

    first, second = winner(3), winner(2)
    good = contents(client.mount("line", first))
    with chart(cluster) as (url, probe), ThreadPoolExecutor() as pool:
        until(lambda: "No line is in production" in Path("sync.log").read_text())
        assert not is_ready()
        promote(client, first)
        until(is_ready)
        clients, probing = [pool.submit(load, ask) for _ in range(4)], pool.submit(load, is_ready)
        try:
            promote(client, second)
            until(lambda: ask() == (second, 2))
            for broken, log, words in (
                ({"1/line.json": json.dumps({})}, "triton.log", "KeyError"),
                ({"config.pbtxt": "no such field"}, "triton.log", "Poll failed"),
                ({"2/more": ""}, "sync.log", "no model for Triton"),
            ):
                number = release(client, good | broken)
                until(lambda log=log, words=words: words in Path(log).read_text())
                assert ask() == (second, 2)
                client.demote("line", number, "experiment")
            client.demote("line", second, "validated")
            until(lambda: ask() == (first, 3))
            promote(client, second)
            until(lambda: ask() == (second, 2))
        finally:
            stop.set()
        answers = [future.result() for future in clients]
        print(Counter(answer for each in answers for answer in each))
        assert {answer for each in answers for answer in each} == {(first, 3), (second, 2)}
        assert all(len(list(groupby(each))) <= 4 for each in answers)
        assert set(probing.result()) == {True}
        for number in (first, second):
            client.demote("line", number, "validated")
        until(lambda: not is_ready())
        assert isinstance(ask(), str)
