"""Which hosts are installed, and what is left when a step fails. The lab runs the whole of it."""

import pytest

from rackwright.adapters.bmc.base import BmcError
from rackwright.adapters.foreman.install import Installation, InstallError
from rackwright.state import hostkeys

ADDRESS = "10.0.0.101"


class Scene:
    """A host, its BMC and its Foreman. Once it is switched on, it gets as far as ``reaches``."""

    def __init__(self, folder, monkeypatch):
        self.state, self.power, self.key, self.reaches, self.refuses = str(folder), "off", None, "ssh", None
        self.record = {"build": False, "build_status": 0, "installed_at": None, "interfaces": []}
        self.starts, self.device, self.tokens = [], None, 0
        monkeypatch.setattr(hostkeys, "scan", lambda kind, addresses: {ADDRESS: self.key} if self.key else {})

    def host(self, name):
        return dict(self.record)

    def call(self, resource, action, id, host):
        assert (resource, action) == ("hosts", "update")
        self.tokens += host["build"] and not self.record["build"]
        self.record |= {"build": host["build"], "build_status": int(host["build"])}

    def is_on(self):
        return self.power == "on"

    def set_next_boot(self, device):
        if self.refuses == "boot":
            raise BmcError("HTTP 500")
        self.device = device

    def set_power(self, state):
        if state != self.refuses:
            self.starts.append(state)
            self.power = state
            if state == "on" and self.device == "pxe" and self.reaches != "old system":
                self.key = None
                self.go_on()

    def go_on(self):
        if self.reaches != "nothing":
            status = 3 * (self.reaches == "failure")
            self.record |= {"build": False, "build_status": status, "installed_at": f"time {len(self.starts)}"}
        if self.reaches == "ssh":
            self.key = f"ssh-ed25519 key{len(self.starts)}"

    def run(self, named=False, check=False, poll_s=0):
        installation = Installation(self, "gpu01", "gpu01.test", ADDRESS, self.state, lambda: self, 0.05, poll_s)
        return installation.run(named, check)[0]


@pytest.fixture
def scene(tmp_path, monkeypatch):
    return Scene(tmp_path, monkeypatch)


def test_a_new_host_is_installed_once_and_again_only_by_name(scene, tmp_path):
    assert (scene.run(check=True), scene.starts) == (True, [])
    assert [scene.run(), scene.run(), scene.run(named=True), scene.run()] == [True, False, True, False]
    assert scene.starts == ["on", "off", "on"]
    assert (tmp_path / "known_hosts").read_text() == f"{ADDRESS} ssh-ed25519 key3\n"


@pytest.mark.parametrize(
    "sign",
    [
        lambda scene: hostkeys.record(scene.state, {ADDRESS: "ssh-ed25519 old"}),
        lambda scene: scene.record.update(installed_at="once"),
        lambda scene: setattr(scene, "key", "ssh-ed25519 old"),
    ],
)
def test_any_sign_of_a_system_keeps_a_host_from_being_installed(scene, sign):
    sign(scene)
    assert (scene.run(), scene.starts, scene.record["build"]) == (False, [], False)


def test_an_unknown_host_that_is_on_must_be_named(scene):
    scene.power = "on"
    with pytest.raises(InstallError, match=r"switched on.*provision_reinstall=gpu01"):
        scene.run()
    assert (scene.starts, scene.record["build"]) == ([], False)


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ({"refuses": "boot"}, "step boot: HTTP 500"),
        ({"refuses": "on"}, "step boot: it is not on after"),
        ({"reaches": "nothing"}, "step install: its installer did not report"),
        ({"reaches": "failure"}, "step install: its installer failed"),
        ({"reaches": "built"}, "step ssh: it did not answer SSH"),
    ],
)
def test_a_failure_names_its_step_and_leaves_no_build_set(scene, fault, says):
    vars(scene).update(fault)
    with pytest.raises(InstallError, match=f"gpu01 stopped at the {says}"):
        scene.run()
    assert not scene.record["build"]
    scene.refuses, scene.reaches = None, "ssh"
    assert scene.run()


def test_a_failed_host_that_was_installed_by_hand_since_is_not_erased(scene):
    scene.reaches = "failure"
    with pytest.raises(InstallError):
        scene.run()
    scene.key = "ssh-ed25519 by-hand"
    with pytest.raises(InstallError, match="something answers SSH"):
        scene.run()
    assert scene.starts == ["on"]


def test_a_run_that_was_cut_off_is_finished_without_a_second_boot(scene):
    scene.reaches = "nothing"
    with pytest.raises(ValueError, match="sleep length"):
        scene.run(poll_s=-1)
    scene.reaches = "ssh"
    scene.go_on()
    assert (scene.run(), scene.starts, hostkeys.is_recorded(scene.state, ADDRESS)) == (True, ["on"], True)


def test_a_host_that_boots_its_old_system_is_reported_as_such(scene):
    scene.run()
    scene.reaches = "old system"
    with pytest.raises(InstallError, match="step install: it booted its old system"):
        scene.run(named=True)
    assert not scene.record["build"]


def test_a_host_that_stays_on_is_not_taken_for_restarted(scene):
    scene.power, scene.refuses = "on", "off"
    with pytest.raises(InstallError, match="step boot: it is not off after"):
        scene.run(named=True)


def test_a_host_that_was_left_set_to_build_gets_a_new_token(scene):
    scene.record |= {"build": True, "build_status": 2}
    assert (scene.run(), scene.tokens) == (True, 1)
