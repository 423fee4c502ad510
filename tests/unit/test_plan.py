import json
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sites import ROOT, SMALL, cli_json, edited, plan_of, write_site

from rackwright.base.errors import UsageError
from rackwright.cli import describe
from rackwright.cli.main import main
from rackwright.cli.plan_text import SECTIONS
from rackwright.plan import make_plan
from rackwright.plan.export import plan_json
from rackwright.plan.inventory import hosts_file, make_inventory
from rackwright.site import load_site
from rackwright.site.erasure import erasure
from rackwright.site.hardware import shipped_names, shipped_profile

SHIPPED = sorted((ROOT / "inventory").iterdir())
NUMBERS = st.sets(st.integers(1, 8), min_size=1)


@given(before=NUMBERS, after=NUMBERS, retired=st.integers(1, 8))
def test_adding_or_retiring_a_node_moves_no_other(tmp_path, before, after, retired):
    def hosts(numbers, more=""):
        text = edited("gpu[01-04]", f"gpu[{','.join(f'{n:02}' for n in numbers)}]") + more
        return {host["name"]: host for host in plan_json(plan_of(tmp_path, text))["hosts"]}

    old, new = hosts(before), hosts(after | {retired}, f"nodes: {{gpu{retired:02}: {{state: retired}}}}")
    assert f"gpu{retired:02}" not in new
    assert all(old[name] == new[name] for name in old.keys() & new.keys())
    places = [place for host in new.values() for place in (*host["addresses"].values(), host["pod_subnet"])]
    assert len(set(places)) == len(places)


def test_a_nodes_place_follows_from_its_number(tmp_path):
    host = plan_of(tmp_path, edited("gpu[01-04]", "gpu[105-106]\n    first_number: 101")).hosts["gpu106"]
    assert (str(host.addresses["bmc"]), str(host.pod_subnet), host.rack) == ("10.0.1.106", "10.64.106.0/24", "r2")


def test_modes_and_states_decide_what_a_converge_touches(tmp_path):
    more = (
        "layers: {base: external, benchmarks: off}\nnodes: {'gpu[02-03]': {state: maintenance}, gpu04: {state: spare}}"
    )
    groups = make_inventory(plan_of(tmp_path, SMALL + more)).groups
    assert groups["layer_base"] == groups["layer_benchmarks"] == []
    assert groups["layer_ca"] == ["mgmt1", "mgmt2", "mgmt3", "gpu01"]
    assert groups["layer_scratch"] == ["gpu01"]
    assert groups["gpu"] == ["gpu01", "gpu02", "gpu03", "gpu04"]


def test_minios_drives_never_become_scratch(tmp_path):
    groups = make_inventory(plan_of(tmp_path, SMALL + "layers: {minio: off}")).groups
    assert not {"mgmt1", "mgmt2", "mgmt3"} & {*groups["layer_scratch"], *groups["layer_minio"]}


def test_a_hosts_variables_do_not_grow_with_the_site(tmp_path):
    small, large = (make_inventory(plan_of(tmp_path, edited("[01-04]", nodes))) for nodes in ("[01-02]", "[01-08]"))
    assert small.host_variables["gpu01"] == large.host_variables["gpu01"]
    assert small.group_variables == large.group_variables


def test_teams_get_their_own_buckets_and_no_others(tmp_path):
    plan = plan_of(tmp_path)
    users = {user.access_key: (user.writes, user.reads) for user in plan.s3.users}
    assert users["team-red"] == (["team-red", "data"], [])
    assert users["team-blue"] == (["team-blue"], ["data"])
    assert plan.s3.pool == "mgmt{1...3}.small.test"
    assert "10.0.0.11 mgmt2.small.test s3.small.test mgmt2" in hosts_file(plan)


