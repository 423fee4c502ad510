"""The readers and checks, on what the probes gave on real GPUs. tests/record_gpu.py makes the recordings."""

import json
import re
from pathlib import Path

import pytest
from evidence import SITE, healthy
from sites import ROOT, edited, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.checks.nccl import COLLECTIVES
from rackwright.node.probes import gpus
from rackwright.node.readers import READERS
from rackwright.node.watchers.watch import gpu_faults

RECORDINGS = sorted((ROOT / "tests/recordings").glob("*.json"))
PASSING = {"count", "model", "memory", "throttling", "xids", "firmware", "pcie", "acs", "under-load"}
COMPUTE = {"matmul", "memory-bandwidth", "host-copies", "results"}


@pytest.fixture(params=RECORDINGS, ids=lambda path: path.stem)
def real(request):
    return json.loads(request.param.read_text()) | {"model": request.param.stem.upper()}


def judged(folder, real, runs=(), **described):
    """Each GPU check's result for a node that has the recorded GPU, in a site that runs its own driver.
    ``runs`` gives some nodes another of the recorded runs of the GPU tests."""
    profile = {"interfaces": {"management": "eno1"}}
    profile["gpus"] = {"count": 1, "model": real["model"], "architecture": "hopper", **described}
    changes = ("profiles:\n", f"profiles:\n  one: {json.dumps(profile)}\n", "profile: dgx-h100", "profile: one")
    changes += ("580.95.05", real["gpus"]["loaded"]["version"], "gpu: managed", "gpu: external")
    plan = plan_of(folder, edited(*changes, text=SITE))
    evidence, pci = healthy(plan), json.loads(real["compute"]["sound"])["pci"]
    for host in (host.name for host in plan.in_service() if host.role == "gpu"):
        evidence |= {f"{step}/{host}": real[step] for step in ("gpus", "gpus-after")}
        evidence[f"gpu-samples/{host}"] = {"steps": {"scaling": real["samples"]["scaling"]}}
        tested = {"gpus": [pci], "outputs": [real["compute"][dict(runs).get(host, "sound")]]}
        evidence["gpu-compute/one"]["nodes"][host] = tested
    names = (name for name in CHECKS if name.startswith("gpu-") and name != "gpu-diag")
    return {name.removeprefix("gpu-"): CHECKS[name].run(plan, evidence, "gpu01") for name in names}


def test_a_healthy_gpu_passes(tmp_path, real):
    results = judged(tmp_path, real)
    # A recording that lacks the installed library's version must not pass the driver's check.
    assert results.pop("driver").code == (None if real["gpus"]["installed"] else "gpu.driver_mismatch")
    assert {name: result.message for name, result in results.items() if result.code} == {}
    assert {name for name, result in results.items() if result.status is Status.PASS} == PASSING | COMPUTE


@pytest.mark.parametrize(
    ("described", "check", "code"),
    [
        ({"model": "B200"}, "model", "gpu.model"),
        ({"count": 8}, "count", "gpu.missing"),
        ({"power_limit_w": 1000}, "model", "gpu.power_limit"),
        ({"pcie_generation": 6}, "pcie", "gpu.pcie_speed"),
        ({"nvlinks": 18}, "nvlinks", "gpu.nvlink"),
        ({"nvswitch": True}, "fabric-manager", "gpu.fabric_manager"),
    ],
)
def test_it_fails_as_what_it_is_not(tmp_path, real, described, check, code):
    real["gpus"]["units"] = {"nvidia-fabricmanager": "inactive"}  # The recorded machines had no systemd to ask.
    assert judged(tmp_path, real, **described)[check].code == code


@pytest.mark.parametrize(
    ("run", "failing"),
    [
        ("sound again", {}),
        ("one flipped bit", {"results": "bf16: 1 of"}),
        ("a stuck bit", {"results": "bf16: its result differs from that of 3 other GPUs"}),
        ("beside another process", {"matmul": "multiplies fp64 matrices at 30."}),
    ],
)
def test_a_fault_planted_on_the_gpu_is_named_by_serial(tmp_path, real, run, failing):
    results = judged(tmp_path, real, {"gpu01": run})
    assert {name for name in COMPUTE if results[name].status is not Status.PASS} == set(failing)
    for name, words in failing.items():
        assert words in results[name].message
        assert "serial 0000000000000" in results[name].message


def test_a_fleet_in_which_all_are_slow_fails_by_the_data_sheet(tmp_path, real):
    runs = {f"gpu0{number}": "beside another process" for number in range(1, 5)}
    result = judged(tmp_path, real, runs)["matmul"]
    assert (result.code, "fp64: 0.5 of 67, by the data sheet" in result.target_source) == ("gpu.slow_matmul", True)


def test_the_samples_of_an_idle_gpu_prove_nothing_about_load(tmp_path, real):
    real["samples"]["scaling"] = real["samples"]["idle"]
    result = judged(tmp_path, real)["under-load"]
    assert result.status is not Status.PASS
    assert "no sample caught" in result.message


def test_a_jobs_own_error_fails_no_check_and_cordons_nothing(tmp_path, real):
    logs = real["gpus-after"]["logs"] = real["logs after a job's own error"]
    result = judged(tmp_path, real)["xids"]
    assert (result.status, "only Xid 43" in result.message) == (Status.PASS, True)
    assert list(gpu_faults(1, real["gpus"]["query"]["text"], logs[-1])) == []


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_nccl_tests_take_our_options_and_every_row_is_read(real, collective):
    (run,) = READERS["nccl"](real[collective]).figures["runs"]
    assert [row["size_bytes"] for row in run["rows"]] == [2**21 * 4**step for step in range(7)]
    assert READERS["nccl"](real[collective]).errors == ["it had one rank, so it measured no link"]


def test_the_training_run_gives_its_figures_on_a_gpu(real):
    (figures,) = map(json.loads, re.findall(r"(?m)^\{.*", real["training"]))
    assert figures["device"] == "cuda:0"
    assert figures["together_samples_s"] > 0


def test_a_complaint_is_not_taken_for_the_states_of_units(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert gpus.unit_states() == {}


def test_a_library_outside_the_packages_folder_is_found(tmp_path, monkeypatch):
    (tmp_path / "libnvidia-ml.so.1").symlink_to("libnvidia-ml.so.580.178.04")
    (tmp_path / "ldconfig").write_text(
        f"#!/bin/sh\necho 'libnvidia-ml.so.1 (libc6) => /lib32/libnvidia-ml.so.1'\n"
        f"echo 'libnvidia-ml.so.1 (libc6,x86-64) => {tmp_path}/libnvidia-ml.so.1'\n"
    )
    (tmp_path / "ldconfig").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(Path, "glob", lambda *_: [])
    assert gpus.installed() == "580.178.04"
