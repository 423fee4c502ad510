import re

import pytest
from evidence import SITE, as_older, healthy, put
from gpu_evidence import FALSE_ALARMS, FAULTS, QUERY, G, diagnosis, nvlink, on_gpu_1, query, said, samples
from sites import CAPTURES, SMALL, cli_json, edited, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.node.probes.gpus import xids


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE)


def spoilt(plan, *changes):
    evidence = healthy(plan)
    for place, value in changes:
        put(evidence, place, value)
    results = (
        c.run(plan, evidence, part) for name, c in CHECKS.items() if name.startswith("gpu-") for part in c.parts(plan)
    )
    return [result for result in results if result.code]


@pytest.mark.parametrize("case", [case for case in FAULTS if isinstance(case[1], dict | list)], ids=lambda c: c[-1])
def test_a_finding_names_the_gpu_by_index_and_address(plan, case):
    messages = [result.message for result in spoilt(plan, case[:2])]
    assert messages
    assert "GPU 1 (0000:1c:00.0)" in messages[0] or "fabric manager is" in messages[0]
    assert not re.search("GPU [02-7]", " ".join(messages))


@pytest.mark.parametrize("name", FALSE_ALARMS)
def test_no_false_alarm(plan, name):
    assert spoilt(plan, FALSE_ALARMS[name]) == []


@pytest.mark.parametrize(
    "output",
    [
        diagnosis(software="Skip"),
        diagnosis(2, memory="Skip", pcie="Skip"),
        diagnosis(2, memory=on_gpu_1("Skip")),
        diagnosis(2),
        diagnosis(3, memory="Pass", targeted_power="Skip"),
        diagnosis(3, memory="Pass"),
        diagnosis(2, memory=["Pass"] * 7),
    ],
    ids=["all", "loads", "one GPU's loads", "no load listed", "stress", "no stress listed", "one GPU not listed"],
)
def test_a_diagnosis_that_skipped_its_tests_is_an_error(plan, output):
    (result,) = spoilt(plan, (("gpu-diag/gpu01",), output))
    assert (result.status, result.code) == (Status.ERROR, "gpu.diag_skipped")


@pytest.mark.parametrize("entry", [samples(use=0), {"steps": {}}], ids=["one GPU stayed idle", "no load"])
def test_throttling_is_left_out_where_no_load_was_seen(plan, entry):
    result = CHECKS["gpu-under-load"].run(plan, healthy(plan) | {"gpu-samples/gpu01": entry}, "gpu01")
    assert (result.status, bool(result.left_out)) == (Status.NOT_APPLICABLE, True)


def test_a_fault_that_the_loads_brought_out_is_told_as_that(plan):
    (result,) = spoilt(plan, (("gpus-after/gpu01", "query"), query({"ecc_errors/volatile/dram_uncorrectable": 2})))
    assert str(result).startswith("gpu01: after the loads, GPU 1 (0000:1c:00.0) has 2 uncorrectable ECC errors")


@pytest.mark.parametrize(
    ("logs", "status"),
    [
        ([said(""), said("dmesg: read kernel buffer failed: Operation not permitted", 1)], Status.ERROR),
        ([said("") | {"lines": 0}] * 2, Status.ERROR),
        ([said("No journal", 1), said("") | {"lines": 9, "from_boot": False}], Status.ERROR),
        ([said("No journal", 1), said("") | {"lines": 9, "from_boot": True}], Status.PASS),
        ([said("NVRM: Xid (PCI:0000:1c:00): 119, pid=1"), said("", 1)], Status.FAIL),
    ],
)
def test_the_kernels_log_must_have_been_read(plan, logs, status):
    evidence = healthy(plan)
    put(evidence, (G, "logs"), logs)
    assert CHECKS["gpu-xids"].run(plan, evidence, "gpu01").status is status


def test_older_evidence_may_lack_a_field_but_not_hold_an_error_in_it(plan):
    def judged(value):
        evidence = as_older(healthy(plan))
        put(evidence, QUERY, query(everywhere={"ecc_errors/volatile/dram_uncorrectable": value}))
        return CHECKS["gpu-memory"].run(plan, evidence, "gpu01")

    assert (judged(None).status, bool(judged(None).left_out)) == (Status.NOT_APPLICABLE, True)
    assert (judged("Unknown Error").status, judged("Unknown Error").code) == (Status.ERROR, "gpu.unreadable")


def test_a_driver_that_is_down_is_one_code_and_no_pass(plan):
    results = spoilt(plan, ((G, "loaded"), None), (QUERY, said("NVIDIA-SMI has failed", 9)))
    assert {(result.part, result.code) for result in results} == {("gpu01", "gpu.driver_down")}
    assert "gpu-memory" in {result.check for result in results if result.status is Status.ERROR}


@pytest.mark.parametrize(
    "edit", [("580.95.05", "580.105.08"), ("role: gpu", "role: gpu\n    versions: {nvidia_driver: 580.105.08}")]
)
def test_a_node_on_the_old_driver_fails(tmp_path, edit):
    plan = plan_of(tmp_path, edited(*edit, text=SITE))
    assert {result.code for result in spoilt(plan)} == {"gpu.driver_version"}


@pytest.mark.parametrize(
    ("log", "code"),
    [
        ("NVRM: Xid (PCI:0000:1c:00 GPU-I:05): 95, pid=7194, name=a, Uncontained", "gpu.xid"),
        ("NVRM: Xid (PCI:0000:1c:00 GPU-I:05 GPU-CI:00): 48, pid=7194, name=a, DBE", "gpu.xid"),
        ("NVRM: Xid (PCI:0000:1c:00 GPU-I:05 GPU-CI:00): 13, pid=7194, name=a, Exception", None),
        ("NVRM: Xid (PCI:0000:1c", "evidence.missing"),
        (
            "NVRM: The NVIDIA GPU 0000:1c:00.0\nNVRM: (PCI ID: 10de:2330) installed in this system has\n"
            "NVRM: fallen off the bus and is not responding to commands.",
            "gpu.missing",
        ),
    ],
)
def test_each_form_in_which_the_driver_logs_a_fault_is_read(plan, log, code):
    assert [result.code for result in spoilt(plan, ((G, "logs"), [xids("echo", log)]))] == [code] * bool(code)


