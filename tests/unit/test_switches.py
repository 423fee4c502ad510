"""The module mlnxos and drift, with real netmiko against the stand-in switch on the loopback address."""

import dataclasses
import logging
import os
import shutil
import subprocess
import sys

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.rackwright.cluster.plugins.modules import mlnxos as module
from sites import ROOT

from rackwright.adapters.switches import Login, Settings, drift, runs, session
from rackwright.base.errors import RackwrightError
from rackwright.lab.stand_ins import switch_cli, switch_commands
from rackwright.lab.stand_ins.switch_cli import StandInSwitch
from rackwright.lab.stand_ins.switch_state import COMMUNITY, PASSWORD_HASH, Memory

PASSWORD = "correct-horse-7"
SECRETS = (PASSWORD, PASSWORD_HASH, COMMUNITY)
WANTED = {"name": "leaf01", "ntp_servers": ["10.0.0.1", "10.0.0.2"], "syslog_servers": ["logs.test"]}
READY = ["system profile ib split-ready"]


class Bench:
    def __init__(self, folder, ports):
        self.switch, self.state, self.sent = StandInSwitch(folder / "switch", PASSWORD, ports), folder / "state", []
        self.server = self.switch.serve("127.0.0.1", 0)
        self.login = Login("127.0.0.1", "admin", PASSWORD, folder / "known_hosts", self.server.port)
        self.trust(self.switch.public_key)
        self.faults = {}  # A command, and what the switch does in its place.

    def trust(self, key):
        self.login.known_hosts.write_text(f"[127.0.0.1]:{self.server.port} {key}\n")

    def arguments(self, **options):
        login = {**dataclasses.asdict(self.login), "known_hosts": str(self.login.known_hosts)}
        return {**login, **WANTED, "backup_url": str(self.state), **options}

    def converge(self, check=False, **options):
        self.sent.clear()
        params = ArgumentSpecValidator(module.ARGUMENTS).validate(self.arguments(**options)).validated_parameters
        result, self.warnings = module.run(params, check)
        assert not [secret for secret in SECRETS if secret in f"{result}{self.warnings}"]
        return result

    def drift(self, **options):
        return drift(self.login, Settings(**{**WANTED, "split_ports": [], **options}))

    def backups(self):
        return sorted(self.state.glob("switches/leaf01/running-config-*"))

    @property
    def saved(self):
        return self.switch.memory().saved


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """A switch that only lends its host key, since making one takes time."""
    folder = tmp_path_factory.mktemp("keyed")
    StandInSwitch(folder, PASSWORD)
    return folder / "host_key"


@pytest.fixture
def bench(request, tmp_path, keyed, monkeypatch):
    (tmp_path / "switch").mkdir()
    shutil.copy(keyed, tmp_path / "switch")
    bench, real = Bench(tmp_path, getattr(request, "param", 40)), switch_commands.configure

    def configure(memory, line, confirmed):
        if not confirmed:
            bench.sent.append(line)
        if line not in bench.faults:
            real(memory, line, confirmed)
        elif bench.faults[line]:
            raise bench.faults[line]

    monkeypatch.setattr(switch_commands, "configure", configure)
    yield bench
    bench.server.close()


def test_a_factory_switch_is_backed_up_and_set_once(bench, caplog):
    caplog.set_level(logging.DEBUG)
    assert bench.drift() == [
        "the name is switch-1a2b3c, not leaf01",
        "the NTP servers are none, not 10.0.0.1, 10.0.0.2",
        "NTP is off",
        "the syslog servers are none, not logs.test",
    ]
    checked = bench.converge(check=True)
    assert (checked["changed"], bench.sent, bench.state.exists()) == (True, [], False)

    result = bench.converge()
    assert (result["changed"], result["diff"]) == (True, checked["diff"])
    assert (bench.saved.name, list(bench.saved.ntp_servers)) == ("leaf01", WANTED["ntp_servers"])
    (backup,) = bench.backups()
    assert (backup, backup.stat().st_mode & 0o777) == (bench.state / result["backup"], 0o600)
    text = backup.read_text()
    assert text.startswith("##\n")
    assert text.endswith("\ncli default prefix-modes enable\n")
    assert PASSWORD_HASH in text
    assert "leaf01" not in text

    assert (bench.converge()["changed"], bench.sent, bench.backups(), bench.drift()) == (False, [], [backup], [])
    assert not [secret for secret in SECRETS if secret in caplog.text]


