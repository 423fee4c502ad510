"""The GPUs, NCCL, MPI and training are as fast in pods as the hardware allows."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("gpu-matmul")
def test_each_gpu_multiplies_matrices_at_its_rate(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-memory-bandwidth")
def test_each_gpus_memory_bandwidth(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-host-copies")
def test_each_gpus_copies_to_and_from_the_host(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-results")
def test_each_gpu_computes_the_same_bits_as_its_peers(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("nccl-node")
def test_nccl_within_the_node(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("nccl-pairs")
def test_nccl_with_another_node(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("nccl-all")
def test_nccl_across_all_nodes(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("osu-pairs")
def test_osu_bandwidth_and_latency_with_another_node(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("osu-all")
def test_osu_all_reduce_across_all_nodes(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("training-speed")
def test_no_node_trains_slower_than_its_peers(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("scaling")
def test_training_scaling_efficiency(result):
    assert result.status is Status.PASS, str(result)
