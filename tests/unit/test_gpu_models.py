"""What a profile leaves out comes from the GPU's model, or from what the node shows."""

import pytest
from evidence import SITE, healthy
from gpu_evidence import G, lspci, nvlink, query, said, sound, xid
from sites import CAPTURES, edited, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.node.probes.gpus import UNITS
from rackwright.node.readers import READERS
from rackwright.site.gpu_models import is_meant, model_of

SXM, UNLISTED = "NVIDIA H100 80GB HBM3", {"product_name": "NVIDIA X1"}


def judged(tmp_path, gpus, **seen):
    described = gpus and f", gpus: {{count: 8, architecture: hopper, {gpus}}}"
    profile = f"profiles:\n  own: {{interfaces: {{management: eno1}}{described}}}"
    plan = plan_of(tmp_path, edited("profiles:", profile, "dgx-h100", "own", text=SITE))
    evidence = healthy(plan) | {G: sound("gpu01")[G] | seen}
    evidence["facts/gpu01"]["pci"] = {str(n): {"vendor": "0x10de", "class": "0x030200"} for n in range(8)}
    del evidence["manifest"]
    names = (name for name in CHECKS if name.startswith("gpu-") and "gpu01" in CHECKS[name].parts(plan))
    return {name: CHECKS[name].run(plan, evidence, "gpu01") for name in names}


def codes(results):
    return {result.code for result in results.values() if result.code}


@pytest.mark.parametrize(
    ("gpus", "seen", "expected"),
    [
        ("model: H100", {}, set()),
        ("model: H200", {}, {"gpu.model"}),
        ("model: H100", {"nvlink": nvlink("<inactive>")}, {"gpu.nvlink"}),
        ("model: H100", {"nvlink": said("")}, {"gpu.nvlink"}),
        ("model: H100", {"lspci": lspci(width=8)}, {"gpu.pcie_width"}),
        ("model: H100, pcie_width: 8", {"lspci": lspci(width=8)}, set()),
        ("model: H100", {"units": dict.fromkeys(UNITS, "inactive")}, {"gpu.fabric_manager", "gpu.service"}),
        ("model: X1", {"query": query(everywhere=UNLISTED)}, set()),
        ("model: X1", {"query": query(everywhere=UNLISTED), "nvlink": said("")}, set()),
        ("model: X1", {"query": query(everywhere=UNLISTED), "nvlink": nvlink("<inactive>")}, {"gpu.nvlink"}),
        ("model: X1", {"query": query(everywhere=UNLISTED), "lspci": lspci(width=8)}, {"gpu.pcie_width"}),
        ("model: X1", {"query": query({"fb_memory_usage/total": "60000 MiB"}, everywhere=UNLISTED)}, {"gpu.model"}),
        (
            "model: H100, power_limit_w: 500",
            {"query": query({"gpu_power_readings/current_power_limit": "500 W"})},
            set(),
        ),
        ("", {}, {"gpu.undescribed"}),
        ("", {"nvlink": nvlink("<inactive>"), "logs": xid(119)}, {"gpu.undescribed", "gpu.nvlink", "gpu.xid"}),
    ],
)
def test_a_short_profile_hides_no_fault(tmp_path, gpus, seen, expected):
    assert codes(judged(tmp_path, gpus, **seen)) == expected


@pytest.mark.parametrize(
    ("state", "status"), [("Completed", Status.PASS), ("In Progress", Status.FAIL), ("N/A", Status.ERROR)]
)
def test_a_tray_of_a_rack_needs_no_fabric_manager_but_must_have_joined(tmp_path, state, status):
    tray = query({"fabric/state": state}, everywhere={"product_name": "NVIDIA GB200"})
    absent = {"status": None, "text": "nv-fabricmanager is not installed"}
    assert judged(tmp_path, "model: GB200", query=tray, fabric_manager=absent)["gpu-fabric-manager"].status is status


@pytest.mark.parametrize(
    ("described", "product", "mib", "meant"),
    [
        ("H100", SXM, 81559, True),
        ("h100-sxm5-80g", SXM, 81559, True),
        ("H100 PCIe", SXM, 81559, False),
        ("H100 SXM", "NVIDIA H100 PCIe", 81559, False),
        ("H200 141 GB", "NVIDIA H200", 143771, True),
        ("A100 80GB", "NVIDIA A100-SXM4-40GB", 40960, False),
        ("L40S 48GB", "NVIDIA L40S", 46068, True),
        ("L40", "NVIDIA L40S", 46068, False),
        ("B200", "NVIDIA GB200", 189471, False),
    ],
)
def test_a_profiles_name_means_a_product_if_all_its_words_hold(described, product, mib, meant):
    assert is_meant(described, product, mib) is meant


@pytest.mark.captures
def test_real_gpus_have_their_models_memory_and_power():
    for file in (CAPTURES / "nvidia-smi-xml").iterdir():
        for gpu in READERS["nvidia-smi"](file.read_text()).figures["gpus"]:
            model = model_of(gpu["name"])
            assert (gpu["memory_mib"], gpu["unread"]) == (model.memory_mib, []), file.name
            assert gpu["power_limit_w"] >= model.power_w, file.name
