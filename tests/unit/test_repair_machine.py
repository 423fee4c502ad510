"""The repair service's loop and state machine, on a made-up cluster."""

from collections import Counter

import pytest
from repair_model import GPUS, Model

from rackwright.acceptance.checks import codes
from rackwright.operations.monitoring import alerts
from rackwright.operations.repair import causes, idle, machine, remedies
from rackwright.operations.repair.world import DAY_S, WEEK_S, Fault, Member, Outcome, Record, Seen, State, World

A, B, C = "gpu0001", "gpu0002", "gpu0013"


def states(model, name=A):
    return [record.state.value for _, node, record in model.database.events if node == name]


def shown(model, metric):
    return [labels for name, labels, _ in model.loop.samples() if name == metric]


def test_a_fault_that_a_reset_clears_ends_with_the_node_back():
    (model := Model()).fail(A, "gpu.ecc", "gpu-reset")
    model.run(8)
    assert states(model) == ["quarantined", "draining", "repairing", "validating", "healthy"]
    assert (model.count, list(model.loop.samples())) == ({"gpu-reset": 1, "returned": 1}, [])


def test_each_remedy_is_tried_once_and_then_a_person_is_told():
    (model := Model()).fail(A, "gpu.ecc")
    model.run(40)
    assert (model.servers[A].sent, model.state(A)) == (["gpu-reset", "reboot", "power-cycle"], State.WAITING)
    assert shown(model, "repair_waiting") == [
        {"node": A, "cause": "gpu.ecc: no remedy is left after gpu-reset, reboot, power-cycle"}
    ]


@pytest.mark.parametrize(
    ("faults", "tried", "has_bmc", "remedy"),
    [
        (["gpu.ecc", "gpu.xid"], [], True, "reboot"),
        (["gpu.ecc", "gpu.memory_failed"], [], True, None),
        (["gpu.slow_matmul"], [], True, None),
        (["gpu.missing", "host.gpus"], ["reboot"], True, "power-cycle"),
        (["gpu.missing"], ["reboot"], False, None),
        (["storage.unmounted"], ["restart"], True, "reboot"),
        (["storage.unmounted"], ["restart", "reboot"], True, None),
    ],
)
def test_the_remedy_follows_from_all_codes(faults, tried, has_bmc, remedy):
    assert remedies.next_remedy(faults, tried, has_bmc) == remedy


def test_every_alert_that_cordons_has_its_remedies_and_every_restart_its_service():
    rules = [rule for group in alerts.rules("docs", repairs=True)["groups"] for rule in group["rules"]]
    cordoning = {rule["labels"]["code"] for rule in rules if "cordon" in rule["labels"]}
    assert cordoning - {"repair.test_failed"} <= remedies.REMEDIES.keys() <= codes.REMEDIES.keys()
    assert {code for code, own in remedies.REMEDIES.items() if "restart" in own} == remedies.SERVICES.keys()


def test_a_job_that_can_finish_is_waited_for_and_only_one_that_must_hold_the_lost_gpu_is_requeued():
    model = Model(16)
    model.servers[A].jobs, model.servers[C].jobs = {"all": range(GPUS)}, {"half": range(4, GPUS)}
    for name in (A, C):
        model.fail(name, "gpu.missing", "reboot")
    model.run(20)
    assert (model.state(A), model.state(C), model.count["requeued"]) == (State.HEALTHY, State.DRAINING, 1)
    model.run(2, seconds=4 * DAY_S)
    assert (model.state(C), model.servers[C].sent) == (State.WAITING, [])


def test_a_node_that_fails_again_within_a_week_stays_out():
    model = Model()
    for pause_s, end in ((0, State.HEALTHY), (WEEK_S, State.HEALTHY), (WEEK_S - DAY_S, State.WAITING)):
        model.now += pause_s
        model.fail(A, "gpu.ecc", "gpu-reset")
        model.run(10)
        assert model.state(A) is end
    assert (model.count["gpu-reset"], model.servers[A].has_evidence) == (2, True)


