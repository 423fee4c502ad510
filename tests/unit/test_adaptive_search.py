"""The search where paths are unknown, on small models. benchmarks/culprits.py runs it at full size."""

import random

import pytest
from support import bandwidth_model as static
from support.adaptive_scenarios import Scenarios
from support.bisection import bisect
from support.fault_scenarios import SHAPES, trial_site

from rackwright.fabric.adaptive.routes import AdaptiveRoutes
from rackwright.fabric.adaptive.search import AdaptiveSearch
from rackwright.fabric.adaptive.tree import Tree
from rackwright.fabric.routes import Part
from rackwright.site.cables import End

ALL_SHAPES = SHAPES | {"two hosts to a leaf": ("dgx-h100", "speed: ndr, switch_ports: 32")}
THREE_LEVELS = "three levels, NDR, rails"


@pytest.fixture(scope="module")
def wirings(tmp_path_factory):
    return {
        name: trial_site(tmp_path_factory.mktemp("a"), *shape, nodes=37).wiring for name, shape in ALL_SHAPES.items()
    }


def searched(scenarios, faults, balance=False):
    return scenarios.search(scenarios.fabric.with_faults(faults, balance, random.Random(1)))


def named(search):
    return {each.part for each in search.culprits() if not each.other_causes}


@pytest.mark.parametrize("shape", ALL_SHAPES)
def test_a_healthy_fabric_gives_no_finding_and_every_port_is_judged(wirings, shape):
    search = searched(scenarios := Scenarios(wirings[shape]), {})
    assert (search.culprits(), search.unexplained()) == ([], {})
    assert {source for each in search.undisturbed() for source, _ in each} == set(scenarios.routes.lids)


@pytest.mark.parametrize("shape", SHAPES)
def test_nodes_and_rails_are_named_behind_a_slow_spine_which_is_not(wirings, shape):
    scenarios = Scenarios(wirings[shape])
    sought = {scenarios.parts["node"][3]: 0.8, scenarios.parts["rail"][100]: 0.85, scenarios.parts["rail"][203]: 0.5}
    faults = sought | {scenarios.parts["spine"][0]: 0.4}
    faulty = scenarios.fabric.with_faults(faults, False, random.Random(1))
    score = scenarios.score_search(faults, faulty, 8)
    assert (score.named_in_time, score.false, score.sets > 0) == (3, 0, True)


def test_what_a_slow_spine_keeps_two_nodes_from_showing_is_not_guessed(wirings):
    """One pair fills half of this leaf's uplinks, so the spine slows every flow to a third node."""
    scenarios = Scenarios(wirings["two hosts to a leaf"])
    rail = scenarios.parts["rail"][100]
    assert named(searched(scenarios, {rail: 0.85})) == {rail}
    culprits = searched(scenarios, {rail: 0.85, scenarios.parts["spine"][0]: 0.4}).culprits()
    (culprit,) = (each for each in culprits if each.part.kind != "spines")
    assert culprit.other_causes
    assert rail in (culprit.part, *culprit.other_causes)


def test_a_slow_core_blames_no_leaf_and_no_path(wirings):
    scenarios = Scenarios(wirings[THREE_LEVELS])
    search = searched(scenarios, {Part("switch", "core01"): 0.4})
    assert all(each.part.kind in ("uplinks", "spines") and each.part.port for each in search.culprits())
    assert (search.unexplained(), bool(search.culprits())) == ({}, True)


def test_a_slow_leaf_is_named_and_none_of_its_nodes(wirings):
    scenarios = Scenarios(wirings[THREE_LEVELS])
    search = searched(scenarios, {(leaf := scenarios.parts["leaf"][1]): 0.7})
    assert ([each.part for each in search.culprits()], search.unexplained()) == ([leaf], {})


def test_a_slow_uplink_is_named_as_the_set_that_it_is_in(wirings):
    scenarios = Scenarios(wirings[THREE_LEVELS])
    uplinks = Part("uplinks", scenarios.parts["leaf"][0].device, 0)
    (culprit,) = searched(scenarios, {Part("cable", *scenarios.routes.tree.ports[uplinks][2]): 0.5}).culprits()
    assert uplinks in (culprit.part, *culprit.other_causes)


