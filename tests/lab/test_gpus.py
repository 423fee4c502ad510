"""The gpu role on stand-in GPUs."""

import re

import pytest
from lab_tools import converge, lab, on, validate
from sites import lab_copy

from rackwright.lab import home
from rackwright.lab.stand_ins.gpu.packages import DRIVERS

OLD, NEW = DRIVERS
LIVE = """systemctl show -p InvocationID 'nvidia-*'; cat /proc/sys/kernel/random/boot_id /sys/module/nvidia/version
    nvidia-smi -q -x; dpkg-query --show '*nvidia*'"""
PENDING = "cat /var/lib/rackwright/pending/gpu-*.json 2>/dev/null || true"


def gpu04(**options):
    return converge("--limit=gpu04", playbook="playbooks/gpu.yml", **options)


@pytest.fixture
def newer(tmp_path):
    def change(site):
        site["groups"]["gpu"]["versions"] = {"nvidia_driver": NEW}
        site["gpu"] = {"mig": [{"nodes": "gpu04", "gpus": [3], "instances": ["3g.40gb", "3g.40gb"]}]}

    return lab_copy(tmp_path / "site", change)


@pytest.mark.full
def test_a_new_driver_or_mig_layout_is_pending_and_restarts_nothing(newer):
    before = on("gpu04", LIVE)
    try:
        changed = gpu04(site=newer)
        assert changed.says(f"needs a reboot, because the NVIDIA driver changes from {OLD} (open) to {NEW} (open)")
        assert re.findall(r'"name": "(.+?)", "action": "reboot"', on("gpu04", PENDING)) == ["gpu-driver", "gpu-mig"]
        assert on("gpu04", LIVE) == before
        assert gpu04(site=newer).changed == {}
    finally:
        gpu04()
    assert (on("gpu04", PENDING), on("gpu04", LIVE)) == ("", before)
    assert on("gpu04", "ls /etc/systemd/system | grep gpu") == "rackwright-gpus.service"


@pytest.mark.full
def test_the_next_boot_installs_it_and_the_older_one_comes_back_the_same_way(tmp_path, newer):
    for site, version in ((newer, NEW), (home.site().folder, OLD)):
        gpu04(site=site)
        lab("power", "gpu04", "off")
        lab("mend")
        assert on("gpu04", "cat /sys/module/nvidia/version") == version
        assert gpu04(site=site).changed == {}
        assert validate(tmp_path / version, "-k", "test_gpus and gpu04", site=site)[::2] == (0, set())
