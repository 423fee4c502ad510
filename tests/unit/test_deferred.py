"""Packages that wait for the rolling upgrade."""

from subprocess import CompletedProcess

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils import apt, deferred, pending
from ansible_collections.rackwright.cluster.plugins.module_utils.node import Work
from ansible_collections.rackwright.cluster.plugins.modules import packages

OLD, NEW = "6.8.0-45-generic", "6.8.0-100-generic"


def test_a_new_kernel_gets_what_the_running_one_has():
    installed = [f"linux-{part}-{OLD}" for part in ("image", "modules-extra")] + ["linux-base", "chrony"]
    wanted = [f"linux-{part}-{NEW}" for part in ("headers", "image", "modules-extra")]
    assert packages.kernel_packages(NEW, OLD, installed) == wanted


def test_a_newer_kernel_is_in_the_way_of_an_older_one():
    installed = [f"linux-image-{OLD}", f"linux-image-{NEW}", "linux-image-generic"]
    assert [packages.newer_kernels(release, installed) for release in (OLD, NEW)] == [[f"linux-image-{NEW}"], []]


@pytest.mark.parametrize(
    ("status", "steps", "warning"),
    [
        (0, "Inst doca-ofed\nInst libfoo", None),
        (0, "Inst doca-ofed\nRemv nvidia-driver", "it would change nvidia-driver, which is held"),
        (100, "", "apt cannot supply it: E: no such version"),
    ],
)
def test_only_what_apt_can_install_is_deferred(tmp_path, monkeypatch, status, steps, warning):
    written = {}
    monkeypatch.setattr(deferred, "run", lambda *_, **__: CompletedProcess([], status, steps, "E: no such version"))
    monkeypatch.setattr(deferred.files, "write", written.__setitem__)
    monkeypatch.setattr(deferred, "FOLDER", tmp_path)
    monkeypatch.setattr(pending, "FOLDER", tmp_path / "pending")
    monkeypatch.setattr(apt, "prepare", lambda: None)
    monkeypatch.setattr(apt, "installed", lambda: dict.fromkeys(("doca-ofed", "nvidia-driver"), apt.Package("1", True)))
    deferred.ensure(
        work := Work(False), "ofed", deferred.DeferredUpgrade("OFED 2", ["doca-ofed=2"], ["doca-*"], [], [])
    )
    assert (len(written), len(pending.outstanding())) == ((0, 0) if warning else (1, 1))
    assert (warning or "OFED 2 awaits the rolling upgrade") in work.warnings[0]
