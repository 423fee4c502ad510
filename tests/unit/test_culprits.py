"""The search for slow parts, on the model. benchmarks/culprits.py runs it at full size."""

import random

import pytest
from fabric_evidence import A1, CABLE, SITE, Fabric
from sites import edited, plan_of
from support import bandwidth_model as model
from support.fault_scenarios import SHAPES, trial_site

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.fabric import rounds
from rackwright.fabric.routes import Part
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate


@pytest.mark.parametrize("shape", SHAPES)
def test_each_kind_of_part_is_told_from_the_others_and_no_flow_crowds_another(tmp_path, shape):
    routes = model.modelled_routes(trial_site(tmp_path, *SHAPES[shape], nodes=52).wiring)
    chance, parts = random.Random(1), model.used_parts(routes)
    sound = model.run_search(routes, {}, chance)
    assert (sound.findings, sound.rounds) == (0, len(rounds.sweeps(routes)))
    for pairs in rounds.sweeps(routes):
        assert (
            min(rate / routes.line_rate(flow) for flow, rate in model.measure(routes, pairs, {}, chance).items()) > 0.85
        )
    for kind in parts:
        part = chance.choice(parts[kind])
        assert model.run_search(routes, {part: 0.4 if "HDR100" in shape else 0.85}, chance).named == {part}, kind


def test_an_uplink_is_found_though_its_first_partner_sat_under_a_slower_leaf(tmp_path):
    routes = model.modelled_routes(
        trial_site(tmp_path, "dgx-h100", "speed: ndr, switch_ports: 48, rail_optimised: true", 96).wiring
    )
    path = routes.path(routes.flows(rounds.sweeps(routes)[1][0])[0])
    faults = {routes.cable(path[1]): 0.8, Part("switch", path[-1].device): 0.5}
    assert model.run_search(routes, faults, random.Random(1)).named == set(faults)


def spoilt(monkeypatch, share, rounds_spoilt):
    """Slow one flow of the second round, whose parts all do well in the first. Return a list that will hold it."""
    measure, chosen, calls = model.measure, [], []

    def measured(*arguments):
        rates = measure(*arguments)
        calls.append(rates)
        if len(calls) == 2:
            chosen.append(next(flow for flow in rates if flow not in calls[0]))
        if chosen and chosen[0] in rates and len(calls) - 2 < rounds_spoilt:
            rates[chosen[0]] *= share
        return rates

    monkeypatch.setattr(model, "measure", measured)
    return chosen


@pytest.mark.parametrize(("share", "words"), [(0.3, "Gb/s at best, below the target"), (0, "ib_write_bw failed")])
def test_a_flow_that_stays_slow_is_named_though_no_part_explains_it(tmp_path, monkeypatch, share, words):
    chosen = spoilt(monkeypatch, share, 100)
    (cause,) = Fabric(plan_of(tmp_path, SITE)).result("rail-bandwidth").causes
    assert (cause.part, cause.code) == ("{} to {}".format(*chosen[0]), "fabric.slow_path")
    assert words in cause.message


def test_a_flow_that_was_slow_once_is_cleared_only_by_a_healthy_repeat(tmp_path, monkeypatch):
    spoilt(monkeypatch, 0.3, 1)
    fabric = Fabric(plan_of(tmp_path, SITE))
    evidence = fabric.evidence()
    assert CHECKS["rail-bandwidth"].run(fabric.plan, evidence, "compute").status is Status.PASS
    evidence["rails/compute"]["rounds"].pop()
    assert CHECKS["rail-bandwidth"].run(fabric.plan, evidence, "compute").code == "fabric.slow_path"


def test_an_uplink_is_named_by_both_its_ends(tmp_path):
    fabric = Fabric(
        plan_of(
            tmp_path,
            edited("gpu[01-04]", "gpu[01-24]", "capacity: 8", "capacity: 24", "per_rack: 4", "per_rack: 12", text=SITE),
        )
    )
    fabric.slow = {Part("cable", "leaf01", 9): 0.7}
    (cause,) = fabric.result("rail-bandwidth").causes
    assert (cause.part, cause.code) == ("cable leaf01 port 9 to spine01 port 1", "fabric.slow_uplink")


def test_a_cable_that_the_audit_found_narrow_is_one_finding(tmp_path):
    fabric = Fabric(plan_of(tmp_path, SITE))
    fabric.net.plug(A1, End("leaf01", 1), LinkRate(1, "hdr"))
    fabric.slow = {Part("cable", *A1): 0.25}
    assert (fabric.result("rail-bandwidth").code, fabric.findings()) == ("fabric.width", [(CABLE, "fabric.width")])


def test_with_two_nodes_the_finding_says_what_it_cannot_tell_apart(tmp_path):
    fabric = Fabric(plan_of(tmp_path, edited("gpu[01-04]", "gpu[01-02]", text=SITE)))
    fabric.slow = {Part("cable", *A1): 0.7}
    assert "No pair can tell it from" in fabric.result("rail-bandwidth").message


def test_a_fabric_on_which_nothing_moved_does_not_pass(tmp_path):
    fabric = Fabric(plan_of(tmp_path, SITE))
    fabric.slow = {Part("switch", name): 0 for name in fabric.net.switches}
    assert fabric.findings() == [("compute", "evidence.missing")]
