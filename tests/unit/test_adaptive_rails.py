"""Validation finds out whether paths are known, and collects and judges the rails accordingly."""

import json
import os
import random
from types import SimpleNamespace

import pytest
from fabric_evidence import A1, CABLE, MASTER, SITE, STANDBY, TRUNK, UPLINK, Fabric
from sites import edited, plan_of
from support.adaptive_model import AdaptiveFabric

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.collect import rails
from rackwright.acceptance.collect.routing import why_paths_are_unknown
from rackwright.fabric.routes import Part
from rackwright.lab.stand_ins.perftest import table
from rackwright.node.probes import fabric as probe
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate

LARGER = edited("gpu[01-04]", "gpu[01-24]", "capacity: 8", "capacity: 24", "per_rack: 4", "per_rack: 12", text=SITE)
NO_TOOL = {"error": "smparquery is missing: install infiniband-diags"}
# The start of a QM8700's answer, from the HPC Advisory Council's page on adaptive routing.
AR_INFO = """\
op = ARInfo, dest = 136, rest =
-I- Getting ARInfo from lid=136
-I- ARInfo:
AR Status.........................Disabled
Is ARN Supported..................Yes
AR Fallback.......................Enabled
"""


def site(tmp_path, text=SITE, external=True, **infiniband):
    plan = plan_of(tmp_path, text + "".join(f"  {key}: {value}\n" for key, value in infiniband.items()))
    layers = plan.cluster.layers.model_copy(update={"subnet_manager": "external" if external else "managed"})
    object.__setattr__(plan, "cluster", plan.cluster.model_copy(update={"layers": layers}))
    return plan


def collector_of(fabric, answers):
    """Collects from the made-up evidence. ``answers`` has the fabric probe's, by what it is asked."""
    evidence = fabric.evidence()
    evidence["fabric/compute"] |= {"observer": "mgmt1", "port": {}}
    answers = {"tables": {"tables": evidence["rails/compute"]["tables"]}, "adaptive": NO_TOOL} | answers
    facts = {host: evidence[f"facts/{host}"] for host in fabric.plan.wiring.hosts}
    for end in (MASTER, STANDBY, A1):
        facts[end.device]["hcas"][end.port]["port_guid"] = hex(fabric.net.guid(end) + 1)

    def answer(_host, name, _limit, **asked):
        return {"obstacle": "no CUDA"} if name == "gpudirect" else answers[next(key for key in asked if key in answers)]

    remote = SimpleNamespace(probe=answer)
    return SimpleNamespace(
        plan=fabric.plan, gathered=evidence, facts=facts, remote=remote, load_obstacle=lambda _: None
    )


def reason(fabric, adaptive=NO_TOOL):
    collector = collector_of(fabric, {"adaptive": adaptive})
    return why_paths_are_unknown(collector, "compute", collector.gathered["fabric/compute"], [1, 2]) or ""


@pytest.mark.parametrize(
    ("settings", "answer", "words"),
    [
        ({}, NO_TOOL, "the subnet manager is not ours, and may route adaptively"),
        ({}, {"adaptive": [False, None]}, "the subnet manager is not ours, and may route adaptively"),
        ({}, {"adaptive": [False, True]}, "the switches report adaptive routing"),
        ({}, {"adaptive": [False, False]}, ""),
        ({"adaptive_routing": "false"}, NO_TOOL, ""),
        ({"adaptive_routing": "true", "external": False}, NO_TOOL, "infiniband.adaptive_routing is set"),
        ({"external": False}, NO_TOOL, ""),
    ],
)
def test_tables_are_trusted_only_where_routing_is_known_to_be_static(tmp_path, settings, answer, words):
    assert reason(Fabric(site(tmp_path, **settings)), answer) == words


def test_our_own_manager_counts_by_its_log_and_only_as_the_master(tmp_path):
    fabric = Fabric(site(tmp_path, external=False))
    fabric.edit("facts/mgmt1", "routing", "compute", "ar_updn")
    assert reason(fabric) == "ar_updn routes adaptively"
    fabric = Fabric(site(tmp_path, external=False, routing_engine="ar_ftree"))
    fabric.edit("facts/mgmt1", "routing", {})
    assert reason(fabric) == "ar_ftree routes adaptively"
    fabric.managers = {End("spine01", 0): "master", MASTER: "standby"}
    assert "not ours" in reason(fabric)


