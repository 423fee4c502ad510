"""The modules that install packages, with the real apt and dpkg on a system in a folder."""

import json
import subprocess

import pytest
import yaml
from ansible_collections.rackwright.cluster.plugins.module_utils import apt, deferred, gpus, pending
from ansible_collections.rackwright.cluster.plugins.module_utils.node import RefusalError, Work
from ansible_collections.rackwright.cluster.plugins.modules import gpu_driver, packages
from sites import ROOT

from rackwright.lab.stand_ins.gpu import packages as nvidia
from rackwright.lab.stand_ins.package import Package

DCGM_3, CORE = "datacenter-gpu-manager", "datacenter-gpu-manager-4-core"
OFFERED = [
    *nvidia.packages(),
    *nvidia.dcgm("4.5.0"),
    *(Package(name) for name in ("python3", "containerd", "runc", DCGM_3)),
    *(Package("containerd.io", version, conflicts=("containerd", "runc")) for version in ("1.6.33", "1.7.27")),
    Package("docker-ce", depends=("containerd.io",)),
    Package("needs-dcgm-3", depends=(DCGM_3,)),
]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """Only the packages' relations are kept. Their files and scripts are for the lab's nodes."""
    folder = tmp_path_factory.mktemp("repository")
    for package in OFFERED:
        Package(package.name, package.version, package.depends, conflicts=package.conflicts).build(folder)
    (folder / "Packages").write_bytes(subprocess.check_output(["apt-ftparchive", "packages", "."], cwd=folder))
    return folder


@pytest.fixture
def node(repository, tmp_path, monkeypatch):
    """Return a function that installs what the node has to begin with."""
    database = tmp_path / "var/lib/dpkg"
    for name in (
        "etc/apt/apt.conf.d",
        "etc/apt/preferences.d",
        "var/cache/apt",
        "var/log/apt",
        "var/lib/apt",
        database,
    ):
        (tmp_path / name).mkdir(parents=True)
    (database / "status").touch()
    (tmp_path / "etc/apt/sources.list").write_text(f"deb [trusted=yes] file:{repository} ./\n")
    options = (f"--root={tmp_path}", f"--log={tmp_path}/log", "--force-script-chrootless", "--force-not-root")
    settings = {"Dir": tmp_path, "Dir::State::status": database / "status", "APT::Sandbox::User": "root"}
    lines = [*settings.items(), *(("DPkg::Options::", option) for option in options)]
    (tmp_path / "apt.conf").write_text("".join(f'{key} "{value}";\n' for key, value in lines))
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("DPKG_ADMINDIR", str(database))
    monkeypatch.setattr(apt, "prepare", lambda env=None: None)  # It looks at this machine's own dpkg.
    monkeypatch.setattr(deferred, "FOLDER", tmp_path / "awaited")
    monkeypatch.setattr(pending, "FOLDER", tmp_path / "pending")
    monkeypatch.setattr(gpus, "SYS", tmp_path)
    monkeypatch.setattr(gpu_driver, "DGX", tmp_path)
    apt.run([*apt.GET, "update"])
    return lambda *names: apt.run([*apt.INSTALL, *names])


def converge(module, **params):
    defaults = {name: spec.get("default") for name, spec in module.ARGUMENTS.items()}
    module.converge(defaults | params, work := Work(check_mode=False))
    return work


def install_containerd():
    task = yaml.safe_load((ROOT / "roles/containerd/tasks/main.yml").read_text())[0]["rackwright.cluster.packages"]
    return converge(packages, present=["containerd", "runc"], substitutes=task["substitutes"])


def install_dcgm(exporter=True):
    return converge(gpu_driver, version="580.95.05", architecture="ampere", dcgm=True, exporter=exporter)


def test_nothing_is_removed_but_what_a_role_says_it_replaces(node):
    node("docker-ce")
    with pytest.raises(RefusalError, match="would remove docker-ce"):
        converge(packages, present=["containerd"], replaces=["containerd.*"], reboot_reason="it is new")
    assert (set(apt.installed()), pending.outstanding()) == ({"containerd.io", "docker-ce"}, [])
    converge(packages, present=["containerd"], replaces=["containerd.*", "docker-ce"])
    assert set(apt.installed()) == {"containerd"}


def test_a_node_without_docker_gets_the_distributions_containerd(node):
    install_containerd()
    assert set(apt.installed()) == {"containerd", "runc"}


def test_dockers_containerd_serves_if_it_has_cdi(node):
    node("docker-ce", "containerd.io=1.6.33-1")
    with pytest.raises(RefusalError, match=r"Upgrade it to 1\.7 or later"):
        install_containerd()
    node("containerd.io")
    assert install_containerd().diffs == []


def test_dcgm_3_stays_until_the_rolling_upgrade_installs_4_and_the_exporter(node):
    node(DCGM_3)
    assert install_dcgm(exporter=False).diffs == []
    assert "DCGM 4 awaits the rolling upgrade" in install_dcgm().warnings[0]
    assert (set(apt.installed()), install_dcgm().diffs) == ({DCGM_3}, [])
    note = deferred.FOLDER / "dcgm.json"
    note.write_text(json.dumps(json.loads(note.read_text()) | {"after": []}))  # It would call systemctl.
    deferred.install("dcgm", Work(check_mode=False))
    assert {name.removeprefix(DCGM_3) for name in apt.installed() if name.startswith(DCGM_3)} == {
        *("-4-core", "-4-cuda13", "-4-proprietary", "-exporter")
    }


def test_dcgm_3_is_not_replaced_if_another_package_needs_it(node):
    node("needs-dcgm-3")
    with pytest.raises(RefusalError, match=r"would remove needs-dcgm-3.*gpu\.exporter"):
        install_dcgm()
    assert deferred.names() == []


def test_a_missing_part_of_dcgm_4_comes_in_the_version_that_runs(node):
    node(f"{CORE}=4.4.1-1", f"{DCGM_3}-4-cuda13=4.4.1-1")
    install_dcgm()
    assert {apt.installed()[name].version for name in (CORE, f"{DCGM_3}-4-proprietary")} == {"4.4.1-1"}
    assert install_dcgm().diffs == []
