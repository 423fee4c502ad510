"""Output and evidence that are whole in form, and lack a part: none passes, and only that part is named."""

import gpu_evidence
import pytest
from evidence import SITE, healthy, put
from fabric_evidence import SITE as WIRED
from fabric_evidence import Fabric
from gpu_evidence import query, said
from sites import SHEET, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.node.readers import READERS

SICK = query({"ecc_errors/volatile/dram_uncorrectable": 1})["text"]
_HEALTHY = query()["text"]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE, SHEET)


@pytest.fixture
def evidence(plan):
    return healthy(plan)


def unpassed(plan, evidence, name):
    results = (CHECKS[name].run(plan, evidence, part) for part in CHECKS[name].parts(plan))
    return {
        result.part: (result.status.value, result.message) for result in results if result.status is not Status.PASS
    }


def attached(count, text=_HEALTHY):
    return text.replace("<gpu ", f"<attached_gpus>{count}</attached_gpus><gpu ", 1)


@pytest.mark.parametrize(
    "text", [_HEALTHY + SICK, SICK + _HEALTHY, _HEALTHY + _HEALTHY[:500], _HEALTHY + '\n<?xml version="1.0" ?>']
)
def test_every_document_of_nvidia_smi_is_judged(text):
    assert len(READERS["nvidia-smi"](text).errors) == 1


def test_several_documents_give_each_gpu_once_with_its_fault():
    assert READERS["nvidia-smi"](_HEALTHY + _HEALTHY).errors == []
    gpus = READERS["nvidia-smi"](_HEALTHY + SICK + _HEALTHY).figures["gpus"]
    assert [gpu["ecc_volatile_uncorrectable"] for gpu in gpus] == [0, 1, *[0] * 6]


def test_an_attached_gpu_that_is_not_listed_is_missing(plan, evidence):
    assert "only 7 are listed" in READERS["nvidia-smi"](attached(8, query(without=3)["text"])).errors[0]
    chosen = _HEALTHY[: _HEALTHY.index("</gpu>")] + "</gpu></nvidia_smi_log>"
    assert READERS["nvidia-smi"](attached(8, chosen)).errors == []
    put(evidence, gpu_evidence.QUERY, said(attached(9)))
    assert CHECKS["gpu-count"].run(plan, evidence, "gpu01").code == "gpu.missing"


@pytest.mark.parametrize(
    ("end", "is_cut"),
    [
        ("", False),
        ("\n", False),
        ("\n\tKernel modules: nvidia", False),
        ("\n\tArb: Fixed+ WR", True),
        ("\n0000:f", True),
    ],
)
def test_lspci_that_ends_within_a_line_is_cut_short(end, is_cut):
    assert bool(READERS["lspci"](gpu_evidence.lspci()["text"] + end).errors) is is_cut


@pytest.mark.parametrize(
    ("counter", "errors"),
    [("SymbolErrorCounter:..65535", 1), ("SymbolErrorCounter:..9", 0), ("PortXmitDiscards:..65535", 0)],
)
@pytest.mark.parametrize("kind", ["Port counters", "Port extended counters"])
def test_perfquery_fails_on_a_saturated_link_error_only(kind, counter, errors):
    text = f"# {kind}: Lid 7 port 3\n{counter}\nVL15Dropped:..0\nPortRcvPkts:..1\nPortMulticastRcvPkts:..0\n"
    assert len(READERS["perfquery"](text).errors) == errors


@pytest.mark.parametrize(("state", "errors"), [("Active", 0), ("Down", 0), ("Initializing", 1), ("Armed", 1)])
def test_ibstat_fails_on_a_port_that_waits_for_a_subnet_manager(state, errors):
    assert len(READERS["ibstat"](f"CA 'mlx5_0'\nPort 1:\nState: {state}\nLink layer: InfiniBand\n").errors) == errors


def test_an_s3_client_that_is_idle_or_absent_is_an_error(plan, evidence):
    load = evidence["s3-throughput"]
    load["write"]["gpu02"] = {"started": 0, "seconds": 1, "bytes": 0}
    assert unpassed(plan, evidence, "s3-write") == {"s3": ("error", "the write by gpu02 moved no data")}
    assert unpassed(plan, evidence, "s3-read") == {"s3": ("error", "the evidence has no read by gpu02")}
    load["clients"] = [*load["write"]]
    del load["write"]["gpu02"]
    assert unpassed(plan, evidence, "s3-write") == {"s3": ("error", "the evidence has no write by gpu02")}


def test_pods_need_a_peer_unless_no_other_node_has_one(plan, evidence):
    evidence["pod-traffic/gpu01"]["peers"] = {}
    assert CHECKS["pod-traffic"].run(plan, evidence, "gpu01").status is Status.ERROR
    alone = {key: entry for key, entry in evidence.items() if not key.startswith("pod-traffic/") or "gpu01" in key}
    alone["pod-traffic/gpu02"] = {"error": "its echo pod does not run"}
    assert CHECKS["pod-traffic"].run(plan, alone, "gpu01").status is Status.PASS


