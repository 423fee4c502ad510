"""What a description with Slurm implies, and what is refused."""

import pytest
import yaml
from evidence import put
from sites import ROOT, plan_of, problems_of
from slurm_evidence import FAULTS, SITE, sound

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.base.errors import UsageError
from rackwright.plan import make_plan, mounts, slurm
from rackwright.site import load_site


def changed(**places):
    """The site, with each value put at its place. Two underscores part the steps of a place."""
    site = yaml.safe_load(SITE)
    for place, value in places.items():
        put(site, place.split("__"), value)
    return yaml.safe_dump(site, sort_keys=False)


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE)


def test_the_example_has_both_kinds_of_server_under_slurm():
    layout = slurm.layout(make_plan(load_site(ROOT / "inventory/mixed")))
    nodes = {line.get("Gres"): len(line["NodeName"].split(",")) for line in layout["nodes"]}
    assert nodes == {"gpu:h100:8": 32, "gpu:b200:8": 8, None: 2}
    partitions = {line["PartitionName"]: (line["Default"], line.get("DefCpuPerGPU")) for line in layout["partitions"]}
    assert partitions == {"server": ("NO", None), "dell-h100": ("YES", "28"), "supermicro-b200": ("NO", "36")}


def test_the_topology_is_one_tree_with_each_node_under_the_leaf_of_its_first_rail(plan):
    *switches, root = slurm.layout(plan)["switches"]
    below = [name for line in (*switches, root) for name in line.get("Switches", "").split(",") if name]
    assert sorted(below) == sorted(line["SwitchName"] for line in switches)
    leaves = {node: line["SwitchName"] for line in switches for node in line.get("Nodes", "").split(",") if node}
    assert sorted(leaves) == sorted(host.name for host in slurm.members(plan))
    cabled = {c[0].device: c[1].device for c in plan.wiring.cables if c[0].port == "mlx5_0"}
    assert leaves == {name: cabled[name] for name in leaves}


def test_quotas_are_by_type_of_gpu(plan):
    assert slurm.quotas(plan) == {
        "pretraining": {"own": {"b200": 64, "h100": 192}, "most": None},
        "evaluation": {"own": {"b200": 0, "h100": 64}, "most": {"b200": 0, "h100": 96}},
    }


def test_a_retired_node_stays_while_it_runs_jobs_and_a_forgotten_one_is_refused(tmp_path):
    plan = plan_of(tmp_path, changed(nodes={"cpu02": {"state": "retired"}}))
    assert [slurm.layout(plan, kept)["nodes"][0]["NodeName"] for kept in ((), ["cpu02"])] == ["cpu01", "cpu01,cpu02"]
    with pytest.raises(UsageError, match="still runs jobs on cpu09"):
        slurm.layout(plan, ["cpu09"])


def test_only_a_node_with_an_adapter_mounts_over_rdma(tmp_path):
    plain = {"cpu_cores": 8, "memory_gib": 64, "interfaces": {"management": "eno1"}}
    plan = plan_of(tmp_path, changed(profiles__plain=plain, groups__login__profile="plain"))
    found = [
        [m["source"], *m["options"]] for name in ("gpu01", "login01") for m in mounts.of_host(plan, plan.hosts[name])
    ]
    assert found == [["10.44.0.250:/export/cluster", "proto=rdma", "port=20049"], ["nas01.example.com:/export/cluster"]]


@pytest.mark.parametrize(
    ("places", "says"),
    [
        ({"groups__login__scheduler": "slurm"}, "the role login runs no jobs"),
        ({"groups__cpu__scheduler": "kubernetes"}, "no 'kubernetes' section"),
        ({"groups__cpu__profile": "dell-h100"}, "has GPUs, which no scheduler would ration"),
        ({"slurm__controllers": ["gpu01"]}, "gpu01 is no management or login node"),
        ({"slurm__controllers": ["mgmt01", "mgmt01"]}, "named twice"),
        ({"slurm__controllers": ["login01"]}, "monitoring reaches Slurm only on a management node"),
        ({"slurm__database_node": "login01"}, "no management node"),
        ({"slurm__reserved_gib": 500}, "no memory left for jobs"),
        ({"slurm__environment": {"A": "two\nlines"}}, "one line of plain text"),
        ({"versions__os": "ubuntu-22.04"}, "older than 23.11"),
        ({"profiles__server__cpu_cores": 63}, "63 cores in 2 sockets"),
        ({"teams__root": {"gid": 3003}}, "root"),
        ({"storage__mounts": {"/shared": {"type": "nfs", "source": "nas01"}}}, "names no export"),
        ({"storage__mounts": {"/raid": {"type": "nfs", "source": "nas01:/"}}}, "the nodes' scratch"),
        ({"storage__mounts": {"/a": {"type": "nfs", "source": "n:/", "rdma_server": "10.40.0.9"}}}, "neither on"),
        ({"storage__mounts__/shared__rdma_server": "10.44.0.160"}, "that group b200 reserves"),
        ({"storage__mounts__/shared__options": "ro,proto=tcp"}, "names a transport"),
    ],
)
def test_what_slurm_or_a_mount_cannot_be_is_refused(tmp_path, places, says):
    assert says in "\n".join(map(str, problems_of(tmp_path, changed(**places))))


def failures(plan, evidence):
    checks = [CHECKS[name] for name in dict.fromkeys(fault[2] for fault in FAULTS)]
    results = [check.run(plan, evidence, part) for check in checks for part in check.parts(plan)]
    return [(result.check, result.part, result.code) for result in results if result.status is not Status.PASS]


@pytest.mark.parametrize(("place", "value", "check", "part", "code"), FAULTS, ids=[fault[-1] for fault in FAULTS])
def test_each_fault_fails_one_check_of_one_part(plan, place, value, check, part, code):
    evidence = sound(plan)
    put(evidence, place, value)
    assert failures(plan, evidence) == [(check, part, code)]
