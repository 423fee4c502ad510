"""Changes and failures of the network, on a real kernel's bonds."""

import json

import pytest
from lab_tools import converge, on, until, validate
from sites import lab_copy

from rackwright.lab import access, home
from rackwright.lab.machines import qemu
from rackwright.plan.ethernet import connections

pytestmark = pytest.mark.full
NODE, PEER = "compute01", "10.77.1.11"
ETHERNET = (f"--limit={NODE}", "--tags=ethernet")


def links(folder, **more):
    return validate(folder, "-k", f"links and {NODE}", **more)[2]


def test_a_change_that_cuts_the_node_off_rolls_itself_back(tmp_path):
    management, data = connections(home.host(NODE))
    crossed = [management | {"ports": data["ports"]}, data | {"ports": management["ports"]}]
    before = on(NODE, "cat /etc/netplan/*.yaml /proc/sys/kernel/random/boot_id")
    variables = json.dumps({"ethernet_connections": crossed, "ethernet_trial_seconds": 60})
    assert converge(*ETHERNET, "-e", variables, check=False).status
    until(lambda: not access.on_node(home.host(NODE), "! test -e /var/lib/rackwright/trials/ethernet").returncode, 300)
    assert on(NODE, "cat /etc/netplan/*.yaml /proc/sys/kernel/random/boot_id") == before
    assert links(tmp_path) == set()


def test_a_bond_that_loses_its_active_member_goes_on_with_the_other(tmp_path):
    def active():
        return on(NODE, "cat /sys/class/net/bond-data/bonding/active_slave")

    lost = active()
    qemu.ask(home.host(NODE), "set_link", name=lost, up=False)
    try:
        until(lambda: active() not in ("", lost))
        on(NODE, f"ping -c3 -w60 -M do -s 8972 {PEER}")
        assert links(tmp_path) == {(f"{NODE} {lost}", "ethernet.port")}
    finally:
        qemu.ask(home.host(NODE), "set_link", name=lost, up=True)


def test_a_bond_whose_switch_speaks_no_lacp_is_named(tmp_path):
    """Its ports have their links, and it has its address."""
    site = lab_copy(tmp_path / "site", lambda site: site["networks"]["data"].pop("bond_mode"), home.MACHINES)
    try:
        converge(*ETHERNET, site=site)
        assert "802.3ad" in on(NODE, "cat /sys/class/net/bond-data/bonding/mode")
        assert links(tmp_path / "lacp", site=site) == {(f"{NODE} enp0s{n}", "ethernet.bond_member") for n in (5, 6)}
    finally:
        converge(*ETHERNET)
    assert links(tmp_path / "restored") == set()
