"""Storage Scale runs on every node, over RDMA, and has room."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("scale-daemon")
def test_daemon_is_active(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("scale-quorum")
def test_cluster_has_quorum(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("scale-rdma")
def test_rdma_is_in_use(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("scale-health")
def test_mmhealth_finds_no_fault(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("scale-capacity")
def test_every_pool_has_room(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("scale-inodes")
def test_every_fileset_has_free_inodes(result):
    assert result.status is Status.PASS, str(result)
