"""The checks of a live fabric, on made-up evidence. tests/lab/test_faults.py runs them on collected evidence."""

from types import SimpleNamespace

import pytest
from evidence import as_older, judge
from fabric_evidence import A1, A2, B1, FAULTS, NO_LOGIN, SITE, SPLIT, Fabric, editing, leave_unsplit
from sites import plan_of
from support.bandwidth_model import modelled_routes

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.checks.rails import latencies
from rackwright.acceptance.collect.perftest import Load
from rackwright.fabric.culprits import Search
from rackwright.fabric.routes import Part
from rackwright.lab.stand_ins.perftest import table
from rackwright.site.cables import End


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE)


@pytest.fixture
def fabric(plan):
    return Fabric(plan)


def test_a_sound_fabric_passes_each_of_its_checks_whatever_its_old_errors_and_congestion(fabric):
    passed = {result.check for result in judge(fabric.plan, fabric.evidence()) if result.status is Status.PASS}
    assert passed >= {fault[1] for fault in FAULTS}
    assert fabric.findings() == []


@pytest.mark.parametrize(("spoil", "check", "part", "code"), FAULTS, ids=[fault[-1] for fault in FAULTS])
def test_one_cause_gives_one_finding(tmp_path, fabric, spoil, check, part, code):
    fabric = Fabric(plan_of(tmp_path, SPLIT)) if spoil is leave_unsplit else fabric
    spoil(fabric)
    assert fabric.findings() == [(part, code)]
    assert (check, code) in {(result.check, result.code) for result in judge(fabric.plan, fabric.evidence())}


def test_a_host_that_is_off_is_one_finding_and_no_missing_cable(fabric):
    fabric.net.pull_all("gpu03")
    fabric.edit("facts/gpu03", {"error": "cannot be reached", "code": "host.unreachable"})
    assert fabric.findings() == [("gpu03", "host.unreachable")]


def test_a_dead_switch_is_not_also_blamed_for_its_login_and_the_routing(fabric):
    fabric.net.pull_all("leaf01")
    fabric.edit("switches/leaf01", NO_LOGIN)
    fabric.edit("facts/mgmt1", "routing", "compute", "updn")
    assert fabric.findings() == [("leaf01", "fabric.dead_switch")]


@pytest.mark.parametrize(
    ("check", "spoil"),
    [
        ("link-errors", editing("counters-after/compute", "output", "")),
        ("partitions", editing("fabric/compute", "pkeys", {})),
        ("routing", editing("facts/mgmt1", "routing", {})),
        ("cabling", editing("fabric/compute", {"error": "ibnetdiscover is missing"})),
    ],
)
def test_no_answer_is_no_pass(fabric, check, spoil):
    spoil(fabric)
    assert fabric.result(check).status is Status.ERROR


def test_ports_that_a_wrong_cable_leaves_with_no_route_are_no_finding_of_their_own(fabric):
    next(case for case in FAULTS if case[-1] == "fabric.extra")[0](fabric)
    fabric.edit("counters-after/compute", "output", "")
    fabric.edit("fabric/compute", "pkeys", {})
    assert [code for _, code in fabric.findings()] == ["fabric.extra"]
    assert {fabric.result(check).status for check in ("link-errors", "partitions")} == {Status.NOT_APPLICABLE}


def test_an_external_subnet_manager_may_run_anywhere_but_needs_a_standby(tmp_path):
    fabric = Fabric(plan_of(tmp_path, SITE + "layers: {subnet_manager: external}"))
    fabric.managers = {End("spine01", 0): "master", A1: "standby"}
    assert (fabric.findings(), fabric.result("routing").status) == ([], Status.NOT_APPLICABLE)
    del fabric.managers[A1]
    assert fabric.findings() == [("compute", "fabric.no_standby")]


SLOW = End("gpu03", "mlx5_1")


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        (A1, A2, "fabric.swapped"),
        (SLOW, End("gpu04", "mlx5_1"), "fabric.swapped"),
        (A1, B1, "fabric.wrong_rail"),
        (End("leaf01", 9), End("leaf02", 16), "fabric.swapped"),
    ],
)
def test_one_run_names_both_a_swapped_pair_and_a_slow_rail(fabric, first, second, code):
    fabric.net.swap(first, second)
    assert ([code for _, code in fabric.findings()], fabric.result("rail-bandwidth").status) == ([code], Status.PASS)
    fabric.slow[Part("cable", *SLOW)] = 0.7
    assert fabric.findings()[1:] == [(f"cable {SLOW} to {fabric.net.links[SLOW][0]}", "fabric.slow_rail")]


