import csv
import io
from collections import Counter
from xml.etree import ElementTree

import pytest
from designs import ANY_SITE, designs
from fabrics import WIRED, wiring_of
from hypothesis import assume, given
from sites import ROOT, cli_json, edited, plan_of, problems_of, write_site

from rackwright.cli.main import main
from rackwright.plan.inventory import make_inventory
from rackwright.site import InvalidSiteError
from rackwright.site.cables import End


@pytest.fixture(scope="module")
def wire(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")

    def wiring(design, more=""):
        try:
            return plan_of(folder, ANY_SITE.format(**design) + more).wiring
        except InvalidSiteError as error:
            assume(not all("join at most" in problem.message for problem in error.problems))
            raise

    return wiring


@given(design=designs())
def test_every_adapter_has_one_cable_and_no_port_is_used_twice(wire, design):
    wiring = wire(design)
    ends = [end for cable in wiring.cables for end in cable[:2]]
    assert len(set(ends)) == len(ends)
    assert sum(isinstance(end.port, str) for end in ends) == 1 + sum(
        len(design[group]) * design[f"{group}_nodes"] for group in "ab"
    )
    lanes = Counter()
    for a, b, rate, _ in wiring.cables:
        for name, port in (end for end in (a, b) if isinstance(end.port, int)):
            switch = wiring.switches[name]
            socket = (port + 1) // 2 if switch.split_ports else port
            assert 1 <= socket <= design["fabric"]["switch_ports"]
            assert not switch.split_ports or port % 2 or socket in switch.split_ports
            assert socket not in switch.split_ports or rate.width == 2
            lanes[name, socket] += rate.width
    assert max(lanes.values()) <= 4


@given(design=designs())
def test_every_switch_keeps_the_blocking_ratio_and_spreads_its_uplinks_evenly(wire, design):
    wiring = wire(design)
    for switch in wiring.switches.values():
        if switch.name not in wiring.roots(switch.fabric):
            down = sum(cable.rate.gbits_s for cable in wiring.cables if cable.b.device == switch.name)
            uplinks = [cable for cable in wiring.cables if cable.a.device == switch.name]
            ratio = design["fabric"]["oversubscription"] if switch.level == 0 else 1
            assert down <= ratio * sum(cable.rate.gbits_s for cable in uplinks)
            assert len(set(Counter(cable.b.device for cable in uplinks).values())) == 1
            assert {wiring.switches[cable.b.device].level for cable in uplinks} == {switch.level + 1}


@given(design=designs())
def test_every_root_reaches_every_leaf(wire, design):
    wiring, below = wire(design), {}
    for cable in wiring.cables:
        if cable.a.device in wiring.switches:
            below.setdefault(cable.b.device, set()).add(cable.a.device)

    def leaves(name):
        return {leaf for lower in below[name] for leaf in leaves(lower)} if name in below else {name}

    for fabric in wiring.fabrics:
        every = {switch.name for switch in wiring.switches_of(fabric) if switch.level == 0}
        assert all(leaves(root) == every for root in wiring.roots(fabric))


@given(design=designs())
def test_growing_and_retiring_move_no_cable_and_split_no_port(wire, design):
    before = wire(design)
    grown = {**design, "a_nodes": design["a_capacity"], "b_nodes": design["b_capacity"]}
    after = wire(grown, "nodes: {a001: {state: retired}}")
    assert {cable.a.device for cable in set(before.cables) - set(after.cables)} == {"a001"}
    assert before.switches.items() <= after.switches.items()


@given(design=designs())
def test_a_rail_has_leaves_of_its_own(wire, design):
    wiring = wire({**design, "fabric": {**design["fabric"], "rail_optimised": True}})
    for cable in wiring.cables:
        if port := wiring.host_port(cable.a):
            assert wiring.switches[cable.b.device].rail == port.rail


def test_the_example_sites_have_these_counts(capsys):
    compute, _ = cli_json(capsys, "plan", ROOT / "inventory/h100-pod")[1]["fabrics"]
    assert compute["switches"] == {"leaf": 8, "spine": 8}
    assert compute["cables"] == {"host 4xNDR": 256, "switch 4xNDR": 256}
    rates = {str(cable.rate) for cable in wiring_of(ROOT / "inventory/deep-thought").cables}
    assert rates == {"4xEDR", "2xHDR", "4xHDR"}


def test_a_design_that_does_not_fit_is_refused_with_the_arithmetic(tmp_path):
    (problem,) = problems_of(tmp_path, edited("switch_ports: 16", "switch_ports: 4", text=WIRED))
    assert problem.message == (
        "on the compute fabric the groups can need 21 ports, or 11 leaves of 2 ports down and 2 up, "
        "and 2 levels of 4-port switches join at most 4 leaves"
    )


PROBLEMS = {
    "partitions: {a: {full: gpu}}": "partition a has no key",
    "partitions: {a: {pkey: 1}, b: {pkey: 0x1}}": "duplicate key 0x1",
    "partitions: {a: {pkey: 0x8001}}": "pkey",
    "partitions: {a: {pkey: 0x7fff}}": "pkey",
    "partitions: {default: {pkey: 1}}": "key is fixed",
    "partitions: {a: {pkey: 1, full: gpus}}": "no group or node gpus",
    "subnet_managers: gpu09": "gpu09 cannot run a subnet manager",
    "switches: {leaf1: {address: 10.0.0.200}}": "no switch leaf1",
    "switches: {leaf01: {address: 10.0.0.101}}": "duplicate address",
    'switches: {"leaf[01-02]": {guid: 0x0c42a10300000001}}': "duplicate GUID",
    "routing_engine: fattree": "routing_engine",
}


@pytest.mark.parametrize(("setting", "says"), PROBLEMS.items())
def test_a_wrong_setting_is_refused_at_its_line(tmp_path, setting, says):
    (problem,) = problems_of(tmp_path, f"{WIRED}infiniband:\n  {setting}\n")
    assert (problem.line, says in problem.message) == (WIRED.count("\n") + 2, True), problem


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("speed: hdr, switch", "speed: edr, split_ports: true, switch", "cannot split"),
        ("10.0.3.0/24", "10.0.3.0/24, mtu: 9000", "at most 4092"),
        ("0000:9a", "0000:18", "lists a port twice"),
        ("gpu[01-04]", "leaf[01-04]", "duplicate name leaf01"),
    ],
)
def test_impossible_hardware_is_refused(tmp_path, old, new, says):
    (problem,) = problems_of(tmp_path, edited(old, new, text=WIRED))
    assert says in problem.message


