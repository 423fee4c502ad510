"""Each host is the one that the description names, and is set up as it says."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("reachable")
def test_host_answers(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("identity")
def test_host_has_its_name_mac_and_serial(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("system")
def test_host_runs_the_pinned_system(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("hardware")
def test_host_has_the_hardware_of_its_profile(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("accounts")
def test_accounts_have_their_ids(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("clock")
def test_clock_is_synchronised(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("ssh")
def test_ssh_takes_no_passwords(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("upgrades")
def test_nothing_upgrades_by_itself(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("trust")
def test_site_ca_is_trusted(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("tools")
def test_benchmark_tools_are_installed(result):
    assert result.status is Status.PASS, str(result)
