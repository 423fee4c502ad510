"""The file system's use where a client is refused mmdf: the real probe and ansible, with scripts as the commands."""

import os
from types import SimpleNamespace

import pytest
from scale_world import lab_plan, owner_of
from sites import ROOT
from storage_evidence import filesets, free

from rackwright.acceptance.checks.check import CannotCheckError
from rackwright.acceptance.checks.scale import capacity, inodes
from rackwright.acceptance.collect import scale
from rackwright.node.probes import scale as probe

REFUSAL = ("Not for a remote file system.", 1)
# In place of ssh. Like an appliance, it runs nothing but Scale's own commands.
ONLY_MM = """#!/bin/sh
for last; do :; done
case $last in BIN/mm*) exec sh -c "$last" ;; esac
exit 126
"""


@pytest.fixture
def collect(tmp_path, monkeypatch):
    def install(folder, commands):
        folder.mkdir()
        for name, (text, status) in commands.items():
            (folder / name).write_text(f"#!/bin/sh\ncat <<END\n{text}\nEND\nexit {status}\n")
            (folder / name).chmod(0o755)
        return str(folder)

    def collect(client, owner=None, free_share=0.5):
        """With no ``owner``, the site may not log in there."""

        def change(site):
            site["state_url"] = str(tmp_path / "state")
            if not owner:
                del owner_of(site)["address"]

        plan = lab_plan(tmp_path / "site", change)
        usual = {"mmdf": REFUSAL, "mmlsfileset": (filesets(), 0), "mmremotefs": ("", 0)}
        monkeypatch.setattr(probe, "_BIN", install(tmp_path / "client", usual | client))
        monkeypatch.setattr(scale, "BIN", install(tmp_path / "owner", owner or {}))
        left = int(1000 * free_share)
        df = SimpleNamespace(f_bfree=left, f_blocks=1000, f_ffree=left, f_files=1000)
        monkeypatch.setattr(os, "statvfs", lambda _: df)
        (ssh := tmp_path / "ssh").write_text(ONLY_MM.replace("BIN", scale.BIN))
        ssh.chmod(0o755)
        monkeypatch.setenv("ANSIBLE_SSH_EXECUTABLE", str(ssh))
        monkeypatch.setenv("ANSIBLE_CONFIG", str(ROOT / "ansible.cfg"))
        collector = SimpleNamespace(
            plan=plan,
            site=plan.site,
            facts={"gpu01": {"mounts": [{"target": "/shared"}]}},
            remote=SimpleNamespace(probe=lambda *_, **arguments: probe.main(**arguments)),
        )
        return plan, scale.usage(collector), "/shared"

    return collect


def test_the_owner_is_asked_and_its_full_pool_is_named(collect):
    given = collect({}, owner={"mmdf": (free(data=50), 0)})
    assert (capacity(*given).code, capacity(*given).message) == ("scale.full", "pool data uses 95% of its space")
    assert inodes(*given).status == "pass"


def test_a_failure_on_the_owner_too_is_an_error(collect):
    with pytest.raises(CannotCheckError, match=r"(?s)cannot read mmdf.*disks are down"):
        capacity(*collect({}, owner={"mmdf": ("The disks are down.", 1)}))


@pytest.mark.parametrize(("free_share", "status"), [(0.5, "not_applicable"), (0.05, "fail")])
def test_the_totals_can_fail_a_file_system_but_never_pass_it(collect, free_share, status):
    given = collect({"mmlsfileset": REFUSAL}, free_share=free_share)
    assert [check(*given).status for check in (capacity, inodes)] == [status, status]


def test_a_full_fileset_is_named_without_mmdf(collect):
    assert inodes(*collect({"mmlsfileset": (filesets(9), 0)})).message == "fileset homes uses 91% of its inodes"


def test_filesets_with_no_counts_are_an_error_without_mmdf(collect):
    with pytest.raises(CannotCheckError, match="no fileset's free inodes"):
        inodes(*collect({"mmlsfileset": (filesets("-"), 0)}))


def test_a_failure_on_a_file_system_that_is_not_remote_is_an_error(collect):
    with pytest.raises(CannotCheckError, match="cannot read mmdf"):
        capacity(*collect({"mmremotefs": ("There are no remote file systems.", 1)}))
