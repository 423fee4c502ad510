"""The real collection and playbooks, on the Foreman stand-in and the emulated BMCs."""

import re

import pytest
from lab_tools import converge, delete_in_foreman, kubectl, lab, leaked, on, validate
from sites import lab_copy, with_spare

from rackwright.adapters.foreman.api import Foreman
from rackwright.lab import access, home, nodes
from rackwright.state.secrets import FOREMAN

LIMIT = "--limit=spare01,gpu01,gpu02"


@pytest.fixture
def foreman():
    return Foreman(home.plan().cluster.foreman.url, "admin", home.password(FOREMAN), str(access.CA))


@pytest.fixture
def delivered(tmp_path):
    """A site in which the spare, off and empty, is in service."""
    lab("power", "spare01", "factory")
    yield with_spare(tmp_path / "with-spare")
    lab("power", "spare01", "off")
    nodes.erase(home.host("spare01"))
    kubectl("delete", "node", "spare01", "--ignore-not-found")


def provision(*options, **more):
    return converge(*options, playbook="playbooks/provision.yml", **more)


def failed(run):
    return re.findall(r"^(\S+) +: .* failed=1", run.output, re.MULTILINE)


@pytest.mark.full
def test_a_node_goes_from_the_factory_to_a_passing_validation(tmp_path, delivered, foreman, mended):
    lab("break", "bmc-password", "gpu02")
    first = provision(LIMIT, "-vvv", "--diff", site=delivered, check=False)
    assert failed(first) == ["gpu02"], first.output[-6000:]
    assert first.says("gpu02 stopped at the step bmc: the BMC at 10.77.3.22 refuses the password of admin")
    assert {"+password: the site's", "+spare01 is erased and installed: it is new"} <= set(first.diff)
    assert leaked(first.output) == []
    lab("mend")

    # The installer's network file needs no takeover.
    description = delivered / "cluster.yml"
    description.write_text(description.read_text().replace("takeover:\n- ethernet\n", ""))
    converge("--limit=spare01", site=delivered)
    try:
        boots = [on(node, "cat /proc/sys/kernel/random/boot_id") for node in ("spare01", "gpu01")]
        assert provision(LIMIT, site=delivered).changed == {}
        assert converge("--limit=spare01", site=delivered).changed == {}
        assert [on(node, "cat /proc/sys/kernel/random/boot_id") for node in ("spare01", "gpu01")] == boots
        assert not any(host["build"] for host in foreman.every("hosts"))
        assert validate(tmp_path, "-k", "spare01 or cabling", site=delivered)[::2] == (0, set())
    finally:
        lab("power", "spare01", "off")


@pytest.mark.full
def test_fifty_hosts_and_what_others_keep_in_foreman(tmp_path, foreman):
    def grow(site):
        site["groups"]["spare"] |= {"nodes": "spare[01-50]", "offset": 101, "capacity": 50, "state": "active"}
        site["layers"] |= {"infiniband": "off", "subnet_manager": "off", "switches": "off"}
        del site["fabric"], site["infiniband"]

    site = lab_copy(tmp_path / "site", grow)
    with (site / "nodes.csv").open("a") as sheet:
        sheet.writelines(f"spare{n:02},02:77:00:01:00:{n:02},02:77:00:01:03:{n:02},m01\n" for n in range(2, 51))
    names = [f"spare{n:02}.lab.test" for n in range(1, 51)]

    def configure(*options):
        return converge("--limit=spare", *options, site=site, playbook="playbooks/foreman.yml")

    try:
        configure()
        assert {host["name"] for host in foreman.every("hosts")} >= set(names)
        assert len(foreman.call("hosts", "index")["results"]) == 20
        # Another team's share in a domain and a host, and a hand edit to the last host.
        foreman.call("domains", "update", id="lab.test", domain={"organization_ids": [1, 2]})
        foreman.call("interfaces", "create", host_id=names[-1], interface={"identifier": "ib0", "managed": False})
        primary = foreman.host(names[-1])["interfaces"][0]
        foreman.call("interfaces", "update", host_id=names[-1], id=primary["id"], interface={"ip": "10.77.0.250"})
        assert configure().changed == {"spare50": 1}
        interfaces = foreman.host(names[-1])["interfaces"]
        assert [entry.get("ip") or entry["identifier"] for entry in interfaces] == ["10.77.0.150", "10.77.3.150", "ib0"]
        assert len(foreman.call("domains", "show", id="lab.test")["organizations"]) == 2
        assert not any(host["build"] for host in foreman.every("hosts"))
    finally:
        delete_in_foreman(names)


def test_a_missing_file_is_named_before_anything_changes(tmp_path):
    site = lab_copy(tmp_path / "site", lambda site: site["foreman"].update(authorized_keys="lost.pub"))
    refused = provision("--limit=gpu01", site=site, check=False)
    assert (refused.changed, refused.says("lost.pub:1: cannot be read")) == ({}, True)


@pytest.mark.full
def test_power_needs_the_node_named(delivered):
    def power(*words, **more):
        options = [option for word in words for option in ("-e", word)]
        return converge(*options, site=delivered, playbook="playbooks/power.yml", **more)

    lab("power", "spare01", "blank")
    assert power("power_nodes=spare", "bmc_power=off", check=False).says("the site has no node 'spare'")
    assert nodes.is_on("spare01")
    assert power("power_nodes=spare01", "bmc_power=off").changed == {"spare01": 1}
    assert not nodes.is_on("spare01")
    assert power("power_nodes=spare01", "bmc_power=off").changed == {}


@pytest.mark.full
def test_a_check_on_an_empty_foreman_changes_nothing(delivered, foreman):
    home.FOREMAN.unlink(missing_ok=True)
    foreseen = provision("--limit=gpu01", "--check", "--diff", site=delivered)
    assert "+subnets: Rackwright lab bmc" in foreseen.diff
    assert foreman.every("subnets") == []


@pytest.mark.full
def test_a_failed_installer_is_reported_and_a_reinstall_keeps_the_data_drives(tmp_path, delivered, foreman):
    def other_disks(site):
        site["groups"]["spare"] |= {"state": "active", "system_disks": ["/dev/sdz"]}

    refused = provision("--limit=spare01", site=lab_copy(tmp_path / "wrong", other_disks), check=False)
    assert refused.says("spare01 stopped at the step install: its installer failed")
    assert not foreman.host("spare01.lab.test")["build"]
    provision("--limit=spare01", site=delivered)
    on("spare01", "touch /root/mark; echo precious >/dev/nvme1n1; sync /dev/nvme1n1")
    provision("--limit=spare01", "-e", "provision_reinstall=spare01", site=delivered)
    assert on("spare01", "ls /root; head -c 8 /dev/nvme1n1") == "precious"