@given(servers=st.integers(3, 16), drives=st.integers(1, 24))
def test_the_erasure_layout_takes_writes_with_one_server_down(servers, drives):
    layout = erasure(servers, drives)
    data = layout.set_size - layout.parity
    lost = -(-layout.set_size // servers)
    assert servers * drives % layout.set_size == 0
    assert layout.parity <= data
    assert layout.set_size - lost >= data + (data == layout.parity)


def test_the_network_team_gets_its_list():
    asked = plan_json(make_plan(load_site(ROOT / "inventory/h100-pod")))["network_team"]
    assert {"name": "gpu32.bmc.h100-pod.example.com", "address": "10.31.0.132"} in asked["dns"]
    assert asked["dhcp_relay"] == [{"network": "bmc", "subnet": None, "to": ["10.30.0.10", "10.30.0.11", "10.30.0.12"]}]
    assert [(v["vlan"], v["tagged"], v["lacp"]) for v in asked["vlans"]] == [(30, 0, 0), (31, 0, 0), (32, 1, 1)]
    assert [route["to"] for route in asked["routes"]] == [f"10.{second}.0.0/24" for second in (30, 30, 31, 32, 30)]
    assert "port 5001" in asked["routes"][1]["for"]


def test_targets_follow_from_the_hardware_unless_the_site_sets_them(tmp_path):
    targets = make_plan(load_site(ROOT / "inventory/deep-thought")).targets
    assert targets["shared_read"].value == pytest.approx(7 * 40 * 0.72)
    assert targets["ethernet_management"].value == pytest.approx(10 * 1448 / 1538 * 0.9, abs=1e-3)
    assert "shared_read" not in plan_of(tmp_path).targets
    assert plan_of(tmp_path, SMALL + "targets: {s3_read_gbytes_s: 7}").targets["s3_read"].value == 7


@pytest.mark.parametrize("name", shipped_names())
def test_each_profile_ships_with_sources(name):
    profile = shipped_profile(name)
    assert profile.sources
    assert bool(profile.hcas) != name.startswith("hgx-")  # A baseboard has only GPUs.
    assert bool(profile.gpus) != profile.appliance


@pytest.mark.parametrize("site", SHIPPED, ids=lambda path: path.name)
def test_shipped_sites_pass_check_and_the_schema(capsys, site):
    assert cli_json(capsys, "check", site)[0] == 0
    assert main(["schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    data = yaml.safe_load((site / "cluster.yml").read_text())
    jsonschema.validate(data, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**data, "netwroks": {}}, schema)
    assert main(["plan", str(site)]) == 0
    assert "From the network team: DNS" in capsys.readouterr().out


@pytest.mark.parametrize("profile", [name for name in shipped_names() if name.startswith("dgx")])
@pytest.mark.parametrize("nodes", [1, 33, 1024])
def test_init_writes_a_site_that_passes(tmp_path, capsys, profile, nodes):
    assert cli_json(capsys, "init", tmp_path / "My Site", "--profile", profile, "--nodes", nodes)[0] == 0
    status, plan = cli_json(capsys, "plan", tmp_path / "My Site")
    assert (status, plan["site"], len(plan["hosts"])) == (0, "my-site", nodes + 3)
    assert plan["fabric"]["levels"] == (3 if nodes == 1024 else 2)


def test_128_nodes_fit_in_about_60_lines(tmp_path):
    assert main(["init", str(tmp_path), "--nodes=128"]) == 0
    assert len((tmp_path / "cluster.yml").read_text().splitlines()) <= 62


@pytest.mark.parametrize(
    ("options", "says"),
    [(["--profile=h100"], "dgx-h100"), (["--nodes=0"], "between 1"), (["--profile=dgx-2", "--nodes=8000"], "leaves")],
)
def test_init_refuses_bad_input(tmp_path, capsys, options, says):
    status, answer = cli_json(capsys, "init", tmp_path / "new", *options)
    assert status == 2
    assert says in answer["error"]
    assert not (tmp_path / "new").exists()


def test_init_overwrites_nothing(tmp_path):
    assert main(["init", str(write_site(tmp_path))]) == 2
    assert (tmp_path / "cluster.yml").read_text() == SMALL


def test_an_invalid_site_exits_2_with_its_problems_as_json(tmp_path, capsys):
    status, answer = cli_json(capsys, "plan", write_site(tmp_path, edited("domain", "domian")))
    assert (status, answer["ok"], answer["problems"][0]["line"]) == (2, False, 3)
    assert cli_json(capsys, "check", tmp_path / "nowhere")[0] == 2


def init_with_room_for(size, folder):
    command = [sys.executable, "-B", "-m", "rackwright", "init", folder]
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, check=False)
    return done.returncode, done.stderr, [file.name for file in folder.iterdir()]


def test_a_failed_init_names_the_file_and_leaves_nothing_that_blocks_the_next(tmp_path):
    assert init_with_room_for(100, tmp_path) == (
        2,
        f"rackwright: cannot write {tmp_path}/cluster.yml: File too large\n",
        [],
    )
    status, said, files = init_with_room_for(4096, tmp_path)
    assert (status, files, main(["check", str(tmp_path)])) == (0, ["cluster.yml"], 0)
    assert ".cluster.schema.json: File too large. Only editors use it" in said


def test_a_plan_that_cannot_be_saved_gives_a_message(tmp_path):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-B", "-m", "rackwright", "plan", write_site(tmp_path)]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, "rackwright: cannot write its output: No space left on device\n")


def test_what_a_failed_import_left_blocks_no_retry_and_another_file_does(tmp_path):
    (tmp_path / "cables.csv").write_text("left")
    with pytest.raises(UsageError, match=r"cables\.csv: File exists"):
        describe.write_site(tmp_path, {"cables.csv": "other", "cluster.yml": SMALL})
    describe.write_site(tmp_path, {"cables.csv": "left", "cluster.yml": SMALL})
    assert (tmp_path / "cluster.yml").read_text() == SMALL


def test_the_plan_opens_with_a_summary_and_the_targets_and_is_made_of_its_sections(tmp_path, capsys):
    def printed(*options):
        assert main(["plan", str(write_site(tmp_path)), *options]) == 0
        return capsys.readouterr().out

    summary, targets, *_ = (whole := printed()).split("\n\n")
    assert summary.split("\n")[:2] == ["Site small: 7 hosts", "  hosts     3 box, 4 dgx-h100"]
    assert printed("--section", "Targets") == f"{targets}\n"
    assert targets.startswith("Targets\n")
    assert "\n".join(printed(f"--section={name}") for name in SECTIONS) == whole


def test_the_sections_of_the_json_plan_make_up_the_whole(tmp_path, capsys):
    parts = {name: cli_json(capsys, "plan", write_site(tmp_path), f"--section={name}")[1] for name in SECTIONS}
    assert list(parts["targets"]) == ["format", "site", "targets"]
    assert {key: value for part in parts.values() for key, value in part.items()} == cli_json(capsys, "plan", tmp_path)[
        1
    ]
