import json

import gpu_evidence
import pytest
import storage_evidence
from evidence import SITE, healthy, judge
from gpu_evidence import SLOTS, query
from hypothesis import given
from hypothesis import strategies as st
from sites import SMALL, cli_json, edited, plan_of, problems_of

from rackwright.acceptance.checks.monitoring import cleared
from rackwright.lab.stand_ins.package import lay_out
from rackwright.node.probes import monitoring as probe
from rackwright.node.probes.kubernetes import CAUSE, VALIDATED, KubectlError
from rackwright.node.watchers import bmc, cordon, drain, switches, textfile, watch
from rackwright.node.watchers.cordon import Decision, decide
from rackwright.operations.monitoring.alerts import ALERTS
from rackwright.plan import monitoring
from rackwright.plan.inventory import make_inventory
from rackwright.state.secrets import needed_to_converge


def test_a_site_that_does_not_ask_gets_no_host_secret_or_user_for_it(tmp_path):
    for text, wanted in ((SMALL, False), (SITE, True)):
        plan = plan_of(tmp_path, text)
        inventory = make_inventory(plan)
        users = [user["name"] for user in inventory.group_variables["layer_minio"]["minio_users"]]
        assert bool(inventory.groups["layer_monitoring"]) is wanted
        assert (monitoring.S3_SECRET in needed_to_converge(plan)) is (monitoring.S3_USER in users) is wanted


def test_a_node_in_maintenance_is_watched_and_does_not_count_for_the_limit(tmp_path):
    text = SITE + "monitoring: {cordon_share: 0.5}\n"
    assert monitoring.cordon_limit(plan_of(tmp_path, text)) == 2
    plan = plan_of(tmp_path, text + "nodes: {gpu02: {state: maintenance}}\n")
    assert monitoring.cordon_limit(plan) == 1
    targets = monitoring.targets(plan)
    assert targets["dcgm"] == {f"gpu0{n}": f"10.0.0.10{n}:9400" for n in (1, 2, 3, 4)}
    assert monitoring.labels(plan)["gpu02"] == {"state": "maintenance"}
    assert (len(targets["node"]), targets["minio"]["mgmt1"]) == (7, "mgmt1.small.test:9000")


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (SITE + "monitoring: {cordon_share: 10}\n", "cordon_share"),
        (SITE + "monitoring: {manual_url: 'https://a.test/{{ .Labels }}'}\n", "manual_url"),
        (edited("monitoring: managed, repair: managed", "monitoring: external", text=SITE), "layers.monitoring"),
    ],
    ids=["share", "template", "external"],
)
def test_a_bad_setting_is_named(tmp_path, text, word):
    (problem,) = problems_of(tmp_path, text)
    assert word in str(problem)


def logged(number):
    return gpu_evidence.xid(number)[0]["text"]


@pytest.mark.parametrize(
    ("output", "log", "faults"),
    [
        (query(), "", []),
        (query(), logged(13), []),
        (query(), logged(119), [("xid", SLOTS[1])]),
        (query(without=1), logged(79), [("missing", SLOTS[1])]),
        (query(without=1), "", [("missing", "")]),
        (query({"ecc_errors/volatile/dram_uncorrectable": 2}), "", [("ecc", SLOTS[1])]),
        (query({"ecc_errors/aggregate/dram_uncorrectable": 2}), "", []),
        (query({"remapped_rows/remapped_row_pending": "Yes"}), "", [("remap_pending", SLOTS[1])]),
        (query(), logged(94), []),
        (query({"fabric/health/route_unhealthy": "True"}), "", [("fabric_health", SLOTS[1])]),
        (query({"fabric/status": "Insufficient Resources"}), "", [("fabric_manager", SLOTS[1])]),
        (query({"temperature/gpu_temp": "GPU requires reset"}), "", [("reset", SLOTS[1])]),
        ({"text": "nvidia-smi gave no answer within 30 s"}, "", [("driver_down", "")]),
    ],
)
def test_a_node_finds_its_gpus_faults(output, log, faults):
    assert list(watch.gpu_faults(8, output["text"], gpu_evidence.said(log))) == faults
    assert {f"gpu.{kind}" for kind, _ in faults} <= {alert.code for alert in ALERTS if alert.cordons}


def test_a_node_that_cannot_read_its_gpus_or_its_log_says_so():
    unknown = query({"ecc_errors/volatile/dram_uncorrectable": "Unknown Error"})["text"]
    assert list(watch.gpu_faults(8, unknown, gpu_evidence.said(""))) == [("unreadable", SLOTS[1])]
    assert list(watch.gpu_faults(8, query()["text"], gpu_evidence.said("dmesg: failed", 1))) == [("unreadable", "")]


