"""The InfiniBand fabric is the one that was planned, and is healthy."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("adapters")
def test_host_has_its_infiniband_ports_and_settings(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("switch-settings")
def test_switch_has_its_settings(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("cabling")
def test_every_cable_is_in_its_place(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("link-rates")
def test_links_run_at_their_rate(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("link-errors")
def test_links_make_no_errors(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("subnet-managers")
def test_a_master_and_a_standby_run(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("routing")
def test_the_routing_engine_has_not_fallen_back(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("partitions")
def test_partitions_have_their_members(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("rail-bandwidth")
def test_rdma_bandwidth_of_every_rail_leaf_and_uplink(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("rail-latency")
def test_rdma_latency_of_every_rail(result):
    assert result.status is Status.PASS, str(result)
