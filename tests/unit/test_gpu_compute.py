"""The tests of each GPU: who is blamed, and what is never a pass."""

import random
from types import SimpleNamespace

import gpu_evidence
import pytest
from evidence import SITE, healthy, put
from job_evidence import COMPUTED, H100, computed
from sites import edited, plan_of

from rackwright.acceptance import report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.collect import collector, jobs
from rackwright.acceptance.collect.scope import Scope

NAMES = ("gpu-matmul", "gpu-memory-bandwidth", "gpu-host-copies", "gpu-results")
HOSTS, ALL = ("gpu01", "gpu02", "gpu03", "gpu04"), range(8)


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE)


def with_outputs(plan, **outputs):
    evidence = healthy(plan)
    for host, output in outputs.items():
        evidence["gpu-compute/dgx-h100"]["nodes"][host]["outputs"] = [output] if isinstance(output, str) else output
    return evidence


def results(plan, evidence, names=NAMES):
    return {(name, host): CHECKS[name].run(plan, evidence, host) for name in names for host in HOSTS}


def codes(plan, evidence):
    return {(host, result.code) for (_, host), result in results(plan, evidence).items() if result.code}


@pytest.mark.parametrize(
    ("test", "floor", "code"),
    [("bf16", 494.5, "slow_matmul"), ("memory", 2345, "slow_memory"), ("to_gpu", 31.5, "slow_copy")],
)
def test_when_all_are_alike_the_published_rate_decides(plan, test, floor, code):
    for share, failing in ((1.01, set()), (0.99, {(host, f"gpu.{code}") for host in HOSTS})):
        output = computed(ALL, **{test: {"rate": share * floor}})
        assert codes(plan, with_outputs(plan, **dict.fromkeys(HOSTS, output))) == failing


def test_a_power_cap_in_the_profile_lowers_only_the_floor_of_the_products(tmp_path):
    own = "profiles:\n  capped: {extend: dgx-h100, gpus: {power_limit_w: 350}}\n"
    plan = plan_of(tmp_path, edited("profiles:\n", own, "profile: dgx-h100", "profile: capped", text=SITE))
    evidence = healthy(plan)
    for node in evidence["gpu-compute/capped"]["nodes"].values():
        node["outputs"] = [computed(ALL, bf16={"rate": 300}, memory={"rate": 2000})]
    assert codes(plan, evidence) == {(host, "gpu.slow_memory") for host in HOSTS}


def test_copies_may_vary_as_those_of_sound_gpus_did(plan):
    assert codes(plan, with_outputs(plan, gpu01=computed(to_gpu={"rate": 42.9}))) == set()


def test_a_second_run_clears_a_slow_gpu_and_never_a_wrong_one(plan):
    slow, wrong = computed(fp16={"rate": 500}), computed(fp16={"digest": "other"})
    evidence = with_outputs(plan, gpu01=[slow, computed()], gpu02=[wrong, computed()], gpu03=[computed(), wrong])
    assert codes(plan, evidence) == {("gpu02", "gpu.wrong_result"), ("gpu03", "gpu.wrong_result")}


def test_a_gpu_that_is_slow_in_each_run_at_another_test_is_slow(plan):
    runs = [computed(bf16={"rate": 500}), computed(fp16={"rate": 500})]
    assert codes(plan, with_outputs(plan, gpu01=runs)) == {("gpu01", "gpu.slow_matmul")}


def test_a_lost_second_run_blames_no_other_gpu(plan):
    runs = [computed(bf16={"rate": 500}), "the pod hung up"]
    assert codes(plan, with_outputs(plan, gpu01=runs)) == {("gpu01", "gpu.slow_matmul")}


def scattered(chance, scatter, share=1):
    one = (computed([n], bf16={"rate": 698 * share * chance.gauss(1, scatter)}).splitlines()[n] for n in ALL)
    return "\n".join(one)


@pytest.mark.parametrize("seed", range(5))
def test_a_slow_half_does_not_excuse_itself_and_sound_scatter_is_no_fault(plan, seed):
    chance = random.Random(seed)
    halves = {host: scattered(chance, 0.003, 0.92 if host < "gpu03" else 1) for host in HOSTS}
    assert codes(plan, with_outputs(plan, **halves)) == {("gpu01", "gpu.slow_matmul"), ("gpu02", "gpu.slow_matmul")}
    assert codes(plan, with_outputs(plan, **{host: scattered(chance, 0.02) for host in HOSTS})) == set()


