"""The check of bonds, on entries shaped as `ip --json --details address` gives them in the lab's machines."""

import pytest
from sites import edited, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.report.findings import find

SITE = edited(
    "interfaces: {management: eno1}", "interfaces: {management: [eno1, eno2]}", "vlan: 10,", "vlan: 10, tagged: true,"
)
UP, SWITCH, IN_LAG = ["UP", "LOWER_UP"], "02:00:00:00:00:01", 0x3F


def member(name, flags=UP, master="bond0", **state):
    lacp = {"ad_aggregator_id": 1, "ad_actor_oper_port_state": IN_LAG, "ad_partner_oper_port_state": IN_LAG}
    details = {"info_slave_data": {"mii_status": "UP", **lacp, **state}}
    return {"ifname": name, "flags": flags, "master": master, "mtu": 1500, "linkinfo": details, "addr_info": []}


def bond(flags=UP, mode="802.3ad", partner=SWITCH, miimon=100, arp_interval=0):
    monitors = {"miimon": miimon, "arp_interval": arp_interval}
    details = {"info_data": {"mode": mode, **monitors, "ad_info": {"aggregator": 1, "partner_mac": partner}}}
    return {"ifname": "bond0", "flags": flags, "mtu": 1500, "linkinfo": details, "addr_info": []}


def vlan(number=10):
    address, details = [{"local": "10.0.0.10", "prefixlen": 24}], {"info_kind": "vlan", "info_data": {"id": number}}
    return {"ifname": "vlan10", "link": "bond0", "flags": UP, "mtu": 1500, "linkinfo": details, "addr_info": address}


def judge(tmp_path, *links, text=SITE, speed=10_000):
    present = {link["ifname"]: link for link in (member("eno1"), member("eno2"), bond(), vlan(), *links)}
    facts = {"links": list(present.values()), "speeds_mbits_s": {"eno1": 10_000, "eno2": speed}}
    return CHECKS["links"].run(plan_of(tmp_path, text), {"facts/mgmt1": facts}, "mgmt1")


def test_a_bond_with_all_its_members_passes(tmp_path):
    assert judge(tmp_path).status is Status.PASS


DOWN, MEMBER = {("mgmt1 bond0", "ethernet.bond_down")}, {("mgmt1 eno2", "ethernet.bond_member")}
FAULTS = {
    "no link at all": ([bond(["UP"]), member("eno1", ["UP"]), member("eno2", ["UP"])], DOWN),
    "links that the bond counts as down": ([bond(["UP"]), *(member(f"eno{n}", mii_status="DOWN") for n in "12")], DOWN),
    "no member": ([bond(["UP"]), member("eno1", master=None), member("eno2", master=None)], DOWN),
    "one cable": ([member("eno2", ["UP"])], {("mgmt1 eno2", "ethernet.port")}),
    "one left out": ([member("eno2", master=None)], MEMBER),
    "one counted as down": ([member("eno2", mii_status="DOWN")], MEMBER),
    "one on another switch": ([member("eno2", ad_aggregator_id=2)], MEMBER),
    "one that the switch suspends": ([member("eno2", ad_partner_oper_port_state=0x0F)], MEMBER),
    "no LACP": ([bond(partner="00:00:00:00:00:00")], {*MEMBER, ("mgmt1 eno1", "ethernet.bond_member")}),
    "another VLAN": ([vlan(20)], {("mgmt1", "ethernet.vlan")}),
    "no VLAN": ([bond() | {"addr_info": vlan()["addr_info"]}], {("mgmt1", "ethernet.vlan")}),
    "one with a smaller MTU": ([member("eno2") | {"mtu": 1400}], {("mgmt1", "ethernet.mtu")}),
    "no link monitoring": ([bond(miimon=0)], {("mgmt1 bond0", "ethernet.bond_monitor")}),
    "another mode": ([bond(mode="balance-rr")], {("mgmt1 bond0", "ethernet.bond_mode")}),
}


@pytest.mark.parametrize(("links", "expected"), FAULTS.values(), ids=FAULTS)
def test_each_fault_is_named_by_its_part(tmp_path, links, expected):
    result = judge(tmp_path, *links)
    assert (result.status, {(finding["part"], finding["code"]) for finding in find([result])}) == (
        Status.FAIL,
        expected,
    )


def test_a_bond_may_monitor_its_links_by_arp(tmp_path):
    assert judge(tmp_path, bond(miimon=0, arp_interval=1000)).status is Status.PASS


def test_an_external_bond_may_have_any_mode(tmp_path):
    assert judge(tmp_path, bond(mode="balance-rr"), text=SITE + "layers: {ethernet: external}\n").status is Status.PASS


def test_a_bond_whose_state_was_not_read_is_no_pass(tmp_path):
    assert judge(tmp_path, bond() | {"linkinfo": {}}).status is Status.ERROR


def test_a_member_whose_speed_is_unknown_is_no_pass(tmp_path):
    assert judge(tmp_path, speed=-1).status is Status.ERROR


def test_the_members_are_checked_though_the_profile_does_not_name_them(tmp_path):
    text = edited("interfaces: {management: [eno1, eno2]}, ", "", text=SITE) + "layers: {ethernet: external}\n"
    known = bond()
    known["linkinfo"]["info_kind"] = "bond"
    assert judge(tmp_path, known, text=text).status is Status.PASS
    assert judge(tmp_path, known, text=text, speed=1000).message == "port eno2 runs at 1 Gb/s, not 10"
