"""Every node gives its metrics, and the management nodes collect them."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("metrics")
def test_node_gives_its_metrics(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("monitoring")
def test_prometheus_and_alertmanager_answer(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("repair")
def test_the_repair_service_runs(result):
    assert result.status is Status.PASS, str(result)
