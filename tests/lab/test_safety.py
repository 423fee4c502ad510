"""What keeps a node reachable and its data whole. All of it runs on the spare."""

import json
import shlex

import pytest
from ansible_collections.rackwright.cluster.plugins.filter.netplan import netplan
from lab_tools import converge, lab, on, until
from sites import ROOT

from rackwright.plan import make_plan
from rackwright.plan.ethernet import connections
from rackwright.site import load_site


def reachable():
    return lab("ssh", "spare01", "true", check=False).returncode == 0


@pytest.mark.full
def test_no_drive_that_holds_data_is_taken(spare):
    converge("--limit=spare01", "--tags=base", site=spare)
    drive = "/dev/nvme1n1"
    for fill, says in ((f"mkswap {drive}", "holds swap"), (f"wipefs -a {drive}; echo precious >{drive}", "holds data")):
        on("spare01", fill)
        before = on("spare01", f"head -c 1M {drive} | md5sum")
        refused = converge("--limit=spare01", "--tags=scratch", site=spare, check=False)
        assert refused.status
        assert refused.says(f"{drive} {says}")
        assert on("spare01", f"head -c 1M {drive} | md5sum") == before


@pytest.mark.full
def test_an_ethernet_change_that_loses_the_node_is_undone(spare):
    crossed = [{"name": "management", "ports": ["eth1"], "address": "10.77.0.41/24"}]
    variables = json.dumps({"ethernet_connections": crossed, "ethernet_trial_seconds": 15})
    before = on("spare01", "cat /etc/netplan/*")
    assert converge("--limit=spare01", "--tags=ethernet", "-e", variables, site=spare, check=False).status
    until(reachable)
    assert on("spare01", "cat /etc/netplan/*") == before


@pytest.mark.full
def test_an_ssh_change_that_locks_the_operator_out_is_undone(spare):
    variables = json.dumps({"base_sshd": {"DenyUsers": "ops"}, "base_trial_seconds": 20})
    assert converge("--limit=spare01", "--tags=base", "-e", variables, site=spare, check=False).status
    until(reachable)
    assert on("spare01", "ls /etc/ssh/sshd_config.d") == ""
    converge("--limit=spare01", "--tags=base", site=spare)


@pytest.mark.parametrize(
    ("site", "host", "expected"),
    [
        (
            "h100-pod",
            "gpu01",
            ["Kind=bond", "Mode=802.3ad", "Kind=vlan", "Id=32", "MTUBytes=9000", "Address=10.32.0.101/24"],
        ),
        ("deep-thought", "mgmt01", ["Bond=bond-management", "Gateway=10.20.0.1", "DNS=192.0.2.53"]),
    ],
)
def test_netplan_itself_accepts_bonds_and_vlans(site, host, expected):
    """The lab's kernel has neither, so netplan only generates their configuration, in a folder of its own."""
    plan = make_plan(load_site(ROOT / "inventory" / site))
    text = netplan(connections(plan.hosts[host]), ["192.0.2.53"], [plan.cluster.domain])
    script = f"""
        cd $(mktemp -d); mkdir -p etc/netplan; umask 077; printf %s {shlex.quote(text)} >etc/netplan/a.yaml
        netplan generate --root-dir $PWD; cat run/systemd/network/*; rm -r $PWD"""
    assert set(expected) <= set(on("gpu01", script).splitlines())
