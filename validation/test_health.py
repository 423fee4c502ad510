"""No part counts errors or overheats under load, and the nodes of a group have the same firmware."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("nvlink-errors")
def test_nvlinks_count_no_errors(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("pcie-replays")
def test_gpus_replay_few_pcie_packets(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("pcie-errors")
def test_pci_devices_report_no_errors(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("link-flaps")
def test_no_link_flaps(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("cable-health")
def test_cables_are_within_their_error_rate_and_temperature(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("drive-health")
def test_nvme_drives_are_healthy(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("memory-errors")
def test_memory_has_no_ecc_errors(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("bmc-events")
def test_bmc_logs_no_fault(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("firmware-settings")
def test_firmware_and_its_settings_are_the_groups(result):
    assert result.status is Status.PASS, str(result)
