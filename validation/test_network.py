"""Ethernet links are as described, and carry what they should."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("links")
def test_links_are_as_described(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("bandwidth-management")
def test_management_bandwidth(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("bandwidth-data")
def test_data_bandwidth(result):
    assert result.status is Status.PASS, str(result)
