"""The rule of the rdma_names role, read by the real udev on a made-up /sys. udev only lists what it would run."""

import shutil
import subprocess

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils.renaming import ADDED
from sites import ROOT

from rackwright.lab import image

BRIDGE = "devices/pci0000:17/0000:17:01.0"
CARD = f"{BRIDGE}/0000:18:00.0"


@pytest.mark.parametrize(
    ("action", "device", "is_marked"),
    [
        ("add", f"{CARD}/infiniband/mlx5_3", True),
        ("change", f"{CARD}/infiniband/mlx5_3", False),
        ("add", f"{CARD}/mlx5_core.sf.2/infiniband/mlx5_9", False),  # The card itself may be in use.
        ("add", "devices/virtual/infiniband/rxe0", False),
    ],
)
def test_only_a_pci_adapter_that_was_just_added_may_be_renamed(tmp_path, action, device, is_marked):
    root = image.extracted(("base-files", "udev"))
    for path, subsystem in ((BRIDGE, "bus/pci"), (CARD, "bus/pci"), (device, "class/infiniband")):
        (tmp_path / "sys" / path).mkdir(parents=True)
        (tmp_path / "sys" / path / "uevent").touch()
        (tmp_path / "sys" / path / "subsystem").symlink_to(f"/sys/{subsystem}")
    rules = tmp_path / "run/udev/rules.d"
    rules.mkdir(parents=True)
    shutil.copy(ROOT / "roles/rdma_names/templates/names.rules.j2", rules / "59-names.rules")
    script = (
        f"for d in sys run; do mount --bind {tmp_path}/$d {root}/$d; done; mount -t proc proc {root}/proc; "
        f"SYSTEMD_DEVICE_VERIFY_SYSFS=0 chroot {root} /usr/bin/udevadm test --action={action} /sys/{device}"
    )
    shown = subprocess.check_output(["unshare", "--mount", "--net", "sh", "-ec", script], text=True)
    assert f"DEVPATH=/{device}" in shown
    assert (f"touch /run/{ADDED}0000:18:00.0\n" in shown) == is_marked
    assert ("restart rackwright-rdma-names.service" in shown) == is_marked
