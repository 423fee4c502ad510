"""The decisions of add.yml, replace.yml and retire.yml."""

import json

import pytest
from ansible_collections.rackwright.cluster.plugins.modules import partitions
from fabrics import opensm_list
from sites import lab_copy

from rackwright.adapters.foreman import install
from rackwright.base.errors import UsageError
from rackwright.operations import enrol
from rackwright.plan import make_plan
from rackwright.site import load_site
from rackwright.state import hostkeys

ADDRESS, OLD, NEW = "10.77.0.23", "ssh-ed25519 old", "ssh-ed25519 new"


@pytest.fixture
def world(tmp_path, monkeypatch):
    def make(known, shown, foreman=True):
        def change(site):
            site |= {"state_url": str(tmp_path / "state"), "nodes": {"gpu04": {"state": "retired"}}}
            if not foreman:
                del site["foreman"]

        plan = make_plan(load_site(lab_copy(tmp_path / "site", change)))
        hostkeys.record(plan.cluster.state_url, {"10.77.0.2": OLD} | ({ADDRESS: known} if known else {}))
        (tmp_path / "state/bmc").mkdir()
        (tmp_path / "state/bmc/gpu03.json").write_text("{}")
        monkeypatch.setattr(hostkeys, "scan", lambda kind, addresses: {ADDRESS: shown} if shown else {})
        return plan

    return make


def prepare_node(plan, replaces, apply=True):
    return enrol.prepare_node(plan, plan.hosts["gpu03"], replaces, apply)


def state(plan):
    url = plan.cluster.state_url
    assert hostkeys.recorded(url, "10.77.0.2") == OLD
    has_bmc = hostkeys.known_hosts_file(url).with_name("bmc").joinpath("gpu03.json").exists()
    return hostkeys.recorded(url, ADDRESS), install.read_record(url, "gpu03").get("state"), has_bmc


@pytest.mark.parametrize(
    ("known", "shown", "replaces", "after"),
    [
        (OLD, None, True, (None, "replaced", False)),
        (OLD, NEW, True, (NEW, "done", False)),
        (OLD, OLD, True, (OLD, None, True)),
        (None, NEW, False, (NEW, "done", True)),
        (None, None, False, (None, None, True)),
    ],
)
def test_the_state_follows_the_server_once(world, known, shown, replaces, after):
    plan = world(known, shown)
    before = state(plan)
    assert (bool(prepare_node(plan, replaces, apply=False)), state(plan)) == (after != before, before)
    prepare_node(plan, replaces)
    assert (state(plan), prepare_node(plan, replaces)) == (after, "")


def test_an_installers_own_host_key_is_not_recorded(world):
    plan = world(None, NEW)
    install.write_record(plan.cluster.state_url, "gpu03", "booted")
    assert (prepare_node(plan, replaces=True), state(plan)) == ("", (None, "booted", True))


@pytest.mark.parametrize(
    ("shown", "replaces", "says"),
    [(NEW, False, "shows another host key"), (None, False, "does not answer. For"), (None, True, "has no Foreman")],
)
def test_a_refusal_forgets_nothing(world, shown, replaces, says):
    plan = world(OLD, shown, foreman=False)
    with pytest.raises(UsageError, match=says):
        prepare_node(plan, replaces)
    assert state(plan) == (OLD, None, True)


@pytest.mark.parametrize(
    ("name", "says"), [("gpu4", "no node 'gpu4'"), ("gpu03", "is active"), ("mgmt03", "can only be replaced")]
)
def test_only_a_retired_gpu_node_leaves(world, name, says):
    plan = world(OLD, OLD)
    assert [node.name for node in enrol.retiring_nodes(plan, ["gpu04"])] == ["gpu04"]
    with pytest.raises(UsageError, match=says):
        enrol.retiring_nodes(plan, ["gpu04", name])


GUIDS = {"a mlx5_0": "0xa", "b mlx5_0": "0xb"}
TRAINING = {"name": "training", "pkey": 0x10, "full": ["a", "b", "c"]}


@pytest.mark.parametrize(
    ("guids", "partition", "mtu", "is_safe"),
    [
        (GUIDS | {"b mlx5_0": "0xbb"}, TRAINING, 2044, True),
        ({"a mlx5_0": "0xa"}, TRAINING, 2044, True),
        (GUIDS | {"c mlx5_0": "0xc"}, TRAINING, 2044, False),
        (GUIDS, TRAINING | {"full": ["b"]}, 2044, False),
        (GUIDS, TRAINING | {"pkey": 0x11}, 2044, False),
        (GUIDS, TRAINING, 4092, False),
    ],
)
def test_running_partitions_change_only_for_the_named_node(guids, partition, mtu, is_safe):
    running, written = (
        opensm_list("partitions.conf", GUIDS, [TRAINING], 2044),
        opensm_list("partitions.conf", guids, [partition], mtu),
    )
    assert partitions.concerns_only(["b"], running, written, guids) == is_safe


@pytest.mark.parametrize("added", ["storage=0x30,sl=1: ALL=full;\n", "storage=0x30 : ALL;\n", "storage=0x30:0xa;"])
def test_a_partition_from_the_sites_template_stays_pending_while_a_node_is_added(added):
    ours = opensm_list("partitions.conf", GUIDS, [TRAINING])
    assert not partitions.concerns_only(["b"], ours, ours + added, GUIDS)
    replaced = GUIDS | {"b mlx5_0": "0xbb"}
    written = opensm_list("partitions.conf", replaced, [TRAINING])
    assert partitions.concerns_only(["b"], ours + added, f"{written}# A comment; with a colon:\n{added}", replaced)


@pytest.mark.parametrize(("nodes", "is_applied"), [(["b"], True), (["c"], False)])
def test_a_running_opensm_learns_only_of_the_named_compute_node(tmp_path, monkeypatch, nodes, is_applied):
    guids, commands = {"a mlx5_0": "0x1", "b mlx5_0": "0x2"}, []
    for folder, listed in (("run-x", "0x1\n"), ("x", opensm_list("compute-nodes.conf", guids))):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "compute-nodes.conf").write_text(listed)
    (tmp_path / "x/guids.json").write_text(json.dumps(guids))
    (tmp_path / "opensm-x.json").touch()
    monkeypatch.setattr(partitions, "RUNNING", f"{tmp_path}/run-")
    monkeypatch.setattr(partitions, "WRITTEN", tmp_path)
    monkeypatch.setattr(partitions, "run", commands.append)
    monkeypatch.setattr(partitions.pending, "FOLDER", tmp_path)
    partitions.converge({"fabric": "x", "nodes": nodes}, partitions.Work(False))
    assert ("0x2" in (tmp_path / "run-x/compute-nodes.conf").read_text()) == is_applied
    assert (len(commands), (tmp_path / "opensm-x.json").exists()) == (is_applied, not is_applied)