def test_a_fault_that_has_ended_by_itself_needs_only_a_validation():
    (model := Model()).fail(A, "storage.unmounted")
    model.run(1)
    model.servers[A].fault = None
    model.run(6)
    assert (states(model)[-2:], model.count) == (["validating", "healthy"], {"returned": 1})


def test_a_switch_stops_all_repairs_with_one_alert_and_its_nodes_return_without_a_remedy():
    model = Model(16, budget=4)
    for name in (A, B):
        model.fail(name, "fabric.missing", switch="leaf03")
    model.fail(C, "gpu.ecc", "gpu-reset")
    model.run(10)
    assert (shown(model, "repair_stopped"), model.count) == ([{"cause": "fabric.missing at the switch leaf03"}], {})
    assert shown(model, "repair_handled") == [{"node": name} for name in sorted({A, B})]
    model.servers[A].fault = model.servers[B].fault = None
    model.run(15)
    assert model.count == {"gpu-reset": 1, "returned": 3}
    assert not model.database.stored[A].returned


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([("gpu.xid", 0, "")] * 10, None),
        ([("gpu.xid", 0, "")] * 11, "gpu.xid on many nodes"),
        ([("gpu.xid", 100 * number, "") for number in range(40)], None),
        ([("fabric.missing", 0, "a"), ("fabric.missing", 0, "b")], None),
        ([("fabric.missing", 0, "a"), ("fabric.missing", 1000, "a")], None),
        ([("fabric.missing", 0, "a")] * 30, "fabric.missing at the switch a"),
        ([("fabric.missing", 0, switch) for switch in "ab" * 15], "fabric.missing on many nodes"),
        ([("host.unreachable", 0, "")] * 16, "host.unreachable in the rack r0"),
    ],
)
def test_like_faults_at_once_have_one_cause(faults, cause):
    members = {f"n{number}": Member("h100", 8, True, f"r{number // 16}") for number in range(1024)}
    own = {f"n{n}": (Fault(code, since, "", switch),) for n, (code, since, switch) in enumerate(faults)}
    found = causes.find(members, {}, World(0, dict.fromkeys(members, Seen()), own))
    assert found == ({cause: set(own)} if cause else {})


@pytest.mark.parametrize(("managers", "sent"), [([A], []), ([A, B], []), ([A, C], ["reboot"])])
def test_a_subnet_manager_is_touched_only_while_its_standby_is_sound(managers, sent):
    model = Model(16, managers=[managers])
    model.fail(A, "link.flaps")
    model.fail(B, "gpu.memory_failed")
    model.run(15)
    assert (model.servers[A].sent, model.state(A)) == (sent, State.WAITING)


@pytest.mark.parametrize("rounds", range(1, 9))
def test_a_restart_at_any_step_loses_nothing_and_repeats_no_power_cycle(rounds):
    (model := Model()).fail(A, "host.unreachable", "power-cycle")
    model.run(rounds)
    model.restart()
    model.run(12)
    assert (model.state(A), model.count["power-cycle"], model.count["returned"]) == (State.HEALTHY, 1, 1)


def test_a_pause_that_comes_after_the_decision_still_keeps_the_remedy_back():
    (model := Model()).fail(A, "gpu.ecc", "gpu-reset")
    model.run(1)
    model.run(1, share=0)
    assert model.state(A) is State.REPAIRING
    model.database.reason = "paused"
    assert model.pending[0][0]() == {}
    model.run(5)
    assert (model.servers[A].sent, shown(model, "repair_handled")) == ([], [])
    model.database.reason = ""
    model.run(8)
    assert model.state(A) is State.HEALTHY


def test_a_validation_with_no_result_returns_no_node_and_costs_no_remedy(monkeypatch):
    (model := Model()).fail(A, "gpu.ecc", "gpu-reset")
    monkeypatch.setattr(model, "validate", lambda *_: {A: Outcome("unknown", "the API is down")})
    model.run(40)
    assert (model.state(A), model.servers[A].sent) == (State.WAITING, ["gpu-reset"])
    assert "no result 5 times: the API is down" in model.database.stored[A].note


