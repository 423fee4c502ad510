"""The client cluster and the remote mount, against the lab's stand-in commands."""

import copy
import json
import re

import pytest
from scale_world import KilledError, World, lab_plan
from sites import cli_json

from rackwright.adapters.scale import stages
from rackwright.adapters.scale.shell import ScaleError
from rackwright.plan import storage_variables

NODES = ["gpu01", "gpu02", "gpu03", "gpu04", "mgmt01", "mgmt02", "mgmt03"]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return lab_plan(tmp_path_factory.mktemp("lab") / "site")


@pytest.fixture(scope="module")
def built(plan):
    world = World(plan)
    world.converge(plan)
    return world


@pytest.fixture
def world(built):
    return copy.deepcopy(built)


def without_keys(state):
    return re.sub("[0-9a-f]{64}", "", json.dumps(state, sort_keys=True))


def voters(world):
    return [host for host, node in world.clients["nodes"].items() if "quorum" in node["roles"]]


def test_from_nothing_to_mounted_as_the_check_foresaw_and_then_no_change(plan):
    world = World(plan)
    foreseen = world.converge(plan, apply=False)
    assert world.changes == []
    assert world.converge(plan) == foreseen
    assert "hidden" not in world.diff + "".join(world.ess.files.values())
    assert (world.mounted(), voters(world), world.pending) == (NODES, NODES[4:], {})
    assert world.box("gpu01").running["verbsPorts"] == "mlx5_1/1"
    assert world.box("mgmt01").running["verbsPorts"] == "mlx5_0/1"
    assert (world.converge(plan), world.warnings) == ([], [])


def test_a_run_killed_between_any_two_commands_is_finished_by_the_next(plan, built):
    assert len(built.changes) > 50
    world = World(plan)
    for done in range(1, len(built.changes)):  # Each run gets one command further than the one before.
        world.killed_after = done
        with pytest.raises(KilledError):
            world.converge(plan)
    world.killed_after = None
    world.converge(plan)
    assert (world.mounted(), without_keys(world.state)) == (NODES, without_keys(built.state))


def test_a_new_node_joins_and_no_command_names_another(tmp_path, world):
    commands = world.converge(lab_plan(tmp_path / "s", lambda site: site["groups"]["spare"].pop("state")))
    assert [command.split()[0] for command in commands] == [
        *("mmaddnode", "mmchlicense", "mmcrnodeclass", "mmchconfig", "mmstartup", "mmmount")
    ]
    assert not re.search("gpu0|mgmt0| -a", " ".join(commands))
    assert (world.mounted(), world.pending) == ([*NODES, "spare01"], {})


def test_a_reinstalled_admin_node_is_restored_from_another(plan, world):
    del world.boxes["mgmt01"]
    assert world.converge(plan)[:2] == [f"{word} -N mgmt01.ipoib.lab.test" for word in ("mmsdrrestore", "mmstartup")]
    assert world.mounted() == NODES


def test_other_verbs_ports_are_pending_until_a_restart_and_unmount_nothing(tmp_path, plan, world):
    changed = lab_plan(tmp_path / "s", lambda site: site["profiles"]["lab-gpu"]["hcas"][3].update(use="storage"))
    (command,) = world.converge(changed)
    assert command == "mmchconfig 'verbsPorts=mlx5_1/1 mlx5_2/1,maxMBpS=100000' -N rw_gpu"
    reason = "Storage Scale's verbsPorts changes from mlx5_1/1 to mlx5_1/1 mlx5_2/1"
    assert (world.mounted(), world.pending) == (NODES, dict.fromkeys(NODES[:4], reason))
    world.box("gpu01").run("mmshutdown")
    world.converge(changed)
    assert list(world.pending) == NODES[1:4]
    world.converge(plan)
    assert list(world.pending) == ["gpu01"]


def test_a_sites_own_setting_holds_in_every_class(tmp_path, world):
    changed = lab_plan(tmp_path / "s", lambda site: site["storage"]["scale"].update(settings={"pagepool": "2048M"}))
    world.converge(changed)
    assert (world.converge(changed), list(world.pending)) == ([], [*NODES[4:], *NODES[:4]])


def test_a_retired_node_leaves_once_its_jobs_have_ended_and_one_that_is_only_undescribed_stays(tmp_path, world):
    def change(site):
        site["nodes"] = {"gpu02": {"state": "retired"}, "gpu03": {"state": "maintenance"}}

    changed = lab_plan(tmp_path / "s", change)
    cluster = storage_variables.client_cluster(changed)
    assert [node["host"] for node in cluster["nodes"] if node["retired"]] == ["gpu02"]
    world.box("mgmt01").files["nodes"] = "other.lab.test"
    world.box("mgmt01").run("mmaddnode", "-N", "nodes")
    assert (world.converge(changed), "gpu02" in world.mounted()) == ([], True)
    assert "retire.yml -e retire_nodes=gpu02" in world.warnings[-1]
    commands = world.converge(changed, leaving=["gpu02"])
    assert commands == [f"{word} -N gpu02.ipoib.lab.test" for word in ("mmshutdown", "mmdelnode")]
    assert world.warnings == ["Not described, and left in the cluster: other.lab.test. Retire what is gone."]
    assert "gpu03" in world.mounted()


