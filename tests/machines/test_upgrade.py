"""From one of Debian's kernels to the next. The lab then runs the later one, until it is taken down."""

import pytest
from lab_tools import converge, lab, on, until, validate
from sites import lab_copy

from rackwright.lab import home, nodes
from rackwright.lab.machines import image

pytestmark = pytest.mark.full
CANARY, OTHERS = "compute01", ("compute02", "mgmt01")
# As a kernel that the server cannot run would, this keeps it away. It does so once.
DIES = """\
[Unit]
ConditionKernelVersion=={kernel}
ConditionPathExists=/root/dies
DefaultDependencies=no
After=systemd-remount-fs.service
Before=sysinit.target
[Service]
Type=oneshot
ExecStart=sh -c "rm /root/dies; sync; systemctl poweroff --force --force"
[Install]
WantedBy=sysinit.target
"""


@pytest.fixture
def kernels():
    old, new = image.kernels(home.IMAGE)
    assert on(CANARY, "uname -r") == old, "this test needs a new lab"
    return old, new


def test_the_hold_keeps_apt_from_a_new_kernel(kernels):
    def would_install(*options):
        return f"Inst linux-image-{kernels[1]}" in on(CANARY, f"apt-get --simulate {' '.join(options)} dist-upgrade")

    assert would_install("--ignore-hold")
    assert not would_install()


def test_an_upgrade_stops_at_a_canary_that_stays_away_and_goes_on_once_it_is_back(tmp_path, kernels):
    def upgrade(*options, **more):
        return converge("-e", "upgrade_level=quick", *options, site=site, playbook="playbooks/upgrade.yml", **more)

    def untouched():
        return [on(node, "uname -r; ls /boot; cat /proc/sys/kernel/random/boot_id") for node in OTHERS]

    new = kernels[1]
    site = lab_copy(tmp_path / "site", lambda site: site["versions"].update(kernel=new), home.MACHINES)
    on(CANARY, f"cat >/etc/systemd/system/dies.service <<'END'\n{DIES.format(kernel=new)}END")
    on(CANARY, "systemctl enable dies; touch /root/dies")
    before = untouched()
    converge("--tags=base", site=site)

    stopped = upgrade("-e", "upgrade_boot_minutes=2", check=False)
    assert stopped.status
    assert stopped.says("Timed out waiting for last boot time check"), stopped.output[-4000:]
    until(lambda: not nodes.is_on(CANARY), 600)
    assert untouched() == before

    lab("power", CANARY, "on")
    upgrade()
    for node in (CANARY, *OTHERS):
        assert on(node, "uname -r") == new
        assert f"linux-image-{new}" in on(node, "apt-mark showhold")
    lab("mend")
    # The lab has no time server, so mgmt01 came back with its hardware clock's time, up to a second off.
    for node in ("compute01", "compute02"):
        on(node, "systemctl restart chrony && chronyc waitsync 60 0.01 0 2")
    status, report, findings = validate(tmp_path / "report", site=site)
    assert (status, findings, report["pending"]) == (0, set(), []), report["findings"]