@pytest.mark.parametrize("shape", ALL_SHAPES)
def test_routing_that_is_static_after_all_gives_no_false_finding(wirings, shape):
    truth, chance = static.modelled_routes(wirings[shape]), random.Random(1)
    faults = {Part("node", "gpu0005"): 0.8, Part("cable", *truth.rails["gpu0020"][3]): 0.8}
    search = AdaptiveSearch(AdaptiveRoutes(truth.rails, truth.peer, truth.gbits_s, truth.lids, truth.tables))
    while pairs := search.next_pairs():
        search.record(static.measure(truth, pairs, faults, chance))
    assert (named(search), len(search.culprits()), search.unexplained()) == (set(faults), 2, {})


def disturbed(wiring, slow):
    """Search a healthy fabric. ``slow`` takes the round's number and its flows, and lists those at half rate."""
    scenarios = Scenarios(wiring)
    faulty, search = scenarios.fabric.with_faults({}, True, random.Random(1)), AdaptiveSearch(scenarios.routes)
    while pairs := search.next_pairs():
        rates = faulty.rates(flow for pair in pairs for flow in scenarios.routes.flows(pair))
        search.record(rates | {flow: rates[flow] / 2 for flow in slow(search, list(rates)) if flow in rates})
    return search


def last_sweep(search):
    return [flow for pair in search.sweeps()[-1] for flow in search.routes.flows(pair)]


@pytest.mark.parametrize("count", [1, 1000])
def test_flows_that_others_slowed_once_are_cleared_by_a_repeat(wirings, count):
    def once(search, flows):
        return flows[:count] if len(search.rounds) == len(search.sweeps()) - 1 else []

    search = disturbed(wirings[THREE_LEVELS], once)
    assert (search.culprits(), search.unexplained(), len(search.rounds)) == ([], {}, len(search.sweeps()) + 1)


def test_one_flow_that_stays_slow_across_the_uplinks_is_a_slow_path(wirings):
    search = disturbed(wirings[THREE_LEVELS], lambda search, _: last_sweep(search)[:1])
    assert (search.culprits(), list(search.unexplained())) == ([], last_sweep(search)[:1])


def test_a_switch_that_joins_no_leaves_adds_no_room():
    cables = [("leaf1", "spine1"), ("leaf2", "spine1"), ("leaf1", "spine2"), ("storage", "spine1"), ("leaf3", "spine3")]
    links = {End(a, n): End(b, n) for n, cable in enumerate(cables) for a, b in (cable, cable[::-1])}
    tree = Tree(links, ["leaf1", "leaf2", "leaf3"])
    assert tree.ports[Part("uplinks", "leaf1", 0)] == [End("leaf1", 0)]
    assert [tree.switches[part] for part in tree.between("leaf1", "leaf2")] == [["leaf1"], ["leaf2"], ["spine1"]]
    assert (tree.apart("leaf1", "leaf1"), tree.apart("leaf1", "leaf3")) == ([], None)


def test_in_the_model_a_slow_uplink_costs_its_share_or_holds_up_all(wirings):
    scenarios = Scenarios(wirings[THREE_LEVELS])
    routes = scenarios.routes
    flows = [flow for pair in AdaptiveSearch(routes).sweeps()[-2] for flow in routes.flows(pair)]
    leaf = routes.leaf(flows[0][0])
    uplinks = routes.tree.ports[Part("uplinks", leaf, 0)]

    def rate(faults, balance):
        return scenarios.fabric.with_faults(faults, balance, random.Random(1)).rates(flows, unfairness=0)[flows[0]]

    fault = {Part("cable", *uplinks[0]): 0.5}
    assert rate(fault, True) / rate({}, True) == pytest.approx(1 - 0.5 / len(uplinks))
    assert rate(fault, False) / rate({}, False) == pytest.approx(0.5)


def test_bisection_names_several_nodes_in_as_many_rounds_as_it_halves():
    slow = {"5", "40", "41"}
    found = bisect([str(n) for n in range(64)], lambda groups: [not slow.isdisjoint(group) for group in groups])
    assert found == (dict.fromkeys(slow, 6), 6)