@pytest.mark.parametrize(("seconds", "status"), [(0, Status.ERROR), (-10, Status.ERROR), (1, Status.PASS)])
def test_link_errors_need_time_between_their_readings(tmp_path, seconds, status):
    fabric = Fabric(plan_of(tmp_path, WIRED))
    fabric.edit("counters-after/compute", "time", seconds)
    assert CHECKS["link-errors"].run(fabric.plan, fabric.evidence(), "compute").status is status


@pytest.mark.parametrize("tries", [[], None, [{}], [{"all_reduce": None}]])
def test_one_nodes_damaged_nccl_run_is_its_own_error(plan, evidence, tries):
    evidence["nccl/dgx-h100"]["alone"]["gpu02"] = tries
    message = "the evidence has no output of all_reduce among its GPUs"
    assert unpassed(plan, evidence, "nccl-node") == {"gpu02": ("error", message)}
    assert list(unpassed(plan, evidence, "nccl-pairs")) == ["gpu02"]


@pytest.mark.parametrize(("step", "run"), [("nccl", "alltoall"), ("osu", "back")])
def test_a_damaged_pair_is_an_error_of_its_two_nodes(plan, evidence, step, run):
    del evidence[f"{step}/dgx-h100"]["pairs"][0]["outputs"][run]
    error = ("error", f"the evidence of gpu01 with gpu02 has no output of {run}")
    assert unpassed(plan, evidence, f"{step}-pairs") == {"gpu01": error, "gpu02": error}


def test_an_all_reduce_without_some_healthy_nodes_does_not_speak_for_all(plan, evidence):
    evidence["osu/dgx-h100"]["all"]["hosts"] = ["gpu01", "gpu02"]
    assert "without gpu03" in CHECKS["osu-all"].run(plan, evidence, "dgx-h100 nodes").left_out


def test_nvlink_output_that_ends_before_a_gpu_is_an_error(plan, evidence):
    put(evidence, ("gpus/gpu01", "nvlink"), said(gpu_evidence.nvlink()["text"].partition("GPU 7")[0]))
    status, message = unpassed(plan, evidence, "gpu-nvlinks")["gpu01"]
    assert (status, "does not list GPU 7" in message) == ("error", True)


def test_nvlinks_that_are_all_slow_fail_against_the_models_rate(plan, evidence):
    put(evidence, ("gpus/gpu01", "nvlink"), said(gpu_evidence.nvlink()["text"].replace("26.562", "13.281")))
    status, message = unpassed(plan, evidence, "gpu-nvlinks")["gpu01"]
    assert (status, message.count("at 13.281 GB/s, not 25")) == ("fail", 8)


@pytest.mark.parametrize(("check", "unit"), [("gpu-services", "dcgm"), ("gpu-fabric-manager", "fabricmanager")])
def test_a_unit_with_no_state_is_an_error(plan, evidence, check, unit):
    evidence["gpus/gpu01"]["units"] = {}
    assert unpassed(plan, evidence, check) == {"gpu01": ("error", f"systemctl gave no state of nvidia-{unit}")}


def test_a_crash_after_the_trainings_figures_fails_it(plan, evidence):
    evidence["scaling/dgx-h100"]["all"]["outputs"]["gpu03"] = "RuntimeError: CUDA error: unspecified launch failure"
    for check in ("training-speed", "scaling"):
        status, message = unpassed(plan, evidence, check)["dgx-h100 nodes"]
        assert (status, "crashed on gpu03" in message) == ("fail", True)


def test_every_service_behind_the_ingress_proxy_must_be_tried(plan, evidence):
    name, _ = evidence["services/mgmt1"]["door"]["statuses"].popitem()
    assert unpassed(plan, evidence, "door") == {
        "mgmt1": ("error", f"no request without credentials was sent to {name}")
    }


def test_an_inference_load_that_is_absent_is_named(plan, evidence):
    evidence["inference"]["levels"].pop()
    part = "inference at 32 clients"
    assert unpassed(plan, evidence, "inference") == {part: ("error", f"the evidence has no run of {part}")}


@pytest.mark.parametrize(
    ("tool", "text", "says"),
    [
        ("nvlink", gpu_evidence.nvlink("13 GB/s")["text"], "GPU 1 has NVLinks under the others' 26.562 GB/s: 17"),
        ("nvidia-smi", _HEALTHY + "Failed to initialize NVML: Driver/library version mismatch", "Failed to initialize"),
        ("nvidia-smi", _HEALTHY + "\nWARNING: infoROM is corrupted at gpu 0000:18:00.0", "infoROM is corrupted"),
        (
            "ibstat",
            "CA 'mlx5_0'\nPort 1:\nState: Active\nPhysical state: LinkErrorRecovery\nLink layer: InfiniBand\n",
            "is recovering from link errors",
        ),
    ],
)
def test_a_fault_that_stands_beside_sound_figures_is_an_error(tool, text, says):
    (error,) = READERS[tool](text).errors
    assert says in error


@pytest.mark.parametrize("from_boot", [True, False])
def test_a_kernel_log_speaks_for_the_whole_boot_only_if_it_reaches_back_to_it(plan, evidence, from_boot):
    put(evidence, ("gpus-after/gpu01", "logs"), [said("") | {"from_boot": from_boot}])
    result = CHECKS["gpu-xids"].run(plan, evidence, "gpu01")
    assert (result.status, "since the boot" in result.message) == (Status.PASS, from_boot)
