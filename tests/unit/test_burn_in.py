"""The burn-in's collector and its check, on made-up nodes."""

import json
from dataclasses import asdict
from itertools import pairwise
from types import SimpleNamespace

import pytest
from evidence import SITE, fio, healthy
from gpu_evidence import SLOTS, query, xid
from job_evidence import computed
from sites import SHEET, plan_of

from rackwright.acceptance import folder, levels
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.collect import STEPS, collect, collector
from rackwright.acceptance.collect.burn_in import BrokenOffError
from rackwright.acceptance.collect.burn_in_round import pairs_of
from rackwright.acceptance.collect.scope import ALL
from rackwright.acceptance.report import timeline
from rackwright.base.errors import UsageError
from rackwright.lab.stand_ins.perftest import table
from rackwright.node.probes.burn_in import gpu_faults
from rackwright.node.readers import nvidia_smi
from rackwright.plan import burn_in, make_plan

NODES, ROUNDS = ("gpu01", "gpu02", "gpu03", "gpu04"), 6
HOT = {"code": "gpu.throttled", "at": "0000:1c:00.0", "what": "is throttled", "times": [0, 55]}


class Cluster:
    """``events`` has what happens to a node in a round: (kind, node, round)."""

    def __init__(self, plan, *events):
        self.sound, self.events, self.round, self.loaded = healthy(plan), set(events), 1, []
        for host in plan.in_service():
            facts = self.sound[f"facts/{host.name}"]
            facts |= {
                "boot_id": "first",
                "hcas": {name: port | {"active": True, "port": 1} for name, port in facts["hcas"].items()},
            }
        self.addresses, self.lacking = dict.fromkeys(NODES, "a"), {}
        self.plan = plan

    def has(self, kind, host):
        return (kind, host, self.round) in self.events

    def boot_id(self, host):
        return "" if self.has("offline", None) else "second" if self.has("reboot", host) else "first"

    def start(self, hosts, wait_s=0):
        return {}

    def run(self, commands):
        if self.has("kill", None):
            raise KeyboardInterrupt
        self.loaded.append(sorted(commands))
        changes = {"wrong": {"bf16": {"differing": 1}}, "slow": {"bf16": {"rate": 400}}}
        return {h: computed(**next((c for kind, c in changes.items() if self.has(kind, h)), {})) for h in commands}

    def probe(self, host, name, limit_s, /, **given):
        if name == "burn_in":
            return {"samples": 12, "temperature_c": 70, "clock_mhz": 1900, "faults": [HOT] * self.has("hot", host)}
        if name == "perftest":
            servers = {job["server"] for job in given["jobs"]}
            pair = [host, *(h for h in NODES if str(self.plan.hosts[h].addresses["management"]) in servers)]
            share = 0.5 if any(self.has("rail", h) for h in pair) else 1
            return {"outputs": [{"ib_write_bw": table("ib_write_bw", share, 1)}] * len(given["jobs"])}
        if name == "signs":
            return self.sound[f"signs-after/{host}"]
        return {"output": fio()} if given.get("step") == "read" else {}


@pytest.fixture
def burn(tmp_path, monkeypatch):
    plan = make_plan(levels.adjusted(plan_of(tmp_path, SITE, SHEET).site, "burn-in", ROUNDS / 60))

    def run(*events, description=""):
        cluster = Cluster(plan, *events)
        cluster.round += len(list(tmp_path.glob("evidence/burn-in-rounds/*")))
        monkeypatch.setattr(collector, "Remote", lambda site: cluster)
        monkeypatch.setattr(collector, "scheduler_of", lambda *_: SimpleNamespace(busy=dict))
        for step in STEPS.keys() - {"burn-in"}:
            own = {key: entry for key, entry in cluster.sound.items() if key.partition("/")[0] == step}
            monkeypatch.setitem(STEPS, step, lambda _, own=own: own)

        def progress(line):
            cluster.round += " is done" in line

        gathering = collector.Collector(plan.site, plan, ALL, progress)
        gathering.launcher, gathering.facts = (
            cluster,
            {h.name: cluster.sound[f"facts/{h.name}"] for h in plan.in_service()},
        )
        collect(gathering, CHECKS["burn-in"].probes, tmp_path / "evidence", "burn-in", description)
        evidence = folder.load(tmp_path / "evidence", "small")
        return {host: CHECKS["burn-in"].run(plan, evidence, host) for host in NODES}, cluster, evidence

    return run


def codes(results):
    assert {result.status for result in results.values() if not result.code} == {Status.PASS}
    return {host: result.code for host, result in results.items() if result.code}