def test_a_node_reads_storage_scale():
    def read(rdma=True, **texts):
        outputs = storage_evidence.node() | {name: {"text": text} for name, text in texts.items()}
        return [(name, *labels.values(), value) for name, labels, value in watch.scale_samples(outputs, rdma)]

    assert read() == [("scale_active", 1), ("scale_rdma", 1)]
    assert read(mmfsadm="VERBS RDMA status: disabled\n")[-1] == ("scale_rdma", 0)
    assert read(False, mmhealth=storage_evidence.health("GPFS:n:NODE:DEGRADED"))[1:] == [("scale_unsound", "GPFS", 1)]
    assert read(mmgetstate=storage_evidence.state("down")) == read(mmgetstate="timed out") == [("scale_active", 0)]


def test_a_bmcs_fault_is_shown_for_an_hour_unless_it_is_older_than_the_first_reading(tmp_path):
    lines = [
        "   1 | 01/02/2027 | 03:04:05 | Power Supply PS1 | Failure detected | Asserted",
        "   2 | 01/02/2027 | 03:05:05 | System Event #0x01 | Timestamp Clock Sync | Asserted",
        "   3 | 01/02/2027 | 03:06:05 | Fan FAN2 | Lower Critical going low | Asserted",
    ]

    def shown(count, now):
        return [labels["event"][:1] for _, labels, _ in bmc.samples("\n".join(lines[:count]), tmp_path / "seen", now)]

    assert [shown(1, 9000), shown(3, 9100), shown(3, 12000), shown(3, 12700)] == [[], ["3"], ["3"], []]
    with pytest.raises(ValueError, match="no output of"):
        shown(0, 12800)


def test_the_switches_and_their_links_are_counted_against_the_plan():
    def dump(*links):
        ends = [end for a, b in links for end in ((a, b), (b, a))]
        return "\n".join(f"{a} 4x HDR - {b} ( 'a' - 'b' )" for a, b in ends)

    host, uplinks = ("CA 9 1 0x9", "SW 1 1 0x1"), [(f"SW 1 {port} 0x1", f"SW 2 {port} 0x2") for port in (2, 3)]
    for count, missing in ((2, [0, 0]), (1, [0, 1]), (0, [1, 2])):
        found = switches.samples("compute", {"switches": 2, "links": 2}, dump(host, *uplinks[:count]))
        assert [value for _, _, value in found] == missing
    with pytest.raises(ValueError, match="compute cannot be read"):
        list(switches.samples("compute", {}, "ibwarn: failed"))


def test_no_two_of_slurms_watchers_act_at_once_and_the_first_waits_little():
    seconds = range(0, 120, 2)
    acting = [[place for place in (0, 1) if drain.may_act(second, place, 2, has_news=True)] for second in seconds]
    assert [acting[index : index + 3] for index in (0, 10)] == [[[0], [], [0]], [[1], [], [0]]]
    assert max(map(len, acting)) == 1
    assert [second for second in seconds if drain.may_act(second, 0, 2, has_news=False)] == [0, 40, 80]


def test_a_tools_words_cannot_forge_a_sample(tmp_path):
    textfile.write(tmp_path / "a.prom", [("fault", {"pci": '"} 1\nup{a="\\'}, 1)] * 2)
    assert (tmp_path / "a.prom").read_text() == 'rackwright_fault{pci="_} 1_up{a=__"} 1\n'


def node(cordoned=False, role="gpu", **notes):
    annotations = {{"cause": CAUSE, "validated": VALIDATED}[name]: str(value) for name, value in notes.items()}
    metadata = {"labels": {"rackwright/role": role}, "annotations": annotations}
    return {"metadata": metadata, "spec": {"unschedulable": True} if cordoned else {}}


@pytest.mark.parametrize(
    ("state", "faulty", "decision"),
    [
        (node(), True, Decision(cordon={"a": "gpu.xid"})),
        (node(role="management"), True, Decision()),
        (node(True), True, Decision()),
        (node(True, validated=990), False, Decision()),
        (node(True, cause="gpu.xid"), False, Decision()),
        (node(True, cause="gpu.xid", validated=990), True, Decision()),
        (node(True, cause="gpu.xid", validated=600), False, Decision()),
        (node(True, cause="gpu.xid", validated="soon"), False, Decision()),
        (node(True, cause="gpu.xid", validated=990), False, Decision(uncordon=["a"])),
        (node(cause="gpu.xid"), False, Decision(forget=["a"])),
    ],
)
def test_only_our_own_cordon_ends_and_only_after_a_fresh_validation(state, faulty, decision):
    assert decide({"a": state}, {"a": "gpu.xid"} if faulty else {}, 1, now=1000) == decision


