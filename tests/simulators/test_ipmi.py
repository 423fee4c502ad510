"""The IPMI client, against OpenIPMI's ipmi_sim on loopback. It needs root, and no lab."""

import subprocess
from dataclasses import replace

import pytest
from lab_tools import until

from rackwright.adapters.bmc.access import Access
from rackwright.adapters.bmc.base import BmcError, Login, LoginError, UnreachableError
from rackwright.lab import image
from rackwright.state.store import FolderStore

SITES = "R-sixteen-longw7"
LAN = """\
name "bmc"
set_working_mc 0x20
startlan 1
addr 127.0.0.1 6230
priv_limit admin
allowed_auths_admin md5
guid 0123456789abcdef0123456789abcdef
endlan
chassis_control "./chassis"
user 1 true "" "none" user 10 md5
user 2 true "admin" "delivered" admin 10 md5
"""
CONTROLLER = "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 24 9 0x9f 0x1291 0xf02\nmc_enable 0x20\n"
CHASSIS = '#!/usr/bin/dash\nif [ "$1" = set ]; then echo "$2:$3" >"$2"; else read -r now <"$2"; echo "$now"; fi\n'


@pytest.fixture
def folder(tmp_path):
    root = image.extracted(("base-files", "dash", "openipmi"))
    folder = root / "tmp/ipmi"
    subprocess.run(["rm", "-rf", folder], check=True)
    folder.mkdir()
    for name, text in {"lan": LAN, "mc": CONTROLLER, "chassis": CHASSIS, "power": "power:0\n"}.items():
        (folder / name).write_text(text)
    (folder / "chassis").chmod(0o755)
    command = ["unshare", f"--root={root}", "--wd=/tmp/ipmi", "/usr/bin/ipmi_sim", "-n", "-c", "lan", "-f", "mc"]
    with subprocess.Popen([*command, "-s", "."], stdin=subprocess.DEVNULL) as simulator:
        until(lambda: ":6230" in subprocess.check_output(["ss", "-uln"], text=True), 10)
        yield folder
        simulator.kill()


def test_password_power_boot_device_and_firmware(tmp_path, folder):
    access = Access("node", Login("127.0.0.1", "ipmi", "admin", SITES, 6230), FolderStore(tmp_path))
    with pytest.raises(LoginError, match="both the site's and the delivered one"):
        access.secure("wrong")
    assert [access.secure("delivered"), access.secure("delivered")] == [True, False]
    bmc = access.connect()
    assert not bmc.is_on()
    bmc.set_next_boot("pxe")
    bmc.set_power("on")
    assert (bmc.is_on(), (folder / "boot").read_text()) == (True, "boot:pxe\n")
    (folder / "chassis").write_text(CHASSIS.replace('>"$2"', ">dropped"))
    with pytest.raises(BmcError, match="accepted the boot device disk, but did not set it"):
        bmc.set_next_boot("disk")
    assert bmc.firmware() == [{"id": "BMC", "name": "BMC", "version": "24.09"}]
    with pytest.raises(UnreachableError):
        replace(access, login=replace(access.login, port=6231)).connect()
