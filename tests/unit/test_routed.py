"""Networks with a subnet for each rack or group."""

import pytest
from sites import cli_json, edited, plan_of, problems_of, write_site

RACKS = "r[1-2]: {cidr: 10.1.0.0/26, gateway: 10.1.0.1}"


def routed(*entries, nodes="gpu[01-06]"):
    network = "management:\n    cidr: 10.0.0.0/24\n    gateway: 10.0.0.1\n    subnets:\n"
    old = "management: {cidr: 10.0.0.0/24, gateway: 10.0.0.1, vlan: 10, speed_gbits_s: 10}\n"
    return edited(old, network + "".join(f"      {entry}\n" for entry in entries), "gpu[01-04]", nodes)


def places(plan):
    return {
        name: (str(host.addresses["management"]), str(host.networks["management"].gateway))
        for name, host in plan.hosts.items()
    }


def test_each_rack_gets_the_next_subnet_and_the_rest_stay_in_the_networks_own(tmp_path):
    found = places(plan_of(tmp_path, routed(RACKS)))
    assert [found[name] for name in ("mgmt1", "gpu01", "gpu04", "gpu05")] == [
        ("10.0.0.10", "10.0.0.1"),
        ("10.1.0.10", "10.1.0.1"),
        ("10.1.0.13", "10.1.0.1"),
        ("10.1.0.74", "10.1.0.65"),
    ]


def test_a_groups_subnet_wins_over_its_racks(tmp_path):
    found = places(plan_of(tmp_path, routed(RACKS, "gpu: {cidr: 10.2.0.0/27, gateway: 10.2.0.1}")))
    assert found["gpu05"] == ("10.2.0.14", "10.2.0.1")


def test_more_nodes_move_no_address(tmp_path):
    few, more = (places(plan_of(tmp_path, routed(RACKS, nodes=nodes))) for nodes in ("gpu[02,05]", "gpu[01-08]"))
    assert few.items() < more.items()


def test_the_network_team_is_told_of_each_subnet(tmp_path, capsys):
    _, plan = cli_json(capsys, "plan", write_site(tmp_path, routed(RACKS)))
    vlans = [vlan for vlan in plan["network_team"]["vlans"] if vlan["network"] == "management"]
    assert [(vlan["subnet"], vlan["cidr"]) for vlan in vlans] == [
        (None, "10.0.0.0/24"),
        ("r1", "10.1.0.0/26"),
        ("r2", "10.1.0.64/26"),
    ]


@pytest.mark.parametrize(
    ("entries", "says"),
    [
        (["r3: {cidr: 10.1.0.0/26, gateway: 10.1.0.1}"], "'r3' is neither a rack nor a group"),
        ([RACKS, "r2: {cidr: 10.2.0.0/26, gateway: 10.2.0.1}"], "r2 has two subnets"),
        (["r1: {cidr: 10.0.1.0/26, gateway: 10.0.1.1}"], "overlap"),
        (["r1: {cidr: 10.1.0.0/26, gateway: 10.1.1.1}"], "10.1.1.1"),
        (["r1: {cidr: 10.1.0.0/26, gateway: 10.1.0.10}"], "10.1.0.10"),
        (["r1: {cidr: 10.1.0.0/29, gateway: 10.1.0.1}"], "10.1.0.0/29"),
        (["r1: {cidr: 10.1.0.0/26, gateway: 10.1.0.1, bgp_peers: 10.0.0.2}"], "is outside 10.1.0.0/26"),
        (["r1: {cidr: 10.1.0.0/26, gateway: 10.1.0.1, bgp_peers: 10.1.0.11}"], "that group gpu reserves"),
    ],
)
def test_a_subnet_that_cannot_work_is_refused(tmp_path, entries, says):
    assert says in "\n".join(map(str, problems_of(tmp_path, routed(*entries))))


def test_dhcp_is_relayed_from_each_subnet_but_its_servers_own(tmp_path, capsys):
    _, plan = cli_json(
        capsys, "plan", write_site(tmp_path, routed(RACKS, "m1: {cidr: 10.2.0.0/26, gateway: 10.2.0.1}"))
    )
    relays = plan["network_team"]["dhcp_relay"]
    assert [relay["subnet"] for relay in relays if relay["network"] == "management"] == [None, "r1", "r2"]


def test_a_subnet_cannot_have_another_networks_vlan(tmp_path):
    site = edited("10.0.1.0/24}", "10.0.1.0/24, vlan: 7}", text=routed(RACKS.replace("}", ", vlan: 7}")))
    assert "duplicate VLAN 7" in str(*problems_of(tmp_path, site))


def test_a_node_that_the_sheet_leaves_with_no_rack_is_refused(tmp_path):
    site = edited("    racks: r[1-2]\n    per_rack: 4\n", "", text=routed(RACKS, nodes="gpu[01-02]"))
    assert "gpu02 has no rack" in str(*problems_of(tmp_path, site, "name,rack\ngpu01,r1\n"))
