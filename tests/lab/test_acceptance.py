"""NCCL's stand-in, OSU, fio and training, as validation runs them in pods."""

import json
import re

import pytest
import yaml
from lab_tools import LAB, kubectl, lab, run, until, validate
from sites import lab_copy

pytestmark = pytest.mark.full


def pods():
    return kubectl("get", "pods", "-nrackwright-validation", "-lapp.kubernetes.io/name=benchmarks", "-oname").stdout


def test_a_throttled_node_is_named_by_mpi_alone_and_the_others_train(tmp_path, mended):
    lab("break", "slow-node")
    status, report, findings = validate(tmp_path, "-k", "osu or scaling")
    assert (status, findings) == (1, {("gpu03", "mpi.slow")})
    (scaling,) = (result for result in report["results"] if result["check"] == "scaling")
    assert (scaling["status"], scaling["evidence"], scaling["message"][:7]) == ("pass", "measured", "3 nodes")
    rates = {frozenset(pair): rate for *pair, rate in report["pairs"]["osu-pairs"]}
    assert all(rate < 0.055 for rate in rates.values()), "only the shaped link is this slow"
    assert all((rate < 0.02) == ("gpu03" in pair) for pair, rate in rates.items())
    assert not pods()
    again = validate(tmp_path / "again", "-k", "osu or scaling", "--evidence", tmp_path / "evidence")[1]
    assert again["results"] == report["results"]


def test_nccl_on_sockets_does_not_pass(tmp_path):
    site = lab_copy(tmp_path / "site", lambda site: site["kubernetes"].update(environment={"NCCL_IB_DISABLE": "1"}))
    status, _, findings = validate(tmp_path, "-k", "nccl", "--nodes=gpu01", site=site)
    assert (status, findings) == (1, {("every pair of nodes", "nccl.transport")})


def test_a_repaired_node_is_measured_with_partners_that_run_no_job(tmp_path):
    job = ["--namespace=team-vision", "holder"]
    values = [f"--values=examples/training/{name}.yaml" for name in ("values", "lab-values")]
    idle = {"nodes": 1, "command": ["sleep", "900"], "nodeSelector": {"kubernetes.io/hostname": "gpu02"}}
    run("helm", "install", *job, "charts/training", *values, f"--set-json={json.dumps(idle)}")
    try:
        until(lambda: "Running" in kubectl("get", "pods", job[0]).stdout, 240)
        status, report, findings = validate(tmp_path, "--nodes", "gpu01")
    finally:
        run("helm", "uninstall", *job, "--wait", "--cascade=foreground")
    assert (status, findings, report["nodes"], list(report["busy"])) == (0, set(), ["gpu01"], ["gpu02"])
    assert (report["ok"], report["verdict"]) == (True, "partial")
    loaded = {node for pairs in report["pairs"].values() for *pair, _ in pairs for node in pair}
    assert {"gpu01"} < loaded <= {"gpu01", "gpu03", "gpu04"}
    assert {result["part"] for result in report["results"] if re.fullmatch(r"gpu\d+", result["part"])} == {"gpu01"}


def test_tuning_runs_on_osu_and_writes_what_it_kept(tmp_path):
    command = (
        "rackwright",
        "tune",
        LAB,
        "--library=mvapich",
        "--repeats=3",
        f"--output={tmp_path}/tuned.yml",
        "--json",
    )
    output = run(*command).stdout
    outcome = json.loads(output[output.index("{\n") :])
    assert len(outcome["nodes"]) == 4
    assert all(0 < rate < 0.1 for attempt in outcome["tries"] for rate in attempt["with_gbytes_s"]), output
    written = yaml.safe_load((tmp_path / "tuned.yml").read_text()) or {"kubernetes": {"environment": {}}}
    assert written["kubernetes"]["environment"] == outcome["winners"]
    assert not pods()
