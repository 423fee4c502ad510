"""What the repair service makes of a validation, what it gets of its site, and what it tells the operator."""

from dataclasses import asdict, replace
from pathlib import Path

import pytest
from evidence import SITE, healthy
from gpu_evidence import SLOTS
from sites import ROOT, SHEET, lab_copy, plan_of

from rackwright.acceptance.run import Run
from rackwright.cli.repair import history_text, status_text
from rackwright.operations.repair import history, package, settings, status, trial
from rackwright.operations.repair.cluster import faults_in
from rackwright.operations.repair.world import Fault, Record, State
from rackwright.plan import make_plan, repair
from rackwright.plan.inventory import make_inventory
from rackwright.site import InvalidSiteError, load_site
from rackwright.state import secrets

NOW = 1_800_000_000


def with_repair(folder, **layers):
    return make_plan(load_site(lab_copy(folder, lambda site: site["layers"].update(repair="managed", **layers))))


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return with_repair(tmp_path_factory.mktemp("repair") / "site")


def summary(tmp_path, change, known=None):
    evidence = healthy(plan := plan_of(tmp_path, SITE, SHEET))
    change(evidence)
    run = Run(plan, "standard", "", tmp_path, tmp_path, ("gpu02",), evidence)
    for check, part in trial.chosen(plan, "standard", ["gpu02"], is_test=False):
        run.judge(check, part)
    return trial.summary(run, run.report(is_broken=False), "gpu02", known or {})


def test_a_sound_node_passes_whatever_is_wrong_with_another(tmp_path):
    found = summary(tmp_path, lambda evidence: evidence["facts/gpu01"].update(hostname="other"))
    assert (found["kind"], found["codes"]) == ("done", [])
    assert any(name.startswith("gpu-matmul") for name in found["rates"])


@pytest.mark.parametrize(
    "change",
    [
        lambda evidence: evidence["resting"]["hosts"].update(gpu02="it runs a job"),
        lambda evidence: evidence.pop("gpus/gpu02"),
        lambda evidence: [evidence.pop(key) for key in list(evidence) if key.startswith(("nccl", "gpu-compute"))],
    ],
)
def test_a_node_that_was_not_measured_neither_passes_nor_fails(tmp_path, change):
    assert summary(tmp_path, change)["kind"] == "unknown"


def test_a_lost_gpu_is_named_by_the_serial_that_it_had(tmp_path):
    known = summary(tmp_path, lambda _: None)["parts"]
    place = f"GPU 1 ({SLOTS[1]})"

    def lose(evidence):
        query = evidence["gpus/gpu02"]["query"]
        before, first, second, *others = query["text"].split("<gpu ")
        query["text"] = "<gpu ".join([before, first, *others]) + ("" if others else second.partition("</gpu>")[2])

    found = summary(tmp_path, lose, known | {place: "1650123"})
    assert (found["kind"], "gpu.missing" in found["codes"], "1650123" in found["serials"]) == ("failed", True, True)


def test_a_trial_leaves_the_other_workers_out(plan):
    narrow = make_plan(trial.narrowed(plan.site, ["gpu03"]))
    assert [host.name for host in narrow.in_service()] == ["mgmt01", "mgmt02", "mgmt03", "gpu03"]


@pytest.mark.parametrize("folder", sorted(ROOT.glob("inventory/*")), ids=lambda path: path.name)
def test_the_service_gets_the_same_site_as_the_controller_and_no_secret(tmp_path, monkeypatch, folder):
    site = load_site(folder)
    site = replace(site, cluster=site.cluster.model_copy(update={"state_url": str(tmp_path / "state")}))
    for path, text in package.site_files(make_plan(site)).items():
        if text:
            (file := tmp_path / Path(path).relative_to(repair.FOLDER)).parent.mkdir(exist_ok=True, parents=True)
            file.write_text(text)
    monkeypatch.setattr(settings, "FOLDER", tmp_path)
    own = settings.own_site.__wrapped__()
    assert (own.nodes, make_plan(own).wiring.cables) == (site.nodes, make_plan(site).wiring.cables)
    assert {file.name for file in tmp_path.glob("site/*")} <= {"cluster.yml", "nodes.csv", "cables.csv"}


