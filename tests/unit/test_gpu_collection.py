"""When the GPUs are read, and the samples that are taken while a load runs."""

import json
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from evidence import SITE
from sites import SMALL, plan_of

from rackwright.acceptance import levels
from rackwright.acceptance.collect import gpus, steps_for
from rackwright.base.paths import PACKAGE
from rackwright.plan import make_plan

LINE = "00000000:1B:00.0, 100, 61, 0x0000000000000004"
PROBE = """import json, pathlib, sys
from rackwright.node.probes import gpu_samples
gpu_samples.RUN, gpu_samples.EVERY_MS = pathlib.Path(sys.argv[1]), 10
print(json.dumps(gpu_samples.main(**json.loads(sys.argv[2]))))"""


@pytest.fixture
def start(tmp_path):
    """Start the probe, with an nvidia-smi that notes each call."""
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho >>{tmp_path}/calls\necho '{LINE}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    env = {"PATH": str(tmp_path), "PYTHONPATH": str(PACKAGE.parent)}

    def start(**arguments):
        command = [sys.executable, "-Bc", PROBE, tmp_path, json.dumps(arguments)]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    return start


def wait_for_calls(folder, count):
    deadline = time.monotonic() + 120
    while not (folder / "calls").exists() or (folder / "calls").stat().st_size < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_gpus_are_sampled_for_as_long_as_a_load_runs(tmp_path, start):
    site = plan_of(tmp_path / "site", SMALL).site
    collector = SimpleNamespace(
        plan=make_plan(levels.adjusted(site, "burn-in")),
        gpu_samples={},
        load_obstacle=lambda host: host != "gpu01" and {"error": "busy", "left_alone": True},
        remote=SimpleNamespace(probe=lambda *_, **arguments: json.loads(start(**arguments).communicate()[0])),
    )
    with gpus.sampling("gpu-diag", collector):
        wait_for_calls(tmp_path, 3)
    evidence = gpus.samples(collector)
    assert evidence["gpu-samples/gpu01"]["steps"]["gpu-diag"]["lines"][LINE] >= 3
    assert evidence["gpu-samples/gpu02"]["left_alone"]
    assert not list(tmp_path.glob("rackwright-samples-*"))


def test_the_sampler_ends_when_its_caller_has_gone(tmp_path, start):
    with start(token="x") as sampler:
        wait_for_calls(tmp_path, 1)
        sampler.stdout.close()
        try:
            assert sampler.wait(60) is not None
        finally:
            sampler.kill()


def test_the_gpus_are_read_again_after_the_last_load_and_only_if_there_was_one(tmp_path):
    plan = plan_of(tmp_path, SITE)
    assert steps_for(plan, {"gpus", "job-pods", "nccl", "gpu-samples"})[-3:] == ["nccl", "gpu-samples", "gpus-after"]
    assert "gpus-after" not in steps_for(plan, {"gpus", "gpu-diag"})
    assert "gpus-after" in steps_for(make_plan(levels.adjusted(plan.site, "burn-in")), {"gpus", "gpu-diag"})
