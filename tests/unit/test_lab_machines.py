"""The lab's virtual machines, as far as that needs no QEMU."""

import pytest
import yaml
from sites import ROOT, lab_copy

from rackwright.base.errors import UsageError
from rackwright.lab import home
from rackwright.lab.machines import hardware, installer, qemu
from rackwright.plan import mounts


@pytest.fixture
def choose(tmp_path, monkeypatch):
    """Chooses a site for a lab whose record of it is in a folder of this test."""
    for name in ("SITE", "IMAGE"):
        monkeypatch.setattr(home, name, tmp_path / name)
    yield home.choose
    home.site.cache_clear()
    home.plan.cache_clear()


@pytest.mark.parametrize(
    ("flags", "has_kvm", "expected"),
    [("fpu vmx sse", True, "kvm"), ("fpu svm", True, "kvm"), ("fpu svm", False, "tcg"), ("fpu svm_lock", True, "tcg")],
)
def test_kvm_needs_both_the_cpu_and_the_device(flags, has_kvm, expected):
    assert qemu.accelerator(f"processor\t: 0\nflags\t\t: {flags}\n", has_kvm)[1] == expected


def test_the_emulated_cpu_lacks_the_instruction_that_panics_its_kernel():
    assert "-cx16" in qemu.accelerator("", False)[-1].split(",")


def test_a_site_is_chosen_by_name_or_folder_and_stays_chosen(choose):
    for given in ("lab-machines", str(ROOT / "inventory/lab-machines"), None):
        choose(given)
        assert (home.SITE.read_text(), home.has_machines()) == ("lab-machines", True)
    home.IMAGE.symlink_to("/built")
    with pytest.raises(UsageError, match="holds the site lab-machines: run `rackwright lab down` first"):
        choose("lab")


def test_the_lab_refuses_a_site_whose_state_is_not_the_labs(choose, tmp_path):
    elsewhere = lab_copy(tmp_path / "copy", lambda site: site.update(state_url="/srv/state"), home.MACHINES)
    for folder in (ROOT / "inventory/h100-pod", elsewhere):
        with pytest.raises(UsageError, match="is no lab's site"):
            choose(str(folder))
    with pytest.raises(UsageError, match="there is no folder"):
        choose("lab-machine")
    assert not home.SITE.exists()


def test_every_port_and_drive_has_a_slot_and_a_mac_of_its_own(choose):
    choose(home.MACHINES)
    ports = [port for host in home.running_hosts() for port in hardware.ports(host)]
    assert len({port.mac for port in ports}) == len({port.switch_port for port in ports}) == 18
    host = home.host("compute02")
    assert [part.slot for part in (*hardware.ports(host), *hardware.drives(host))] == [3, 4, 5, 6, 16, 17, 8, 9, 10]
    assert hardware.ports(host)[0].mac == host.mac


def test_the_machines_mount_the_export_of_the_first_over_rdma(choose):
    choose(home.MACHINES)
    (mount,) = mounts.of_host(home.plan(), home.host("compute01"))
    assert (mount["source"], mount["options"][0]) == (f"{home.host('mgmt01').rails[0].ip}:/", "proto=rdma")


def test_the_installer_finds_its_answers_on_the_kernels_command_line():
    line = 'BOOT_IMAGE=/vmlinuz url=http://10.77.0.1/a.iso "ds=nocloud-net;s=http://10.77.0.1/userdata/m/" quiet\n'
    assert installer.seed_url(line) == "http://10.77.0.1/userdata/m/"


def test_the_small_site_is_the_labs_with_fewer_nodes_and_other_targets(choose):
    def described(name):
        site = yaml.safe_load((ROOT / "inventory" / name / "cluster.yml").read_text())
        for part in (*site["groups"].values(), site["storage"]["s3"]):
            del part["nodes"]
        return site | {"targets": None}

    assert described(home.SMALL) == described(home.CONTAINERS)
    choose(str(ROOT / "inventory/lab-small"))
    assert (home.SITE.read_text(), home.has_machines(), len(home.plan().in_service())) == ("lab-small", False, 3)