def test_only_gpu_nodes_are_repaired_and_a_stored_site_gets_no_service_unasked(plan):
    rules = settings.rules(plan)
    assert (list(rules.members), rules.budget) == (["gpu01", "gpu02", "gpu03", "gpu04"], 1)
    stored = make_plan(load_site(ROOT / "inventory/lab"))
    assert make_inventory(stored).groups["layer_repair"] == []
    added = {*secrets.needed_to_converge(plan)} - {*secrets.needed_to_converge(stored)}
    assert added == {"postgresql_repair", "repair_ssh_key"}


def test_repair_without_monitoring_is_refused(tmp_path):
    with pytest.raises(InvalidSiteError, match="repair needs the layer monitoring"):
        with_repair(tmp_path / "site", monitoring="off")


def test_a_dead_port_comes_with_its_switch(plan):
    port = plan.wiring.ports_on("gpu01", "compute")[0]
    labels = {"instance": "gpu01", "code": "fabric.missing", "cordon": "true", "device": port}
    alert = {"state": "firing", "activeAt": "2027-01-15T08:00:00.123456789Z", "labels": labels}
    (fault,) = faults_in(plan, [alert, alert | {"state": "pending"}])["gpu01"]
    assert fault == Fault("fabric.missing", pytest.approx(NOW, abs=1), port, "leaf01")


def view(**changes):
    sound = {"cordon": "", "reason": "", "codes": [], "since": NOW - 3600, "is_heard": True}
    return {"nodes": {f"gpu0{n}": sound | changes.get(f"gpu0{n}", {}) for n in range(1, 5)}, "failures": []}


def service(age_s=0, **records):
    own = {name: asdict(record) | {"state": record.state.value} for name, record in records.items()}
    return {"records": own, "holds": [], "round": {"time": NOW - age_s, "causes": {}}, "active": "mgmt01", "loaded": []}


def test_status_says_what_is_out_why_since_when_and_what_to_do(plan):
    waiting = Record(State.WAITING, "no remedy is left\x1b[2J", NOW - 60, codes=("gpu.ecc",))
    seen = view(gpu01={"cordon": "other", "reason": "operator: a loud fan"}, gpu02={"cordon": "fault"})
    found = status.build(plan, seen, service(gpu02=waiting), [], NOW)
    text = " ".join(status_text(found, "lab").split())
    assert "2 nodes take jobs, and 2 do not" in text
    assert "gpu01 drained 2027-01-15 07:00 UTC operator: a loud fan" in text
    assert "gpu02 waiting for a person 2027-01-15 07:59 UTC gpu.ecc: no remedy is left [2J" in text
    assert "gpu02: `rackwright claim lab gpu02`" in text
    assert not found["ok"]


@pytest.mark.parametrize(
    ("seen", "age_s", "is_ok"),
    [(view(), 0, True), (view(), 600, False), ({"nodes": {}, "failures": []}, 0, False)],
)
def test_status_is_not_ok_while_something_is_unknown(plan, seen, age_s, is_ok):
    assert status.build(plan, seen, service(age_s), [], NOW)["ok"] is is_ok


def test_history_gives_each_outage_its_serials_and_the_figures():
    def event(time, node, state, since, **more):
        return {"time": time, "node": node, **asdict(Record(state, since=since, codes=("gpu.ecc",), **more))}

    events = [
        event(100, "gpu01", State.QUARANTINED, 100),
        event(400, "gpu01", State.HEALTHY, 100, serials=("S1",), tried=("reboot",)),
        event(900, "gpu02", State.WAITING, 900, serials=("S1",)),
    ]
    found = history.summary(history.outages(events, 1000), ["gpu01", "gpu02", "gpu03", "gpu04"], 0, 1000)
    assert (found["availability"], found["mean_time_to_repair_s"]) == (0.9, 300)
    assert [fault["node"] for fault in found["serials"]["S1"]] == ["gpu01", "gpu02"]
    assert "Availability since" in history_text(found | {"began": 1}, with_steps=True)