def test_a_small_site_cordons_one_node_unless_it_asks_for_none(tmp_path):
    assert monitoring.cordon_limit(plan_of(tmp_path, SITE)) == 1
    text = edited(", repair: managed", "", text=SITE) + "monitoring: {cordon_share: 0}\n"
    assert monitoring.cordon_limit(plan_of(tmp_path, text)) == 0


@given(st.lists(st.tuples(st.sampled_from(["free", "theirs", "ours"]), st.booleans()), max_size=12), st.integers(0, 6))
def test_the_limit_holds_for_our_own_cordons_and_no_faulty_node_goes_unmentioned(states, limit):
    kinds = {"free": node(), "theirs": node(True), "ours": node(True, cause="gpu.xid")}
    nodes = {str(index): kinds[kind] for index, (kind, _) in enumerate(states)}
    faults = {str(index): "gpu.xid" for index, (_, faulty) in enumerate(states) if faulty}
    decision, room = decide(nodes, faults, limit, 0), max(0, limit - sum(kind == "ours" for kind, _ in states))
    wanting = [name for name in faults if not nodes[name]["spec"]]
    assert len(decision.cordon) == min(room, len(wanting))
    assert sorted([*decision.cordon, *decision.refused]) == sorted(wanting)


def test_only_a_hard_alert_that_fires_counts():
    hard = {"instance": "a", "code": "gpu.xid", "cordon": "true"}
    alerts = [("firing", hard), ("pending", hard | {"instance": "b"}), ("firing", {"instance": "c"})]
    assert cordon.hard_faults([{"state": state, "labels": labels} for state, labels in alerts]) == {"a": "gpu.xid"}


def test_one_control_plane_has_the_turn(monkeypatch):
    stored, refuses = [""], []

    def api(verb, *_, stdin=""):
        if verb != "get" and refuses:
            raise KubectlError("Conflict")
        stored[0] = stdin or stored[0]
        return stored[0]

    monkeypatch.setattr(cordon, "kubectl", api)
    assert cordon.take_turn()
    assert not cordon.take_turn()
    stored[0] = json.dumps({"data": {"taken": "1"}})
    refuses.append(True)
    assert not cordon.take_turn()
    refuses.clear()
    assert cordon.take_turn()


def test_a_turn_is_given_back_only_while_it_lasts(monkeypatch):
    calls = []
    monkeypatch.setattr(cordon, "kubectl", lambda verb, *_, **__: calls.append(verb))
    for left_s in (1, 15):
        cordon.end_turn(cordon.time.time() + left_s)
    assert calls == ["patch"]


def test_a_validation_clears_a_node_only_if_it_ran_all_its_checks(tmp_path):
    plan = plan_of(tmp_path, SITE)
    evidence = healthy(plan)
    evidence["kubernetes"]["nodes"]["gpu02"]["cordoned_for"] = "gpu.xid"
    results = judge(plan, evidence)
    required = [(result.check, result.part) for result in results]
    assert cleared(evidence, required, [result for result in results if result.part != "gpu01"]) == ["gpu02"]
    assert cleared(evidence, required, [result for result in results if result.check != "gpu-xids"]) == []


def test_the_probe_names_a_stopped_unit_and_one_that_does_not_answer(tmp_path, monkeypatch):
    lay_out(tmp_path, {"systemctl": "#!/bin/sh\necho $2\n"})
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(probe, "_TIMEOUT_S", 0)
    found = probe.main(sound={"active": ""}, stopped={"failed": ""}, deaf={"active": f"file://{tmp_path}/none"})
    assert (found["sound"], found["stopped"]) == ([], ["failed is failed"])
    assert found["deaf"][0].startswith("active does not answer")


def test_dashboards_are_written_or_the_obstacle_is_named(tmp_path, capsys):
    status, said = cli_json(capsys, "dashboards", tmp_path / "new")
    assert (status, len(said["files"])) == (0, 2)
    status, said = cli_json(capsys, "dashboards", said["files"][0])
    assert (status, "rackwright-cluster.json: File exists" in said["error"]) == (2, True)