def quorum_of(names):
    return lambda site: site["storage"]["scale"].update(quorum=names)


def test_the_quorum_moves_to_other_nodes_with_a_majority_at_each_step(tmp_path, world):
    world.box("mgmt03").is_off = True
    commands = world.converge(lab_plan(tmp_path / "s", quorum_of("gpu[01-03]")))
    assert [command.split()[-1][:6] for command in commands if command.startswith("mmchnode")] == [
        *("mgmt03", "gpu01.", "gpu02.", "gpu03.", "mgmt01", "mgmt02")
    ]
    assert voters(world) == NODES[:3]


@pytest.mark.parametrize(("first", "then"), [(range(5), range(5, 10)), (range(9), range(3, 12))])
def test_there_are_never_more_quorum_nodes_than_scale_allows(plan, first, then):
    world, hosts = World(plan), [f"n{n}" for n in range(12)]
    for quorum, blank in ((first, hosts), (then, [])):
        nodes = [
            {"host": host, "daemon_name": f"{host}.test", "admin_name": f"{host}.test", "node_class": "every"}
            | {"quorum": number in quorum}
            for number, host in enumerate(hosts)
        ]
        wanted = {"cluster": {"name": "lab.test", "nodes": nodes}, "ready": hosts, "blank": blank}
        stages.cluster(world.box("n4"), wanted, True)
        assert voters(world) == [hosts[number] for number in quorum]


def test_a_cluster_name_with_no_dot_is_granted_as_scale_completes_it(tmp_path, capsys):
    def change(site):
        site["storage"]["scale"]["cluster"], site["state_url"] = "gpus", str(tmp_path)

    plan = lab_plan(tmp_path / "s", change)
    world = World(plan)
    world.converge(plan)
    assert (world.mounted(), list(world.owner["authorised"])) == (NODES, ["gpus.ipoib.lab.test"])
    assert world.converge(plan) == []
    wanted = {"cluster": storage_variables.client_cluster(plan), "ready": [], "blank": [], "state_url": str(tmp_path)}
    stages.cluster(world.box("mgmt01"), wanted, True)
    _, letter = cli_json(capsys, "scale", "requests", plan.site.folder)
    assert letter["commands"][0][:3] == ["mmauth", "add", "gpus.ipoib.lab.test"]


def test_a_removal_that_would_lose_quorum_is_refused_before_any_command(tmp_path, world):
    def change(site):
        site["storage"]["scale"]["quorum"] = "gpu[01-03]"

    first = lab_plan(tmp_path / "first", change)
    world.converge(first)

    def retire(site):
        site["storage"]["scale"]["quorum"] = "gpu[01,03,04]"
        site["nodes"] = {"gpu02": {"state": "retired"}}

    world.box("gpu03").is_off = world.box("gpu04").is_off = True
    world.changes.clear()
    with pytest.raises(ScaleError, match=r"taking gpu02\S+ out of the quorum nodes would lose quorum.*active: gpu03"):
        world.converge(lab_plan(tmp_path / "second", retire))
    assert world.changes == []


@pytest.mark.parametrize(
    ("key", "value", "says"),
    [("cluster", "other.test", "is in the Scale cluster lab.test"), ("network", "data", "cannot move to another")],
)
def test_what_would_need_a_new_cluster_is_refused(tmp_path, world, key, value, says):
    with pytest.raises(ScaleError, match=says):
        world.converge(lab_plan(tmp_path / "s", lambda site: site["storage"]["scale"].update({key: value})))


def test_no_cluster_is_founded_without_most_quorum_nodes(plan):
    world = World(plan)
    world.box("mgmt02").is_off = world.box("mgmt03").is_off = True
    with pytest.raises(ScaleError, match="the first run needs most of the quorum nodes"):
        world.converge(plan)


def test_a_client_cluster_that_was_made_anew_has_its_new_key_taken(plan, world):
    del world.state["clusters"]["lab.test"]
    world.boxes = {"ess01": world.ess}
    assert "mmauth update lab.test -k /var/mmfs/tmp/rackwright.pub" in world.converge(plan)
    assert world.mounted() == NODES


def test_the_stand_ins_refuse_what_scale_refuses(world):
    def refusal(box, *words):
        status, output = world.box(box).run(*words)
        assert status == 1
        return output

    assert "already belongs" in refusal("mgmt01", "mmcrcluster", "-N", "/var/mmfs/tmp/rackwright.nodes", "-C", "again")
    assert "still active" in refusal("mgmt01", "mmdelnode", "-N", "gpu01")
    assert "cannot be changed" in refusal("ess01", "mmchfileset", "essfs1", "records", "--iam-mode", "advisory")
    assert "belongs to another" in refusal("mgmt01", "mmcrfileset", "essfs1", "mine")
    assert "Incorrect option" in refusal("mgmt01", "mmstartup", "--all")
    world.box("gpu01").run("mmshutdown")
    assert "not ready" in refusal("gpu01", "mmmount", "essfs1")
    world.owner["authorised"]["lab.test"]["file_systems"].clear()
    assert "denies it" in refusal("gpu02", "mmmount", "essfs1")
