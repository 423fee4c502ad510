"""`rackwright fabric freeze`, and the converge that refuses to move a cable."""

import csv
import io
import os
import subprocess
from collections import Counter

import pytest
import yaml
from designs import ANY_SITE, designs
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from sites import ROOT, cli_json, write_site

from rackwright.acceptance.report import coverage
from rackwright.cli.main import main
from rackwright.operations.freeze import freeze
from rackwright.plan import make_plan, recabling
from rackwright.plan.growth import NoRoomError
from rackwright.site import InvalidSiteError, load_site
from rackwright.state import accepted


def planned(folder):
    return make_plan(load_site(folder))


def frozen(folder):
    if (done := freeze(planned(folder))).text:
        done.file.write_text(done.text)
    return planned(folder).wiring


def described(folder, design):
    try:
        return planned(write_site(folder, ANY_SITE.format(**design))).wiring
    except InvalidSiteError as error:
        assume(not all("join at most" in problem.message for problem in error.problems))
        raise


def assert_sound(wiring, shape):
    lanes, down, up = Counter(), {name: set() for name in wiring.switches}, Counter()
    for a, b, rate, _ in wiring.cables:
        for name, number in (end for end in (a, b) if isinstance(end.port, int)):
            switch = wiring.switches[name]
            port = (number + 1) // 2 if switch.split_ports or not switch.ports else number
            assert (port if shape["split_ports"] else number) <= shape["switch_ports"]
            lanes[name, port] += rate.width
        down[b.device].add(port)
        up[a.device] += 1
    assert max(lanes.values()) <= 4
    for fabric in wiring.fabrics:
        leaves = [switch.name for switch in wiring.switches_of(fabric) if switch.level == 0]
        assert len({up[leaf] for leaf in leaves}) == 1
        assert all(len(down[leaf]) <= up[leaf] * shape["oversubscription"] for leaf in leaves if up[leaf])
    for leaf in (name for name in wiring.switches if up[name] and shape["rail_optimised"]):
        ports = [wiring.host_port(cable.a) for cable in wiring.cables if cable.b.device == leaf]
        assert len({port.rail for port in ports if port}) <= 1


@given(design=designs())
def test_freezing_changes_no_cable_level_rail_or_socket(tmp_path_factory, design):
    before = described(folder := tmp_path_factory.mktemp("site"), design)
    after = frozen(folder)
    assert after.cables == before.cables
    for name, old in before.switches.items():
        new = after.switches[name]
        assert (new.fabric, new.level, new.rail) == (old.fabric, old.level, old.rail)
    if not design["fabric"]["split_ports"]:
        assert [after.socket(cable.b) for cable in after.cables] == [before.socket(cable.b) for cable in before.cables]


@settings(max_examples=30)
@given(design=designs(), steps=st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 12)), min_size=1, max_size=3))
def test_growth_moves_no_cable_and_a_first_step_within_the_capacity_fits(tmp_path_factory, design, steps):
    described(folder := tmp_path_factory.mktemp("site"), design)
    before, grown = frozen(folder), dict(design)
    for step, (group, more) in enumerate(steps):
        grown[f"{group}_nodes"] += more
        grown[f"{group}_capacity"] = max(grown[f"{group}_capacity"], grown[f"{group}_nodes"])
        write_site(folder, ANY_SITE.format(**grown))
        try:
            after = frozen(folder)
        except NoRoomError:
            assert step or any(grown[key] > design[key] for key in ("a_capacity", "b_capacity"))
            assert planned(folder).wiring.cables == before.cables
            return
        assert after.cables[: len(before.cables)] == before.cables
        assert recabling.moves(recabling.as_stored(before), after) == []
        assert all(len(after.hosts[host.name]) == len(host.hardware.hcas) for host in planned(folder).hosts.values())
        assert_sound(after, design["fabric"])
        before = after


def grow(site, nodes, **more):
    data = yaml.safe_load((site / "cluster.yml").read_text())
    group = data["groups"]["gpu"]
    group.update(nodes=f"gpu[001-{nodes:03}]", capacity=max(group["capacity"], nodes), racks="r[01-30]")
    (site / "cluster.yml").write_text(yaml.safe_dump(data | {"racks": ["m01", "r[01-30]"], **more}))


@pytest.fixture
def site(tmp_path, capsys):
    assert main(["init", str(tmp_path / "site"), "--nodes=32"]) == 0
    grow(tmp_path / "site", 32, state_url=str(tmp_path / "state"))
    capsys.readouterr()
    return tmp_path / "site"


