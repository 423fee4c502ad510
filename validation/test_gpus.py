"""The GPUs are all there, are set up as described, and are healthy."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("gpu-count")
def test_every_gpu_answers(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-model")
def test_gpus_are_the_described_model(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-driver")
def test_driver_is_the_installed_and_described_one(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-fabric-manager")
def test_fabric_manager_runs_at_the_drivers_version(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-services")
def test_gpu_services_run(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-mig")
def test_mig_layout_is_as_described(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-memory")
def test_gpu_memory_is_sound(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-throttling")
def test_no_gpu_is_throttled(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-xids")
def test_no_gpu_has_logged_a_fault(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-firmware")
def test_gpu_firmware_is_the_fleets(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-nvlinks")
def test_nvlinks_are_up(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-pcie")
def test_pcie_links_have_their_width_and_speed(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-acs")
def test_acs_is_off(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-diag")
def test_dcgm_finds_nothing(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("gpu-under-load")
def test_no_gpu_is_throttled_under_load(result):
    assert result.status is Status.PASS, str(result)
