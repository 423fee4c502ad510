"""The BMCs answer, and the servers have the declared firmware."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("bmc-login")
def test_bmc_takes_the_sites_password(result):
    assert result.status is Status.PASS, str(result)


@pytest.mark.check("bmc-firmware")
def test_firmware_is_as_declared(result):
    assert result.status is Status.PASS, str(result)
