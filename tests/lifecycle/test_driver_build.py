"""The gpu role on Debian's real NVIDIA packages. It downloads them, so it runs outside the lab's network."""

import json
import re

import pytest
from lab_tools import converge, lab, on
from sites import with_spare

from rackwright.base.cache import cached
from rackwright.lab import home, mirror


@pytest.fixture
def spare(tmp_path):
    lab("up", "--until=boot")
    lab("power", "spare01", "blank")
    yield with_spare(tmp_path / "with-spare")
    lab("power", "spare01", "off")


@pytest.mark.full
def test_dkms_builds_debians_real_driver_against_real_headers(spare):
    """The kernel is the host's, so the module is built for Debian's, and is not loaded."""
    names = ["nvidia-kernel-dkms", "nvidia-smi", "libcuda1", "nvidia-persistenced", "linux-headers-amd64"]
    names += ["libnuma1", "pciutils"]
    image, components = home.IMAGE.resolve(), "main contrib non-free non-free-firmware"
    folder = cached("lab-apt", repr((names, image)), lambda to: mirror.download(to, image, names, components))
    (home.MIRROR / "debian").unlink(missing_ok=True)
    (home.MIRROR / "debian").symlink_to(folder)
    version = next(folder.glob("nvidia-kernel-dkms_*")).name.split("_")[1].partition("-")[0]
    kernel = next(folder.glob("linux-headers-6*-amd64_*")).name.split("_")[0].removeprefix("linux-headers-")
    on("spare01", "echo 'deb [trusted=yes] http://10.77.0.1:8080/debian ./' >/etc/apt/sources.list")
    variables = {"driver_version": version, "kernel": kernel, "source": "distribution", "modules": "proprietary"}
    variables |= dict.fromkeys(("nvswitch", "container_toolkit", "dcgm"), False)
    options = ("--limit=spare01", "-e", json.dumps({f"gpu_{name}": value for name, value in variables.items()}))
    first = converge(*options, site=spare, playbook="playbooks/layers/gpu.yml")
    assert first.says(f"the NVIDIA modules are built for Linux {kernel}, which does not run yet")
    module = on("spare01", f"modinfo /usr/lib/modules/{kernel}/updates/dkms/nvidia-current.ko*")
    assert re.search(rf"(?ms)^version: +{version}$.*^vermagic: +{re.escape(kernel)} ", module)
    assert converge(*options, site=spare, playbook="playbooks/layers/gpu.yml").changed == {}
