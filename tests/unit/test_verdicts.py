"""Accepted, partial or rejected."""

import pytest
from evidence import SITE, as_older, healthy
from sites import SHEET, edited, plan_of

from rackwright.acceptance import report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.monitoring import cleared
from rackwright.acceptance.report import coverage


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE, SHEET)


def verdict(plan, evidence, level="standard", chosen=lambda check, part: True):
    results = [
        CHECKS[check].run(plan, evidence, part) for check, part in coverage.required(plan, level) if chosen(check, part)
    ]
    built = report.build(results, evidence, coverage.of_run(plan, level, results, evidence))
    assert built["ok"] is (built["verdict"] != "rejected")
    return built["verdict"], [coverage.describe(entry) for entry in built["left_out"]]


def collected(plan, **manifest):
    evidence = healthy(plan)
    evidence["manifest"] |= manifest
    return evidence


@pytest.mark.parametrize(("stored", "level"), [("standard", "standard"), ("burn-in", "burn-in"), ("burn-in", "quick")])
def test_the_whole_site_is_accepted_up_to_the_level_of_its_evidence(plan, stored, level):
    assert verdict(plan, collected(plan, level=stored), level) == ("accepted", [])


def test_evidence_of_a_lower_level_is_partial(plan):
    why = "the loads of the level burn-in: the evidence is of the level standard"
    assert verdict(plan, healthy(plan), "burn-in") == ("partial", [why])


@pytest.mark.parametrize(
    ("asked", "why"),
    [
        ("gpu: {diag_level: 3}", "passed at level 1, and did not run at level 3"),
        ("validation: {seconds: 600}", "loads of 600 s: those in the evidence ran for 30 s"),
        ("validation: {training_device: gpu}", "it trained on CPUs"),
    ],
)
def test_evidence_of_lighter_loads_than_the_site_asks_for_is_partial(tmp_path, asked, why):
    plan = plan_of(tmp_path, f"{SITE}\n{asked}", SHEET)
    evidence = collected(plan, seconds=30)
    if "training" in asked:
        outputs = evidence["scaling/dgx-h100"]["all"]["outputs"]
        outputs["gpu01"] = outputs["gpu01"].replace("{", '{"device": "cpu", ', 1)
    found, (left_out,) = verdict(plan, evidence)
    assert (found, why in left_out) == ("partial", True), left_out


def test_a_selection_names_its_checks_and_nodes(plan):
    def chosen(check, part):
        return check != "clock" and part != "gpu02" and (check, part) != ("ssh", "gpu01")

    expected = [f"{what}: not selected" for what in ("clock", "gpu02", "ssh on gpu01")]
    assert verdict(plan, healthy(plan), chosen=chosen) == ("partial", expected)


def test_evidence_of_a_selection_stays_partial_when_all_is_judged(plan):
    evidence = {key: entry for key, entry in healthy(plan).items() if key.startswith(("facts/", "manifest"))}
    evidence["manifest"]["steps"] = ["facts"]
    outcome, left_out = verdict(plan, evidence)
    assert (outcome, any("gpu-memory" in line for line in left_out)) == ("partial", True)
    assert verdict(plan, collected(plan, nodes=["gpu01"]))[0] == "partial"


def test_evidence_that_has_lost_what_it_once_had_is_rejected(plan):
    for lost in ("s3-wrong-secret", "gpus-after/gpu02"):
        assert verdict(plan, {key: entry for key, entry in healthy(plan).items() if key != lost})[0] == "rejected"


def test_a_busy_node_is_partial_unless_the_level_has_no_load(plan):
    evidence = healthy(plan) | {"resting": {"hosts": {"gpu02": "it runs a job"}, "busy": {"gpu02": "a job"}}}
    growth = "pcie-replays, link-flaps on gpu02: it is left alone: it runs a job"
    assert verdict(plan, evidence) == ("partial", ["gpu02: busy, so left without load", growth])
    assert verdict(plan, evidence, "quick") == ("accepted", [])


def test_a_site_with_its_benchmarks_off_is_accepted_only_at_the_level_quick(tmp_path):
    plan = plan_of(tmp_path, edited("repair: managed", "benchmarks: off", text=SITE), SHEET)
    assert [verdict(plan, healthy(plan), level)[0] for level in ("quick", "standard")] == ["accepted", "partial"]


def test_a_rate_with_no_target_is_not_accepted(tmp_path):
    plan = plan_of(tmp_path, edited("targets: {shared_read_gbytes_s: 6.5}", "", text=SITE), SHEET)
    outcome, (left_out,) = verdict(plan, healthy(plan))
    assert (outcome, left_out.startswith("all-read on /shared: the description gives no target")) == ("partial", True)


def test_older_evidence_is_judged_by_what_it_has(plan):
    evidence = as_older(healthy(plan), "s3-wrong-secret")
    outcome, left_out = verdict(plan, evidence)
    assert (outcome, [line.split()[0] for line in left_out]) == (
        "partial",
        ["gpu-under-load", "nvlink-errors,", "s3-wrong-secret"],
    )
    assert "records no level" in verdict(plan, evidence, "burn-in")[1][0]
    evidence["facts/gpu01"]["hostname"] = "other"
    assert verdict(plan, evidence)[0] == "rejected"


def test_a_partial_run_on_one_node_returns_it_from_its_cordon(plan):
    evidence = collected(plan, nodes=["gpu02"])
    evidence["kubernetes"]["nodes"]["gpu02"]["cordoned_for"] = "gpu.xid"
    required = coverage.required(plan, "standard")
    results = [CHECKS[check].run(plan, evidence, part) for check, part in required if part == "gpu02"]
    built = report.build(results, evidence, coverage.of_run(plan, "standard", results, evidence))
    assert (built["verdict"], built["ok"], cleared(evidence, required, results)) == ("partial", True, ["gpu02"])
