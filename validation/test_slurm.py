"""Slurm answers, has every node, and confines jobs. The login nodes limit their users."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("slurm-controller")
def test_controller_answers(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("slurm-client")
def test_node_reaches_a_controller(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("slurm-accounts")
def test_database_has_the_teams(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("slurm-node")
def test_node_offers_its_gpus(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("slurm-job")
def test_job_is_confined(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("login-limits")
def test_login_node_limits_its_users(result):
    assert result.status is Status.PASS, str(result)