def test_from_32_nodes_to_36_only_the_cables_to_add_are_printed(site, capsys):
    laid = planned(site).wiring
    assert main(["fabric", "freeze", str(site)]) == 0
    assert capsys.readouterr().out == ""
    written = (site / "cables.csv").read_text()
    grow(site, 36)
    assert main(["fabric", "freeze", str(site)]) == 0
    out, err = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(out)))
    # Each of the eight rails needs a second leaf, with 32 uplinks.
    assert Counter(row["from"][:3] for row in rows if row["fabric"] == "compute") == {"gpu": 4 * 8, "lea": 8 * 32}
    assert "leaf09" in err
    assert (site / "cables.csv").read_text() == written + out.partition("\n")[2]
    assert len(planned(site).wiring.cables) == len(laid.cables) + len(rows)
    assert cli_json(capsys, "fabric", "freeze", site)[1]["cables"] == []


@pytest.mark.parametrize(("nodes", "capacity"), [(8, 32), (32, 64), (64, 96), (224, 256), (256, 256), (257, 352)])
def test_init_leaves_room_that_needs_no_further_level(tmp_path, nodes, capacity):
    assert main(["init", str(tmp_path), f"--nodes={nodes}"]) == 0
    cluster = load_site(tmp_path).cluster
    assert (cluster.groups["gpu"].capacity, cluster.fabric.levels) == (capacity, 2 + (nodes > 256))


def test_full_spines_are_named_and_nothing_is_written(tmp_path, capsys):
    assert main(["init", str(tmp_path), "--nodes=32", "--capacity=31"]) == 2
    assert main(["init", str(tmp_path), "--nodes=32", "--capacity=32"]) == 0
    assert main(["fabric", "freeze", str(tmp_path)]) == 0
    written = (tmp_path / "cables.csv").read_bytes()
    grow(tmp_path, 36)
    assert main(["fabric", "freeze", str(tmp_path)]) == 1
    assert "another leaf needs 8 of the ports of spine01, which has 0 free" in capsys.readouterr().err
    assert (tmp_path / "cables.csv").read_bytes() == written


def own_rows(site):
    return [["Note", "Dest", "Dest port", "Source", "Source port"]] + [
        ["checked", *cable.b, *cable.a] for cable in planned(site).wiring.cables
    ]


def test_a_list_of_ones_own_keeps_its_title_separator_and_columns(site):
    text = "Größe 2\r\n" + "\r\n".join(";".join(map(str, row)) for row in own_rows(site))
    (site / "cables.csv").write_bytes(text.encode("cp1252"))
    (site / "cables.csv").chmod(0o640)
    grow(site, 33)
    assert main(["fabric", "freeze", str(site)]) == 0
    assert (site / "cables.csv").read_bytes().startswith(f"{text}\r\n;spine01;33;leaf09;33\r\n".encode("utf-8-sig"))
    assert (site / "cables.csv").stat().st_mode & 0o777 == 0o640
    assert len(planned(site).wiring.hosts["gpu033"]) == 10


def test_a_workbook_is_left_as_it_is_and_the_rows_are_printed(site, capsys):
    book = Workbook()
    for row in own_rows(site):
        book.active.append(row)
    book.save(site / "cables.xlsx")
    grow(site, 33)
    status, said = cli_json(capsys, "fabric", "freeze", site)
    assert (status, sum(row["from"] == "gpu033" for row in said["cables"])) == (1, 10)
    assert "gpu033" not in planned(site).wiring.hosts


def test_a_list_that_would_leave_the_site_invalid_is_not_written(site, capsys):
    grow(site, 32, infiniband={"driver": "doca-ofed", "switches": {"leaf16": {"guid": "0x0002c90300001234"}}})
    assert main(["fabric", "freeze", str(site)]) == 1
    assert f"{site}/cluster.yml" in capsys.readouterr().err
    assert not (site / "cables.csv").exists()


def preflight(site, *options):
    """Only the first task runs, so no node is asked."""
    play = yaml.safe_load((ROOT / "playbooks/steps/preflight.yml").read_text())[0]
    (site.parent / "first.yml").write_text(yaml.safe_dump([play | {"tasks": play["tasks"][:1]}]))
    command = ["ansible-playbook", "-i", site, site.parent / "first.yml", "--limit=mgmt01", *options]
    env = {**os.environ, "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg")}
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return done.returncode, " ".join(done.stdout.split())