def test_the_probe_reads_smparquery(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "smparquery is missing" in probe.main({"device": "mlx5_0", "port": 1}, adaptive=[1])["error"]
    (tmp_path / "1").write_text(AR_INFO)
    (tmp_path / "2").write_text(AR_INFO.replace("Disabled", "Enabled"))
    (tmp_path / "smparquery").write_text(f"#!/bin/sh\ncat {tmp_path}/$6")
    (tmp_path / "smparquery").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    assert probe.main({"device": "mlx5_0", "port": 1}, adaptive=[1, 2, 3]) == {"adaptive": [False, True, None]}


@pytest.fixture
def collected(monkeypatch):
    def collect(fabric, faults, answers=None):
        """Run the collector, with the model's rates for perftest's."""
        links = {end: far for end, (far, _) in fabric.net.links.items()}
        wiring = fabric.plan.wiring
        model = AdaptiveFabric(SimpleNamespace(peer=links, cable_at=wiring.cable_at, switches_of=wiring.switches_of))
        faulty = model.with_faults(faults, False, random.Random(1))

        def in_parallel(measure, pairs, **options):
            if not options:  # Not a round.
                return {each: measure(each) for each in pairs}
            monkeypatch.setattr(rails.Load, "_measure", lambda _self, _pair, flows, _timed: flows)
            rates = faulty.rates(flow for pair in pairs for flow in measure(pair))
            outputs = {flow: table("ib_write_bw", rate / 190, 1) for flow, rate in rates.items()}
            return {"all": [{"from": a, "to": b, "ib_write_bw": text} for (a, b), text in outputs.items()]}

        monkeypatch.setattr("rackwright.acceptance.collect.perftest.in_parallel", in_parallel)
        collector = collector_of(fabric, answers or {})
        return json.loads(json.dumps(collector.gathered | rails.collect(collector)))

    return collect


def judged(fabric, evidence):
    return CHECKS["rail-bandwidth"].run(fabric.plan, evidence, "compute")


@pytest.mark.parametrize("text", [SITE, LARGER], ids=["one leaf to a rail", "three"])
@pytest.mark.parametrize(
    ("faults", "findings"),
    [
        ({}, []),
        ({Part("cable", *A1): 0.7}, [(CABLE, "fabric.slow_rail")]),
        ({Part("node", "gpu02"): 0.7}, [("gpu02", "fabric.slow_node")]),
        ({Part("switch", "leaf02"): 0.7}, [("leaf02", "fabric.slow_switch")]),
    ],
)
def test_with_a_foreign_manager_the_slow_part_is_named(tmp_path, collected, text, faults, findings):
    fabric = Fabric(site(tmp_path, text))
    result = judged(fabric, collected(fabric, faults))
    assert [(cause.part, cause.code) for cause in result.causes] == findings
    assert findings or (result.status is Status.PASS and "not ours" in result.message), result.message


def test_a_slow_uplink_is_not_named_by_the_tables(tmp_path, collected):
    fabric = Fabric(site(tmp_path, LARGER))
    (cause,) = judged(fabric, collected(fabric, {Part("cable", *UPLINK): 0.5})).causes
    assert (cause.part, cause.code) == ("the uplinks of leaf01", "fabric.slow_uplinks")


def test_an_uplink_that_the_audit_found_narrow_is_that_finding(tmp_path, collected):
    fabric = Fabric(site(tmp_path, LARGER))
    fabric.net.plug(UPLINK, fabric.net.links[UPLINK][0], LinkRate(1, "hdr"))
    (cause,) = judged(fabric, collected(fabric, {Part("cable", *UPLINK): 0.25})).causes
    assert (cause.part, cause.code) == (TRUNK, "fabric.width")


def test_missing_cables_slow_no_flow(tmp_path, collected):
    fabric = Fabric(site(tmp_path, LARGER))
    for end in (A1, UPLINK, End("leaf01", 10)):
        fabric.net.pull(end)
    assert judged(fabric, collected(fabric, {})).causes == ()


def test_unknown_paths_need_no_tables_but_a_pass_needs_every_port(tmp_path, collected):
    fabric = Fabric(site(tmp_path, LARGER))
    evidence = collected(fabric, {}, {"tables": {"error": "ibroute gave no answer"}})
    assert judged(fabric, evidence).status is Status.PASS
    rounds = evidence["rails/compute"]["rounds"]
    for kept in ([rounds[0][4:], *rounds[1:2]], rounds[1:2]):
        evidence["rails/compute"]["rounds"] = kept
        assert judged(fabric, evidence).status is Status.ERROR


def test_stored_evidence_is_traced_as_it_was_collected(tmp_path):
    fabric = Fabric(site(tmp_path, LARGER, adaptive_routing="true"))
    fabric.slow = {Part("cable", *UPLINK): 0.7}
    assert [(cause.part, cause.code) for cause in fabric.result("rail-bandwidth").causes] == [
        (TRUNK, "fabric.slow_uplink")
    ]
