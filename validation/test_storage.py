"""Scratch and the shared file system are there, and the latter is fast enough."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("scratch")
def test_scratch_is_mounted(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("shared")
def test_shared_file_system_is_mounted(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("ingest")
def test_ingest_runs(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("client-read")
def test_client_reads_without_error(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("all-read")
def test_read_bandwidth_of_all_clients_at_once(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("client-alone")
def test_read_bandwidth_of_the_client_by_itself(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("read-latency")
def test_latency_of_a_single_read(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("mounts")
def test_file_systems_are_mounted(result):
    assert result.status is Status.PASS, str(result)