def test_sound_nodes_pass_after_the_whole_time(burn):
    results, cluster, _ = burn()
    assert (codes(results), len(cluster.loaded), results["gpu01"].measured) == ({}, ROUNDS, {"duration_s": 60 * ROUNDS})


def test_a_node_that_nothing_loads_does_not_pass(burn, monkeypatch):
    _, cluster, evidence = burn()
    monkeypatch.setattr("rackwright.acceptance.checks.burn_in.expected_loads", lambda *_: [])
    result = CHECKS["burn-in"].run(cluster.plan, evidence, "gpu01")
    assert result.status is Status.NOT_APPLICABLE
    assert "nothing loaded it" in result.left_out


@pytest.mark.parametrize(
    ("events", "code"),
    [
        ([("hot", 2)], "gpu.throttled"),
        ([("wrong", 2)], "gpu.wrong_result"),
        ([("reboot", 2)], "host.unreachable"),
        ([("slow", 1), ("slow", 2)], "gpu.slow_matmul"),
        ([("rail", 1), ("rail", 2)], "fabric.slow_rail"),
    ],
)
def test_a_node_that_fails_drops_out_and_the_others_go_on(burn, events, code):
    results, cluster, _ = burn(*((kind, "gpu02", number) for kind, number in events))
    assert codes(results) == {"gpu02": code}
    assert ["gpu02" in hosts for hosts in cluster.loaded] == [True] * 2 + [False] * (ROUNDS - 2)


def test_one_slow_round_is_noise(burn):
    assert codes(burn(("slow", "gpu02", 1), ("slow", "gpu02", 3), ("rail", "gpu03", 2))[0]) == {}


@pytest.mark.parametrize(("event", "error"), [("kill", KeyboardInterrupt), ("offline", BrokenOffError)])
def test_it_goes_on_after_the_last_whole_round_and_forgets_no_fault(burn, event, error):
    with pytest.raises(error):
        burn(("hot", "gpu02", 1), (event, None, 3))
    with pytest.raises(UsageError, match="differs from it in the site's description"):
        burn(description="another")
    results, cluster, evidence = burn()
    assert (codes(results), cluster.loaded) == (
        {"gpu02": "gpu.throttled"},
        [["gpu01", "gpu03", "gpu04"]] * (ROUNDS - 2),
    )
    plotted = timeline.of(evidence, {"results": [asdict(result) for result in results.values()]})
    assert (plotted["resumed_s"], list(plotted["series"]["temperature_c"]["failed"])) == ([120], ["gpu02"])
    json.dumps(timeline.charts(plotted))


def test_a_reboot_while_the_controller_is_lost_is_found(burn):
    with pytest.raises(KeyboardInterrupt):
        burn(("kill", None, 3))
    assert codes(burn(("reboot", "gpu03", 3))[0]) == {"gpu03": "host.unreachable"}


def test_fewer_hours_than_asked_for_are_no_pass(burn, tmp_path):
    longer = make_plan(levels.adjusted(plan_of(tmp_path, SITE, SHEET).site, "burn-in", 1))
    assert "less than the burn-in's 1 h" in CHECKS["burn-in"].run(longer, burn()[2], "gpu01").left_out


@pytest.mark.parametrize("count", range(3, 10))
def test_no_pair_meets_in_two_rounds_running(count):
    hosts = list(map(str, range(count)))
    rounds = [{frozenset(pair) for pair in pairs_of(hosts, number)} for number in range(2 * count)]
    assert all(first.isdisjoint(second) for first, second in pairwise(rounds))
    assert all(2 * sum(any(host in pair for pair in one) for one in rounds) >= len(rounds) for host in hosts)


@pytest.mark.parametrize(
    ("hours", "rounds", "seconds"), [(1 / 3, 20, 60), (4, 100, 144), (72, 432, 600), (0.01, 1, 36)]
)
def test_hours_are_cut_into_rounds(tmp_path, hours, rounds, seconds):
    plan = make_plan(levels.adjusted(plan_of(tmp_path).site, "burn-in", hours))
    assert (burn_in.rounds(plan), burn_in.round_s(plan)) == (rounds, seconds)


def test_a_sample_names_a_lost_gpu_a_hot_one_and_an_xid():
    hot = {"clocks_event_reasons/clocks_event_reason_hw_slowdown": "Active"}
    listed = nvidia_smi.read_xml(query(hot, without=2)["text"]).figures["gpus"]
    found = {(code, pci) for code, pci, _ in gpu_faults(listed, SLOTS, xid(119)[0])}
    assert found == {("gpu.throttled", SLOTS[1]), ("gpu.missing", SLOTS[2]), ("gpu.xid", SLOTS[1])}
