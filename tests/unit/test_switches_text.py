"""Settings, the readers of MLNX-OS output, and the stand-in's commands. No session is opened."""

import re
from pathlib import Path

import pytest
from sites import ROOT

from rackwright.adapters.switches import Login, Settings, reading
from rackwright.adapters.switches.changes import differences
from rackwright.base.errors import RackwrightError, UsageError
from rackwright.lab.stand_ins.switch_commands import CommandError, Shell, UnconfirmedError, configure
from rackwright.lab.stand_ins.switch_state import Memory, show

CAPTURES = ROOT.parent / "shared/captures/onyx"


@pytest.mark.parametrize(
    "bad",
    [
        *({"name": name} for name in ("", "a\nreload", "a\n", "a b", "a?", "-a", "a_b", "../a", "a" * 64, "é")),
        *({"ntp_servers": [host]} for host in ("a\rreload", "10.0.0.1 disable", "10.0.0.256", "fe80::1%\nreload", "")),
        {"ntp_servers": "ntp"},
        {"syslog_servers": ["a | b"]},
        {"syslog_servers": ["receive"]},
        *({"split_ports": [port]} for port in (0, "1\nreload", True)),
    ],
)
def test_a_value_that_is_not_one_plain_word_is_refused(bad):
    with pytest.raises(UsageError):
        Settings(**{"name": "leaf01", "ntp_servers": [], "syslog_servers": [], "split_ports": [], **bad})


@pytest.mark.parametrize(("address", "port"), [("", 22), ("127.0.0.1", 0)])
def test_a_login_needs_an_address_and_a_port(address, port):
    with pytest.raises(UsageError):
        Login(address, "admin", "x", Path("known_hosts"), port)


def test_servers_are_told_from_options_and_compared_in_one_spelling():
    lines = ["logging 10.1.1.1", "logging 10.1.1.1 trap info", "logging receive", "logging local notice"]
    lines += ["logging vrf mgmt Logs.test", "ntp server fd00::1 keyID 0", "ntp peer 10.2.2.2", "ntp vrf default enable"]
    config = reading.config("\n   ".join(["## Hostname: a", *lines]))
    assert config.syslog_servers == {"10.1.1.1": "10.1.1.1", "logs.test": "vrf mgmt Logs.test"}
    state = reading.State(config, reading.Ports(40, False, frozenset()), False, True, False, None)
    assert differences(state, Settings("a", ["FD00:0::1"], ["logs.test", "10.1.1.1", "10.1.1.1"], [])) == []


@pytest.mark.parametrize("count", [40, 64])
def test_a_fully_split_qm8700_is_not_taken_for_a_qm9700(count):
    for split in (set(), {2}, set(range(1, count + 1))):
        memory = Memory(ports=count)
        memory.running.split = split
        ports = reading.ports(show(memory, "interfaces ib status"))
        assert ports == reading.Ports(count, count == 64, split)
        assert [name for port in range(1, count + 1) for name in ports.interfaces(port)] == list(memory.interfaces())


@pytest.mark.parametrize("reader", ["config", "ports", "unsaved", "ntp_on", "sm_on", "split_ready"])
def test_strange_output_is_an_error_that_does_not_quote_it(reader):
    with pytest.raises(RackwrightError, match="`show ") as caught:
        getattr(reading, reader)("snmp-server community hush ro")
    assert "hush" not in str(caught.value)


def test_a_modular_chassis_is_refused():
    with pytest.raises(RackwrightError, match="modular"):
        reading.ports("IB1/1/1 Active\nIB2/1/1 Active")


def test_the_stand_in_refuses_and_asks():
    memory, split = Memory(ports=40), "interface ib 1/3 module-type qsfp-split-2"

    def refuses(line, message):
        with pytest.raises(CommandError, match=message):
            configure(memory, line, True)

    for line in ("hostname a", "show running-config", "configure terminal"):
        with pytest.raises(CommandError, match="Unrecognized"):
            Shell().run(memory, line)
    refuses("hostname a_b", "Bad hostname")
    refuses("interface ib 1/41 shutdown", "does not exist")
    refuses(split, "not split-ready")
    with pytest.raises(UnconfirmedError):
        configure(memory, "system profile ib split-ready", False)
    configure(memory, "system profile ib split-ready", True)
    refuses("system profile ib split-ready", "already in use")
    refuses(split, "Shut down")
    configure(memory, "interface ib 1/3 shutdown", False)
    with pytest.raises(UnconfirmedError):
        configure(memory, split, False)
    configure(memory, f"{split} force", False)
    refuses("interface ib 1/3/2 module-type qsfp", "cannot take")


@pytest.mark.captures
def test_the_reader_and_the_stand_in_agree_with_a_real_switch():
    real, ours = (CAPTURES / "show-running-config.txt").read_text(), show(Memory(ports=40), "running-config")
    name = re.search(r"^hostname (\S+)", real, re.MULTILINE)[1]
    assert reading.config(real) == reading.Config(name, frozenset(), frozenset(), {})

    def frame(text):
        lines = re.sub(r"\d", "0", re.sub(r"(?<=Hostname: )\S+", "", text)).splitlines()
        return lines[:11] + lines[-4:]

    assert frame(ours) == frame(real)
    version = (CAPTURES / "show-version.txt").read_text().strip()
    assert show(Memory(ports=40), "version").splitlines()[0] == version.splitlines()[0]
