"""A burn-in of 20 minutes, from its start to the run that completes it."""

import json
import os
import signal
import subprocess
import time

import pytest
from lab_tools import LAB, kubectl, lab, on, run, until, validate
from sites import ROOT

from rackwright.lab import faults

pytestmark = pytest.mark.full
VICTIM = "gpu04"


def start(folder):
    command = [
        "pytest",
        "validation/",
        "-q",
        f"--site={LAB}",
        "--level=burn-in",
        "--hours=0.3333",
        f"--report-dir={folder}",
    ]
    with folder.with_suffix(".log").open("a") as log:
        return subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log, start_new_session=True)


def test_it_outlives_its_controller_and_catches_a_fault_of_one_minute(tmp_path, mended):
    first, log = tmp_path / "first", tmp_path / "first.log"
    controller = start(first)
    until(lambda: "round 3 of 20" in log.read_text() or controller.poll() is not None, 1500, 2)
    assert "This burn-in takes about" in log.read_text()
    time.sleep(20)  # Into the next round.
    os.killpg(controller.pid, signal.SIGKILL)
    controller.wait()
    assert not (first / "report.json").exists()

    controller = start(first)
    until(lambda: "round 8 of 20" in log.read_text() or controller.poll() is not None, 1500, 2)
    time.sleep(40)
    faults.plant("gpu-throttled", VICTIM)
    time.sleep(60)
    lab("mend")
    assert controller.wait(2400) == 1, log.read_text()[-3000:]
    assert all(words in log.read_text() for words in ("resuming after round 3 of 20", f"{VICTIM} drops out"))
    report = json.loads((first / "report.json").read_text())
    assert [(f["part"], f["code"], f["checks"]) for f in report["findings"]] == [(VICTIM, "gpu.throttled", ["burn-in"])]
    burnt = {r["part"]: r["measured"] for r in report["results"] if r["check"] == "burn-in" and r["status"] == "pass"}
    assert burnt == {name: {"duration_s": 1200} for name in ("gpu01", "gpu02", "gpu03")}
    assert len(report["burn_in"]["series"]) == 5
    assert not kubectl("get", "pods", "-nrackwright-validation", "-lapp.kubernetes.io/name=benchmarks", "-oname").stdout
    assert not on("gpu01", "ls -d /shared/.rackwright-validation 2>/dev/null", check=False)

    run("rackwright", "packet", LAB, first)
    digest = run(
        "sh", "-c", "find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum", cwd=first / "evidence"
    )
    packet = (first / "packet.html").read_text()
    assert digest.stdout.split()[0] in packet
    assert f'download="{VICTIM}-nvidia-bug-report.log.gz"' in packet


def test_a_run_on_the_repaired_node_completes_a_rejected_one_unless_another_has_changed(tmp_path, mended):
    faults.plant("gpu-wrong", VICTIM)
    _, _, findings = validate(tmp_path / "first", "--level=burn-in", "--hours=0.02")
    assert findings == {(VICTIM, "gpu.wrong_result")}
    lab("mend")
    faults.plant("gpu-old-firmware", "gpu01")
    refused = run(
        "pytest",
        "validation/",
        f"--site={LAB}",
        f"--completes={tmp_path / 'first'}",
        f"--report-dir={tmp_path / 'no'}",
        check=False,
    )
    assert (refused.returncode, "gpu01's gpu GPU 1" in refused.stdout) == (2, True), refused.stdout[-2000:]
    lab("mend")
    status, report, _ = validate(tmp_path / "second", f"--completes={tmp_path / 'first'}")
    assert (status, report["verdict"], report["level"]) == (0, "accepted", "burn-in"), report["left_out"]
    carried = {r["part"] for r in report["results"] if r["check"] == "burn-in" and r["collected"]}
    assert carried == {"gpu01"}, "the two nearest are the repaired node's partners"
