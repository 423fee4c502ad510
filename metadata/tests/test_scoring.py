"""Scoring against the real Triton, and selecting by the scores."""

import csv
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import urllib3

from helpers import Bench, fetched, folder, new_build, put, until
from rwmeta import api
from rwmeta.steps import served
from tooling.environments import commands
from tooling.servers import free_port
from tooling.triton import triton

CONFIG = """backend: "python"
max_batch_size: 4
input { name: "file", data_type: TYPE_STRING, dims: [1] }
output { name: "night", data_type: TYPE_FP32, dims: [1] }
output { name: "sizes", data_type: TYPE_INT32, dims: [2] }
instance_group { kind: KIND_CPU }
version_policy { specific { versions: [1, 2] } }
"""
MODEL = """import numpy as np
import triton_python_backend_utils as triton

class TritonPythonModel:
    def initialize(self, given):
        self.version = int(given["model_version"])

    def answer(self, request):
        files = triton.get_input_tensor_by_name(request, "file").as_numpy()[:, 0]
        if any(file == b"broken" for file in files):
            return triton.InferenceResponse(error=triton.TritonError("no image"))
        night = np.array([[file.count(0) / len(file) / self.version] for file in files], np.float32)
        sizes = np.array([[len(file), len(files)] for file in files], np.int32)
        return triton.InferenceResponse([triton.Tensor("night", night), triton.Tensor("sizes", sizes)])

    def execute(self, requests):
        return [self.answer(request) for request in requests]
"""
DARK, DUSK, DAY = b"\0\0", b"\0\xff", b"\xff\xfe\n"
pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """The model's answer is the share of a file's bytes that are zero, over its own version."""
    models = tmp_path_factory.mktemp("models")
    folder({"config.pbtxt": CONFIG, "1/model.py": MODEL, "2/model.py": MODEL}, models / "light")
    (start, env), port = triton(), free_port()

    def is_ready():
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"http://127.0.0.1:{port}/v2/health/ready", retries=False).status == 200

    with subprocess.Popen([*start, f"--http-port={port}", f"--model-repository={models}"], env=env) as server:
        try:
            until(is_ready)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def table(text):
    return list(csv.DictReader(text.splitlines()))


def test_each_file_gets_its_own_answer_in_batches(rwmeta, url):
    files = {f"d/{size}.jpg": b"\0" * size for size in range(1, 10)} | {"=cmd.jpg": DUSK, "d/log": b"broken"}
    line = f"steps score --output out --model light --model-version 2 --url {url} --input"
    assert rwmeta(line, folder(files), "--match", "*.jpg")[:2] == (0, "Files scored by light version 2: 10\n")
    found = table(Path("out/scores.csv").read_text())
    first = {"path": "./=cmd.jpg", "model": "light", "model_version": "2", "night": "0.25", "sizes_0": "2"}
    assert found[0] == first | {"sizes_1": "4"}
    assert [(row["path"], row["sizes_0"]) for row in found[1:]] == [(f"d/{n}.jpg", str(n)) for n in range(1, 10)]
    assert [row["sizes_1"] for row in found] == list("4444444422")


def test_a_rejected_file_and_a_version_that_is_not_served_leave_no_table(rwmeta, url, monkeypatch):
    monkeypatch.setattr(served, "LOAD_SECONDS", 0)
    line = f"steps score --output out --model light --url {url} --input {folder({'a': DAY, 'b': b'broken'}).name}"
    status, _, said = rwmeta(line, "--model-version=1")
    assert (status, "/b: " in said, "no image" in said) == (1, True, True)
    assert "versions/3 answered" in rwmeta(line, "--model-version=3")[2]
    assert "give --model-version" in rwmeta(line)[2]
    assert rwmeta(line, "--model-version=1", "--match=*.png")[:2] == (0, "Files scored by light version 1: 0\n")
    assert not Path("out/scores.csv").exists()


def test_only_new_drives_are_scored_until_the_model_changes(laptop, rwmeta, url, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{commands('dev')}")
    red, bench = laptop.red, Bench(laptop.red)

    def promote(weights):
        build = new_build(red, "fit", [put(red, "data", "1").name], [], kind="model", metrics={"loss": 0})
        build.outputs = [red.draft("light", folder({"weights": weights}))]
        number = red.record(build).outputs[0].version
        for stage in ("validated", "production"):
            red.set_thresholds("light", stage, api.Thresholds(at_most={"loss": 1}))
            red.promote("light", number, stage)

    def scored():
        task = bench.task("scores", f"rwmeta steps score --input /drives --output /out --model light --url {url}")
        model = {"name": "light", "version": "production", "mount_path": "/model"}
        inputs = [{"name": "drives", "mount_path": "/drives"}, model]
        bench.run(task | {"inputs": inputs, "foreach": {"param": "drive", "input": "/drives"}})
        rows = [row for text in fetched(red, "scores").values() for row in table(text.decode())]
        return len(bench.ran()), len(rows), {row["model_version"] for row in rows}

    promote("first")
    red.create("drives", folder({"d1/a": DARK, "d1/b": DAY, "d2/a": DUSK}))
    assert scored() == (2, 3, {"1"})
    red.add("drives", folder({"a": DARK + b"\0"}), "d3")
    assert scored() == (1, 4, {"1"})
    assert rwmeta("volumes subset --name night --from drives --where night>0.8 --table", red.mount("scores"))[0] == 0
    assert sorted(fetched(red, "night")) == ["d1/a", "d3/a"]
    promote("second")
    assert scored() == (3, 4, {"2"})
