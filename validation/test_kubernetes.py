"""Kubernetes has every node and GPU, its pods reach each other, and jobs and inference run."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("postgresql")
def test_postgresql_answers(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("postgresql-standby")
def test_postgresql_has_every_write_on_a_second_node(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("backups")
def test_the_daily_backups_are_made(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("registry")
def test_registry_answers(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("control-plane")
def test_control_plane_is_ready_and_its_certificates_last(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("node-ready")
def test_node_is_ready_and_labelled(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("node-devices")
def test_node_offers_the_gpus_of_the_plan(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("pod-adapters")
def test_the_adapter_names_of_pods_mean_the_nodes_compute_ports(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("pod-traffic")
def test_pods_reach_other_nodes_and_dns(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("pod-fences")
def test_pods_reach_no_bmc_etcd_or_ssh(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("door")
def test_front_door_has_tls_and_asks_for_credentials(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gang")
def test_a_gang_job_runs(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("inference")
def test_inference_latency_and_throughput(result):
    assert result.status is Status.PASS, str(result)