def test_only_the_difference_is_sent(bench):
    servers = ["ntp server 10.0.0.1 disable", "ntp server 10.9.9.9", "logging logs.test", "logging 10.9.9.9"]
    bench.switch.configure(["hostname leaf01", "ntp enable", "ib sm", *servers, "configuration write"])
    assert not bench.converge(ntp_servers=[], syslog_servers=[], embedded_sm_off=False)["changed"]
    bench.converge()
    assert bench.sent == [
        "no ib sm",
        "ntp server 10.0.0.2",
        "no ntp server 10.9.9.9",
        "no ntp server 10.0.0.1 disable",
        "no logging vrf default 10.9.9.9",
        "configuration write",
    ]


def test_a_reboot_and_a_split_wait_until_the_switch_is_named(bench):
    result = bench.converge(split_ports=[3, 40], disrupt=["leaf011", "all"])
    assert result["pending"] == [
        {"name": "system profile", "action": "reboot", "unit": None, "reason": "the system profile is not split-ready"},
        {"name": "split ports", "action": "restart", "unit": "ports 3, 40", "reason": "ports 3, 40 are not split"},
    ]
    assert ["switches_disrupt" in warning for warning in bench.warnings] == [True, True]
    assert (bench.saved.name, bench.switch.memory().boots) == ("leaf01", 0)

    named = {"split_ports": [3, 40], "disrupt": "spine01, leaf01"}
    assert (bench.converge(check=True, **named)["changed"], bench.sent) == (True, [])
    result = bench.converge(**named)
    assert ("failed" in result, bench.sent, bench.saved.name) == (False, READY, "switch-1a2b3c")
    assert "run this again" in bench.warnings[0]
    assert "hostname leaf01" in bench.backups()[-1].read_text()

    assert bench.converge(**named)["pending"] == []
    assert (bench.saved.name, bench.saved.split, bench.saved.shut) == ("leaf01", {3, 40}, set())
    assert not bench.converge(**named)["changed"]

    result = bench.converge(split_ports=[3])
    assert (result["changed"], result["pending"][0]["reason"]) == (False, "port 40 is split, and should not be")
    bench.converge(split_ports=[3], disrupt=["leaf01"])
    assert (bench.saved.split, bench.saved.shut) == ({3}, set())


@pytest.mark.parametrize("bench", [64], indirect=True)
def test_ndr_ports_are_named_by_cage_and_split_and_joined(bench, monkeypatch):
    bench.switch.configure(READY)
    bench.converge(split_ports=[5], disrupt=["leaf01"])
    assert "interface ib 1/3/1 port-type split-2" in bench.sent
    monkeypatch.setattr(Memory, "split_words", "port-type qsfp-split-2")
    result = bench.converge(split_ports=[64], disrupt=["leaf01"])
    assert "interface ib 1/32/2 port-type qsfp-split-2" in bench.sent
    assert "no interface ib 1/3/1/1 port-type" in bench.sent
    assert (bench.saved.split, bench.saved.shut, result["pending"]) == ({64}, set(), [])


@pytest.mark.parametrize(
    ("cut_at", "named_again", "split"),
    [
        ("ntp enable", True, {3}),
        ("interface ib 1/3 module-type qsfp-split-2", True, {3}),
        ("interface ib 1/3 module-type qsfp-split-2", False, set()),
        ("interface ib 1/3/2 no shutdown", False, {3}),
        ("configuration write", False, {3}),
    ],
)
def test_a_run_that_is_cut_off_is_finished_by_the_next(bench, cut_at, named_again, split):
    bench.switch.configure([*READY, "interface ib 1/9 shutdown"])
    bench.faults[cut_at] = EOFError
    result = bench.converge(split_ports=[3], disrupt=["leaf01"])
    assert (f"during `{cut_at}`" in result["msg"], result["changed"]) == (True, True)
    bench.faults.clear()
    assert bench.converge(split_ports=[3], disrupt=["leaf01"] * named_again)["changed"]
    assert (bench.saved.name, bench.saved.ntp_on, bench.saved.split, bench.saved.shut) == (
        "leaf01",
        True,
        split,
        {"1/9"},
    )


def test_changes_that_a_reboot_would_lose_are_drift_and_get_saved(bench):
    alone = {"ntp_servers": [], "syslog_servers": []}
    plant = (
        "import sys, pathlib, rackwright.lab.stand_ins.switch_cli as s; s.StandInSwitch(pathlib.Path(sys.argv[1]), '')"
    )
    subprocess.run(
        [sys.executable, "-c", f"{plant}.configure(['hostname leaf01'])", bench.state.parent / "switch"], check=True
    )
    assert bench.drift(**alone) == ["the running configuration is not saved"]
    assert (bench.converge(**alone)["changed"], bench.sent) == (True, ["configuration write"])
    bench.switch.configure(["hostname lost", "reload"])
    assert bench.drift(**alone) == []