def test_a_converge_refuses_moved_cables_unless_they_are_allowed(site):
    state, laid = str(site.parent / "state"), recabling.as_stored(planned(site).wiring)
    grow(site, 80)
    accepted.write(state, {"format": 1, "collected": "then", "results": []})  # As an earlier release wrote it.
    assert preflight(site)[0] == 0
    accepted.write(state, {"format": 1, "collected": "then", "results": [], "cables": laid})
    status, said = preflight(site)
    assert status == 2
    assert f"of the {len(laid)} cables that were accepted at then: " in said
    assert preflight(site, "-eallow_recabling=true")[0] == 0


def test_a_node_that_the_frozen_list_lacks_is_neither_converged_nor_accepted(site):
    def omissions():
        evidence = {"manifest": {"level": "quick", "steps": []}}
        return [entry["parts"] for entry in coverage.of_run(planned(site), "quick", [], evidence) if entry["parts"]]

    frozen(site)
    grow(site, 34)
    status, said = preflight(site)
    assert (status, "has no cable for gpu033" in said) == (2, True)
    assert omissions() == [["gpu033", "gpu034"]]
    frozen(site)
    assert (preflight(site)[0], omissions()) == (0, [])


def test_a_node_that_has_left_moves_no_cable_and_a_swap_does(site):
    laid = recabling.as_stored(wiring := planned(site).wiring)
    assert recabling.moves([["old" if word == "gpu001" else word for word in cable] for cable in laid], wiring) == []
    swapped = [[{"gpu001": "gpu002", "gpu002": "gpu001"}.get(word, word) for word in cable] for cable in laid]
    assert recabling.moves(swapped, wiring)[0] == "gpu002 mlx5_0 goes to leaf01 port 2 in place of leaf01 port 1"


@pytest.mark.parametrize(
    ("laid", "added"), [((1, 2, 3, 4), 5), ((1, 3, 5, 7), None), ((1, 3, 5, 9), 7), ((1, 2, 9), None)]
)
def test_no_port_is_taken_that_the_switch_may_not_have(tmp_path, laid, added):
    """The switch has 8 ports: numbered plainly, perhaps for splitting, surely so, or it is of another model."""
    hcas = [{"use": "compute", "speed": "hdr"}]
    sizes = {"a_nodes": len(laid) - 2, "b_nodes": 2, "a_capacity": 8, "b_capacity": 8}
    write_site(tmp_path, ANY_SITE.format(a=hcas, b=hcas, fabric={"speed": "hdr", "switch_ports": 8}, **sizes))
    names = ["mgmt1", "b001", "a001", "a002"]
    rows = [f"{name},mlx5_0,switch,{port},4xHDR" for name, port in zip(names, laid, strict=False)]
    (tmp_path / "cables.csv").write_text("\n".join(["from,from_port,to,to_port,speed", *rows]))
    if added:
        assert frozen(tmp_path).cables[-1].b.port == added
    else:
        with pytest.raises(NoRoomError, match="switch is full"):
            frozen(tmp_path)


@pytest.mark.parametrize("rails", [True, False])
def test_ports_that_are_on_separate_leaves_stay_so(site, rails):
    grow(site, 8)
    frozen(site)
    grow(site, 64, fabric={"speed": "ndr", "switch_ports": 64, "rail_optimised": rails, "storage": "separate"})
    ports = {}
    for a, b, _, _ in frozen(site).cables:
        if a.device.startswith("gpu"):
            ports.setdefault(b.device, set()).add(a.port)
    assert [len(names) for names in ports.values()] == [1] * 20


def test_the_switches_internal_port_gets_no_cable(site, capsys):
    frozen(site)
    grow(site, 33, fabric={"speed": "ndr", "switch_ports": 65})
    assert main(["fabric", "freeze", str(site)]) == 1
    assert "counts ports that take no cable. Give 64." in capsys.readouterr().err


def test_leaves_with_one_uplink_are_not_copied_for_each_node(tmp_path):
    hcas, sizes = [{"use": "compute", "speed": "edr"}], {"a_nodes": 2, "b_nodes": 2, "a_capacity": 8, "b_capacity": 8}
    write_site(tmp_path, ANY_SITE.format(a=hcas, b=hcas, fabric={"speed": "edr", "switch_ports": 36}, **sizes))
    rows = ["mgmt1,mlx5_0,one,1", "a001,mlx5_0,one,2", "b001,mlx5_0,two,2", "one,36,top,1", "two,36,top,2"]
    (tmp_path / "cables.csv").write_text("\n".join(["from,from_port,to,to_port", *rows]))
    with pytest.raises(NoRoomError, match="up to 1 uplinks, so a new one could take only 1 hosts"):
        frozen(tmp_path)
