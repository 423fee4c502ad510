import json
import subprocess

import pytest
from lab_tools import LAB, lab, validate
from sites import ROOT, lab_copy

from rackwright.acceptance.checks import CHECKS
from rackwright.lab import faults
from rackwright.lab.faults import FAULTS, OPTIONAL_FAULTS

# A node that does not trust the CA cannot use S3 either.
# DCGM sees a pending remap too. A daemon that stops takes its mount with it.
ALSO = {"ca-untrusted": ["s3.round_trip"], "gpu-remap-pending": ["gpu.diag"], "scale-down": ["storage.unmounted"]}
# The others' part is their victim.
PARTS = {
    "cable-missing": "cable gpu01 mlx5_3 to leaf02 port 1",
    "cable-extra": "cable leaf01 port 10 to leaf02 port 10",
    "cables-swapped": "cable gpu03 mlx5_0 to leaf01 port 4 and cable gpu04 mlx5_0 to leaf01 port 3",
    "wrong-rail": "cable gpu02 mlx5_3 to leaf01 port 2 and cable gpu02 mlx5_0 to leaf02 port 2",
    "low-width": "cable leaf01 port 11 to spine01 port 1",
    "low-speed": "cable leaf02 port 12 to spine01 port 7",
    "link-errors": "cable gpu04 mlx5_3 to leaf02 port 4",
    "slow-rail": "cable gpu03 mlx5_3 to leaf02 port 3",
    "routing-fallback": "compute",
    "wrong-partition": "partition training",
}


UNDER_LOAD = ("gpu-throttled-under-load", "gpu-slow", "gpu-wrong")


def expected(*names):
    parts = {name: PARTS.get(name, FAULTS[name].victim) for name in names}
    return {(part, code) for name, part in parts.items() for code in (FAULTS[name].code, *ALSO.get(name, []))}


def test_the_list_is_one_name_a_line():
    assert lab("break", "--list").stdout.splitlines() == [*FAULTS, *OPTIONAL_FAULTS]


def test_faults_that_show_with_no_load_are_named_and_nothing_else(tmp_path, mended):
    on_nodes = {
        "mgmt01": ["ingest-stopped", "backups-stopped", "certificate-expiring", "prometheus-stopped", "door-stopped"],
        "gpu01": ["clock-stopped", "gpu-throttled", "fence-down", "scale-tcp", "acs-on", "bios-old"],
        "gpu02": ["wrong-mtu", "scratch-unmounted", "shared-unmounted", "pcie-narrow", "nvlink-down", "bmc-password"],
    }
    elsewhere = ["wrong-rail", "wrong-partition", "switch-renamed"]
    wanted = expected(*elsewhere)
    for node, names in on_nodes.items():
        wanted |= {(faults.plant(name, node), FAULTS[name].code) for name in names}
    for name in elsewhere:
        faults.plant(name, None)
    status, _, findings = validate(tmp_path, "--level=quick")
    assert (status, findings - wanted, wanted - findings) == (1, set(), set())


@pytest.mark.full
def test_one_fault_a_layer_at_once_and_each_is_named(tmp_path, mended):
    names = ["slow-link", "clock-stopped", "scratch-unmounted", "ca-untrusted", "minio-stopped"]
    names += ["shared-unmounted", "fio-missing", "cables-swapped", "low-width", "link-errors", "no-standby"]
    names += ["scale-tcp", "ingest-stopped", "wrong-partition", "switch-renamed", "bmc-password", "bios-old"]
    names += ["gpu-lost", "gpu-ecc", "gpu-remap-pending", "gpu-throttled", "nvlink-down", "pcie-narrow", "acs-on"]
    names += ["postgresql-stopped", "registry-stopped", "pods-cut-off", "certificate-expiring"]
    names += ["door-stopped", "fence-down", "prometheus-stopped"]
    for name in names:
        faults.plant(name, None)
    status, report, findings = validate(tmp_path)
    assert (status, findings) == (1, expected(*names))
    messages = [finding["message"] for finding in report["findings"] if finding["code"].startswith("gpu.")]
    assert all("GPU 1 (0000:43:00.0)" in message for message in messages), messages