@pytest.mark.parametrize(
    ("command", "fault", "message"),
    [
        ("ntp enable", switch_commands.CommandError("No."), "`ntp enable` was refused: % No."),
        ("configuration write", switch_commands.CommandError("Disk full."), "% Disk full."),
        ("interface ib 1/3 module-type qsfp-split-2", switch_commands.CommandError("No."), "was refused: % No."),
        ("ntp enable", switch_commands.UnconfirmedError("It reboots.", "yes", "that"), "was not expected"),
        ("ntp enable", None, "it accepted the commands, but NTP is off"),
    ],
)
def test_a_command_that_does_not_work_fails_the_run_and_leaves_no_port_down(
    bench, monkeypatch, command, fault, message
):
    monkeypatch.setattr(runs, "STOP_SECONDS", 0)
    bench.switch.configure(READY)
    bench.faults[command] = fault
    result = bench.converge(split_ports=[3], disrupt=["leaf01"])
    assert (result["failed"], bench.saved.name, bench.switch.memory().running.shut) == (True, "switch-1a2b3c", set())
    assert message in result["msg"]


def test_nothing_is_sent_without_a_backup_or_for_a_port_that_is_not_there(bench, monkeypatch):
    assert "has 40 ports" in bench.converge(split_ports=[41], disrupt=["leaf01"])["msg"]
    assert "backup_url is empty" in bench.converge(backup_url="")["msg"]

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(module, "write_atomically", full)
    result = bench.converge()
    assert ("cannot write the backup" in result["msg"], result["changed"], bench.sent) == (True, False, [])
    (bench.state / "switches/leaf01").mkdir(parents=True)
    (bench.state / "switches/leaf01/shut-ports.json").write_text("{")
    assert "is damaged" in bench.converge()["msg"]


def test_a_backup_to_s3_goes_through_the_store(bench, monkeypatch, tmp_path):
    store = module.open_store(str(tmp_path / "bucket"))
    monkeypatch.setattr(module, "open_store", lambda _: store)
    assert PASSWORD_HASH.encode() in store.read(bench.converge(backup_url="s3://bucket/site")["backup"])


def test_a_login_that_fails_says_why(bench, tmp_path, monkeypatch):
    def failure():
        with pytest.raises(RackwrightError, match=r"^the switch at 127\.0\.0\.1: ") as caught:
            bench.drift()
        assert bench.login.password not in f"{caught.value}{bench.login}"
        return str(caught.value)

    with monkeypatch.context() as patch:
        patch.setattr(
            switch_commands.Shell, "prompt", lambda *_: "Do you want to use the wizard for initial configuration? "
        )
        assert "setup wizard" in failure()
        patch.setattr(switch_commands.Shell, "prompt", lambda *_: "admin@server:~$ ")
        patch.setattr(session, "ANSWER_SECONDS", 0.1)
        assert "did not lead to an MLNX-OS prompt" in failure()
    bench.login = dataclasses.replace(bench.login, password="wrong-staple-9")
    assert "refused the password of admin" in failure()

    offered = []
    monkeypatch.setattr(switch_cli._Door, "check_auth_password", lambda *given: offered.append(given))
    bench.trust(StandInSwitch(tmp_path / "other", PASSWORD).public_key)
    assert "host key differs" in failure()
    bench.trust("ssh-rsa A")
    assert "not a host key" in failure()
    bench.login.known_hosts.unlink()
    assert "host key is not in" in failure()
    assert offered == []
    bench.server.close()
    assert "no SSH session" in failure()


def test_the_role_under_ansible(bench, tmp_path):
    variables = {f"switches_{key}": value for key, value in bench.arguments(split_ports=[3]).items()}
    del variables["switches_name"]
    (tmp_path / "vars.yml").write_text(yaml.safe_dump(variables))
    play = {"hosts": "all", "connection": "local", "gather_facts": False, "vars_files": ["vars.yml"]}
    (tmp_path / "play.yml").write_text(yaml.safe_dump([{**play, "roles": ["switches"]}]))

    def ansible(*flags):
        command = ["ansible-playbook", "-i", "leaf01,", tmp_path / "play.yml", "--diff", "-vvv", *flags]
        env = {**os.environ, "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"), "ANSIBLE_NOCOLOR": "1"}
        done = subprocess.run(command, env=env, input="", text=True, capture_output=True, check=False)
        text = done.stdout + done.stderr
        assert done.returncode == 0, text
        assert not [secret for secret in SECRETS if secret in text]
        return text

    bench.switch.configure(READY)
    text = ansible("--check")
    assert ("changed=1" in text, "\n+leaf01\n" in text, "Pending on leaf01" in text) == (True, True, True)
    assert (bench.sent, bench.state.exists()) == ([], False)
    assert "changed=1" in ansible("-e", "switches_disrupt=spine01,leaf01")
    assert (bench.saved.name, bench.saved.split) == ("leaf01", {3})
    assert "changed=0" in ansible()