@pytest.mark.parametrize("check", ["rail-bandwidth", "rail-latency"])
@pytest.mark.parametrize("hosts", [4, 3], ids=["a port", "a host"])
def test_what_was_never_tried_is_an_error(fabric, check, hosts):
    evidence, untried = fabric.evidence(), {End("gpu04", "mlx5_1"), *[End("gpu04", "mlx5_0")] * (hosts == 3)}
    entry = evidence["rails/compute"]
    entry["rounds"] = [
        [run for run in each if untried.isdisjoint((run["from"], run["to"]))] for each in entry["rounds"]
    ]
    entry["hosts"] = entry["hosts"][:hosts]
    result = CHECKS[check].run(fabric.plan, evidence, "compute")
    assert (result.status is Status.PASS, "gpu04" in result.message) == (False, True)
    assert CHECKS["rail-bandwidth"].run(fabric.plan, evidence, "compute").status is Status.ERROR


def test_a_port_with_no_cable_is_left_out_and_is_no_second_finding(fabric):
    fabric.net.pull(A1)
    result = fabric.result("rail-bandwidth")
    assert (result.status, f"no flow tried {A1}" in result.left_out) == (Status.NOT_APPLICABLE, True)


def test_a_small_mtu_is_named_by_its_port(fabric):
    evidence = fabric.evidence()
    for run in (run for each in evidence["rails/compute"]["rounds"] for run in each if A1 in (run["from"], run["to"])):
        run["ib_write_bw"] = run["ib_write_bw"].replace("4096[B]", "2048[B]")
    causes = CHECKS["rail-bandwidth"].run(fabric.plan, evidence, "compute").causes
    assert [(cause.part, cause.code) for cause in causes] == [(str(A1), "fabric.mtu")]


def test_with_an_odd_number_of_hosts_every_port_is_timed(tmp_path):
    plan = plan_of(tmp_path, SITE + "nodes: {gpu04: {state: maintenance}}")
    routes = modelled_routes(plan.wiring)
    routes.rails = {host: ends for host, ends in routes.rails.items() if host != "gpu04"}

    def probe(_host, _name, _limit, jobs, **_):
        tools = [["ib_write_bw", *["ib_write_lat"] * job["timed"]] for job in jobs]
        return {"outputs": [{tool: table(tool, 1, 1) for tool in each} for each in tools]}

    ports = {end: {"device": end.port, "port": 1} for ends in routes.rails.values() for end in ends}
    load = Load(SimpleNamespace(plan=plan, remote=SimpleNamespace(probe=probe)), ports)
    assert {end for flow in latencies(load.run(Search(routes), timed_rounds=1)) for end in flow} == set(ports)


def test_wrong_data_in_one_run_is_not_excused_by_the_others(fabric):
    evidence = fabric.evidence()
    evidence["rails/compute"]["rounds"].append([dict(evidence["rails/compute"]["rounds"][0][0])])  # A sound repeat.
    evidence["rails/compute"]["rounds"][0][0]["ib_write_bw"] += "VALIDATION: FAILED - 1 error(s)"
    result = CHECKS["rail-bandwidth"].run(fabric.plan, evidence, "compute")
    assert (result.status, "VALIDATION: FAILED" in result.message) == (Status.ERROR, True)


def test_two_dumps_in_one_file_are_refused(fabric):
    sound = fabric.evidence()["fabric/compute"]["dump"]
    fabric.net.pull(A1)
    fabric.edit("fabric/compute", "dump", fabric.evidence()["fabric/compute"]["dump"] + "\n" + sound)
    result = fabric.result("cabling")
    assert (result.status, "Give one dump" in result.message) == (Status.ERROR, True)


def test_a_measured_flow_that_a_cut_table_does_not_route_is_an_error(fabric):
    evidence = fabric.evidence()
    tables = evidence["rails/compute"]["tables"]
    tables["1"] = tables["1"][: tables["1"].rindex("04")]  # Up to the way to gpu04, on port 4.
    result = CHECKS["rail-bandwidth"].run(fabric.plan, evidence, "compute")
    assert (result.status, "give no way for 2 flows" in result.message) == (Status.ERROR, True), result.message


def test_evidence_from_before_the_second_standby_is_not_blamed_for_it(fabric):
    del fabric.managers[A1]
    assert fabric.findings() == [("gpu01", "fabric.no_standby")]
    assert CHECKS["subnet-managers"].run(fabric.plan, as_older(fabric.evidence()), "compute").status is Status.PASS
