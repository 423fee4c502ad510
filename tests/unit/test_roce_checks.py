"""The RoCE checks, on what the collectors gather from made-up nodes."""

import re
from types import SimpleNamespace

import pytest
from roce_evidence import FAULTS, NAMES, PART, PORT, Rails
from roce_site import ROCE
from sites import edited, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.node.probes import ping

EMULATED = ROCE + "targets: {rail_gbits_s: 0.02, rail_latency_us: 20000}\n"


@pytest.fixture(scope="module", params=["gpu[01-02]", "gpu[01-09]"])
def plan(request, tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), edited("gpu[01-02]", request.param, text=ROCE))


def test_sound_rails_pass_and_every_port_is_loaded_with_its_own_gid(plan):
    rails = Rails(plan)
    assert {result.status for result in rails.results()} == {Status.PASS}
    jobs = [(host, job) for host, name, given in rails.calls if name == "perftest" for job in given["jobs"]]
    assert {host for host, job in jobs if job["timed"]} == set(plan.hosts)
    assert {(job["device"], *job["options"]) for _, job in jobs} == {
        ("mlx5_0", "--gid-index=3", "--tclass=106"),
        ("mlx5_1", "--gid-index=5", "--tclass=106"),
    }


@pytest.mark.parametrize(("spoil", "check", "part", "code"), FAULTS, ids=[fault[-1] for fault in FAULTS])
def test_a_fault_is_one_finding_with_its_part(plan, spoil, check, part, code):
    rails = Rails(plan)
    spoil(rails)
    assert rails.findings() == [(part, code)]
    assert {result.check for result in rails.results() if result.status is Status.FAIL} == {check}


def test_a_host_that_was_left_out_of_the_load_is_named(plan):
    rails = Rails(plan)
    rails.switch_mtu[PORT] = 1500
    assert rails.result("roce-bandwidth").message.endswith("Not measured: gpu01")


def test_a_rail_that_fails_on_every_host_is_one_part(plan):
    rails = Rails(plan)
    rails.switch_mtu = {(host, 1): 1500 for host in plan.hosts}
    rails.slow = {(host, 1): 0 for host in plan.hosts}
    assert rails.findings() == [("rail 1", "roce.path_mtu"), ("rail 1", "fabric.slow_switch")]


@pytest.mark.parametrize("us", [50, 1e7])
def test_a_slow_rail_that_is_late_too_is_one_finding(plan, us):
    rails = Rails(plan)
    rails.slow[PORT], rails.latency_us[PORT] = 100, us
    assert (rails.findings(), rails.result("roce-latency").status) == ([(PART, "fabric.slow_rail")], Status.FAIL)


@pytest.mark.parametrize("seed", range(12))
def test_with_the_sites_own_floor_noise_blames_nobody_and_a_slow_rail_is_still_named(tmp_path, seed):
    rails = Rails(plan_of(tmp_path, EMULATED), gbits_s=0.045, noise=0.3, seed=seed)
    assert rails.findings() == []
    host = list(rails.plan.hosts)[seed % 3]
    rails.slow[host, 1] = 0.004
    assert rails.findings() == [(f"{host} rail 1", "fabric.slow_rail")]


def test_with_two_hosts_neither_end_is_blamed_alone(tmp_path):
    rails = Rails(plan_of(tmp_path, edited("gpu[01-02]", "gpu[01]", text=ROCE)))
    rails.switch_mtu[PORT] = 1500
    assert rails.findings() == [("gpu01 rail 1 to mgmt1 rail 1", "roce.path_mtu")]


def test_routed_rails_need_their_gateways_and_are_pinged_across(tmp_path):
    routed = "[{cidr: 10.77.10.0/24, gateway: 10.77.10.1}, {cidr: 10.77.11.0/24, gateway: 10.77.11.1}]"
    rails = Rails(plan_of(tmp_path, edited("[10.77.10.0/24, 10.77.11.0/24]", routed, text=ROCE)))
    assert sum(each["from"][1] != each["to"][1] for each in rails.evidence()["roce-paths"]["pings"]) == 8
    rails.edits["mgmt1"] = {"routes": [route for route in rails._roce("mgmt1")["routes"] if "gateway" not in route]}
    assert "has no route by 10.77.10.1" in rails.result("roce-ports").message


def test_a_driver_without_dcb_is_no_pass(plan):
    rails = Rails(plan)
    rails.edits["mgmt1", 0] = {"flow_control": None}
    assert rails.result("roce-flow-control").status is Status.NOT_APPLICABLE
    rails.edits["mgmt1", 0] = {"flow_control": {"error": "dcb is not installed"}}
    assert rails.result("roce-flow-control").status is Status.ERROR


@pytest.mark.parametrize(
    ("probe", "checks"), [("roce", NAMES), ("ping", ["roce-paths"]), ("perftest", ["roce-bandwidth", "roce-latency"])]
)
def test_a_probe_that_fails_is_an_error(plan, probe, checks):
    rails = Rails(plan)
    rails.answers[probe] = {"error": "it gave no answer"}
    assert {result.check for result in rails.results() if result.status is Status.ERROR} == set(checks)


def test_one_latency_that_is_missing_is_an_error(plan):
    rails = Rails(plan)
    rails.latency_us[PORT] = 1e7
    assert rails.result("roce-latency").status is Status.ERROR


@pytest.mark.parametrize("check", ["roce-paths", "roce-bandwidth", "roce-latency"])
def test_a_port_that_was_never_tried_is_an_error(plan, check):
    def others(runs):
        return [run for run in runs if ["gpu01", "rail 1"] not in (run["from"], run["to"])]

    evidence = Rails(plan).evidence()
    evidence["roce-paths"]["pings"] = others(evidence["roce-paths"]["pings"])
    evidence["roce-load"]["rounds"] = list(map(others, evidence["roce-load"]["rounds"]))
    result = CHECKS[check].run(plan, evidence, "roce")
    assert (result.status, result.message.endswith(f"of {PART}")) == (Status.ERROR, True)


def test_a_run_that_failed_is_told_as_that_and_not_as_a_rate(plan):
    rails = Rails(plan)
    rails.slow[PORT] = 0
    message = rails.result("roce-bandwidth").message
    assert ("flows through it (no data moved)" in message, "%" in message) == (True, False)


def test_no_evidence_is_an_error(plan):
    assert {CHECKS[name].run(plan, {}, CHECKS[name].parts(plan)[0]).status for name in NAMES} == {Status.ERROR}


@pytest.mark.parametrize(("first", "reported", "runs"), [(25, 25, 1), (24, 25, 2), (20, 20, 1)])
def test_only_a_single_lost_ping_gets_a_second_try(monkeypatch, first, reported, runs):
    sizes = []

    def run(command, **_):
        sizes.append(size := command[command.index("-s") + 1])
        received = first if sizes.count(size) == 1 else 25
        return SimpleNamespace(stdout=f"25 packets transmitted, {received} received", stderr="")

    monkeypatch.setattr(ping.subprocess, "run", run)
    (output,) = ping.main([{"interface": "x", "source": "a", "target": "b"}], 4200, 106)["outputs"]
    assert (f" {reported} received" in output["large"], sizes.count("4172")) == (True, runs)


def test_a_port_with_no_gid_is_told_how_to_get_one(plan):
    rails = Rails(plan)
    rails.edits[PORT] = {"gid": None}
    result = CHECKS["roce-ports"].run(plan, rails.evidence(), "gpu01")
    assert re.search("mlx5_1 has no GID of RoCE v2 .* If there is no GID, ", str(result))
