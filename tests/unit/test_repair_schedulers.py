"""What repair and an operator's drain read from the schedulers, and what they ask of them."""

import json
from types import SimpleNamespace

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils import cordons, slurm, workers
from ansible_collections.rackwright.cluster.plugins.modules import slurm_drain

from rackwright.node.probes import queues, remedy
from rackwright.node.watchers import cordon

FAULT, MINE = f"{slurm.FAULT}gpu.ecc", "operator: a loud fan"


def work():
    return SimpleNamespace(change=lambda *_: True, warnings=[], results={}, check_mode=False)


def kubernetes_node(is_cordoned=False, cause=None, fault=None):
    notes = {key: value for key, value in {workers.NOTE: cause, workers.FAULT: fault}.items() if value}
    metadata = {"name": "gpu01", "annotations": notes, "resourceVersion": "1", "labels": {"rackwright/role": "gpu"}}
    return {"metadata": metadata, "spec": {"unschedulable": is_cordoned}, "status": {}}


@pytest.mark.parametrize(
    ("before", "cause", "after", "warns"),
    [
        ((), MINE, (MINE, True), False),
        ((True, MINE), MINE, None, False),
        ((True, "reboot"), MINE, (MINE, True), False),
        ((True, None, "gpu.ecc"), MINE, (MINE, True), False),
        ((True, "arrival"), MINE, None, True),
        ((True, MINE), None, (None, False), False),
        ((True,), None, (None, False), False),
        ((), None, None, False),
        ((True, MINE, "gpu.ecc"), None, (None, True), True),
        ((True, None, "gpu.ecc"), None, None, True),
        ((True, "reboot"), None, None, True),
    ],
)
def test_an_operator_drains_and_resumes_a_node_of_kubernetes(monkeypatch, before, cause, after, warns):
    patches = []
    monkeypatch.setattr(cordons, "_patch", lambda _, patch: patches.append(patch))
    cordons.by_operator(kubernetes_node(*before), cause, done := work())
    found = [(patch["metadata"]["annotations"][workers.NOTE], patch["spec"]["unschedulable"]) for patch in patches]
    assert (found, bool(done.warnings)) == ([after] if after else [], warns)


@pytest.mark.parametrize(
    ("before", "state", "after", "warns"),
    [
        ("", "cordoned", slurm.OURS + MINE, False),
        (FAULT, "cordoned", f"{slurm.OURS}{MINE} | {FAULT}", False),
        (slurm.ARRIVAL, "cordoned", None, True),
        (slurm.OURS + MINE, "cordoned", None, False),
        (slurm.OURS + MINE, "released", "resumed", False),
        ("by hand", "released", "resumed", False),
        (f"{slurm.OURS}{MINE} | {FAULT}", "released", FAULT, True),
        (FAULT, "released", None, True),
        (slurm.OURS + "reboot", "released", None, True),
    ],
)
def test_an_operator_drains_and_resumes_a_node_of_slurm(monkeypatch, before, state, after, warns):
    asked = []
    monkeypatch.setattr(slurm, "nodes", lambda: {"gpu01": slurm.Node(["IDLE", "DRAIN" * bool(before)], "", before, "")})
    monkeypatch.setattr(slurm, "drain", lambda _, reason: asked.append(reason))
    monkeypatch.setattr(slurm, "resume", lambda _: asked.append("resumed"))
    slurm_drain.converge({"nodes": ["gpu01"], "cause": MINE, "state": state}, done := work())
    assert (asked, bool(done.warnings)) == ([after] if after else [], warns)


@pytest.mark.parametrize("cause", [None, MINE])
def test_a_passed_validation_ends_the_faults_cordon_and_not_the_operators(monkeypatch, cause):
    (node := kubernetes_node(True, cause, "gpu.ecc"))["metadata"]["annotations"][cordon.VALIDATED] = "1000"
    patches = []
    monkeypatch.setattr(cordon, "time", SimpleNamespace(time=lambda: 1000))
    monkeypatch.setattr(cordon, "items", lambda _: [node])
    monkeypatch.setattr(cordon, "kubectl", lambda *words, **_: patches.append(json.loads(words[-1].partition("=")[2])))
    cordon.act({}, 1, 2000)
    assert [patch["spec"]["unschedulable"] for patch in patches] == [bool(cause)]
    assert patches[0]["metadata"]["annotations"][workers.FAULT] is None


