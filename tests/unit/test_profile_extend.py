import re

import pytest
from sites import ROOT, edited, plan_of, problems_of

from rackwright.cli.main import main
from rackwright.site.gpu_models import is_meant, model_of
from rackwright.site.hardware import shipped_profile


def with_profiles(*lines, used="own"):
    return edited("profiles:\n", "profiles:\n" + "".join(f"  {line}\n" for line in lines), "dgx-h100\n", f"{used}\n")


def hardware(folder, *lines, used="own"):
    return plan_of(folder, with_profiles(*lines, used=used)).hosts["gpu01"].hardware


def test_keys_are_taken_through_a_chain_and_a_list_is_replaced(tmp_path):
    own = hardware(
        tmp_path,
        "own: {extend: middle, gpus: {power_limit_w: 600}, hcas: [{use: compute, speed: hdr}]}",
        "middle: {extend: dgx-h100, memory_gib: 1024, gpus: {pcie_generation: 4}, interfaces: {data: eth1}}",
    )
    shipped = shipped_profile("dgx-h100")
    assert own.gpus == shipped.gpus.model_copy(update={"power_limit_w": 600, "pcie_generation": 4})
    assert (own.cpu_cores, own.memory_gib, len(own.hcas)) == (112, 1024, 1)
    assert own.interfaces == {"management": ["eno3"], "data": ["eth1"]}
    assert (shipped.memory_gib, shipped.gpus.power_limit_w) == (2048, None)


def test_a_profile_can_extend_the_shipped_one_of_its_own_name(tmp_path):
    own = hardware(tmp_path, "dgx-h100: {extend: dgx-h100, memory_gib: 1024}", used="dgx-h100")
    assert (own.memory_gib, own.hcas) == (1024, shipped_profile("dgx-h100").hcas)


def test_another_model_is_not_held_to_the_first_ones_rates(tmp_path):
    own = hardware(tmp_path, "own: {extend: dgx-h100, gpus: {model: L40S, count: 4, architecture: ada}}")
    assert (own.gpus.nvswitch, own.gpus.all_reduce_gbytes_s, own.cpu_cores) == (False, None, 112)


@pytest.mark.parametrize(
    ("lines", "says"),
    [
        (["own: {extend: dxg-h100}"], "Did you mean 'dgx-h100'?"),
        (["own: {extend: own}"], "extend each other: own, own"),
        (["own: {extend: other}", "other: {extend: own}"], "extend each other: own, other, own"),
        (["own: {extend: p0}", *(f"p{n}: {{extend: p{n + 1}}}" for n in range(10)), "p10: {}"], "limit of 10"),
        (["own: {extend: [dgx-h100], interfaces: {management: eno1}}"], "extend cannot be a list"),
        (["own: {extend: dgx-h100, gpus: {cuont: 4}}"], "Did you mean 'count'?"),
        (["own: {extends: hgx-h100, interfaces: {management: eno1}}"], "Did you mean 'extend'?"),
    ],
)
def test_a_mistake_is_named_on_its_line(tmp_path, lines, says):
    problems = problems_of(tmp_path, with_profiles(*lines))
    assert says in str(problems[0])
    assert problems[0].line == 11
    assert len(problems) <= len(lines)


@pytest.mark.parametrize(
    ("name", "product", "other"),
    [
        ("hgx-h100", "NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe"),
        ("hgx-h200", "NVIDIA H200", "NVIDIA H200 NVL"),
        ("hgx-b200", "NVIDIA B200", "NVIDIA GB200"),
        ("hgx-b300", "NVIDIA B300 SXM6 AC", "NVIDIA B200"),
    ],
)
def test_a_baseboard_means_its_own_gpu(name, product, other):
    gpus = shipped_profile(name).gpus
    assert (is_meant(gpus.model, product, None), is_meant(gpus.model, other, None)) == (True, False)
    assert (gpus.nvlinks, gpus.needs_fabric_manager) == (model_of(product).nvlinks, True)


def test_the_manuals_example_is_valid(tmp_path):
    (example,) = re.findall(r"profiles:\n(  my-hgx:.*?)```", (ROOT / "docs/site.md").read_text(), re.DOTALL)
    own = hardware(tmp_path, *(line[2:] for line in example.splitlines()), used="my-hgx-capped")
    assert (own.gpus.count, own.gpus.power_limit_w, own.cpu_cores) == (8, 600, 96)


def test_init_says_that_a_baseboard_is_no_server(tmp_path, capsys):
    assert main(["init", str(tmp_path), "--profile=hgx-b200"]) == 2
    assert "extend: hgx-b200" in capsys.readouterr().err
