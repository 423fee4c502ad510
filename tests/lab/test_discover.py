"""The lab as somebody else's cluster: nothing of inventory/, no vault, and a Kubernetes that is not ours."""

import json
import subprocess

import pytest
from discovery import ALL_BENCHMARKS, discover, launched
from lab_tools import MANAGEMENT, WORKERS, kubectl, on, run, until
from sites import ROOT

from rackwright.lab import faults

pytestmark = pytest.mark.full
HOSTS = ("--hosts", ",".join([*MANAGEMENT, *WORKERS]))


def as_stranger(*command):
    script = 'mount -t tmpfs none inventory && exec env -u ANSIBLE_VAULT_PASSWORD_FILE -u KUBECONFIG "$@"'
    return run("unshare", "--mount", "sh", "-ec", script, "sh", *command, check=False)


def validate(site, folder, *options):
    done = as_stranger("pytest", "validation/", "-q", "--site", site, "--report-dir", folder, *options)
    assert (folder / "report.json").exists(), done.stdout[-3000:]
    report = json.loads((folder / "report.json").read_text())
    return report, {(finding["part"], finding["code"]) for finding in report["findings"]}


def written_since(mark):
    return on("gpu01", f"find /etc /usr /opt /home /root /srv /tmp /var/tmp -xdev -type f -newer {mark}")


def test_three_faults_from_before_the_discovery_are_named_and_nothing_else(tmp_path, mended):
    for name in ("gpu-lost", "low-width", "slow-node"):
        faults.plant(name, None)
    on("gpu01", "touch /run/before-discovery")
    settings = discover(tmp_path, *HOSTS)[0].with_name("settings.yml")
    done = as_stranger("rackwright", "discover", tmp_path / "site", *HOSTS, f"--settings={settings}")
    assert (done.returncode, written_since("/run/before-discovery")) == (0, ""), done.stdout
    assert "no problems" in as_stranger("rackwright", "check", tmp_path / "site").stdout
    report, findings = validate(tmp_path / "site", tmp_path / "run")
    (cable,) = (finding for finding in report["findings"] if finding["code"] == "fabric.width")
    assert findings == {("gpu01", "gpu.missing"), (cable["part"], "fabric.width"), ("gpu03", "ethernet.slow")}
    assert "1x" in cable["message"]


def test_the_benchmarks_run_in_pods_of_its_own_and_leave_nothing(tmp_path):
    site, _ = discover(tmp_path, *HOSTS)
    report, findings = validate(site, tmp_path / "run")
    assert (findings, report["verdict"], launched(report)) == (set(), "accepted", ALL_BENCHMARKS), report["left_out"]
    assert "rackwright-benchmarks" not in kubectl("get", "namespaces").stdout


def test_a_slow_gpu_and_a_wrong_one_are_named_by_serial(tmp_path, mended):
    site, _ = discover(tmp_path, *HOSTS)
    victims = {name: faults.plant(name, None) for name in ("gpu-slow", "gpu-wrong")}
    report, findings = validate(site, tmp_path / "run", "-k", "gpu and (multiplies or bits)")
    assert findings == {(victims["gpu-slow"], "gpu.slow_matmul"), (victims["gpu-wrong"], "gpu.wrong_result")}
    for finding in report["findings"]:
        serial = on(finding["part"], "nvidia-smi -q -x | sed -n 's/.*<serial>\\(.*\\)<.*/\\1/p'").split()[1]
        assert f"GPU 1 (0000:43:00.0), serial {serial}," in finding["message"]
        assert finding["message"].count("GPU 0") == 0


def test_it_waits_for_a_job_and_then_takes_the_node(tmp_path):
    site, _ = discover(tmp_path, *HOSTS)
    job = ["--namespace=team-vision", "holder"]
    values = [f"--values=examples/training/{name}.yaml" for name in ("values", "lab-values")]
    idle = {"nodes": 1, "command": ["sleep", "900"], "nodeSelector": {"kubernetes.io/hostname": "gpu02"}}
    run("helm", "install", *job, "charts/training", *values, f"--set-json={json.dumps(idle)}")
    options = ["--site", site, "--report-dir", tmp_path / "run", "--wait=10", "-k", "multiplies"]
    try:
        until(lambda: "Running" in kubectl("get", "pods", job[0]).stdout, 240)
        validation = subprocess.Popen(["pytest", "validation/", "-q", *options], cwd=ROOT)
        pods = ("get", "pods", "-nrackwright-benchmarks", "--no-headers")
        until(lambda: kubectl(*pods).stdout.count("Running") == len(WORKERS) - 1, 240)
        assert "Pending" in kubectl(*pods).stdout
        assert "Running" in kubectl("get", "pods", job[0]).stdout
    finally:
        run("helm", "uninstall", *job, "--wait", "--cascade=foreground")
    assert validation.wait(600) == 0
    report = json.loads((tmp_path / "run/report.json").read_text())
    assert (report["busy"], report["counts"]["pass"]) == ({}, len(WORKERS))


def test_bare_nodes_say_how_to_get_the_programs_that_they_lack(tmp_path):
    site, _ = discover(tmp_path, "--hosts", ",".join(WORKERS))
    report, findings = validate(site, tmp_path / "run", "-k", "nccl or osu or multiplies")
    reasons = " ".join(entry["reason"] for entry in report["left_out"])
    assert (findings, launched(report)) == (set(), set())
    assert all(advice in reasons for advice in ("Install Apptainer or Docker", "pip install torch", "nccl-tests"))
    assert not on("gpu01", "ls -d /run/rackwright-validation /var/tmp/.rackwright* 2>/dev/null", check=False)
