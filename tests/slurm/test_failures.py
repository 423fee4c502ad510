"""Slurm loses a daemon, a GPU or its database, and no job."""

import json
import time

import pytest
from lab_tools import LAB, converge, lab, on, run, until, validate
from monitoring_tools import query
from slurm_tools import LOGIN, SPEECH, VISION, account, drained, finished, queue, state

from rackwright.lab import faults
from rackwright.lab.slurm import FAULTS

pytestmark = pytest.mark.full


def test_killing_the_active_controller_loses_no_job():
    ending, staying, waiting = SPEECH.running("--gpus=4"), VISION.running("--gpus=4"), SPEECH.hold("--gpus=4")
    time.sleep(6)  # slurmctld saves its jobs at most every five seconds.
    try:
        # Masked, so that systemd does not simply start it again.
        on("mgmt01", "systemctl mask --runtime slurmctld; pkill -KILL slurmctld")
        killed = time.monotonic()
        SPEECH.end(ending)
        until(lambda: on(LOGIN, f"squeue -h -j {waiting} -o %T", check=False) == "RUNNING", 300, 1)
        print(f"the standby started a job {time.monotonic() - killed:.0f} s after the kill")
        assert on("mgmt01", "pgrep slurmctld", check=False) == ""
        later = VISION.running("--gpus=1")
    finally:
        on("mgmt01", "systemctl unmask --runtime slurmctld; systemctl restart slurmctld")
    until(lambda: on(LOGIN, "scontrol ping", check=False).count("is UP") == 2, 120, 1)
    SPEECH.end(waiting)
    VISION.end(staying, later)
    assert [finished(job) for job in (ending, staying, waiting, later)] == [["COMPLETED"]] * 4


def test_jobs_start_and_quotas_hold_without_the_database_which_learns_of_them_later():
    try:
        on("mgmt01", "systemctl stop slurmdbd mariadb; systemctl restart slurmctld")
        first, second = SPEECH.running("--gpus=4"), SPEECH.hold("--gpus=4")
        until(lambda: "GRES" in queue(second, "Reason"), 90, 1)
        SPEECH.end(first, second)
        until(lambda: state(second) == "COMPLETED", 120, 1)
    finally:
        on("mgmt01", "systemctl start mariadb slurmdbd")
    until(lambda: "error" not in on(LOGIN, "sacct --jobs=1", check=False), 60, 1)
    assert [finished(job) for job in (first, second)] == [["COMPLETED"]] * 2


def test_a_lost_database_is_restored_while_a_job_runs():
    before = VISION.submit("--wrap=true")
    assert finished(before) == ["COMPLETED"]
    converge(playbook="playbooks/backup.yml")
    name = max(part["backup"] for part in json.loads(run("rackwright", "backups", LAB, "--json").stdout)["parts"])
    running = VISION.running("--gpus=1")
    on("mgmt01", "mariadb --execute='DELETE FROM slurm_acct_db.lab_job_table'")
    assert account(before) == []
    converge(f"-erestore_backup={name}", "-erestore_parts=slurm", playbook="playbooks/restore.yml")
    until(lambda: "error" not in on(LOGIN, "sacct --jobs=1", check=False), 60, 1)
    assert (account(before), state(running)) == (["COMPLETED"], "RUNNING")
    VISION.end(running)
    until(lambda: state(running) == "COMPLETED", 60, 1)
    assert finished(VISION.submit("--wrap=true")) == ["COMPLETED"]


def test_the_prolog_keeps_a_job_off_a_failed_gpu_until_a_validation_passes(tmp_path, mended):
    on("mgmt01", "systemctl stop rackwright-drain")  # It might be the first to see the fault.
    try:
        lab("break", "gpu-lost", "gpu01")
        job = VISION.submit("--gpus=1 --exclude=gpu03,gpu04 --output=where --wrap=hostname")
        until(lambda: "gpu01" in drained(), 90, 1)
        assert drained()["gpu01"].startswith("rackwright fault: gpu.")
        until(lambda: state(job) == "PENDING", 60, 1)
        assert "gpu01" not in VISION("cat where", check=False)
    finally:
        on("mgmt01", "systemctl start rackwright-drain")
    lab("mend")
    on(LOGIN, f"scancel {job}")
    status, _, findings = validate(tmp_path, "--nodes=gpu01")
    assert (status, findings, drained()) == (0, set(), {})


def test_monitoring_shows_the_queue_and_drains_a_faulty_node_under_its_job(mended):
    job = SPEECH.running("--gpus=4 --nodelist=gpu04")
    SPEECH.hold("--gpus=1")
    until(lambda: len(query('rackwright_slurm_jobs{team="speech",state=~"running|pending"} == 1')) == 2, 120, 2)
    lab("break", "gpu-ecc", "gpu04")
    until(lambda: query('rackwright_slurm_node_drained{node="gpu04",cause=~"gpu.+"} == 1'), 240, 2)
    assert state(job) == "RUNNING"


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_named(name, tmp_path, mended):
    victim = faults.plant(name, None)
    status, _, findings = validate(tmp_path, "-ktest_slurm or mount")
    assert status == 1
    assert (victim, FAULTS[name].code) in findings
    assert {part for part, _ in findings} == {victim}
