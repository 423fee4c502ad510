"""Which devices must be made anew. tests/machines/test_network.py holds this to a real kernel."""

import pytest
import yaml
from ansible_collections.rackwright.cluster.plugins.filter.netplan import netplan
from netplan_apply import outdated

RUNNING = [
    {"ifname": "eno1"},
    {"ifname": "bond-data", "linkinfo": {"info_kind": "bond", "info_data": {"mode": "active-backup"}}},
    {"ifname": "vlan32", "link": "bond-data", "linkinfo": {"info_kind": "vlan", "info_data": {"id": 32}}},
]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"mtu": 9000, "vlan": 33}, []),
        ({"bond_mode": "802.3ad"}, ["bond-data"]),
        ({"ports": ["eno1"]}, ["vlan32"]),
    ],
)
def test_only_what_networkd_cannot_change_is_deleted(change, expected):
    data = {"name": "data", "ports": ["eno1", "eno2"], "address": "10.0.2.2/24", "vlan": 32}
    network = yaml.safe_load(netplan([data | {"bond_mode": "active-backup"} | change], [], []))["network"]
    assert outdated(network, RUNNING) == expected
    assert outdated(network, RUNNING[:1]) == []
