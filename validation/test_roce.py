"""The RoCE rails are set up as described, and are as fast as their links."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("roce-ports")
def test_each_rail_has_its_link_address_mtu_gid_and_routes(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("roce-flow-control")
def test_each_rail_has_its_priority_and_flow_control(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("roce-paths")
def test_the_largest_packets_pass_the_switches(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("roce-bandwidth")
def test_rdma_bandwidth_of_every_roce_rail(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("roce-latency")
def test_rdma_latency_of_every_roce_rail(result):
    assert result.status is Status.PASS, str(result)