def test_roles_get_only_infiniband_ports_and_subnet_managers_sit_in_two_racks(tmp_path):
    inventory = make_inventory(plan_of(tmp_path, WIRED))
    hosts = inventory.host_variables
    assert [port["pci"] for port in hosts["gpu01"]["infiniband_ports"]] == ["0000:18:00.0", "0000:9a:00.0"]
    assert hosts["gpu01"]["infiniband_address"] == "10.0.3.101/24"
    priorities = {
        name: hosts[name]["subnet_manager_fabrics"][0]["priority"] for name in inventory.groups["layer_subnet_manager"]
    }
    assert priorities == {"mgmt1": 15, "mgmt2": 14, "gpu01": 13}
    apart = plan_of(
        tmp_path, WIRED.replace("racks: m1", "racks: m[1-3]\n    per_rack: 1").replace("[m1,", '["m[1-3]",')
    )
    assert [manager.host for manager in apart.managers["compute"]] == ["mgmt1", "mgmt2"]


def test_a_site_with_ufm_gets_no_subnet_manager(tmp_path):
    inventory = make_inventory(plan_of(tmp_path, WIRED + "layers: {subnet_manager: external}"))
    assert inventory.groups["layer_subnet_manager"] == []


def test_the_cable_list_says_where_a_split_or_twin_port_is(capsys):
    main(["fabric", "cables", str(ROOT / "inventory/h100-pod")])
    rows = {End(row["from"], row["from_port"]): row for row in csv.DictReader(io.StringIO(capsys.readouterr().out))}
    row = rows["gpu04", "mlx5_0"]
    assert (row["rack"], row["from_socket"], row["to_socket"]) == ("r01", "PCI 0000:18:00.0", "cage 2/2")
    assert row["label"] == "gpu04:mlx5_0 - leaf01:4"
    cables = cli_json(capsys, "fabric", "cables", ROOT / "inventory/deep-thought")[1]["cables"]
    assert [row["to_socket"][-5:] for row in cables if row["from"].startswith("mgmt")] == ["leg 1", "leg 2", "leg 1"]


def test_the_picture_shows_every_switch_and_bundle(tmp_path, capsys):
    assert main(["fabric", "picture", str(write_site(tmp_path, WIRED))]) == 0
    svg = ElementTree.fromstring(capsys.readouterr().out)
    assert {"leaf01", "leaf02", "leaf03", "spine01", "spine02", "rail 1"} <= set(svg.itertext())
    assert len(svg.findall("{*}line")) == 6


def test_a_site_with_no_fabric_says_so(tmp_path, capsys):
    status, answer = cli_json(capsys, "fabric", "cables", write_site(tmp_path))
    assert (status, "has no fabric" in str(answer)) == (2, True)
