"""S3 works from every node, is fast enough, refuses a wrong secret, and keeps teams apart."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("s3-server")
def test_server_is_healthy(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("s3-round-trip")
def test_round_trip(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("s3-write")
def test_write_bandwidth(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("s3-read")
def test_read_bandwidth(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("s3-wrong-secret")
def test_a_wrong_secret_is_refused(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("s3-isolation")
def test_team_reaches_only_its_buckets(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("blob-cache")
def test_rack_cache_keeps_blobs_and_refuses_strangers(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("blob-cache-reader")
def test_node_reads_through_its_racks_cache(result):
    assert result.status is Status.PASS, str(result)
