"""The module config on real files, with a stand-in for systemctl."""

import grp
import os
import pwd
import subprocess

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.rackwright.cluster.plugins.module_utils import pending
from ansible_collections.rackwright.cluster.plugins.module_utils.node import RefusalError, Work
from ansible_collections.rackwright.cluster.plugins.modules import config

ME = {"owner": pwd.getpwuid(os.getuid()).pw_name, "group": grp.getgrgid(os.getgid()).gr_name}


class Node:
    def __init__(self, folder):
        self.file, self.commands, self.dies_at, self.life = folder / "app.conf", [], None, "first"

    def run(self, command):
        if command[:2] == ["systemctl", "show"]:
            return subprocess.CompletedProcess(
                command, 0, "ActiveState=active\nUnitFileState=enabled\nNeedDaemonReload=no"
            )
        if command[-1] == "refuses":
            raise RefusalError("bad syntax")
        if command[1] == self.dies_at:
            raise KeyboardInterrupt
        self.commands.append(command[1])
        return None

    def converge(self, check=False, entry=None, **options):
        files = [{"path": str(self.file), **ME, **(entry or {"content": "new\n"})}]
        given = {"name": "app", "files": files, "service": "app", "on_change": "restart", **options}
        work = Work(check)
        config.converge(ArgumentSpecValidator(config.ARGUMENTS).validate(given).validated_parameters, work)
        return work


@pytest.fixture
def node(tmp_path, monkeypatch):
    node = Node(tmp_path)
    node.file.write_text("old\n")
    node.file.chmod(0o644)
    monkeypatch.setattr(config, "run", node.run)
    monkeypatch.setattr(config, "STATE", tmp_path / "state")
    monkeypatch.setattr(os, "fchown", lambda *_: None)
    monkeypatch.setattr(pending, "FOLDER", tmp_path / "pending")
    monkeypatch.setattr(pending, "_life", lambda _: node.life)
    return node


def test_check_mode_shows_what_a_run_does_and_a_second_run_does_nothing(node):
    foreseen = node.converge(check=True).diffs
    assert (node.file.read_text(), node.commands) == ("old\n", [])
    assert node.converge().diffs == foreseen
    assert [(diff["before"], diff["after"]) for diff in foreseen] == [("old\n", "new\n")]
    assert node.converge().diffs == []
    assert node.commands == ["restart"]


def test_a_run_killed_before_the_restart_is_finished_by_the_next(node):
    node.dies_at = "restart"
    with pytest.raises(KeyboardInterrupt):
        node.converge()
    node.dies_at = None
    assert node.converge(check=True).diffs
    assert node.converge().diffs
    assert node.commands == ["restart"]
    assert node.converge().diffs == []


def test_a_pending_change_restarts_nothing_and_lapses_with_a_restart(node):
    assert node.converge(on_change="pending").warnings
    assert node.commands == []
    (entry,) = pending.outstanding()
    assert pending.describe(entry) == f"restart app, because {node.file} changed"
    assert node.converge(on_change="pending").diffs == []
    node.life = "second"
    assert pending.outstanding() == []


def test_a_new_file_is_applied_but_an_edit_can_wait_for_a_reboot(node):
    node.converge(edits_wait_for_reboot=True)
    assert (node.file.read_text(), node.commands) == ("new\n", [])
    assert [entry["action"] for entry in pending.outstanding()] == ["reboot"]
    node.file.unlink()
    node.converge(edits_wait_for_reboot=True)
    assert node.commands == ["restart"]


def test_files_that_fail_their_check_are_taken_back(node):
    with pytest.raises(RefusalError, match="bad syntax"):
        node.converge(verify=["app", "refuses"])
    assert (node.file.read_text(), node.commands) == ("old\n", [])


def test_a_secret_is_in_no_diff(node):
    node.file.write_text("hunter1")
    work = node.converge(entry={"secret_content": "hunter2", "mode": "0600"})
    assert len(work.diffs) == 2
    assert "hunter" not in str(work.diffs)
    assert (node.file.read_text(), node.file.stat().st_mode & 0o777) == ("hunter2", 0o600)


def test_files_are_set_aside_and_put_back_and_none_is_lost(node, tmp_path):
    other, pattern = tmp_path / "other.conf", [str(tmp_path / "*.conf")]
    for content in ("first", "second"):
        other.write_text(content)
        node.converge(set_aside=pattern)
        assert not other.exists()
    assert node.file.exists()
    assert sorted(path.read_text() for path in tmp_path.glob("*.disabled")) == ["first", "second"]
    node.converge(put_back=pattern)
    assert other.read_text() == "second"