@pytest.mark.full
@pytest.mark.parametrize(
    "names",
    [
        "slow-node scale-down gpu-xid gpu-old-firmware slow-rail foreign-manager",
        "kubelet-stopped wrong-mtu driver-mismatch fabric-manager-stopped cable-missing wrong-rail low-speed",
    ],
    ids=["slow", "broken"],
)
def test_a_slow_or_missing_benchmark_joins_its_cause(tmp_path, mended, names):
    for name in names.split():
        faults.plant(name, None)
    status, report, findings = validate(tmp_path)
    assert (status, findings) == (1, expected(*names.split()))
    symptoms = {(f["code"], s["part"], s["code"]) for f in report["findings"] for s in f["symptoms"]}
    if "slow-node" in names:
        assert symptoms == {(cause, "gpu03", "mpi.slow") for cause in ("ethernet.slow", "fabric.slow_rail")}
    else:
        causes = ("kubernetes.not_ready", "gpu.fabric_manager")
        assert symptoms == {(cause, "gpu03", "benchmarks.left_out") for cause in causes}


@pytest.mark.full
def test_an_unreachable_node_is_an_error_and_the_others_are_checked(tmp_path, mended):
    lab("break", "node-off")
    status, report, findings = validate(tmp_path)
    assert (status, findings) == (1, expected("node-off"))
    # Its BMC still answers, and the fabric's audit sees its links down.
    results = [result for result in report["results"] if not result["check"].startswith(("bmc-", "cabling"))]
    statuses = {(result["part"] == "gpu04", result["status"]) for result in results}
    assert {pair for pair in statuses if pair[1] != "not_applicable"} == {(True, "error"), (False, "pass")}


@pytest.mark.full
@pytest.mark.parametrize("step", ["rails", "nccl"])
def test_a_node_that_dies_under_load_is_the_one_finding(tmp_path, mended, step):
    command = ["pytest", "validation/", "-q", "--site", LAB, "--report-dir", tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as running:
        assert any(line.strip().endswith(f"collecting {step}") for line in running.stdout)
        faults.plant("node-off", None)
        output = running.stdout.read()
    findings = json.loads((tmp_path / "report.json").read_text())["findings"]
    assert {(finding["part"], finding["code"]) for finding in findings} == expected("node-off"), output[-6000:]
    assert f"collecting {step} again, without gpu04" in output


@pytest.mark.full
def test_a_slow_rail_is_named_along_the_real_routes(tmp_path, mended):
    lab("break", "slow-rail")
    status, _, findings = validate(tmp_path, "-k", "rdma_bandwidth")
    assert (status, findings) == (1, expected("slow-rail"))


@pytest.mark.full
@pytest.mark.parametrize("miswiring", ["cables-swapped", "wrong-rail"])
def test_one_run_names_both_a_swapped_pair_and_a_slow_rail(tmp_path, mended, miswiring):
    for name in (miswiring, "slow-rail"):
        lab("break", name)
    status, _, findings = validate(tmp_path, "-k", "test_infiniband")
    assert (status, findings) == (1, expected(miswiring, "slow-rail"))


@pytest.mark.full
@pytest.mark.parametrize("name", [name for name in FAULTS if name != "node-off"])
def test_each_fault_alone_is_named_and_nothing_else(tmp_path, mended, name):
    lab("break", name)
    # The load takes most of a validation's time, and passes through none of these layers.
    is_apart = FAULTS[name].layer in ("bmc", "gpu", "subnet_manager", "switches") and name not in UNDER_LOAD
    site = lab_copy(tmp_path / "site", lambda site: site["layers"].update(benchmarks="off")) if is_apart else LAB
    status, _, findings = validate(tmp_path, site=site)
    assert (status, findings) == (1, expected(name))


@pytest.mark.full
def test_the_mended_lab_passes_and_validation_leaves_nothing_behind(tmp_path, s3):
    status, report, findings = validate(tmp_path)
    assert (status, findings, report["left_out"], report["verdict"]) == (0, set(), [], "accepted")
    stood_in = {result["check"] for result in report["results"] if result["evidence"] == "stand-in"}
    assert {check for check in stood_in if not check.startswith(("gpu-", "bmc-", "scale-"))} == {
        *("shared", "client-read", "all-read", "adapters", "switch-settings", "cabling", "link-rates", "link-errors"),
        *("subnet-managers", "routing", "partitions", "hardware", "rail-bandwidth", "rail-latency"),
        *("node-devices", "pod-adapters", "client-alone", "read-latency", "nccl-node", "nccl-pairs", "nccl-all"),
    }
    assert {name for name in CHECKS if name.startswith(("gpu-", "bmc-", "scale-"))} < stood_in
    assert "validation" not in lab("ssh", "gpu01", "ls -A /shared").stdout
    assert s3("root").list_objects_v2(Bucket="rackwright-validation")["KeyCount"] == 0