def test_every_idle_node_is_tested_in_turn_and_one_that_fails_is_repaired():
    (model := Model(40, tests_idle_nodes=True)).fail(C, "gpu.nvlink", "gpu-reset", is_hidden=True)
    model.servers[A].jobs = {"job": range(1)}
    model.run(30)
    assert (model.count["tested"], model.count["gpu-reset"], model.state(C)) == (39, 1, State.HEALTHY)
    model.run(10, seconds=0.4 * DAY_S)
    assert model.count["tested"] == 39
    model.run(8, seconds=0.25 * DAY_S)
    assert model.count["tested"] == 78


@pytest.mark.parametrize("event", ["nothing", "a job waits", "a job starts", "a job ends", "a hold"])
def test_a_test_gives_way(event):
    model = Model(tests_idle_nodes=True)
    model.waiting, model.servers[A].jobs = {"over its quota"}, {"job": range(1)}
    model.run(3, share=0)
    assert len(model.database.loaded()) == 7
    model.waiting |= {"new"} if event == "a job waits" else set()
    model.servers[B].jobs = {"new": range(1)} if event == "a job starts" else {}
    model.servers[A].jobs = {} if event == "a job ends" else model.servers[A].jobs
    model.database.reason = "a playbook" if event == "a hold" else ""
    model.run(2)
    assert (model.count["gave way"], model.count["tested"]) == ((0, 7) if event == "nothing" else (1, 0))


def test_the_next_service_clears_the_loads_of_a_test_that_was_cut_off():
    (model := Model(tests_idle_nodes=True)).run(3, share=0)
    model.restart()
    model.run(6)
    assert (model.count["cleared"], model.count["tested"]) == (1, 8)


@pytest.mark.parametrize(
    ("rates", "share"),
    [
        ([100, 101, 99, 92, 91], 0.08),
        ([100, 101, 99, 100, 80], 0),
        ([100, 101, 99, 96, 96], 0),
        ([100, 90, 110, 85, 85], 0),
        ([100, 100, 80, 80], 0),
    ],
)
def test_a_decline_needs_two_slow_tests_and_a_steady_past(rates, share):
    assert idle.decline(rates) == pytest.approx(share)


def stirred(seed, rounds=500):
    managers = [["gpu0100", "gpu0200"], ["gpu0300"]]
    model = Model(1024, budget=6, managers=managers, tests_idle_nodes=True, seed=seed)
    model.kills = 0.05
    for _ in range(rounds):
        model.stir()
        model.run(1, share=0.6)
    return model


def test_no_rule_is_broken_on_1024_nodes_under_random_faults_restarts_and_operators():
    count = Counter()
    for seed in range(3):
        model = stirred(seed)
        model.kills, model.database.reason, model.shared = 0, "", set()
        for server in model.servers.values():
            server.jobs, server.by_person, server.fault = {}, False, None
        model.run(3 * sum(server.for_fault for server in model.servers.values()) + 20)
        assert {record.state for record in model.database.stored.values()} == {State.HEALTHY, State.WAITING}
        count += model.count
    killed = {f"killed while {state.value}" for state in State}
    assert {*remedies.ORDER, *killed, "requeued", "returned", "switch", "gave way", "cleared"} <= count.keys()


@pytest.mark.parametrize(
    ("target", "name", "value", "rule"),
    [
        (machine.Step, "_has_jobs", lambda *_: False, "a job that could finish"),
        (machine.Step, "_needed_by", lambda *_: None, "a subnet manager"),
        (machine, "WEEK_S", 0, "within a week"),
        (causes, "find", lambda *_: {}, "one cause"),
        (Record, "is_sent", False, "twice"),
    ],
)
def test_the_model_notices_a_machine_that_lacks_a_rule(monkeypatch, target, name, value, rule):
    monkeypatch.setattr(target, name, value)
    with pytest.raises(AssertionError, match=rule):
        list(map(stirred, range(3)))