@pytest.mark.parametrize(
    ("node", "kind"),
    [((), ""), ((True,), "other"), ((True, None, "gpu.ecc"), "fault"), ((True, MINE, "gpu.ecc"), "other")],
)
def test_only_monitorings_own_cordon_begins_a_repair_in_kubernetes(monkeypatch, node, kind):
    monkeypatch.setattr(queues, "items", lambda what, *_: [kubernetes_node(*node)] if what == "nodes" else [])
    assert queues.kubernetes_view("validation")["nodes"]["gpu01"]["cordon"] == kind


@pytest.mark.parametrize(
    ("state", "reason", "kind", "is_heard"),
    [
        ("IDLE+DRAIN", FAULT, "fault", True),
        ("DOWN+DRAIN+NOT_RESPONDING", f"{FAULT} : Not responding", "fault", False),
        ("DOWN+NOT_RESPONDING", "Not responding", "", False),
        ("DOWN", "by hand", "other", True),
        ("IDLE+DRAIN", f"{slurm.OURS}{MINE} | {FAULT}", "other", True),
    ],
)
def test_only_monitorings_own_drain_begins_a_repair_in_slurm(monkeypatch, state, reason, kind, is_heard):
    line = f"NodeName=gpu01 Arch=x Gres=gpu:4 Port=1 State={state} Weight=1 Reason={reason} [root@2027-01-02T03:04:05]"
    monkeypatch.setattr(slurm, "call", lambda *words, **_: line if "nodes" in words else "")
    seen = queues.slurm_view()["nodes"]["gpu01"]
    assert (seen["cordon"], seen["is_heard"], bool(seen["since"])) == (kind, is_heard, True)
    assert seen["codes"] == ["gpu.ecc"] * (FAULT in reason)


def test_a_jobs_gpus_are_counted_on_each_node_and_slices_are_not():
    listing = (
        "JobId=7 JobName=a\n   JOB_GRES=gpu:h100:10\n     Nodes=a,b CPU_IDs=0-1 Mem=8 GRES=gpu:h100:4(IDX:0-3)\n"
        "     Nodes=c CPU_IDs=0 Mem=8 GRES=gpu:2(IDX:0,3)\n\n"
        "JobId=8 JobName=b\n     Nodes=d CPU_IDs=0 Mem=8 GRES=gpu:1g.10gb:7(IDX:0-6)\n"
        "     Nodes=e CPU_IDs=0 Mem=8 GRES=\n"
    )
    found = list(queues.gpus_by_job(listing, slurm.hostnames))
    assert found == [("7", "a", 4), ("7", "b", 4), ("7", "c", 2), ("8", "d", 0), ("8", "e", 0)]


@pytest.fixture
def commands(monkeypatch, tmp_path):
    """What a remedy has run. nvidia-smi refuses."""
    ran = []

    def run(*words, **_):
        ran.append(words)
        return {"status": int(words[0] == "nvidia-smi" or "nvsm" in words), "text": "In use"}

    monkeypatch.setattr(remedy.gpus, "run", run)
    monkeypatch.setattr(remedy.signal, "signal", lambda *_: None)
    monkeypatch.setattr(remedy, "_DONE", tmp_path)
    return ran


def test_a_failed_reset_starts_what_it_stopped_and_is_not_done_again(commands):
    boot = remedy.Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    answers = [remedy.apply("gpu-reset", [], boot, "1") for _ in range(2)]
    assert answers == [{"error": "`nvidia-smi --gpu-reset` failed: In use"}] * 2
    stopped, started = (words[2:] for words in commands if words[1] in ("stop", "start"))
    assert stopped == started
    assert ("kubelet" in started, "nvsm" in started) == (True, False)


def test_a_node_that_has_booted_since_is_not_rebooted(commands):
    assert (remedy.apply("reboot", [], "an earlier boot", "1"), commands) == ({}, [])