@pytest.mark.parametrize("digests", ["aabb", "aabc"])
def test_with_no_majority_nobody_is_cleared_and_nobody_is_sent_back(plan, digests):
    outputs = {host: computed(ALL, fp32={"digest": digest}) for host, digest in zip(HOSTS, digests, strict=True)}
    assert codes(plan, with_outputs(plan, **outputs)) == {(host, "gpu.results_disagree") for host in HOSTS}


def test_a_gpu_with_no_other_of_its_kind_is_named_and_left_out(plan):
    evidence = with_outputs(plan, gpu01=computed(about={"multiprocessors": 114}))
    assert "of GPU 1 (" in CHECKS["gpu-results"].run(plan, evidence, "gpu01").left_out


def test_another_release_of_pytorch_may_give_other_bits(plan):
    other = computed(ALL, {"torch": "2.5.0"}, fp32={"digest": "other"})
    assert codes(plan, with_outputs(plan, gpu01=other)) == set()


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (computed(about={"error": "CUDA error: an illegal instruction"}), "illegal instruction"),
        ("\n".join(line for n, line in enumerate(computed().splitlines()) if n != 1) + "\nAborted: late", "Aborted"),
        (computed(about={"torch": "cut here"}).replace('cut here"', ""), "no whole line"),
        (computed(about={"tests": {}}), "is missing"),
        (computed(bf16={"rate": float("inf")}), "damaged"),
        (computed(bf16={"repeats": 0}), "damaged"),
    ],
)
def test_a_gpu_that_gave_no_whole_answer_is_named_alone(plan, output, words):
    evidence = with_outputs(plan, gpu01=output)
    (finding,) = report.build(list(results(plan, evidence).values()), evidence)["findings"]
    assert (finding["part"], finding["code"], finding["checks"]) == ("gpu01", "gpu.test_failed", list(NAMES))
    assert finding["message"].startswith("GPU 1 (")
    assert (words in finding["message"], finding["message"].count("failed:")) == (True, 1)


def test_a_crash_of_one_gpu_does_not_hide_a_wrong_one(plan):
    lines = computed([2], bf16={"differing": 2}).splitlines()[1:]
    result = CHECKS["gpu-results"].run(plan, with_outputs(plan, gpu01="\n".join(lines)), "gpu01")
    assert [cause.code for cause in result.causes] == ["gpu.wrong_result", "gpu.test_failed"]


def test_a_run_on_cpus_passes_no_real_gpu(plan):
    evidence = with_outputs(plan, gpu01=computed(ALL, {"device": "cpu", "product": "CPU"}))
    assert all(CHECKS[name].run(plan, evidence, "gpu01").left_out for name in NAMES)
    evidence["facts/gpu01"]["stand_ins"] = ["gpu"]
    found = (CHECKS[name].run(plan, evidence, "gpu01") for name in NAMES)
    assert {(result.status, result.evidence) for result in found} == {(Status.PASS, "stand-in")}


def test_a_narrow_link_and_its_slow_copies_are_one_finding(plan):
    evidence = healthy(plan)
    put(evidence, COMPUTED, computed(to_gpu={"rate": H100["to_gpu"] / 2}))
    evidence["gpus/gpu01"]["lspci"] = gpu_evidence.lspci(width=8)
    (finding,) = report.build(list(results(plan, evidence, [*NAMES, "gpu-pcie"]).values()), evidence)["findings"]
    assert (finding["code"], finding["symptoms"][0]["code"]) == ("gpu.pcie_width", "gpu.slow_copy")


def test_only_a_slow_node_runs_again_and_one_with_no_driver_does_not_run(plan, monkeypatch):
    monkeypatch.setattr(collector, "Remote", lambda site: None)
    gathering, rounds = collector.Collector(plan.site, plan, Scope()), []
    gathering.gathered |= healthy(plan)
    gathering.gathered["gpus/gpu04"]["query"] = gpu_evidence.said("NVIDIA-SMI has failed", 9)

    def run(commands):
        rounds.append(list(commands))
        assert all(command.endswith(f" {gpu_evidence.SLOTS[7]}=GPU-7") for command in commands.values())
        return {host: computed(fp64={"rate": 40} if host == "gpu02" else {}) for host in commands}

    gathering.launcher = SimpleNamespace(run=run)
    evidence = gathering.gathered | jobs.collect("gpu-compute", gathering)
    assert rounds == [["gpu01", "gpu02", "gpu03"], ["gpu02"]]
    assert codes(plan, evidence) == {("gpu02", "gpu.slow_matmul"), ("gpu04", "gpu.driver_down")}