@pytest.mark.parametrize(
    "output",
    [
        nvlink("Sleep"),
        said(nvlink()["text"].replace("Link 5: 26.562 GB/s", "NVML: Unable to retrieve NVLink speed for link 5: x", 1)),
    ],
    ids=["an unknown state", "NVML's error"],
)
def test_an_nvlink_whose_state_is_not_known_is_neither_up_nor_down(plan, output):
    (result,) = spoilt(plan, ((G, "nvlink"), output))
    assert (result.check, result.status) == ("gpu-nvlinks", Status.ERROR)


def test_a_gpu_with_every_nvlink_inactive_fails(plan):
    text = nvlink()["text"].partition("GPU-7)")[0] + "GPU-7)\n"
    output = said(text + "NVML: Unable to retrieve NVLink information as all links are inActive")
    (result,) = spoilt(plan, ((G, "nvlink"), output))
    assert (result.code, result.message) == ("gpu.nvlink", "GPU 7 (0000:22:00.0) has 0 of 18 NVLinks up")


VERDICTS = {
    "nvidia-smi-xml": ("nvidia-smi", {"r410": "GPU 0 .*retirement pending"}),
    "nvidia-smi-nvlink": ("nvlink", {"v100": "inactive NVLinks"}),
    "nvidia-smi-topo": ("topo", {}),
    "lspci": ("lspci", {}),
    "dmesg-xid": ("xid", {"xid119": "0000:9b:00.0 logged Xid 119", "xid149": "0009:01:00.0 logged Xid 149"}),
    "dcgmi-diag": ("dcgmi", {"v2": "fails DCGM's test"}),
}


@pytest.mark.captures
@pytest.mark.parametrize("folder", VERDICTS)
def test_each_capture_gets_its_verdict(capsys, tmp_path, folder):
    tool, faulty = VERDICTS[folder]
    for file in sorted((CAPTURES / folder).iterdir()):
        status, reading = cli_json(capsys, "read", tool, file)
        says = faulty.get(file.name.partition("-")[0])
        assert status == bool(says), (file.name, reading["errors"])
        assert not says or re.search(says, "\n".join(reading["errors"])), file.name
        if file.suffix in (".xml", ".json"):
            (tmp_path / "cut").write_bytes(file.read_bytes()[: file.stat().st_size // 2])
            assert cli_json(capsys, "read", tool, tmp_path / "cut")[0] == 1, file.name


def with_profile(tmp_path, gpus):
    gpus = f"model: X, architecture: ada, pcie_generation: 3, {gpus}"
    profile = f"profiles:\n  card: {{interfaces: {{management: eno1}}, gpus: {{{gpus}}}}}"
    return plan_of(tmp_path, edited("profiles:", profile, "dgx-h100", "card", text=SITE))


@pytest.mark.captures
@pytest.mark.parametrize(
    ("tool", "file", "gpus", "check", "code"),
    [
        ("query", "nvidia-smi-xml/r595-1xl40s.xml", "count: 1, pcie_width: 8", "gpu-pcie", None),
        ("query", "nvidia-smi-xml/r595-1xl40s.xml", "count: 1, pcie_width: 16", "gpu-pcie", "gpu.pcie_width"),
        ("query", "nvidia-smi-xml/r570-8xh100.xml", "count: 8", "gpu-count", None),
        ("query", "nvidia-smi-xml/r580-4xgb200.xml", "count: 8", "gpu-count", "gpu.missing"),
        ("query", "nvidia-smi-xml/r595-1xt4-one-correctable.xml", "count: 1", "gpu-memory", None),
        ("lspci", "lspci/8xa100-vm-vf-width-x0.txt", "count: 8, pcie_width: 16", "gpu-pcie", None),
        ("lspci", "lspci/8xh100-acs-mixed-downgraded.txt", "count: 8, pcie_width: 16", "gpu-pcie", None),
        ("lspci", "lspci/t4-vm-speed-downgraded.txt", "count: 1, pcie_width: 16", "gpu-pcie", None),
    ],
)
def test_width_and_count_are_judged_against_the_profile(tmp_path, tool, file, gpus, check, code):
    plan = with_profile(tmp_path, gpus)
    evidence = healthy(plan)
    put(evidence, (G, tool), said((CAPTURES / file).read_text()))
    evidence = {G: evidence[G] | ({"lspci": said("")} if check == "gpu-count" else {})}
    result = CHECKS[check].run(plan, evidence, "gpu01")
    assert (result.status is Status.PASS, result.code) == (code is None, code), result.message


def test_an_xid_is_a_fault_though_the_profile_does_not_describe_the_gpus(tmp_path):
    plan = plan_of(tmp_path, edited("dgx-h100", "box", text=SMALL))
    absent = {"status": None, "text": "it is not installed"}
    seen = {"logs": [said("NVRM: Xid (PCI:0000:1b:00): 119, pid=1")], "lspci": absent, "query": absent}
    assert CHECKS["gpu-xids"].parts(plan) == ["gpu01", "gpu02", "gpu03", "gpu04"]
    result = CHECKS["gpu-xids"].run(plan, {G: seen}, "gpu01")
    assert (result.code, result.message) == ("gpu.xid", "the device at 0000:1b:00.0 logged Xid 119 (GSP timeout)")
