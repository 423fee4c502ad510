"""The code that runs on Slurm's nodes and controllers."""

import json

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils import slurm, slurm_accounts
from sites import put

from rackwright.node.slurm import environment, gres, jobs
from rackwright.node.watchers import drain

NODE = {"sockets": 2, "cores_per_socket": 2, "gpu_type": "h100"}


def test_a_gpu_has_the_device_file_of_its_minor_number_and_the_cores_of_its_socket(tmp_path):
    put(tmp_path, {f"devices/system/cpu/cpu{n}/topology/physical_package_id": str(n % 2) for n in range(8)})
    near = {"1b": "0,2,4,6", "9d": "1,3,5,7", "c3": "0-7"}
    put(tmp_path, {f"bus/pci/devices/0000:{bus}:00.0/local_cpulist": cpus for bus, cpus in near.items()})
    minors = {"1B": 2, "9D": 0, "C3": 1, "DF": "N/A"}
    query = "".join(f'<gpu id="00000000:{b}:00.0">\n<minor_number>{n}</minor_number></gpu>' for b, n in minors.items())
    assert list(gres.lines(query, NODE, tmp_path)) == [
        "Name=gpu Type=h100 File=/dev/nvidia0 Cores=2-3",
        "Name=gpu Type=h100 File=/dev/nvidia1 Cores=0-1,2-3",
        "Name=gpu Type=h100 File=/dev/nvidia2 Cores=0-1",
    ]


def test_a_jobs_own_setting_wins_and_one_from_another_node_does_not():
    env = {"A": "there", "B": "mine", "C": "there", "RACKWRIGHT_DEFAULTS": json.dumps(dict.fromkeys("ABC", "there"))}
    assert list(environment.exports({"A": "here", "B": "here"}, env))[:-1] == ["unset C", "export A=here"]


def node(*states, reason=""):
    return slurm.Node(list(states), "", reason, "root")


@pytest.mark.parametrize(("limit", "decided"), [(0, ([], [])), (1, ([], ["c", "d"])), (2, (["c"], ["d"]))])
def test_only_drains_for_faults_count_against_the_limit(limit, decided):
    nodes = {"a": node("IDLE", "DRAIN", reason=slurm.FAULT + "gpu.ecc"), "b": node("IDLE", "DRAIN", reason="mine")}
    nodes |= {"c": node("MIXED"), "d": node("IDLE"), "e": node("IDLE")}
    assert drain.decide(nodes, dict.fromkeys("abcd", "gpu.ecc"), limit) == decided


def test_a_user_who_has_left_can_submit_nothing_and_others_accounts_are_left_alone():
    accounts = {"red": {"organization": "rackwright"}, "theirs": {"organization": "theirs"}}
    keys = [("red", ""), ("red", "ann"), ("red", "bob"), ("theirs", "bob")]
    found = slurm_accounts.Found({}, accounts, {key: {"qos": "normal", "maxsubmitjobs": ""} for key in keys}, {})
    team = {"name": "red", "users": ["ann"], "own": {}, "most": None}
    assert list(map(" ".join, slurm_accounts.commands(found, "c", [team]))) == [
        "modify user name=bob account=red cluster=c set MaxSubmitJobs=0"
    ]


@pytest.mark.parametrize(
    ("seen", "answer"),
    [
        ([["gpu.fabric_manager"], ["gpu.fabric_health"], []], None),
        ([["gpu.fabric_manager"]] * 3, "gpu.fabric_manager"),
        ([["gpu.ecc", "gpu.fabric_manager"], []], "gpu.ecc,gpu.fabric_manager"),
    ],
)
def test_the_prolog_waits_only_for_gpus_that_join_their_fabric(seen, answer, tmp_path, monkeypatch):
    for name, value in {"SLURM_JOB_UID": "2001", "SLURM_JOB_ID": "7", "SLURMD_NODENAME": "gpu01"}.items():
        monkeypatch.setenv(name, value)
    readings, drained = iter(seen), []
    monkeypatch.setattr(jobs, "RUNNING", tmp_path)
    monkeypatch.setattr(jobs, "polls", lambda *_, **__: range(3))
    monkeypatch.setattr(jobs, "faults", lambda _: next(readings))
    monkeypatch.setattr(slurm, "drain", lambda *arguments: drained.append(arguments))
    assert jobs.prolog({}) == answer
    assert drained == ([(["gpu01"], slurm.FAULT + answer)] if answer else [])
